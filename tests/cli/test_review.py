import io
import os
import select
import subprocess
import sys

import pytest


def review(workspace, answers):
    workspace.monkeypatch.setattr(sys, "stdin", io.StringIO(answers))
    return workspace.tool("review")


def on_a_terminal(arguments, answers=(), prelude="", **environment):
    """What the tool writes to a pseudo-terminal, typing each answer once its question is on the screen."""
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", f"{prelude}\nfrom fable_migrate.cli import main; main()", *arguments]
    environment = {**os.environ, "TERM": "xterm", **environment}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        screen, answered = b"", 0
        while process.poll() is None or select.select([ours], [], [], 0)[0]:
            if select.select([ours], [], [], 0.05)[0]:
                screen += os.read(ours, 65536)
            if screen.count(b"[q]uit?") > answered:
                os.write(ours, answers[answered] if answered < len(answers) else b"q\n")
                answered += 1
    os.close(ours)
    os.close(theirs)
    return process.returncode, screen.decode()


def test_review_makes_no_edit_that_nobody_has_seen(agent):
    before = agent.files()
    result = review(agent, "a\n")
    assert result.exit_code == 2 and "`fable-migrate run` first" in result.err
    assert agent.files() == before


def test_skipping_and_running_out_of_input_change_nothing(agent):
    agent.tool("run")
    before = agent.files()
    result = review(agent, "what\ns\n")
    assert result.exit_code == 1 and "Type one of the letters" in result.out
    assert agent.files() == before


def test_a_tick_is_saved_and_not_asked_again(agent):
    agent.tool("run")
    code = agent.read("agent.py")
    assert review(agent, "t\nq\n").exit_code == 0
    assert agent.read("FABLE_MIGRATION.md").count("- [x]") == 1 and agent.read("agent.py") == code
    assert "keep-tail-compaction" not in review(agent, "q\n").out


def test_ticking_everything_leaves_nothing_open(agent):
    agent.write("agent.py", agent.read("agent.py").replace("16000", "100"))
    agent.tool("run")
    assert "Ready to ship" in review(agent, "t\n" * 30).out
    assert "- [ ]" not in agent.read("FABLE_MIGRATION.md")


def test_a_patch_is_not_applied_to_code_that_changed_while_it_was_shown(agent, monkeypatch):
    agent.tool("run")
    edited, answers = agent.read("agent.py").replace("[-7:]", "[-9:]"), iter("aq")

    def edit_then_answer(question):
        agent.write("agent.py", edited)
        return next(answers)

    monkeypatch.setattr("builtins.input", edit_then_answer)
    assert "nothing was applied" in agent.tool("review").out
    assert agent.read("agent.py") == edited


def test_accepting_a_patch_in_a_real_terminal(agent):
    agent.tool("run")
    code = agent.read("agent.py")
    exit_code, screen = on_a_terminal(["review"], [b"a\n", b"\x04"])
    assert exit_code == 0 and agent.read("agent.py") != code
    assert "history[-7:]" in screen and "\x1b[32m+" in screen and "Patched 1 file" in screen


def test_no_color_is_honoured(agent):
    assert "\x1b[31m-" in on_a_terminal(["run", "--dry-run"])[1]
    assert "\x1b[31m" not in on_a_terminal(["run", "--dry-run"], NO_COLOR="1")[1]


def test_only_a_long_run_shows_a_progress_bar(agent):
    prelude = "import fable_migrate.cli.progress as progress; progress.QUIET_SECONDS = %s"
    assert "Reading" in on_a_terminal(["run", "--dry-run"], prelude=prelude % 0)[1]
    assert "Reading" not in on_a_terminal(["run", "--dry-run"], prelude=prelude % 1e9)[1]

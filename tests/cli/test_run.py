import json
import subprocess
import sys

import pytest

from fable_migrate.report.formats import Format

EXTRACT = """\
import anthropic

from settings import SMALL

TOOL = {"name": "save", "input_schema": {"type": "object", "properties": {"total": {"type": "number"}}}}


def extract(text):
    return anthropic.Anthropic().messages.create(
        model=SMALL,
        max_tokens=16000,
        tools=[TOOL],
        tool_choice={"type": "tool", "name": "save"},
        messages=[{"role": "user", "content": text}],
    )
"""


def tick_everything(workspace):
    workspace.write("FABLE_MIGRATION.md", workspace.read("FABLE_MIGRATION.md").replace("- [ ]", "- [x]"))


@pytest.mark.parametrize("output_format", Format)
def test_a_dry_run_writes_nothing_and_exits_1_in_every_format(agent, output_format):
    before = agent.files()
    result = agent.tool("run", "--dry-run", "--format", output_format)
    assert (result.exit_code, result.err) == (1, "")
    assert "agent.py" in result.out and "\x1b" not in result.out
    assert agent.files() == before


def test_the_diff_is_what_a_run_writes(agent):
    patch = agent.tool("run", "--dry-run", "--format", "diff").out
    agent.tool("run")
    agent.git("apply", "--reverse", input=patch.encode())
    agent.git("diff", "--exit-code")


def test_a_blocker_fails_each_run_until_it_is_ticked(agent):
    first = agent.tool("run")
    assert first.exit_code == 1 and first.out.startswith("Not ready to ship")
    written = agent.files()
    assert agent.tool("run").exit_code == 1
    assert agent.files() == written
    tick_everything(agent)
    assert agent.tool("run", "--dry-run").exit_code == 0
    agent.write("agent.py", "# A new first line.\n" + agent.read("agent.py"))
    assert agent.tool("run").exit_code == 0
    agent.write("agent.py", agent.read("agent.py").replace("[-7:]", "[-5:]"))
    assert agent.tool("run", "--dry-run").exit_code == 1


def test_accepting_an_item_closes_it(agent):
    (blocker,) = [item for item in agent.tool("run", "--format", "json").findings if item["status"] == "blocker"]
    assert agent.tool("run", "--accept", blocker["id"]).exit_code == 0
    assert "## Blockers" not in agent.read("FABLE_MIGRATION.md")


def test_output_goes_to_the_file_and_the_summary_to_stderr(agent):
    result = agent.tool("run", "--dry-run", "--format", "sarif", "--output", "../out.sarif")
    assert result.out == "" and result.err.startswith("Not ready")
    assert json.loads(agent.read("../out.sarif"))["runs"][0]["results"]


def test_an_unreadable_file_exits_2_while_the_rest_is_migrated(agent):
    agent.write("old.py", "import anthropic\nprint 'claude-opus-4-8' (\n")
    result = agent.tool("run", "--format", "json")
    assert result.exit_code == 2 and "old.py" in result.err
    assert "claude-fable-5-1" in agent.read("settings.py")


def test_a_project_without_claude_gets_no_checklist(workspace):
    workspace.write("hello.py", "print('hello')\n")
    result = workspace.tool("run")
    assert result.exit_code == 0 and result.out.startswith("Nothing moves")
    assert list(workspace.files()) == ["hello.py"]


def test_since_reports_an_untouched_call_that_a_changed_constant_breaks(agent):
    agent.write("extract.py", EXTRACT)
    agent.write("settings.py", agent.read("settings.py") + 'SMALL = "claude-haiku-4-5"\n')
    agent.tool("run")
    agent.commit()
    agent.git("switch", "-c", "feature")
    agent.write("agent.py", "# Only moves lines.\n" + agent.read("agent.py"))
    assert agent.tool("run", "--dry-run", "--since", "main").exit_code == 0

    agent.write("settings.py", agent.read("settings.py").replace("haiku-4-5", "fable-5-1"))
    result = agent.tool("run", "--dry-run", "--since", "main", "--format", "github")
    errors = [line for line in result.out.splitlines() if line.startswith("::error")]
    assert result.exit_code == 1
    assert len(errors) == 1 and errors[0].startswith("::error file=extract.py,line=13,")


def test_since_in_a_shallow_clone_says_what_to_fetch(agent):
    agent.git("switch", "-c", "feature")
    agent.write("more.py", "")
    agent.commit()
    agent.git("clone", "--depth=1", agent.root.as_uri(), "../shallow")
    result = agent.tool("run", "../shallow", "--dry-run", "--since", "origin/main")
    assert result.exit_code == 2 and "git fetch" in result.err


def test_annotations_name_paths_from_the_top_of_the_repository(agent):
    agent.write("service/pyproject.toml", "")
    agent.git("mv", "agent.py", "settings.py", "service")
    assert "::error file=service/agent.py," in agent.tool("run", "service", "--dry-run", "--format", "github").out


def test_settings_apply_and_flags_win(agent):
    agent.write("settings.py", 'MODEL = "claude-sonnet-4-5"\n')
    assert "--from sonnet" in agent.tool("run", "--dry-run").out.splitlines()[0]
    agent.write("pyproject.toml", '[tool.fable-migrate]\nfrom = ["sonnet"]\nchecklist = "docs/todo.md"\n')
    assert agent.tool("run", "--dry-run", "--from", "haiku").out.startswith("Nothing moves")
    agent.tool("run")
    assert "(../agent.py#L" in agent.read("docs/todo.md")


@pytest.mark.parametrize(
    "flags", [["--ignore", "sampling-params"], ["--select", "model-id"], ["--exclude", "agent.py"]]
)
def test_a_filter_never_moves_an_id_away_from_its_fix_in_silence(agent, flags):
    findings = agent.tool("run", "--format", "json", *flags).findings
    assert "claude-opus-4-6" in agent.read("settings.py")
    assert any(item["status"] in ("blocker", "review") and item["path"] == "settings.py" for item in findings)


def test_a_suppression_comment_silences_its_item_and_is_reported_once_unused(agent):
    comment = "  # fable-migrate: ignore[keep-tail-compaction] handled upstream"
    agent.write("agent.py", agent.read("agent.py").replace("[-7:]", "[-7:]" + comment))
    assert agent.tool("run").exit_code == 0
    agent.write("agent.py", agent.read("agent.py").replace("history[:] = history[-7:]", "pass"))
    findings = agent.tool("run", "--format", "json").findings
    assert any("keep-tail-compaction" in item["message"] and item["line"] == 11 for item in findings)


@pytest.mark.parametrize(
    ("table", "arguments", "cause"),
    [
        ("", ["missing.py"], "missing.py"),
        ("", [".", sys.executable], "outside the project"),
        ("", ["--since", "main"], "needs --dry-run"),
        ("", ["--dry-run", "--since", "nowhere"], "nowhere"),
        ("", ["--to", "gpt"], "gpt"),
        ("", ["--select", "no-such-rule"], "no-such-rule"),
        ("", ["--format", "xml"], "xml"),
        ("", ["--output", "missing/out.txt"], "--output"),
        ("", ["--output", "FABLE_MIGRATION.md"], "overwrite the checklist"),
        ("", ["--checklist", "agent.py"], "cannot be read as a checklist"),
        ("exlude = []", [], "Did you mean `exclude`?"),
        ('from = "sonnet"', [], "must be a list of strings"),
        ('checklist = "../elsewhere.md"', [], "outside the project"),
        ("strict = ", [], "pyproject.toml is not valid TOML"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_changes_nothing(agent, table, arguments, cause):
    agent.write("pyproject.toml", f"[tool.fable-migrate]\n{table}\n")
    before = agent.files()
    result = agent.tool("run", *arguments)
    assert result.exit_code == 2 and cause in result.err and "Traceback" not in result.err
    assert agent.files() == before


def test_a_crash_is_not_mistaken_for_findings(agent, monkeypatch):
    monkeypatch.setattr("fable_migrate.cli.job.migrate", lambda *arguments: 1 / 0)
    result = agent.tool("run")
    assert result.exit_code == 2 and "ZeroDivisionError" in result.err


@pytest.mark.parametrize(
    ("arguments", "heavy"), [(["--help"], {"libcst", "rich", "anthropic"}), (["run", "--dry-run"], {"anthropic"})]
)
def test_heavy_packages_are_imported_only_when_needed(agent, arguments, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "fable_migrate", *arguments]
    imported = {
        line.split()[-1] for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "typer" in imported and not imported & heavy

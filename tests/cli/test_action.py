import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from fable_migrate.cli.action import check

REPOSITORY = Path(__file__).parents[2]
TOKEN = "not-a-real-token"


class Comments(BaseHTTPRequestHandler):
    """The three routes of GitHub's issue comments that the Action uses."""

    def do_GET(self):
        url = urlsplit(self.path)
        assert url.path == "/repos/o/r/issues/7/comments"
        size, page = (int(parse_qs(url.query)[name][0]) for name in ("per_page", "page"))
        self.answer(200, self.server.comments[(page - 1) * size : page * size])

    def do_POST(self):
        assert self.path == "/repos/o/r/issues/7/comments"
        self.store(len(self.server.comments))

    def do_PATCH(self):
        self.store(int(self.path.removeprefix("/repos/o/r/issues/comments/")))

    def store(self, number):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
        status = self.server.write_status if self.headers["Authorization"] == f"Bearer {TOKEN}" else 401
        if status == 200:
            self.server.comments[number : number + 1] = [comment(number, body, "Bot")]
        self.answer(status, {})

    def answer(self, status, document):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *arguments):
        pass


def comment(number, body, kind="User"):
    return {"id": number, "body": body, "user": {"type": kind}, "author_association": "NONE"}


@pytest.fixture
def github(agent, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Comments)
    server.comments, server.write_status = [], 200
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    environment = {
        "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}",
        "GITHUB_REPOSITORY": "o/r",
        "GITHUB_STEP_SUMMARY": str(agent.root.parent / "summary.md"),
        "GITHUB_OUTPUT": str(agent.root.parent / "output"),
        "INPUT_COMMENT": "true",
        "INPUT_PULL_REQUEST": "7",
        "INPUT_TOKEN": TOKEN,
        "no_proxy": "127.0.0.1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.shutdown()
    server.server_close()


def action_steps():
    return yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"]


@pytest.mark.skipif(not shutil.which("bash"), reason="the step is a bash script")
def test_the_step_annotates_and_summarises_without_importing_the_checkout(agent, github):
    agent.write("typer.py", "raise SystemExit('the checkout was imported')\n")
    step = action_steps()[-1]
    inputs = {"PYTHON": sys.executable, "INPUT_COMMENT": "false", "INPUT_SARIF_FILE": "../out/report.sarif"}
    environment = {**os.environ, **dict.fromkeys(step["env"], ""), **inputs}
    done = subprocess.run(["bash", "-e", "-c", step["run"]], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    assert "::error file=agent.py,line=11," in done.stdout
    assert "### Blockers" in agent.read("../summary.md")
    assert agent.read("../output") == "exit-code=1\n"
    assert json.loads(agent.read("../out/report.sarif"))["version"] == "2.1.0"
    assert github.comments == []


def test_inputs_reach_the_script_through_its_environment_only():
    script = (REPOSITORY / "src/fable_migrate/cli/action.py").read_text()
    read = {"INPUT_" + name.upper().replace("-", "_") for name in re.findall(r'_input\("([\w-]+)"\)', script)}
    assert read == set(action_steps()[-1]["env"]) - {"PYTHON"}
    assert not any("${{" in step.get("run", "") for step in action_steps())


def test_one_comment_is_updated_in_place(agent, github, monkeypatch):
    github.comments += [comment(number, "Nice.") for number in range(150)]
    agent.call(check)
    assert "Not ready" in github.comments[150]["body"]
    github.comments[0]["body"] = pasted = github.comments[150]["body"]
    monkeypatch.setenv("INPUT_SINCE", "main")
    assert agent.call(check).exit_code == 0
    assert len(github.comments) == 151 and "nothing new" in github.comments[150]["body"]
    assert github.comments[0]["body"] == pasted


def test_a_clean_change_gets_no_comment(agent, github, monkeypatch):
    monkeypatch.setenv("INPUT_SINCE", "main")
    assert agent.call(check).exit_code == 0
    assert github.comments == []


@pytest.mark.parametrize(("status", "level"), [(403, "notice"), (502, "warning")])
def test_a_refused_comment_does_not_decide_the_check(agent, github, status, level):
    github.write_status = status
    agent.write("agent.py", agent.read("agent.py").replace("16000", "100"))  # Leaves an item to review.
    agent.tool("run", "--accept", "keep-tail-compaction")
    result = agent.call(check)
    assert result.exit_code == 0 and TOKEN not in result.out + result.err
    assert f"::{level} title=fable-migrate::No comment was posted (GitHub answered {status})" in result.out
    assert "fable-migrate" in agent.read("../summary.md")


def test_a_missing_ref_is_an_error_annotation(agent, github, monkeypatch):
    monkeypatch.setenv("INPUT_SINCE", "origin/gone")
    result = agent.call(check)
    assert result.exit_code == 2 and result.out.startswith("::error title=fable-migrate::--since origin/gone")


def test_the_pre_commit_hook_checks_the_whole_project(agent):
    (hook,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    assert hook["pass_filenames"] is False
    assert all(re.search(hook["files"], name) for name in ("a/b.py", "n.ipynb", "Dockerfile", ".env.example"))
    before = agent.files()
    assert agent.tool(*hook["entry"].split()[1:]).exit_code == 1
    assert agent.files() == before

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import pytest

from fable_migrate.cli import main

AGENT = """\
import anthropic

from settings import MODEL

client = anthropic.Anthropic()


def chat(history, text):
    history.append({"role": "user", "content": text})
    if len(history) > 7:
        history[:] = history[-7:]
    reply = client.messages.create(
        model=MODEL,
        max_tokens=16000,
        temperature=0.2,
        messages=history,
    )
    history.append({"role": "assistant", "content": reply.content})
    return reply


def main():
    history = []
    while True:
        chat(history, input("> "))
"""


@dataclass
class Result:
    exit_code: int
    out: str
    err: str

    @property
    def findings(self):
        return json.loads(self.out)["findings"]


@dataclass
class Workspace:
    """A Git repository that is also the working directory."""

    root: Path
    capture: pytest.CaptureFixture
    monkeypatch: pytest.MonkeyPatch

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(dedent(text).encode())

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}

    def git(self, *arguments, **options):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "core.autocrlf=false"]
        subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True, **options)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "work")

    def call(self, entry_point):
        with pytest.raises(SystemExit) as stop:
            entry_point()
        return Result(stop.value.code, *self.capture.readouterr())

    def tool(self, *arguments):
        self.monkeypatch.setattr(sys, "argv", ["fable-migrate", *arguments])
        return self.call(main)


@pytest.fixture
def workspace(tmp_path, capsys, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GIT_", "GITHUB_", "INPUT_")) or name in ("FORCE_COLOR", "NO_COLOR"):
            monkeypatch.delenv(name)
    workspace = Workspace(tmp_path / "project", capsys, monkeypatch)
    workspace.root.mkdir()
    workspace.git("init", "-b", "main")
    monkeypatch.chdir(workspace.root)
    return workspace


@pytest.fixture
def agent(workspace):
    """A project with automatic edits to make, and one blocker that has a patch."""
    workspace.write("settings.py", 'MODEL = "claude-opus-4-6"\n')
    workspace.write("agent.py", AGENT)
    workspace.commit()
    return workspace

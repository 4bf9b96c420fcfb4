"""What is measured: pinned wheels and peers, kept outside the repository, and generated projects."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fable-migrate-bench"
WHEELS = {"homeassistant": "2026.12.4", "litellm": "1.115.1", "mailtrim": "0.4.2"}
PEERS = {"ruff": "ruff==0.17.8", "django-upgrade": "django-upgrade==1.33.0", "ast-grep": "ast-grep-cli==0.51.3"}

_PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "-qq"]
_HEADER = "import anthropic\n\nfrom settings import MODEL\n\nclient = anthropic.Anthropic()\n"
_CALL = """

def ask_{number}(question):
    reply = client.messages.create(
        model=MODEL,
        max_tokens=1024,
        temperature=0.2,
        messages=[{{"role": "user", "content": question}}],
    )
    return reply.content[0].text
"""
_SETTINGS = {"pyproject.toml": "", "settings.py": 'MODEL = "claude-opus-4-6"\n'}

SENDER = """
import json, os, sys, urllib.request

opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
headers = {"content-type": "application/json", "anthropic-version": "2023-06-01", "x-api-key": "none"}
for number in range(int(sys.argv[1])):
    body = {"model": "claude-fable-5-1", "max_tokens": 16000, "messages": [{"role": "user", "content": f"Q{number}"}]}
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    opener.open(urllib.request.Request(url, json.dumps(body).encode(), headers)).read()
"""


def wheel(name: str) -> Path:
    folder = CACHE / f"{name}-{WHEELS[name]}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            flags = ["--no-deps", "--only-binary", ":all:", "--ignore-requires-python", "--dest", scratch]
            subprocess.run([*_PIP, "download", *flags, f"{name}=={WHEELS[name]}"], check=True)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as archive:
                archive.extractall(Path(scratch, "unpacked"))
            Path(scratch, "unpacked").rename(folder)
    # Marks the project root, which would otherwise be any repository that holds the cache.
    (folder / "pyproject.toml").touch()
    return folder


def peer(name: str) -> str:
    """The peer's executable, in an environment of its own."""
    environment = CACHE / "peers" / PEERS[name].replace("==", "-")
    if not (environment / "bin" / name).exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
        subprocess.run([*_PIP, "--python", str(environment / "bin/python"), "install", PEERS[name]], check=True)
    return str(environment / "bin" / name)


def write_project(folder: Path, files: dict[str, str]) -> Path:
    """Replaces whatever `folder` held."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def modules(count: int, calls_each: int) -> dict[str, str]:
    """Modules whose calls all need fixes, and share one model constant."""
    module = _HEADER + "".join(_CALL.format(number=number) for number in range(calls_each))
    return _SETTINGS | {f"module_{number}.py": module for number in range(count)}


def notebooks(count: int) -> dict[str, str]:
    """Notebooks of ten calls and a megabyte of images each."""
    outputs = [{"output_type": "display_data", "metadata": {}, "data": {"image/png": "AAAA" * 21_000}}]
    sources = ["%pip install anthropic", _HEADER, *(_CALL.format(number=number).strip() for number in range(10))]
    cells = [{"cell_type": "code", "outputs": outputs, "source": source.splitlines(True)} for source in sources]
    text = json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)
    return _SETTINGS | {f"notebook_{number}.ipynb": text for number in range(count)}


def untraceable_modules(count: int) -> dict[str, str]:
    """Each call is an open item, as its model comes from a file that is read at run time."""
    return modules(count, 1) | {"settings.py": 'MODEL = open("model.txt").read()\n'}


def capture(conversations: int, turns: int) -> str:
    lines = []
    for conversation in range(conversations):
        messages: list[dict[str, str]] = []
        for turn in range(turns):
            messages.append({"role": "user", "content": f"Question {turn} of chat {conversation}. " * 10})
            lines.append(json.dumps({"model": "claude-fable-5-1", "max_tokens": 16000, "messages": messages}) + "\n")
            messages.append({"role": "assistant", "content": "An answer. " * 20})
    return "".join(lines)


def commit_all(folder: Path) -> None:
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Measure"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True, capture_output=True)

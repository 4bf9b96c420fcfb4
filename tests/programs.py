"""Runs programs with the real SDK against the stand-in, migrates them, and compares the two runs."""

import atexit
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from textwrap import dedent

from typer.testing import CliRunner

from fable_migrate.api.messages import prefill_of
from fable_migrate.api.models import DEFAULT_TARGET, TARGETS
from fable_migrate.api.request import THINKING_BLOCKS, ApiRequest, Violation, blocks, text_of
from fable_migrate.api.view import effective_effort, system_texts, tools_on_offer
from fable_migrate.errors import MigrateError
from fable_migrate.verify.answers import CALL_INSTRUCTION, required_call
from fable_migrate.verify.environment import isolated
from fable_migrate.verify.journal import Journal
from fable_migrate.verify.script import Reply, Script
from fable_migrate.verify.server import serve
from fable_migrate.verify.standin import StandIn

OLD_SDK_PYTHON = os.path.abspath(path) if (path := os.environ.get("FABLE_TEST_OLD_SDK_PYTHON")) else None
"""An interpreter that has SDK 0.x, to pass as `python=`."""
OVERLOADED = Reply(overloaded=True)
"""A 529 that reaches the program: the SDK is told not to retry it."""
REFUSAL = Reply(refuse=True)


def call(tool, /, **arguments):
    """A scripted tool call. Without arguments, they are made up from the schema."""
    return Reply(tool=tool, input=arguments or None)


@dataclass(frozen=True)
class Sent:
    request: ApiRequest

    @property
    def body(self):
        return self.request.body

    @property
    def model(self):
        """The ID as the program spelled it."""
        return self.body["model"]

    @property
    def betas(self):
        return self.request.betas


@dataclass(frozen=True)
class Run:
    status: int
    stdout: str
    stderr: str
    requests: list[Sent]
    """Those that were accepted, including any that then got a scripted 529."""
    rejections: list[Violation]
    """Each has `.rule`, `.path` and `.message`."""
    warnings: list[Violation]
    """Cache losses, dropped thinking and small caps."""


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(dedent(text).removeprefix("\n").encode())
    return Path(folder)


def migrate(folder, *flags):
    """The JSON report of `run`, with its exit code under "exit_code"."""
    from fable_migrate.cli import app

    result = CliRunner().invoke(app, ["run", str(folder), "--format", "json", *flags])
    if isinstance(result.exception, MigrateError) or (result.exit_code == 2 and not result.stdout):
        return {"exit_code": 2, "error": result.stderr or str(result.exception)}
    if result.exception and not isinstance(result.exception, SystemExit):
        raise result.exception
    return {**json.loads(result.stdout), "exit_code": result.exit_code}


@contextmanager
def stand_in(replies=(), *, thinking=True, skip_calls=0, refuse=False):
    """Yields the URL of a stand-in, and the journal of what it receives."""
    script = tuple(Reply(text=reply) if isinstance(reply, str) else reply for reply in replies)
    journal = Journal(TARGETS[DEFAULT_TARGET])
    with serve(StandIn(journal, Script(script, thinking, refuse, int(skip_calls)))) as url:
        yield url, journal


def run_program(folder, *, args=("main.py",), replies=(), stdin="", env=None, python=None, **moods):
    """Runs `python ARGS` in `folder`.

    `replies` has one entry a request: text, `call(...)`, `OVERLOADED` or `REFUSAL`. A required call wins over it.
    The moods are `thinking=False`, `refuse=True` and `skip_calls=N`, which ignores the first N instructions to call.
    """
    with stand_in(replies, **moods) as (url, journal), tempfile.TemporaryDirectory() as scratch:
        streams = {name: Path(scratch, name) for name in ("stdin", "stdout", "stderr")}
        streams["stdin"].write_text(stdin, encoding="utf-8")
        job = {"folder": str(folder), "args": list(args), "scratch": scratch}
        status = _execute(python or sys.executable, job | {"env": _environment(url, scratch) | (env or {})})
        stdout, stderr = (streams[name].read_text(encoding="utf-8") for name in ("stdout", "stderr"))
    violations = [violation for entry in journal.entries for violation in entry.verdict.violations]
    return Run(
        status,
        stdout,
        stderr,
        [Sent(entry.request) for entry in journal.entries if not entry.verdict.rejections],
        [violation for violation in violations if violation.rejected],
        [violation for violation in violations if not violation.rejected],
    )


def _environment(url, scratch):
    inherited = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    # Bytecode would outlive a rewrite that keeps a file's size and happens within the same second.
    settings = {"HOME": scratch, "PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"}
    return isolated(inherited | settings, url, Path(scratch))


def _execute(python, job):
    if hasattr(os, "fork"):
        server = _fork_server(python)
        print(json.dumps(job), file=server.stdin, flush=True)
        return int(server.stdout.readline())
    files = Path(job["scratch"])
    with (files / "stdin").open() as stdin, (files / "stdout").open("w") as out, (files / "stderr").open("w") as err:
        return subprocess.call(
            [python, *job["args"]], cwd=job["folder"], env=job["env"], stdin=stdin, stdout=out, stderr=err
        )


@cache
def _fork_server(python):
    command = [python, str(Path(__file__).parent / "verify" / "fork_server.py")]
    with stand_in() as (url, _), tempfile.TemporaryDirectory() as scratch:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        server = subprocess.Popen(command, env=_environment(url, scratch), text=True, **pipes)
        assert server.stdout.readline() == "ready\n", f"{python} could not use the SDK"
    atexit.register(server.communicate)
    return server


def assert_equivalent(before, after):
    """Both runs end and print alike, and on each request the model is asked the same thing."""
    assert not before.rejections, f"the original is rejected: {before.rejections[0]}"
    assert not after.rejections, f"{after.rejections[0].rule}: {after.rejections[0]}"
    assert before.requests, f"the original sent no request:\n{before.stderr}"
    _same("exit status", before.status, after.status, before.stderr + after.stderr)
    _same("stdout", before.stdout, after.stdout)
    _same("number of requests", len(before.requests), len(after.requests))
    originals = [sent.request for sent in before.requests]
    for index, (old, sent) in enumerate(zip(originals, after.requests, strict=True)):
        new, where = sent.request, f"request {index + 1}"
        _same(f"{where}: tools on offer", _tools(old), _tools(new))
        _same(f"{where}: required tool", _required(old), _required(new))
        _same(f"{where}: effort", _expected_effort(old, new), effective_effort(new))
        _assert_same_instructions(where, old, new, originals[:index])
        _assert_same_dialogue(where, old, new, originals[:index])


def _same(what, before, after, more=""):
    assert before == after, f"{what} differs\nbefore: {before!r}\nafter:  {after!r}\n{more}"


def _tools(request):
    """Without their schemas, which `strict` closes."""
    return {name: tool.get("description") for name, tool in tools_on_offer(request).items()}


def _required(request):
    required = required_call(request)
    if required is None:
        return None
    return {required.name} if required.name else set(tools_on_offer(request))


def _expected_effort(old, new):
    turned_off = old.option("thinking", "type") in ("disabled", "between_tools")
    if turned_off and new.model != old.model and not old.option("output_config", "effort"):
        return "low"
    return effective_effort(old)


def _sentences(text):
    """A rewrite may split and rejoin text only at these ends, and may add an instruction to call a tool."""
    pieces = (" ".join(piece.split()) for piece in re.split(r"(?<=[.!?])\s+|\n", text))
    return [piece for piece in pieces if piece and not CALL_INSTRUCTION.search(piece)]


def _says(text, sentence):
    return re.search(rf"(?<!\w){re.escape(sentence)}(?!\w)", " ".join(text.split())) is not None


def _assert_same_instructions(where, old, new, earlier):
    """Every instruction is present, and no outdated one comes last or after it."""
    current = "\n".join(system_texts(old))
    said_earlier = {sentence for request in earlier for text in system_texts(request) for sentence in _sentences(text)}
    outdated = [sentence for sentence in said_earlier if not _says(current, sentence)]
    system, *appended = system_texts(new)
    texts = [system, *filter(_sentences, appended)]
    stale = [index for index, text in enumerate(texts) if any(_says(text, sentence) for sentence in outdated)]
    assert len(texts) - 1 not in stale, f"{where}: the last instruction is outdated: {texts[-1]!r}, not {current!r}"
    in_force = "\n".join([system, *texts[max(stale, default=0) + 1 :]])
    for sentence in _sentences(current):
        assert _says(in_force, sentence), f"{where}: {sentence!r} is not in force in {texts!r}"


def _dialogue(request):
    lines = []
    for message in request.messages:
        if message["role"] == "system" or message is prefill_of(request):
            continue
        for block in blocks(message.get("content")):
            if block["type"] == "text":
                lines += [(message["role"], sentence) for sentence in _sentences(block["text"])]
            elif block["type"] == "tool_use":
                lines.append(("call", block["name"], block["input"]))
            elif block["type"] == "tool_result":
                lines.append(("result", text_of(block.get("content"))))
            elif block["type"] not in THINKING_BLOCKS:
                lines.append((block["type"], block.get("source")))
    return lines


def _assert_same_dialogue(where, old, new, earlier):
    """A reminder may become a system message or stay in the history, and an instruction may replace a prefill."""
    was, now = _dialogue(old), _dialogue(new)
    instructions = "\n".join(system_texts(new)[1:])
    moved = [line for line in was if line[0] == "user" and line not in now and _says(instructions, line[1])]
    shown_earlier = [line for request in earlier for line in _dialogue(request)]
    expected = [line for line in was if line not in moved]
    remaining = []
    for line in now:
        is_next = expected[len(remaining) : len(remaining) + 1] == [line]
        if is_next or not (line[0] == "user" and (line in shown_earlier or prefill_of(old))):
            remaining.append(line)
    _same(f"{where}: dialogue", expected, remaining)

"""Runs the user's command with its requests sent through a local server, and gathers the verdicts."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from fable_migrate.api.models import Model
from fable_migrate.errors import MigrateError
from fable_migrate.verify.capture import to_line
from fable_migrate.verify.credentials import Credentials
from fable_migrate.verify.environment import isolated, labelling_callers, redirected
from fable_migrate.verify.findings import Findings
from fable_migrate.verify.journal import Entry, Journal
from fable_migrate.verify.script import Script
from fable_migrate.verify.server import HttpRequest, HttpResponse, serve
from fable_migrate.verify.standin import StandIn
from fable_migrate.verify.upstream import Forwarder

_STDERR = 2


def verify_command(
    command: list[str], target: Model, script: Script, *, upstream: str | None, record: Path | None, own_stdout: bool
) -> Findings:
    """With `own_stdout`, the command's output goes to stderr."""
    findings = Findings(target, "request")
    journal = Journal(target)
    responder = StandIn(journal, script) if upstream is None else Forwarder(journal, upstream)

    def respond(http: HttpRequest) -> HttpResponse:
        with journal.lock:
            findings.credentials.note(http.headers)
        return responder(http)

    with (
        _recording(record, findings.credentials) as journal.on_entry,
        serve(respond) as url,
        TemporaryDirectory() as scratch,
    ):
        environment = redirected(os.environ, url) if upstream else isolated(os.environ, url, Path(scratch))
        findings.command_status = _run(command, labelling_callers(environment, url), _STDERR if own_stdout else None)
    here = os.path.join(os.getcwd(), "")
    for entry in list(journal.entries):
        caller = findings.safe(entry.caller.removeprefix(here).replace(os.sep, "/"))
        findings.add(entry.number, entry.request.model, entry.verdict.violations, caller)
    if isinstance(responder, Forwarder):
        for number, reason in responder.unanswered.items():
            findings.note(findings.skipped, number, reason)
    findings.unseen_origins = journal.contract.unseen_origins
    return findings


def _run(command: list[str], environment: dict[str, str], stdout: int | None) -> int:
    try:
        process = subprocess.Popen(command, env=environment, stdout=stdout)
    except OSError as error:
        raise MigrateError(f"cannot run {command[0]}: {error.strerror}") from error
    while True:
        # Ctrl-C reaches the command too. A REPL carries on, and a server stops and is then reported on.
        with suppress(KeyboardInterrupt):
            return process.wait()


@contextmanager
def _recording(path: Path | None, credentials: Credentials) -> Iterator[Callable[[Entry], None] | None]:
    if path is None:
        yield None
        return
    failures: list[OSError] = []

    def write(entry: Entry) -> None:
        try:
            if entry.request.body:
                file.write(credentials.removed_from(to_line(entry.request, entry.custom_id)))
                file.flush()
        except OSError as error:  # Raised here, it would look to the command like a network fault.
            failures.append(error)

    try:
        with open(
            path, "w", encoding="utf-8", newline="", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            yield write
            if failures:
                raise failures[0]
    except OSError as error:
        raise MigrateError(f"{path}: {error.strerror}") from error

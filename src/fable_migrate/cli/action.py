"""The script of the GitHub Action: one dry run, shown as annotations, a summary, and optionally a comment and SARIF."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from fable_migrate.cli import exit_2_on_failure
from fable_migrate.cli.flags import names
from fable_migrate.cli.job import Job
from fable_migrate.cli.output import show_bytes
from fable_migrate.cli.pr_comment import CommentFailed, PullRequest
from fable_migrate.errors import MigrateError
from fable_migrate.report.formats import Format, render
from fable_migrate.report.github import annotation
from fable_migrate.report.outcome import Outcome
from fable_migrate.settings import Settings


def check() -> None:
    try:
        sys.exit(_report())
    except MigrateError as error:
        _annotate("error", str(error))
        sys.exit(2)


def _report() -> int:
    if _input("comment") not in ("", "true", "false"):
        raise MigrateError("The input `comment` must be true or false.")
    flags = Settings(sources=names([_input("from")]) or None, target=_input("to") or None)
    outcome = Job.plan([Path(_input("path") or ".")], flags).run(dry_run=True, since=_input("since") or None)
    show_bytes(render(outcome, Format.GITHUB))
    summary = render(outcome, Format.MARKDOWN)
    _append("GITHUB_STEP_SUMMARY", summary)
    _append("GITHUB_OUTPUT", f"exit-code={outcome.exit_code}\n".encode())
    if sarif_file := _input("sarif-file"):
        Path(sarif_file).parent.mkdir(parents=True, exist_ok=True)
        Path(sarif_file).write_bytes(render(outcome, Format.SARIF))
    if _input("comment") == "true" and _input("pull-request"):
        _comment(outcome, summary.decode())
    return outcome.exit_code


def _comment(outcome: Outcome, summary: str) -> None:
    """The comment is a convenience, so a failure to post it never decides the check."""
    api_url, repository = os.environ["GITHUB_API_URL"], os.environ["GITHUB_REPOSITORY"]
    pull_request = PullRequest(api_url, repository, _input("pull-request"), _input("token"))
    try:
        pull_request.put_comment(_input("path"), summary, create=bool(outcome.problems or outcome.unreadable))
    except CommentFailed as error:
        if error.status == 403:
            hint = "A fork's token is read-only; elsewhere the job needs `pull-requests: write`."
            _annotate("notice", f"No comment was posted ({error}). {hint} The report is in the job summary.")
        else:
            _annotate("warning", f"No comment was posted ({error}). The report is in the job summary.")


def _input(name: str) -> str:
    return os.environ.get("INPUT_" + name.upper().replace("-", "_"), "").strip()


def _append(variable: str, data: bytes) -> None:
    if file := os.environ.get(variable):
        with open(file, "ab") as stream:
            stream.write(data)


def _annotate(level: str, message: str) -> None:
    show_bytes(annotation(level, [message], title="fable-migrate").encode() + b"\n")


if __name__ == "__main__":
    exit_2_on_failure(check)

"""`fable-migrate run`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fable_migrate.cli import flags
from fable_migrate.errors import MigrateError
from fable_migrate.report.formats import Format, render

if TYPE_CHECKING:
    from fable_migrate.report.outcome import Outcome


def run(
    paths: flags.Paths = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Write nothing; show the diff and the findings.")] = False,
    sources: flags.Sources = None,
    target: flags.Target = None,
    accept: Annotated[
        list[str] | None, typer.Option(metavar="RULE|ITEM", help="Apply the suggested patch of these open items.")
    ] = None,
    strict: flags.Strict = None,
    select: flags.Select = None,
    ignore: flags.Ignore = None,
    exclude: flags.Exclude = None,
    since: Annotated[
        str | None, typer.Option(metavar="GIT_REF", help="With --dry-run: report only what is new since this ref.")
    ] = None,
    checklist: flags.ChecklistFile = None,
    output_format: Annotated[
        Format, typer.Option("--format", metavar="FORMAT", help=f"One of {', '.join(Format)}.")
    ] = Format.TEXT,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report here, not to stdout.")] = None,
) -> None:
    """Rewrite the project in place and write its checklist.

    Exits 0 when there is nothing to do, 1 when a dry run has edits to make or an unticked blocker remains, and 2 when
    the tool could not do its job.
    """
    from fable_migrate.cli.job import Job

    if since is not None and not dry_run:
        raise MigrateError("--since only reports, so it needs --dry-run.")
    if since == "":
        raise MigrateError("--since is empty. Give it a branch, tag or commit.")
    job = Job.plan(paths, flags.given(sources, target, strict, select, ignore, exclude, checklist))
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise MigrateError(f"--output {output} must be a file in a folder that exists.")
    if output and output.resolve() == job.checklist.resolve():
        raise MigrateError(f"--output {output} would overwrite the checklist.")
    outcome = job.run(dry_run=dry_run, accept=flags.names(accept) or (), since=since)
    _deliver(outcome, output_format, output)
    raise typer.Exit(outcome.exit_code)


def _deliver(outcome: Outcome, output_format: Format, output: Path | None) -> None:
    from fable_migrate.cli.output import show_bytes, show_error

    if output is None and output_format is not Format.TEXT:
        show_bytes(render(outcome, output_format))
        for skipped in outcome.unreadable:
            show_error(f"{skipped.path}: {skipped.reason}")
        return

    from fable_migrate.report.screen import Screen
    from fable_migrate.report.terminal import render_text, show_summary

    if output is None:
        sys.stdout.write(render_text(outcome, Screen.for_terminal()))
        return
    output.write_bytes(render(outcome, output_format))
    screen = Screen.for_terminal(stderr=True)
    show_summary(screen, outcome)
    sys.stderr.write(screen.text())

"""`fable-migrate verify`."""

from __future__ import annotations

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from fable_migrate.api.models import DEFAULT_TARGET, TARGETS, Model
from fable_migrate.cli import flags
from fable_migrate.errors import MigrateError
from fable_migrate.settings import load_settings

if TYPE_CHECKING:
    from fable_migrate.verify.findings import Findings


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


FormatFlag = Annotated[Format, typer.Option("--format", metavar="FORMAT", help="text or json.")]


def verify(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="A script, a REPL or a test suite.")],
    replies: Annotated[Path | None, typer.Option(metavar="FILE", help="Scripted replies, one a line.")] = None,
    refuse: Annotated[bool, typer.Option("--refuse", help="Answer every request with a refusal.")] = False,
    skip_calls: Annotated[
        int, typer.Option(min=0, metavar="N", help="Ignore the first N instructions to call a tool.")
    ] = 0,
    no_thinking: Annotated[bool, typer.Option("--no-thinking", help="Answer without thinking blocks.")] = False,
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the request bodies for `audit`.")] = None,
    upstream: Annotated[
        str | None, typer.Option(metavar="URL", help="Forward to this real endpoint, with your own credentials.")
    ] = None,
    target: flags.Target = None,
    output_format: FormatFlag = Format.TEXT,
) -> None:
    """Run a command against a local stand-in for the model.

    Your tools really run. Exits 0 when the target would accept every request, 1 when it would reject any, and 2 when
    the command fails by itself or sends the target nothing.
    """
    from fable_migrate.verify.command import verify_command
    from fable_migrate.verify.script import Script, read_replies

    if upstream is not None and (replies or refuse or skip_calls or no_thinking):
        raise MigrateError("--replies, --refuse, --skip-calls and --no-thinking cannot be used with --upstream.")
    model = find_target(target)
    script = Script(read_replies(replies) if replies else (), not no_thinking, refuse, skip_calls)
    unredirected = _name_unredirected_requests()
    as_json = output_format is Format.JSON
    findings = verify_command(command, model, script, upstream=upstream, record=record, own_stdout=as_json)
    findings.unredirected = unredirected
    if not as_json:
        print()
    finish(findings, output_format)


def find_target(flag: str | None) -> Model:
    from fable_migrate.project import find_root

    name = flag or load_settings(find_root(Path())).target or DEFAULT_TARGET
    if name not in TARGETS:
        raise MigrateError(f"{name} is not a target. The targets are {', '.join(TARGETS)}.")
    return TARGETS[name]


def finish(findings: Findings, output_format: Format) -> NoReturn:
    from fable_migrate.report.screen import Screen
    from fable_migrate.verify.render import render_json, render_text

    as_json = output_format is Format.JSON
    sys.stdout.write(render_json(findings) if as_json else render_text(findings, Screen.for_terminal()))
    raise typer.Exit(findings.result.exit_code)


def _name_unredirected_requests() -> list[str]:
    """Said before the command starts, because these go to their real endpoint."""
    from fable_migrate.cli.progress import progress
    from fable_migrate.engine import migrate
    from fable_migrate.options import Options
    from fable_migrate.project import Project, find_root
    from fable_migrate.report.masking import mask
    from fable_migrate.report.text import location, printable

    with progress("Reading") as on_progress:
        requests = migrate(Project.open(find_root(Path()), on_progress), Options(), rules=[]).requests
    places = [mask(f"{location(request.place)} ({request.fixed_url})") for request in requests if request.fixed_url]
    for place in places:
        print(f"warning: {printable(place)} names its own endpoint, and will send to it unchecked.", file=sys.stderr)
    return places

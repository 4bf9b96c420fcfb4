"""`fable-migrate run`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from fable_migrate.api.models import DEFAULT_TARGET
from fable_migrate.options import Options


def run(
    paths: Annotated[list[Path] | None, typer.Argument()] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run")] = False,
    sources: Annotated[list[str] | None, typer.Option("--from")] = None,
    target: Annotated[str, typer.Option("--to")] = DEFAULT_TARGET,
    accept: Annotated[list[str] | None, typer.Option()] = None,
    strict: bool = True,
    select: Annotated[list[str] | None, typer.Option()] = None,
    ignore: Annotated[list[str] | None, typer.Option()] = None,
    exclude: Annotated[list[str] | None, typer.Option()] = None,
    output_format: Annotated[str, typer.Option("--format")] = "diff",
    output: Path | None = None,
) -> None:
    """Rewrite the project in place."""
    from fable_codemods import all_rules
    from fable_migrate.engine import migrate
    from fable_migrate.project import Project, find_root, recover, write_changes
    from fable_migrate.report.diff import exact_patch
    from fable_migrate.report.json_format import render_json
    from fable_migrate.report.outcome import Outcome

    def names(values: list[str] | None) -> frozenset[str]:
        return frozenset(name for value in values or () for name in value.split(","))

    given = [path.resolve() for path in paths or [Path()]]
    root = find_root(given[0])
    narrowed = () if root in given else tuple(path.relative_to(root).as_posix() for path in given)
    options = Options(
        target, names(sources), names(accept), strict, names(select), names(ignore), narrowed, tuple(exclude or ())
    )
    if not dry_run:
        recover(root)
    report = migrate(Project.open(root), options, all_rules())
    if not dry_run:
        write_changes(root, report.changes)
    outcome = Outcome(report, dry_run)
    data = render_json(outcome).encode() if output_format == "json" else exact_patch(report.changes)
    if output:
        output.write_bytes(data)
    else:
        sys.stdout.buffer.write(data)
    raise typer.Exit(outcome.exit_code)

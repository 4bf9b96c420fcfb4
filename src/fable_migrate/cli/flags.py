"""The flags that `run` and `review` share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from fable_migrate.api.models import DEFAULT_TARGET
from fable_migrate.settings import Settings

Paths = Annotated[
    list[Path] | None,
    typer.Argument(metavar="PATH", help="Edit and report only here. The whole project is still analysed."),
]
Sources = Annotated[
    list[str] | None,
    typer.Option("--from", metavar="SOURCE", help="Also move sonnet, haiku, an exact model ID, unknown, or all."),
]
Target = Annotated[str | None, typer.Option("--to", metavar="MODEL", help=f"The target. Default: {DEFAULT_TARGET}.")]
Strict = Annotated[
    bool | None,
    typer.Option("--strict/--no-strict", help="Whether your organisation can use strict tools. Default: it can."),
]
Select = Annotated[list[str] | None, typer.Option("--select", metavar="RULE", help="Use only these rules.")]
Ignore = Annotated[list[str] | None, typer.Option("--ignore", metavar="RULE", help="Leave these rules out.")]
Exclude = Annotated[
    list[str] | None, typer.Option("--exclude", metavar="GLOB", help="Neither edit nor report these files.")
]
ChecklistFile = Annotated[
    str | None,
    typer.Option("--checklist", metavar="FILE", help="Default: FABLE_MIGRATION.md at the project root."),
]


def names(values: list[str] | None) -> tuple[str, ...] | None:
    """The values of a flag that may be repeated, or given a list with commas."""
    return tuple(name.strip() for value in values for name in value.split(",") if name.strip()) if values else None


def given(
    sources: Sources,
    target: Target,
    strict: Strict,
    select: Select,
    ignore: Ignore,
    exclude: Exclude,
    checklist: ChecklistFile,
) -> Settings:
    globs = tuple(exclude) if exclude else None
    return Settings(names(sources), target, strict, names(select), names(ignore), globs, checklist)

"""`fable-migrate audit`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from fable_migrate.api.models import MODELS
from fable_migrate.cli import flags
from fable_migrate.cli.verify import Format, FormatFlag, find_target, finish
from fable_migrate.errors import MigrateError


def audit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Request bodies in the order sent, one a line.")],
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help="Leave out requests that stay on this model or family, such as haiku."),
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Also send each request to the real count_tokens endpoint, and compare.")
    ] = False,
    target: flags.Target = None,
    output_format: FormatFlag = Format.TEXT,
) -> None:
    """Check captured request bodies as they would fare on the target.

    Exits 0 when it would accept them all, 1 when it would reject any, and 2 when a line cannot be read or there is
    nothing to check.
    """
    from fable_migrate.verify.audit import audit_capture

    second_opinion = None
    if live:
        from fable_migrate.verify.live import LiveCheck

        second_opinion = LiveCheck()
    staying = frozenset(map(_family_or_id, flags.names(skip) or ()))
    finish(audit_capture(file, find_target(target), staying, second_opinion), output_format)


def _family_or_id(name: str) -> str:
    from fable_migrate.api.model_ids import parse_model_id

    if written := parse_model_id(name):
        return written.model.id
    if any(name == model.family for model in MODELS):
        return name
    raise MigrateError(f"--skip {name} is neither a model ID nor a family such as haiku.")

"""The `fable-migrate` command. Each command imports what it needs when it runs, to keep start-up short."""

from __future__ import annotations

import sys

import typer

from fable_migrate.cli.run import run
from fable_migrate.errors import MigrateError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def _root() -> None:
    """Move a Python codebase to claude-fable-5-1."""


app.command()(run)


def main() -> None:
    try:
        app(prog_name="fable-migrate")
    except MigrateError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)

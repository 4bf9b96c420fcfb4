"""The `fable-migrate` command. Each command imports what it needs when it runs, to keep start-up short."""

from __future__ import annotations

import atexit
import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from fable_migrate.cli.audit import audit
from fable_migrate.cli.review import review
from fable_migrate.cli.rules import rules
from fable_migrate.cli.run import run
from fable_migrate.cli.verify import verify
from fable_migrate.errors import MigrateError

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fable-migrate {version('fable-migrate')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Move a Python codebase to claude-fable-5-1.

    Start with `fable-migrate run --dry-run`.
    """


app.command()(run)
app.command()(review)
app.command()(rules)
# Whatever follows the command's first word is the command's own, with or without `--`.
app.command(context_settings={"allow_interspersed_args": False})(verify)
app.command()(audit)


def exit_2_on_failure(command: Callable[[], object]) -> None:
    """Python's own exit code for a crash is 1, which here means "there are findings"."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Source code may hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command()
    except Exception as error:
        import traceback

        from fable_migrate.cli.output import show_error
        from fable_migrate.report.masking import mask

        is_expected = isinstance(error, MigrateError | OSError)
        show_error(str(error) if is_expected else f"This is a bug in fable-migrate.\n{mask(traceback.format_exc())}")
        sys.exit(2)


def main() -> None:
    # Imports and syntax trees live until the end, so walking them for garbage, also at exit, only costs time.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    exit_2_on_failure(lambda: app(prog_name="fable-migrate"))

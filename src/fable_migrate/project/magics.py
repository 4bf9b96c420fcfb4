"""Hides IPython's additions to Python from the parser, keeping every position."""

from __future__ import annotations

import re
from collections.abc import Iterator

from fable_migrate.project.text import TextEdit, apply_edits, disguise
from fable_migrate.project.tokens import scan

CELL_MAGIC = re.compile(r"\s*%%(?P<name>\w+)[^\r\n]*(?:\r\n?|\n)")
PYTHON_CELL_MAGICS = frozenset({"time", "timeit", "capture", "prun", "debug"})

_REST_OF_LINE = r"(?:\\(?:\r\n?|\n)|[^\r\n])*"
_TIMED = re.compile(r"[ \t]*(?P<magic>%time)[ \t]+(?=[\w(\[])")
_COMMAND = re.compile(
    rf"""[ \t]*+(?:
        (?:[\w.,\ ]++=[ \t]*(?=!|%\w))?(?P<magic>[%!?]{_REST_OF_LINE})
      | (?P<help>[\w.*]+\?\??)(?=[ \t]*[\r\n])
      | (?P<bare>(?:pip|conda|cd|ls|mkdir|cat|env|load_ext|matplotlib)[ \t]+[\w~]{_REST_OF_LINE}) )""",
    re.VERBOSE,
)


def mask_magics(cell: str) -> str:
    """Magics, shell commands and help requests become the name `_`. The statement after `%time` stays."""
    return apply_edits(cell, _masks(cell))


def _masks(cell: str) -> Iterator[TextEdit]:
    position: int | None = 0
    while position is not None:
        if timed := _TIMED.match(cell, position):
            yield TextEdit(*timed.span("magic"), disguise(timed["magic"], "_;"))
        elif command := _COMMAND.match(cell, position):
            kind = command.lastgroup or ""
            yield TextEdit(*command.span(kind), disguise(command[kind], "_"))
            position = command.end()
        position = _next_statement(cell, position)


def _next_statement(cell: str, position: int) -> int | None:
    """A `%` or `!` inside a string or brackets is not a magic, so those are stepped over."""
    try:
        return next((token.end for token in scan(cell, position) if token.kind == "newline"), None)
    except SyntaxError:
        return None  # The parser reports it, with its line.

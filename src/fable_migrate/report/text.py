"""Small helpers for showing text that came from someone's project."""

from __future__ import annotations

import re
from textwrap import dedent

from fable_migrate.report.diff import signed_lines
from fable_migrate.results import Hunk, Place

MAX_EXCERPT_LINES = 8
MAX_LINE_LENGTH = 240
_LINE_END = re.compile(r"\r\n|\r|\n")
# Controls, line separators, text-direction overrides, and the surrogates of undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that cannot drive a terminal or start another line."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def split_lines(text: str) -> list[str]:
    """Lines as Python counts them: unlike `str.splitlines`, not broken at form feeds."""
    lines = _LINE_END.split(text)
    return lines if lines[-1] else lines[:-1]


def clip(text: str, length: int = MAX_LINE_LENGTH) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def location(place: Place) -> str:
    if place.cell is None:
        return f"{place.path}:{place.line}"
    return f"{place.path}, cell {place.cell}" + (f", line {place.cell_line}" if place.cell_line else "")


def excerpt(place: Place) -> list[str]:
    """The start of the code at a place, without its indentation."""
    lines = split_lines(place.code)
    shown = [clip(line) for line in split_lines(dedent("\n".join(lines[:MAX_EXCERPT_LINES])))]
    return [*shown, "..."] if shown and place.end_line - place.line >= MAX_EXCERPT_LINES else shown


def first_line(place: Place) -> str:
    return clip(next(iter(split_lines(place.code)), "").strip(), 100)


def patch_lines(patch: tuple[Hunk, ...]) -> list[str]:
    """A suggested or applied patch, as the lines of a diff."""
    lines = []
    for hunk in patch:
        lines.append(f"@@ {hunk.path}:{hunk.line} @@")
        lines += [sign + clip(line) for sign, line in signed_lines(split_lines(hunk.before), split_lines(hunk.after))]
    return lines

"""Offsets, lines and edits in a text."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

# Python's own line ends. `str.splitlines` also breaks at form feeds and other separators.
LINE_END = re.compile(r"\r\n?|\n")
_LINE_FEED = re.compile("\n")


@dataclass(frozen=True)
class TextEdit:
    start: int
    end: int
    text: str


def apply_edits(text: str, edits: Iterable[TextEdit]) -> str:
    pieces: list[str] = []
    position = 0
    for edit in edits:
        if not position <= edit.start <= edit.end <= len(text):
            raise ValueError(f"edits overlap, are out of order or pass the end, at offset {edit.start}")
        pieces += text[position : edit.start], edit.text
        position = edit.end
    return "".join([*pieces, text[position:]])


def blank(text: str) -> str:
    """Spaces in place of `text`, with its line ends and its width in UTF-8 bytes, which `ast` columns count."""
    return re.sub(r"[^\r\n]+", lambda run: " " * len(run[0].encode(errors="replace")), text)


def disguise(text: str, first: str, last: str = "") -> str:
    """`blank(text)`, but beginning and ending with these characters."""
    spaces = blank(text)
    return first + spaces[len(first) : len(spaces) - len(last)] + last


def mentions_claude(data: bytes) -> bool:
    lowered = data.lower()
    return b"claude" in lowered or b"anthropic" in lowered


class Lines:
    """Converts between character offsets and the lines and byte columns of `ast`."""

    def __init__(self, text: str) -> None:
        self._text = text
        line_end = LINE_END if "\r" in text else _LINE_FEED
        self._starts = [0, *map(re.Match.end, line_end.finditer(text))]
        self._is_ascii = text.isascii()
        self._byte_columns: dict[int, list[int] | None] = {}

    def number(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def start(self, line: int) -> int:
        return self._starts[line - 1] if line <= len(self._starts) else len(self._text)

    def offset(self, line: int, byte_column: int) -> int:
        columns = self._columns(line)
        return self.start(line) + (byte_column if columns is None else bisect_right(columns, byte_column) - 1)

    def position(self, offset: int) -> tuple[int, int]:
        line = self.number(offset)
        columns = self._columns(line)
        column = offset - self.start(line)
        return line, column if columns is None else columns[column]

    def _columns(self, line: int) -> list[int] | None:
        """The byte column of each character, or None where they are the same."""
        if self._is_ascii:
            return None
        if line not in self._byte_columns:
            text = self._text[self.start(line) : self.start(line + 1)]
            columns = None
            if not text.isascii():
                columns = [0]
                for character in text:
                    columns.append(columns[-1] + len(character.encode(errors="replace")))
            self._byte_columns[line] = columns
        return self._byte_columns[line]

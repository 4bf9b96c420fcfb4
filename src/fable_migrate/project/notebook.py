"""A notebook's code cells: where they are in its JSON, and how to change them and nothing else."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from typing import Any

from fable_migrate.project.json_spans import Member, load_json, members
from fable_migrate.project.limits import UnreadableError
from fable_migrate.project.text import Lines, TextEdit, apply_edits

_SPELLED_CHARACTER = re.compile(r"(?i:\\ud[89ab]..\\ud[c-f]..)|\\u....|\\.|.", re.DOTALL)


def code_cells(document: Any) -> dict[int, str]:
    """The source of each Python cell that has any, by its index among all cells."""
    try:
        metadata = document.get("metadata") or {}
        language = (metadata.get("kernelspec") or {}).get("language") or "python"
        if "python" not in f"{language} {(metadata.get('language_info') or {}).get('mimetype')}".lower():
            return {}
        cells = enumerate(document["cells"])
        sources = {index: cell.get("source") or "" for index, cell in cells if cell["cell_type"] == "code"}
        if not all(isinstance(source, str | list) for source in sources.values()):
            raise TypeError
        return {index: joined for index, source in sources.items() if (joined := "".join(source))}
    except (AttributeError, KeyError, TypeError):
        raise UnreadableError("not a notebook in format 4: it needs `cells`, each with a type and a source") from None


def join_cells(sources: list[str]) -> str:
    return "".join(source if source.endswith("\n") else source + "\n" for source in sources)


@dataclass
class Cell:
    number: int
    """From 1, counting cells of every type."""
    start: int
    """Its offset in the joined code."""
    source: str
    stored: Member
    strings: list[Member]
    """The JSON strings that hold `source`."""

    @cached_property
    def code(self) -> str:
        return join_cells([self.source])

    @cached_property
    def string_starts(self) -> list[int]:
        return list(accumulate((len(string.value) for string in self.strings[:-1]), initial=0))

    def string_at(self, offset: int) -> tuple[Member, int]:
        """The string that holds this offset of `source`, and the offset in it. A boundary belongs to the later."""
        index = bisect_right(self.string_starts, offset) - 1
        return self.strings[index], offset - self.string_starts[index]


class Notebook:
    def __init__(self, document: str) -> None:
        self._document = document
        sources = code_cells(load_json(document))
        self.cells: list[Cell] = []
        start = 0
        for index, cell in enumerate(members(document, self._member(0, "cells").start)):
            if index in sources:
                stored = self._member(cell.start, "source")
                strings = list(members(document, stored.start)) if isinstance(stored.value, list) else [stored]
                self.cells.append(Cell(index + 1, start, sources[index], stored, strings))
                start += len(self.cells[-1].code)
        self.code = "".join(cell.code for cell in self.cells)

    def _member(self, start: int, key: str) -> Member:
        return {member.key: member for member in members(self._document, start)}[key]

    def cell_at(self, offset: int) -> Cell:
        return self.cells[bisect_right(self.cells, offset, key=lambda cell: cell.start) - 1]

    def file_line(self, offset: int) -> int:
        """The line of the JSON file that holds this offset of the code."""
        cell = self.cell_at(offset)
        return self._lines.number(cell.string_at(offset - cell.start)[0].start)

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self._document)

    def edited(self, edits: list[TextEdit]) -> str:
        """The JSON text with these edits of the code applied."""
        splices: list[TextEdit] = []
        for cell, group in groupby(edits, lambda edit: self.cell_at(edit.start)):
            own = [TextEdit(edit.start - cell.start, edit.end - cell.start, edit.text) for edit in group]
            splices.append(self._rewrite(cell, own))
        return apply_edits(self._document, splices)

    def _rewrite(self, cell: Cell, edits: list[TextEdit]) -> TextEdit:
        """Spells the cell's source again, with every untouched character and separator as it was."""
        stored = list(self._spellings(cell))
        habits = {character: spelled for character, (_, spelled) in zip(cell.source, stored, strict=True)}
        lacks_newline = cell.code != cell.source
        stored += [(None, r"\n")] * lacks_newline
        escapes_all = self._document.isascii()

        source = apply_edits(cell.code, edits)
        characters: list[tuple[str | None, str]] = []
        position = 0
        for edit in (_narrowed(edit, cell.code) for edit in edits):
            characters += stored[position : edit.start]
            characters += (
                (None, habits.get(new) or json.dumps(new, ensure_ascii=escapes_all)[1:-1]) for new in edit.text
            )
            position = edit.end
        characters += stored[position:]
        if lacks_newline and source.endswith("\n"):
            characters.pop()

        line_break = self._line_break(cell)
        pieces: list[str] = []
        for index, (joint, spelled) in enumerate(characters):
            starts_line = index > 0 and source[index - 1] == "\n"
            if joint is None:
                joint = line_break if starts_line else ""
            pieces += joint, spelled
        last = cell.string_at(len(cell.source) - 1)[0]
        return TextEdit(cell.strings[0].start + 1, last.end - 1, "".join(pieces))

    def _spellings(self, cell: Cell) -> Iterator[tuple[str | None, str]]:
        """Each character's JSON spelling, after the text that joins it to the one before; None for the usual."""
        usual = self._line_break(cell)
        previous_end, starts_line = cell.strings[0].start + 1, False
        for string in cell.strings:
            spellings = _SPELLED_CHARACTER.finditer(self._document, string.start + 1, string.end - 1)
            for character, spelled in zip(string.value, spellings, strict=True):
                joint = self._document[previous_end : spelled.start()]
                yield None if joint == (usual if starts_line else "") else joint, spelled[0]
                previous_end, starts_line = spelled.end(), character == "\n"

    def _line_break(self, cell: Cell) -> str:
        """What ends one JSON string and starts the next; nothing where a cell is a single string."""
        if isinstance(cell.stored.value, str):
            return ""
        if len(cell.strings) > 1:
            return self._document[cell.strings[0].end - 1 : cell.strings[1].start + 1]
        return f'",{self._document[cell.stored.start + 1 : cell.strings[0].start]}"'


def _narrowed(edit: TextEdit, code: str) -> TextEdit:
    """Without the text at either end that the edit only repeats."""
    old = code[edit.start : edit.end]
    head = _shared_length(old, edit.text)
    tail = _shared_length(old[head:][::-1], edit.text[head:][::-1])
    return TextEdit(edit.start + head, edit.end - tail, edit.text[head : len(edit.text) - tail])


def _shared_length(one: str, other: str) -> int:
    shortest = min(len(one), len(other))
    return next((index for index in range(shortest) if one[index] != other[index]), shortest)

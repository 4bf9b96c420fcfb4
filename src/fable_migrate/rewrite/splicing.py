"""Composes nested edits of one file into edits of whole lines."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

from fable_migrate.project import SourceFile, TextEdit
from fable_migrate.rewrite.code import MARK, mark
from fable_migrate.rewrite.style import Style
from fable_migrate.rewrite.wrapping import wrap

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


@dataclass(frozen=True)
class Splice:
    start: int
    end: int
    code: str
    rank: int = 0
    """Orders insertions at one offset."""
    in_string: bool = False
    sets_argument: bool = False

    @property
    def wraps(self) -> bool:
        return mark(self.start, self.end) in self.code


def split_lines(text: str) -> list[str]:
    return _LINE.findall(text)


def indentation(source: SourceFile, offset: int) -> str:
    line = source.text[source.line_start(offset) : source.line_end(offset)]
    return line[: len(line) - len(line.lstrip(" \t"))]


class Splicer:
    def __init__(self, source: SourceFile, style: Style, splices: list[Splice]) -> None:
        self._source = source
        self._style = style
        # Of edits to one span, the last wrapper is outermost and a replacement is innermost.
        ordered = sorted(
            enumerate(splices),
            key=lambda p: (
                p[1].start,
                p[1].end > p[1].start,
                -p[1].end,
                p[1].rank,
                not p[1].wraps,
                -p[0] if p[1].wraps else p[0],
            ),
        )
        self._splices = [splice for _, splice in ordered]
        self._starts = [splice.start for splice in self._splices]

    def edits(self) -> list[TextEdit]:
        source = self._source
        groups: list[tuple[int, int, list[int]]] = []
        for index in self._outermost(0, len(source.text), frozenset(), whole=True):
            splice = self._splices[index]
            start = source.line_start(splice.start) if splice.start < len(source.text) else splice.start
            ends_a_line = splice.end == len(source.text) or source.line_start(splice.end) == splice.end
            end = splice.end if ends_a_line else source.line_end(splice.end)
            if splice.start == len(source.text) and groups and groups[-1][1] == splice.start:
                start = groups[-1][0]
            if groups and start < groups[-1][1]:
                groups[-1] = (groups[-1][0], max(end, groups[-1][1]), [*groups[-1][2], index])
            else:
                groups.append((start, end, [index]))
        edits = (self._edit(start, end, members) for start, end, members in groups)
        return [edit for edit in edits if edit.text != source.text[edit.start : edit.end]]

    def _edit(self, start: int, end: int, members: list[int]) -> TextEdit:
        old = split_lines(self._source.text[start:end])
        new = split_lines(self._join(start, end, members, frozenset()))
        inside = self._splices[members[0] : bisect_left(self._starts, end + 1)]
        if not any(splice.in_string for splice in inside):
            new = self._wrapped(old, new)
        while old and new and old[0] == new[0]:
            start += len(old.pop(0))
            del new[0]
        while old and new and old[-1] == new[-1]:
            end -= len(old.pop())
            del new[-1]
        return TextEdit(start, end, "".join(new))

    def _wrapped(self, old: list[str], new: list[str]) -> list[str]:
        kept, result = {line.strip() for line in old}, []
        replaced = [line.rstrip() for line in set(old) - set(new)]
        in_text = False
        for line in new:
            body = line.rstrip("\r\n")
            is_fixed = in_text or body.strip() in kept
            parts = [body] if is_fixed else wrap(body, self._style.width_for(body, replaced), self._style.indent)
            result += split_lines(self._source.newline.join(parts) + line[len(body) :])
            in_text ^= (body.count('"""') + body.count("'''")) % 2 == 1
        return result

    def _outermost(self, start: int, end: int, open_: frozenset[int], *, whole: bool = False) -> Iterator[int]:
        position = start
        for index in range(bisect_left(self._starts, start), bisect_left(self._starts, end + 1)):
            splice = self._splices[index]
            is_at_edge = splice.start == splice.end and splice.start in (start, end) and not whole
            if index not in open_ and splice.start >= position and splice.end <= end and not is_at_edge:
                position = splice.end
                yield index

    def _join(self, start: int, end: int, members: list[int], open_: frozenset[int]) -> str:
        text, parts = self._source.text, []
        for index in members:
            splice = self._splices[index]
            parts += [text[start : splice.start], self._filled(splice, open_ | {index})]
            start = splice.end
        return "".join([*parts, text[start:end]])

    def _argument_edits(self, start: int, end: int) -> set[int]:
        here = range(bisect_left(self._starts, start), bisect_left(self._starts, start + 1))
        return {index for index in here if self._splices[index].sets_argument and self._splices[index].end == end}

    def _filled(self, splice: Splice, open_: frozenset[int]) -> str:
        source = self._source

        def fill(match: re.Match[str]) -> str:
            start, end = int(match[1]), int(match[2])
            is_copy = not match[3] and (start, end) != (splice.start, splice.end)
            skipped = open_ | self._argument_edits(start, end) if is_copy else open_
            text = self._join(start, end, list(self._outermost(start, end, skipped)), skipped)
            before = split_lines(
                source.text[source.line_start(splice.start) : splice.start] + splice.code[: match.start()] + "x"
            )[-1]
            return _reindented(text, indentation(source, start), before[: len(before) - len(before.lstrip(" \t"))])

        return MARK.sub(fill, splice.code)


def _reindented(text: str, old: str, new: str) -> str:
    if old == new or '"""' in text or "'''" in text or "\\\n" in text or "\\\r" in text:
        return text
    first, *rest = split_lines(text) or [""]
    return first + "".join(new + line[len(old) :] if line.startswith(old) and line.strip() else line for line in rest)

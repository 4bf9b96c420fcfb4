"""Line differences: the patch that `git apply` takes, and where a line ends up."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from io import BytesIO
from typing import NamedTuple, TypeVar

from fable_migrate.results import FileChange

Line = TypeVar("Line")
CONTEXT = 3
_SEARCH_DEPTH = 200
_LONGEST_COMPARED_EDIT = 60


class Edit(NamedTuple):
    """`before[start:end]` becomes `after[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


def find_edits(before: Sequence[Line], after: Sequence[Line]) -> list[Edit]:
    """Linear in the number of edits, where `difflib` is quadratic on a file of similar calls."""
    edits: list[Edit] = []
    old = new = 0
    while old < len(before) or new < len(after):
        steps, old, new = _furthest_path(before, after, old, new)
        for step in steps:
            if edits and (edits[-1].end, edits[-1].new_end) == (step.start, step.new_start):
                edits[-1] = edits[-1]._replace(end=step.end, new_end=step.new_end)
            else:
                edits.append(step)
    return edits


def _furthest_path(before: Sequence[Line], after: Sequence[Line], old: int, new: int) -> tuple[list[Edit], int, int]:
    """Myers' search, cut off at a fixed depth: the one-line edits that get furthest, and where they end."""
    old_size, new_size = len(before), len(after)

    def past_equal_lines(x: int, y: int) -> int:
        while x < old_size and y < new_size and before[x] == after[y]:
            x, y = x + 1, y + 1
        return x

    # Each level maps a diagonal (x - y) to the furthest x on it, and the diagonal that led there.
    levels = [{old - new: (past_equal_lines(old, new), 0)}]
    last_diagonal = old_size - new_size
    while len(levels) <= _SEARCH_DEPTH and levels[-1].get(last_diagonal, (-1, 0))[0] != old_size:
        starts: dict[int, tuple[int, int]] = {}
        for diagonal, (x, _) in levels[-1].items():
            if x - diagonal < new_size and x > starts.get(diagonal - 1, (-1, 0))[0]:
                starts[diagonal - 1] = (x, diagonal)
            if x < old_size and x + 1 > starts.get(diagonal + 1, (-1, 0))[0]:
                starts[diagonal + 1] = (x + 1, diagonal)
        levels.append({diagonal: (past_equal_lines(x, x - diagonal), via) for diagonal, (x, via) in starts.items()})

    best = diagonal = max(levels[-1], key=lambda k: (2 * levels[-1][k][0] - k, -abs(k - last_diagonal)))
    steps = []
    for depth in range(len(levels) - 1, 0, -1):
        via = levels[depth][diagonal][1]
        x = levels[depth - 1][via][0]
        removes = via < diagonal
        steps.append(Edit(x, x + removes, x - via, x - via + (not removes)))
        diagonal = via
    reached = levels[-1][best][0]
    return steps[::-1], reached, reached - best


def unified_hunks(before: Sequence[Line], after: Sequence[Line]) -> Iterator[tuple[str, list[tuple[str, Line]]]]:
    """Each hunk's `@@` header, and its lines with their signs."""
    groups: list[list[Edit]] = []
    for edit in find_edits(before, after):
        if not groups or edit.start - groups[-1][-1].end > 2 * CONTEXT:
            groups.append([])
        groups[-1].append(edit)
    for group in groups:
        lead, tail = min(CONTEXT, group[0].start), min(CONTEXT, len(before) - group[-1].end)
        position = group[0].start - lead
        old_span = _span(position, group[-1].end + tail)
        new_span = _span(group[0].new_start - lead, group[-1].new_end + tail)
        yield f"@@ -{old_span} +{new_span} @@", _signed(before, after, group, position, group[-1].end + tail)


def signed_lines(before: Sequence[Line], after: Sequence[Line]) -> list[tuple[str, Line]]:
    """Every line of both versions, marked ` `, `-` or `+`."""
    return _signed(before, after, find_edits(before, after), 0, len(before))


def _signed(
    before: Sequence[Line], after: Sequence[Line], edits: list[Edit], position: int, end: int
) -> list[tuple[str, Line]]:
    lines: list[tuple[str, Line]] = []
    for edit in edits:
        lines += [(" ", line) for line in before[position : edit.start]]
        lines += [("-", line) for line in before[edit.start : edit.end]]
        lines += [("+", line) for line in after[edit.new_start : edit.new_end]]
        position = edit.end
    return lines + [(" ", line) for line in before[position:end]]


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def exact_patch(changes: Iterable[FileChange]) -> bytes:
    """The only view that holds the files' own bytes, secrets included."""
    out: list[bytes] = []
    for change in changes:
        out += [b"--- ", _git_name("a/" + change.path), b"\n+++ ", _git_name("b/" + change.path), b"\n"]
        # Git ends lines at LF alone, where `bytes.splitlines` also ends them at CR.
        for header, lines in unified_hunks(BytesIO(change.before).readlines(), BytesIO(change.after).readlines()):
            out.append(header.encode() + b"\n")
            for sign, line in lines:
                out += [sign.encode(), line, b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n"]
    return b"".join(out)


def _git_name(path: str) -> bytes:
    name = os.fsencode(path)
    escaped = b"".join(b"\\%03o" % byte if byte < 32 or byte in b'"\\' else bytes([byte]) for byte in name)
    if escaped != name:
        return b'"' + escaped + b'"'
    return name + b"\t" if b" " in name else name


class LineMap:
    """Where each line of a file is after a change."""

    def __init__(self, before: list[str], after: list[str]) -> None:
        self._before, self.after = before, after
        self._edits = find_edits(before, after)

    def new_span(self, first: int, last: int) -> tuple[int, int]:
        start = self.new_line(first)
        return start, max(start, self.new_line(last))

    def new_line(self, line: int) -> int:
        index = line - 1
        position = bisect_right(self._edits, index, key=lambda edit: edit.start)
        if position == 0:
            return line
        edit = self._edits[position - 1]
        if index >= edit.end:
            return line + edit.new_end - edit.end
        # A rewritten line may have new lines above it, so take its closest relative and not its offset.
        candidates = range(edit.new_start, min(edit.new_end, edit.new_start + _LONGEST_COMPARED_EDIT))
        old = self._before[index][:200]
        closest = max(candidates, key=lambda at: _likeness(old, self.after[at][:200]), default=edit.new_start)
        return max(1, min(closest + 1, len(self.after)))


def _likeness(old: str, new: str) -> float:
    return SequenceMatcher(None, old, new, autojunk=False).quick_ratio()

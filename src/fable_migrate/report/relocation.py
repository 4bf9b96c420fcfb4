"""Points findings at the files as a run leaves them."""

from __future__ import annotations

import json
from dataclasses import replace

from fable_migrate.project import decode_source
from fable_migrate.report.diff import LineMap
from fable_migrate.report.masking import mask
from fable_migrate.report.text import MAX_EXCERPT_LINES, split_lines
from fable_migrate.results import FileChange, Finding, Hunk, Place, Report


def changed_cells(change: FileChange) -> dict[int, tuple[str, str]]:
    """The old and new source of each notebook cell that differs, by its number."""
    before, after = (
        ["".join(cell.get("source") or "") for cell in json.loads(decode_source(change.path, data))["cells"]]
        for data in (change.before, change.after)
    )
    return {number: pair for number, pair in enumerate(zip(before, after, strict=True), 1) if pair[0] != pair[1]}


class _RewrittenFile:
    def __init__(self, change: FileChange) -> None:
        self.lines = LineMap(*(split_lines(decode_source(change.path, data)) for data in (change.before, change.after)))
        cells = changed_cells(change) if change.path.endswith(".ipynb") else {}
        self._cells = {number: LineMap(*map(split_lines, pair)) for number, pair in cells.items()}

    def moved(self, place: Place) -> Place:
        line, end_line = self.lines.new_span(place.line, place.end_line)
        code, cell_line = place.code, place.cell_line
        if code and place.path.endswith(".py"):
            code = mask("\n".join(self.lines.after[line - 1 : end_line][:MAX_EXCERPT_LINES]))
        elif cell_line and (cell := self._cells.get(place.cell or 0)):
            cell_line, last = cell.new_span(cell_line, cell_line + len(split_lines(code)) - 1)
            code = mask("\n".join(cell.after[cell_line - 1 : last]))
        return replace(place, line=line, end_line=end_line, code=code, cell_line=cell_line)

    def moved_hunk(self, hunk: Hunk) -> Hunk:
        if hunk.before:
            return replace(hunk, line=self.lines.new_line(hunk.line))
        # An insertion stays with the line above it, also where this run put lines of its own at the same spot.
        return replace(hunk, line=self.lines.new_line(hunk.line - 1) + 1)


def findings_as_left(report: Report) -> list[Finding]:
    files = {change.path: _RewrittenFile(change) for change in report.changes}

    def moved(place: Place) -> Place:
        return files[place.path].moved(place) if place.path in files else place

    return [
        replace(
            finding,
            place=moved(finding.place),
            related=tuple(map(moved, finding.related)),
            patch=tuple(files[hunk.path].moved_hunk(hunk) if hunk.path in files else hunk for hunk in finding.patch),
        )
        for finding in report.findings
    ]

"""Points findings at the files as a run leaves them."""

from __future__ import annotations

from dataclasses import replace

from fable_migrate.project import decode_source
from fable_migrate.report.diff import LineMap
from fable_migrate.report.masking import mask
from fable_migrate.report.text import split_lines
from fable_migrate.results import Finding, Place, Report


def findings_as_left(report: Report) -> list[Finding]:
    maps = {change.path: LineMap(change) for change in report.changes}
    sources = {
        change.path: split_lines(decode_source(change.path, change.after))
        for change in report.changes
        if change.path.endswith(".py")
    }

    def new_line(path: str, line: int) -> int:
        return maps[path].new_line(line) if path in maps else line

    def moved(place: Place) -> Place:
        line = new_line(place.path, place.line)
        end_line = max(line, new_line(place.path, place.end_line))
        if place.path not in sources or not place.code:
            return replace(place, line=line, end_line=end_line)
        code = mask("\n".join(sources[place.path][line - 1 : end_line]))
        return replace(place, line=line, end_line=end_line, code=code)

    return [
        replace(
            finding,
            place=moved(finding.place),
            related=tuple(map(moved, finding.related)),
            patch=tuple(replace(hunk, line=new_line(hunk.path, hunk.line)) for hunk in finding.patch),
        )
        for finding in report.findings
    ]

"""What a new run keeps of the last checklist."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from fable_migrate.report.checklist.state import Checklist, Entry, checksum, entry_key
from fable_migrate.report.outcome import Outcome
from fable_migrate.report.text import first_line
from fable_migrate.results import Finding, Place, Status

Scope = Callable[[Finding], bool]
"""Whether this run looked where the finding is."""


@dataclass(frozen=True)
class Ticks:
    ticked: frozenset[str]
    reopened: frozenset[str]


def match_ticks(old: Checklist, findings: Iterable[Finding]) -> Ticks:
    """A tick holds while the item has the code and the severity that the person saw."""
    ticked, reopened = set[str](), set[str]()
    for finding in findings:
        entry = old.entries.get(entry_key(finding))
        if entry and entry.ticked:
            same = (entry.finding.fingerprint, entry.finding.status) == (finding.fingerprint, finding.status)
            (ticked if same else reopened).add(finding.id)
    return Ticks(frozenset(ticked), frozenset(reopened))


class SourceLines:
    """The project's lines as a run leaves them, for finding a remembered place again."""

    def __init__(self, root: Path, rewritten: dict[str, bytes]) -> None:
        self._root, self._rewritten = root, rewritten
        self._lines: dict[str, list[bytes]] = {}
        self._by_checksum: dict[str, dict[str, list[int]]] = {}

    def anchor(self, place: Place) -> str:
        lines = self._read(place.path)
        return _line_checksum(lines[place.line - 1]) if 0 < place.line <= len(lines) else ""

    def follow(self, entry: Entry) -> Entry:
        """The entry at the nearest line that reads as its own did."""
        place = entry.finding.place
        if self.anchor(place) == entry.anchor:
            return entry
        if place.path not in self._by_checksum:
            index = self._by_checksum[place.path] = {}
            for number, line in enumerate(self._read(place.path), 1):
                index.setdefault(_line_checksum(line), []).append(number)
        candidates = self._by_checksum[place.path].get(entry.anchor, [place.line])
        shift = min((number - place.line for number in candidates), key=abs)
        moved = replace(place, line=place.line + shift, end_line=place.end_line + shift)
        return replace(entry, finding=replace(entry.finding, place=moved))

    def _read(self, path: str) -> list[bytes]:
        if path not in self._lines:
            file = self._root / path
            # The path comes from the checklist, which anyone may have edited.
            is_readable = os.path.isfile(file) and file.resolve().is_relative_to(self._root.resolve())
            data = self._rewritten[path] if path in self._rewritten else file.read_bytes() if is_readable else b""
            self._lines[path] = data.splitlines()
        return self._lines[path]


def _line_checksum(line: bytes) -> str:
    return checksum(line.decode("latin-1"))


def carried_items(old: Checklist, findings: Iterable[Finding], in_scope: Scope, source: SourceLines) -> list[Finding]:
    """Unticked items about an edit of an earlier run."""
    found = {entry_key(finding) for finding in findings}
    return [
        source.follow(entry).finding
        for key, entry in old.entries.items()
        if key not in found and _awaits_tick(entry) and in_scope(entry.finding)
    ]


def _awaits_tick(entry: Entry) -> bool:
    return entry.finding.about_change and entry.finding.status is not Status.FIXED and not entry.ticked


def merge(old: Checklist, outcome: Outcome, in_scope: Scope, source: SourceLines) -> dict[str, Entry]:
    """This run's findings, the record of earlier changes, and the items that this run did not look at."""
    entries = {
        key: source.follow(entry)
        for key, entry in old.entries.items()
        if entry.finding.status is Status.FIXED or _awaits_tick(entry) or not in_scope(entry.finding)
    }
    carried = {finding.id for finding in outcome.carried}
    for finding in outcome.findings:
        key = entry_key(finding)
        if key in carried:
            continue
        remark = old.entries[key].remark if key in old.entries else ""
        entries[key] = Entry(
            _as_remembered(finding), source.anchor(finding.place), finding.id in outcome.ticked, remark
        )
    return entries


def _as_remembered(finding: Finding) -> Finding:
    """Only what the page shows: one line for each step of a trail, and no code for a change, which Git has."""
    if finding.status is not Status.FIXED:
        return replace(finding, related=tuple(replace(step, code=first_line(step)) for step in finding.related))
    return Finding(
        finding.id, finding.rule, finding.status, finding.title, finding.message, replace(finding.place, code="")
    )

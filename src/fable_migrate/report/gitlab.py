"""`--format gitlab`: a Code Quality report."""

from __future__ import annotations

import json

from fable_migrate.report.outcome import Outcome
from fable_migrate.report.summary import one_paragraph
from fable_migrate.report.text import count, printable
from fable_migrate.results import Status

MAX_ENTRIES = 5000
_SEVERITIES = {Status.BLOCKER: "blocker", Status.FIXED: "major", Status.REVIEW: "minor", Status.ADVICE: "info"}


def render_gitlab(outcome: Outcome) -> str:
    def entry(name: str, key: str, severity: str, description: str, path: str, line: int) -> dict[str, object]:
        return {
            "check_name": name,
            "description": printable(description),
            "severity": severity,
            "fingerprint": f"{outcome.root_in_repository}{name}:{key}",
            "location": {"path": outcome.root_in_repository + path, "lines": {"begin": line}},
        }

    entries = [entry("not-read", file.path, "blocker", file.reason, file.path, 1) for file in outcome.unreadable]
    for index, item in enumerate(outcome.problems):
        path, line = item.place.path, item.place.line
        left = len(outcome.problems) - index
        if len(entries) >= MAX_ENTRIES - 1 and left > 1:
            entries.append(entry("left-out", "", "info", f"Left out from here on: {count(left, 'item')}.", path, line))
            break
        description = f"{item.title}. {one_paragraph(item)}"
        entries.append(entry(item.rule, item.id, _SEVERITIES[item.status], description, path, line))
    return json.dumps(entries, indent=2) + "\n"

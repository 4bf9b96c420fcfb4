"""`--format json`."""

from __future__ import annotations

import json
from dataclasses import asdict

from fable_migrate.report.outcome import Outcome


def render_json(outcome: Outcome) -> str:
    report = outcome.report
    document = {
        "version": 1,
        "requests": [
            {"path": r.place.path, "line": r.place.line, "models": r.models, "moves": r.moves} for r in report.requests
        ],
        "findings": [{**asdict(f), "path": f.place.path, "line": f.place.line} for f in report.findings],
        "skipped": [asdict(skipped) for skipped in report.skipped],
    }
    return json.dumps(document, indent=1) + "\n"

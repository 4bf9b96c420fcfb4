"""`--format json`. Lines refer to the files as they were read."""

from __future__ import annotations

import json

from fable_migrate.report.outcome import Outcome
from fable_migrate.report.summary import count_requests, verdict
from fable_migrate.results import Finding, RequestRecord


def render_json(outcome: Outcome) -> str:
    report = outcome.report
    document = {
        "version": 1,
        "target": report.target,
        "dry_run": outcome.dry_run,
        "since": outcome.since,
        "summary": {"verdict": verdict(outcome), "exit_code": outcome.exit_code, **vars(count_requests(report))},
        "requests": [_request(request) for request in report.requests],
        "findings": [_finding(finding, outcome) for finding in report.findings],
        "carried": [_finding(finding, outcome) for finding in outcome.carried],
        "skipped": [vars(skipped) for skipped in report.skipped],
        "changed_files": [change.path for change in report.changes],
    }
    return json.dumps(document, indent=2) + "\n"


def _request(request: RequestRecord) -> dict[str, object]:
    return {
        "path": request.place.path,
        "line": request.place.line,
        "end_line": request.place.end_line,
        "cell": request.place.cell,
        "cell_line": request.place.cell_line,
        "models": request.models,
        "moves": request.moves,
        "already_on_target": request.already_on_target,
        "route": request.route,
    }


def _finding(finding: Finding, outcome: Outcome) -> dict[str, object]:
    return {
        "id": finding.id,
        "rule": finding.rule,
        "status": finding.status,
        "ticked": finding.id in outcome.ticked,
        **vars(finding.place),
        "title": finding.title,
        "message": finding.message,
        "api_error": finding.api_error,
        "action": finding.action,
        "url": finding.url,
        "related": [vars(place) for place in finding.related],
        "patch": [vars(hunk) for hunk in finding.patch],
    }

"""`--format sarif`: SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import json
import os
import re
from importlib.metadata import version
from urllib.parse import quote

from fable_migrate.report.masking import MASK
from fable_migrate.report.outcome import Outcome
from fable_migrate.report.summary import one_paragraph
from fable_migrate.report.text import count, printable, split_lines
from fable_migrate.results import Finding, Hunk, Place, Status

MAX_RESULTS = 5000
MAX_RELATED = 100
_LEVELS = {Status.BLOCKER: "error", Status.FIXED: "error", Status.REVIEW: "warning", Status.ADVICE: "note"}
Json = dict[str, object]


def render_sarif(outcome: Outcome) -> str:
    prefix, items = outcome.root_in_repository, outcome.problems[:MAX_RESULTS]
    rules = {item.rule: _rule(item, outcome.rule_summaries.get(item.rule, item.title)) for item in reversed(items)}
    notifications: list[Json] = [
        {
            "level": "error" if skipped.is_error else "note",
            "message": _message(skipped.reason),
            "locations": [{"physicalLocation": {"artifactLocation": _artifact(prefix + skipped.path)}}],
        }
        for skipped in outcome.report.skipped
    ]
    if left_out := len(outcome.problems) - len(items):
        notifications.append({"level": "warning", "message": _message(f"Left out: {count(left_out, 'result')}.")})
    # A patch is written against the file as it was read, so it does not fit one that this run rewrote.
    rewritten = set() if outcome.dry_run else {change.path for change in outcome.report.changes}
    driver = {"name": "fable-migrate", "version": version("fable-migrate"), "rules": [rules[n] for n in sorted(rules)]}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": not outcome.unreadable, "toolExecutionNotifications": notifications}],
        "results": [_result(item, prefix, rewritten) for item in items],
    }
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(item: Finding, summary: str) -> Json:
    rule: Json = {"id": item.rule, "shortDescription": {"text": summary}}
    return {**rule, "helpUri": item.url} if item.url else rule


def _result(item: Finding, prefix: str, rewritten: set[str]) -> Json:
    result: Json = {
        "ruleId": item.rule,
        "level": _LEVELS[item.status],
        "message": _message(f"{item.title}. {one_paragraph(item)}"),
        "locations": [_location(item.place, prefix)],
        "relatedLocations": [
            {"id": number, **_location(step, prefix), "message": _message(step.message or "related")}
            for number, step in enumerate(item.related[:MAX_RELATED], 1)
        ],
        "partialFingerprints": {"fableMigrateItem/v1": item.id},
        "properties": {"status": item.status},
    }
    if item.patch and all(_is_exact(hunk) and hunk.path not in rewritten for hunk in item.patch):
        changes = [
            {
                "artifactLocation": _artifact(prefix + path),
                "replacements": [_replacement(hunk) for hunk in item.patch if hunk.path == path],
            }
            for path in dict.fromkeys(hunk.path for hunk in item.patch)
        ]
        result["fixes"] = [{"description": _message(item.title), "artifactChanges": changes}]
    return result


def _is_exact(hunk: Hunk) -> bool:
    """Applying a masked line, a config summary or a notebook's cell text would damage the file."""
    return hunk.path.endswith(".py") and MASK not in hunk.after


def _replacement(hunk: Hunk) -> Json:
    lines = split_lines(hunk.before)
    if not lines or hunk.before.endswith(("\n", "\r")):
        end = {"endLine": hunk.line + len(lines), "endColumn": 1}
    else:
        end = {"endLine": hunk.line + len(lines) - 1}
    return {"deletedRegion": {"startLine": hunk.line, "startColumn": 1, **end}, "insertedContent": {"text": hunk.after}}


def _location(place: Place, prefix: str) -> Json:
    region = {"startLine": place.line, "endLine": place.end_line}
    return {"physicalLocation": {"artifactLocation": _artifact(prefix + place.path), "region": region}}


def _artifact(path: str) -> Json:
    return {"uri": quote(os.fsencode(path))}


def _message(text: str) -> Json:
    """In a SARIF message, `[a](b)` is a link and `{0}` is a placeholder."""
    unlinked = printable(text).replace("](", "] (")
    return {"text": re.sub(r"\{\d+\}", r"{\g<0>}", unlinked)}

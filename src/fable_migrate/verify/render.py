"""The report of `verify` and `audit`, for a terminal or as JSON."""

from __future__ import annotations

import json

from fable_migrate.api.request import located
from fable_migrate.report.screen import Screen
from fable_migrate.report.text import count
from fable_migrate.verify.findings import MOST_LISTED, Findings, Group, Notes, Result

_SHOWN_NUMBERS = 12
_SHOWN_NOTES = 20


def render_json(findings: Findings) -> str:
    unit = findings.unit
    report = {
        "version": 1,
        "result": findings.result,
        "target": findings.target.id,
        "checked": findings.checked,
        "rejected": findings.rejected,
        "other_models": findings.other_models,
        "findings": [
            {
                "rule": group.rule,
                "status": "rejected" if group.rejected else "warning",
                "message": group.message,
                "caller": group.caller or None,
                "path": group.path,
                "diff": group.diff,
                "count": group.count,
                f"{unit}s": group.numbers[:MOST_LISTED],
                "lost_cache_tokens": group.lost_tokens,
                "lost_cache_usd": round(group.lost_usd, 6),
            }
            for group in findings.groups
        ],
        "skipped": [{unit: number, "reason": text} for number, text in findings.skipped.listed],
        "skipped_count": findings.skipped.count,
        "disagreements": [{unit: number, "message": text} for number, text in findings.disagreements.listed],
        "unseen_origins": findings.unseen_origins,
        "unredirected": findings.unredirected,
        "command_status": findings.command_status,
    }
    return json.dumps(report, indent=2) + "\n"


def render_text(findings: Findings, screen: Screen) -> str:
    for group in findings.groups:
        _show_group(screen, group, findings.unit)
    _show_notes(screen, "skipped", findings.skipped, findings.unit)
    _show_notes(screen, "disagreement", findings.disagreements, findings.unit)
    screen.line((_verdict(findings), "bold green" if findings.result is Result.PASSED else "bold red"))
    for remark in _remarks(findings):
        screen.paragraph(remark)
    return screen.text()


def _show_group(screen: Screen, group: Group, unit: str) -> None:
    label, style = ("rejected", "bold red") if group.rejected else ("warning", "bold yellow")
    numbers = ", ".join(map(str, group.numbers[:_SHOWN_NUMBERS]))
    more = f" and {group.count - _SHOWN_NUMBERS:,} more" if group.count > _SHOWN_NUMBERS else ""
    screen.line((f"{label}[{group.rule}]", style), f": {unit}{'s' * (group.count > 1)} {numbers}{more}")
    if group.caller:
        screen.line(("  --> ", "blue"), (group.caller, "cyan"))
    screen.paragraph(located(group.path, group.message))
    screen.diff(group.diff, indent=4)
    if group.lost_tokens:
        screen.paragraph(f"Lost from the cache: about {count(group.lost_tokens, 'token')}, {_usd(group.lost_usd)}.")
    screen.line()


def _show_notes(screen: Screen, label: str, notes: Notes, unit: str) -> None:
    for number, text in notes.listed[:_SHOWN_NOTES]:
        screen.line((label, "bold yellow"), f": {unit} {number}: {text}")
    if notes.count > _SHOWN_NOTES:
        screen.line((f"and {notes.count - _SHOWN_NOTES:,} more", "dim"))
    if notes.count:
        screen.line()


def _usd(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.01 else "under $0.01"


def _verdict(findings: Findings) -> str:
    target = findings.target.id
    total = count(findings.checked + findings.other_models.total(), "request")
    clean = f"None of {total} would be rejected." if findings.checked else f"No request to {target} was checked."
    match findings.result:
        case Result.REJECTED:
            return f"Failed: {findings.rejected:,} of {total} would be rejected."
        case Result.COMMAND_FAILED:
            return f"The command itself failed, with exit status {findings.command_status}. {clean}"
        case Result.INCOMPLETE:
            return f"Incomplete: {count(findings.skipped.count, findings.unit)} skipped. {clean}"
        case Result.NOTHING_CHECKED:
            return f"Not a pass. {clean}"
    return f"Passed: {target} would accept {count(findings.checked, 'request')}."


def _remarks(findings: Findings) -> list[str]:
    remarks = [f"{count(number, 'request')} went to {model}." for model, number in findings.other_models.most_common()]
    if findings.result is Result.NOTHING_CHECKED and findings.command_status is not None and not remarks:
        remarks.append("Tests that mock the client send nothing. Run something that makes real calls.")
    if findings.result is Result.REJECTED:
        if findings.command_status is not None:
            remarks.append(f"The command exited with status {findings.command_status}.")
        remarks.append("`fable-migrate rules RULE` explains a rule and its fix.")
    if lost := sum(group.lost_usd for group in findings.groups):
        remarks.append(f"Estimated cost of the lost cache: {_usd(lost)}.")
    if findings.unseen_origins:
        turns = count(findings.unseen_origins, "turn")
        remarks.append(f"The thinking in {turns} answers requests that were not seen; only later edits were checked.")
    if findings.compared_live:
        agreed = findings.compared_live - findings.disagreements.count
        remarks.append(f"count_tokens agreed on {agreed:,} of {count(findings.compared_live, 'request')}.")
    return remarks + [f"Not redirected, so not checked: {place}" for place in findings.unredirected]

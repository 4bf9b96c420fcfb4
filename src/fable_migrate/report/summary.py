"""The verdict, the counts and the next command, in words that every format shares."""

from __future__ import annotations

from dataclasses import dataclass

from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.api.models import TARGETS, Model
from fable_migrate.report.outcome import Outcome
from fable_migrate.report.text import clip, count
from fable_migrate.results import Finding, Report, Status

VERIFY_COMMAND = "fable-migrate verify -- COMMAND"


@dataclass(frozen=True)
class RequestCounts:
    moved: int
    already_on_target: int
    on_other_models: int
    unresolved: int


def count_requests(report: Report) -> RequestCounts:
    traced = [request for request in report.requests if request.models]
    already = sum(request.already_on_target for request in traced)
    moved = sum(request.moves and not request.already_on_target for request in traced)
    return RequestCounts(moved, already, len(traced) - moved - already, len(report.requests) - len(traced))


def verdict(outcome: Outcome) -> str:
    """One line. Code is in backticks."""
    target = outcome.report.target
    blockers, reviews = len(outcome.unticked(Status.BLOCKER)), len(outcome.unticked(Status.REVIEW))
    faults = [count(blockers, "open blocker")] if blockers else []
    if outcome.unreadable:
        faults.append(f"{count(len(outcome.unreadable), 'file')} that could not be read")
    if outcome.has_pending_edits:
        faults.append(f"{count(len(outcome.unticked(Status.FIXED)), 'automatic edit')} to make")
    if outcome.since:
        if faults:
            return f"Not ready for {target}: this change brings {' and '.join(faults)}."
        return "This change brings " + (f"{count(reviews, 'item')} to review." if reviews else "nothing new to fix.")
    if blockers or outcome.unreadable:
        return f"Not ready to ship on {target}: {' and '.join(faults)}."
    if faults:
        return f"Ready to migrate to {target}: {faults[0]}, and no blockers."
    if not _anything_moves(outcome):
        return _why_nothing_moves(outcome)
    if reviews:
        return f"No blockers on {target}; {count(reviews, 'item')} to review before you ship."
    return f"Ready to ship on {target}."


def _anything_moves(outcome: Outcome) -> bool:
    return bool(outcome.report.changes) or any(request.moves for request in outcome.report.requests)


def _staying_models(report: Report) -> dict[Model, str]:
    """Each model that stays, with the `--from` value that moves it."""
    spelled = sorted({model for request in report.requests if not request.moves for model in request.models})
    sources = {}
    for parsed in filter(None, map(parse_model_id, spelled)):
        by_family = parsed.model.family in ("sonnet", "haiku") and not parsed.model.newer
        sources[parsed.model] = parsed.model.family if by_family else parsed.model.id
    return sources


def _command_that_moves(outcome: Outcome) -> str | None:
    sources = set(_staying_models(outcome.report).values()) - {outcome.report.target}
    if not sources and count_requests(outcome.report).unresolved:
        sources = {"unknown"}
    dry_run = ["--dry-run"] if outcome.dry_run else []
    return outcome.command("run", "--from", ",".join(sorted(sources)), *dry_run) if sources else None


def _why_nothing_moves(outcome: Outcome) -> str:
    report = outcome.report
    if not report.requests:
        return "Nothing moves: no request to Claude was found."
    if any(finding.rule == "model-lookup" for finding in report.findings):
        return "Nothing moves: the model IDs that could are left for you to choose, and each has an item."
    models, command = _staying_models(report), _command_that_moves(outcome)
    if command is None:
        return "Nothing moves: no request is on a model that this tool migrates."
    if not models:
        return f"Nothing moves: no request's model could be traced. `{command}` prepares them for {report.target}."
    price = TARGETS[report.target].price
    ratios = sorted({price.output / model.price.output for model in models if price and model.price})
    spread = " to ".join(
        f"{ratio:.3g}x" if ratio >= 10 else f"{ratio:.2g}x" for ratio in sorted({*ratios[:1], *ratios[-1:]})
    )
    cost = f", at {spread} the price per token" if ratios else ""
    names = ", ".join(model.name for model in models)
    return f"Nothing moves: this project uses {names}. `{command}` moves it to {report.target}{cost}."


def tallies(outcome: Outcome) -> list[tuple[str, str]]:
    """Labelled rows of counts."""
    report, requests = outcome.report, count_requests(outcome.report)
    request_parts = [f"{requests.moved:,} {'to move' if outcome.dry_run else 'moved'}"]
    if requests.already_on_target:
        request_parts.append(f"{requests.already_on_target:,} already on the target")
    request_parts += [f"{requests.on_other_models:,} left on other models", f"{requests.unresolved:,} unresolved"]
    edits = outcome.unticked(Status.FIXED)
    files = {hunk.path for edit in edits for hunk in edit.patch} if outcome.since else report.changes
    changed = f"{len(files):,} {'to change' if outcome.dry_run else 'changed'} ({count(len(edits), 'edit')})"
    return [
        ("Requests", ", ".join(request_parts)),
        ("Files", f"{changed}, {len(report.skipped):,} skipped"),
        ("Open items", item_counts(outcome)),
    ]


def item_counts(outcome: Outcome) -> str:
    blockers, reviews, advice = (len(outcome.unticked(kind)) for kind in (Status.BLOCKER, Status.REVIEW, Status.ADVICE))
    ticked = f" ({len(outcome.ticked):,} ticked)" if outcome.ticked else ""
    return f"{count(blockers, 'blocker')}, {reviews:,} to review, {advice:,} advice{ticked}"


def next_step(outcome: Outcome) -> tuple[str, str] | None:
    """The command to type, and what it does."""
    if outcome.unreadable:
        again = outcome.command("run", *(["--dry-run"] if outcome.dry_run else []))
        return again, "after you repair or --exclude the files that could not be read"
    if outcome.has_pending_edits:
        return outcome.command("run"), "makes the edits and writes the checklist"
    if outcome.unticked(Status.BLOCKER) or (outcome.unticked(Status.REVIEW) and _anything_moves(outcome)):
        return outcome.command("review"), "walks through the open items"
    if outcome.since:
        return None
    if _anything_moves(outcome):
        return VERIFY_COMMAND, "runs your program or tests against a local stand-in for the model"
    command = _command_that_moves(outcome)
    return (command, f"moves these requests to {outcome.report.target}") if command else None


def one_paragraph(item: Finding) -> str:
    """An item for formats that have room for nothing but plain text."""
    api_error = f"The API answers: {item.api_error}" if item.api_error else ""
    action = "`fable-migrate run` makes this edit." if item.status is Status.FIXED else item.action
    return clip(" ".join(filter(None, [item.message, api_error, action])), 4000)

"""One migration, from a project to a report. It writes nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fable_migrate.analysis.codebase import Codebase
from fable_migrate.analysis.routes import find_requests
from fable_migrate.analysis.survey import Holds, Survey
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.api.models import TARGETS
from fable_migrate.errors import MigrateError
from fable_migrate.options import Options
from fable_migrate.outcome import build_report
from fable_migrate.project import Project, with_deep_stack
from fable_migrate.project.garbage import uncollected
from fable_migrate.results import Report, Status
from fable_migrate.rule import Rule
from fable_migrate.triage import Triage

Progress = Callable[[int, int], None]
_UNGATED: dict[str, Any] = {
    "title": "A deployment pinned to the old model will fail",
    "message": "This was rewritten for the target, but the edit could not be made to depend on the model.",
    "action": "Update every override of the model before you ship.",
}
_SOURCES = ("sonnet", "haiku", "unknown", "all", "opus")


def migrate(project: Project, options: Options, rules: list[Rule], on_progress: Progress | None = None) -> Report:
    _check(options, rules)
    with uncollected():
        return with_deep_stack(lambda: _until_settled(project, options, rules, on_progress))


def _check(options: Options, rules: list[Rule]) -> None:
    if options.target not in TARGETS:
        raise MigrateError(f"--to {options.target}: not a target. Choose from {', '.join(TARGETS)}.")
    for source in sorted(options.sources):
        if source not in _SOURCES and not parse_model_id(source):
            raise MigrateError(f"--from {source}: expected sonnet, haiku, unknown, all or a Claude model ID.")
    for name in sorted((options.select | options.ignore) - {rule.name for rule in rules}):
        raise MigrateError(f"{name}: no such rule. `fable-migrate rules` lists them.")


def _until_settled(project: Project, options: Options, rules: list[Rule], on_progress: Progress | None) -> Report:
    """An accepted patch, or a new effort setting, can make a further fix possible. It is made in the same run."""
    report, may_unlock = _one_pass(project, options, rules, on_progress)
    known = {rule.name for rule in rules} | {finding.id for finding in report.findings}
    for name in sorted(options.accept - known):
        raise MigrateError(
            f"--accept {name}: no rule or open item has this name. Run with --dry-run to list the items."
        )
    if not ((may_unlock or options.accept) and report.changes):
        return report
    again = replace(options, accept=options.accept & {rule.name for rule in rules})
    later, _ = _one_pass(project.with_changes(report.changes), again, rules, None)
    first = {change.path: change for change in report.changes}
    merged = {c.path: replace(first[c.path], after=c.after) if c.path in first else c for c in later.changes}
    report.changes = list((first | merged).values())
    seen = {(finding.rule, finding.place.path) for finding in report.findings}
    blocking = {(f.rule, f.place.path) for f in later.findings if f.status is Status.BLOCKER}
    fixed = {(f.rule, f.place.path) for f in later.findings if f.status is Status.FIXED}
    for index, finding in enumerate(report.findings):
        key = (finding.rule, finding.place.path)
        if finding.status is Status.BLOCKER and key not in blocking and options.accept:
            report.findings[index] = replace(finding, status=Status.FIXED)
        elif finding.status is Status.BLOCKER and key in fixed - blocking:
            report.findings[index] = replace(finding, status=Status.REVIEW, patch=(), about_change=True, **_UNGATED)
    report.findings += [finding for finding in later.findings if (finding.rule, finding.place.path) not in seen]
    return report


def _one_pass(
    project: Project, options: Options, rules: list[Rule], on_progress: Progress | None
) -> tuple[Report, bool]:
    tracer = Tracer(Codebase(project))
    tracer.codebase.check_readable()
    found = find_requests(tracer)
    holds: Holds = {}
    while True:
        survey = Survey(tracer, found, options, holds)
        triage = Triage(survey, rules, on_progress)
        if not (more := {origin: why for origin, why in triage.holds().items() if origin not in holds}):
            return build_report(survey, triage, rules), triage.may_unlock_more
        holds |= more

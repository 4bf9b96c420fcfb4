"""Builds the report of a run from its triaged items."""

from __future__ import annotations

import ast
import hashlib
from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace

from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import Module, module_of
from fable_migrate.analysis.survey import Survey
from fable_migrate.errors import MigrateError
from fable_migrate.filters import path_is_wanted
from fable_migrate.project import TextEdit
from fable_migrate.results import FileChange, Finding, Hunk, Report, RequestRecord, Status
from fable_migrate.rewrite.plan import Plan
from fable_migrate.rule import Rule
from fable_migrate.triage import Item, Triage, place_of


def build_report(survey: Survey, triage: Triage, rules: list[Rule]) -> Report:
    plan = triage.plan()
    created = plan.add_preambles()
    edits = plan.edits()
    urls = {rule.name: rule.url for rule in rules}
    findings = [_finding(item, urls.get(item.diagnosis.rule, ""), edits) for item in triage.items]
    order = {status: index for index, status in enumerate(Status)}
    return Report(
        target=survey.target.id,
        requests=_records(survey),
        findings=sorted(findings, key=lambda f: (order[f.status], f.place.path, f.place.line)),
        skipped=[skipped for skipped in survey.project.skipped if path_is_wanted(survey.options, skipped.path)],
        changes=_changes(survey, plan, edits, created),
    )


def _changes(
    survey: Survey, plan: Plan, edits: dict[Module, list[TextEdit]], created: dict[str, str]
) -> list[FileChange]:
    moved = (selection.origin for selection in survey.reached if selection.changes)
    with_ids = {origin.config.path if origin.config else module_of(origin.node).path for origin in moved}
    try:
        changes = [module.source.change(found) for module, found in edits.items()]
    except MigrateError as error:
        raise MigrateError(f"{error} Nothing was written. Leave the file out with --exclude.") from error
    changes += [survey.project.change_config(path, list(values.items())) for path, values in plan.config.items()]
    changes += [FileChange(path, b"", text.encode()) for path, text in created.items()]
    return sorted((replace(c, moves_model=c.path in with_ids) for c in changes), key=lambda change: change.path)


def _records(survey: Survey) -> list[RequestRecord]:
    by_call: defaultdict[ast.AST, list[Request]] = defaultdict(list)
    for request in survey.all_requests:
        if not request.route.is_later_call and path_is_wanted(survey.options, module_of(request.call).path):
            for sending in (request.call, *request.other_calls):
                by_call[sending].append(request)
    records = []
    for call, requests in by_call.items():
        selections = [selection for request in requests for selection in request.models.selections]
        names = [
            *(s.id.text for s in selections),
            *(str(f.value) for r in requests for f in r.models.foreign if not f.config),
        ]
        moves = any(selection.target for selection in selections)
        is_done = moves and not any(selection.changes for selection in selections)
        first = requests[0]
        records.append(
            RequestRecord(
                place_of(call), tuple(dict.fromkeys(names)), moves, is_done, first.route.name, first.fixed_url
            )
        )
    return records


def _finding(item: Item, url: str, edits: dict[Module, list[TextEdit]]) -> Finding:
    diagnosis = item.diagnosis
    related = [place_of(where, message) for where, message in diagnosis.related]
    sites = (place_of(request.site, "sent here") for request in diagnosis.requests[:20])
    known = {(place.path, place.line) for place in (item.place, *related)}
    related += {(p.path, p.line): p for p in sites if (p.path, p.line) not in known}.values()
    return Finding(
        id=item.id,
        rule=diagnosis.rule,
        status=diagnosis.status,
        title=diagnosis.title,
        message=diagnosis.message,
        place=item.place,
        related=tuple(related),
        action="" if diagnosis.status is Status.FIXED else diagnosis.action,
        api_error=diagnosis.api_error,
        url=url,
        patch=_hunks(item),
        fingerprint=_fingerprint(item, edits),
        about_change=item.about_change,
    )


def _hunks(item: Item) -> tuple[Hunk, ...]:
    if item.patch is None:
        return ()
    if item.diagnosis.status is not Status.FIXED:
        item.patch.add_preambles(share=False)
    hunks = []
    for module, edits in item.patch.edits().items():
        source = module.source
        for edit in edits:
            line = source.place(edit.start, edit.start).line
            hunks.append(Hunk(module.path, line, source.text[edit.start : edit.end], edit.text))
    for values in item.patch.config.values():
        for value, text in values.items():
            code = value.place().code
            hunks.append(Hunk(value.path, value.line, f"{code}\n", f"{code.replace(value.value, text)}\n"))
    return tuple(hunks)


def _fingerprint(item: Item, edits: dict[Module, list[TextEdit]]) -> str:
    """A digest of the finding's lines as this run leaves them, whatever their spacing."""
    where, code = item.diagnosis.where, item.place.code
    if isinstance(where, ast.AST) and hasattr(where, "lineno"):
        source = module_of(where).source
        start, end = source.span(where)
        start, end = source.line_start(start), source.line_end(max(end - 1, start))
        found = edits.get(module_of(where), [])
        pieces = []
        for edit in found[bisect_left(found, start + 1, key=lambda edit: edit.end) :]:
            if edit.start >= end:
                break
            pieces += [source.text[start : edit.start], edit.text]
            start = edit.end
        code = "".join([*pieces, source.text[start:end]])
    return hashlib.sha256("".join(code.split()).encode(errors="replace")).hexdigest()[:8]

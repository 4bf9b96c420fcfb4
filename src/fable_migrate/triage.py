"""Decides what becomes of each diagnosis: an edit, an open item, or nothing."""

from __future__ import annotations

import ast
import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import Module, module_of
from fable_migrate.analysis.survey import Holds, Survey
from fable_migrate.diagnosis import Diagnosis, Where
from fable_migrate.filters import Suppressions, path_is_wanted, rule_is_wanted
from fable_migrate.project import ConfigValue
from fable_migrate.results import Place, Status
from fable_migrate.rewrite.code import Refusal
from fable_migrate.rewrite.intents import Intent
from fable_migrate.rewrite.plan import Plan
from fable_migrate.rewrite.style import Style
from fable_migrate.rule import Rule

_ABOUT_IDS = ("model-id", "model-lookup")


@dataclass
class Item:
    diagnosis: Diagnosis
    id: str
    place: Place
    patch: Plan | None = None
    about_change: bool = False


def place_of(where: Where, message: str = "") -> Place:
    if isinstance(where, Place):
        return replace(where, message=message)
    if isinstance(where, ConfigValue):
        return where.place(message)
    node = tree.parent(where) if isinstance(tree.parent(where), ast.JoinedStr) else where
    source = module_of(where).source
    return source.place(*source.span(node or where), message)


class Triage:
    def __init__(self, survey: Survey, rules: list[Rule], on_progress: Callable[[int, int], None] | None) -> None:
        self._survey = survey
        self._options = survey.options
        self._styles: dict[Module, Style] = {}
        self._ids: Counter[str] = Counter()
        self._taken: set[str] = set()
        self._holds: Holds = {}
        self._suppressions = Suppressions(survey.tracer.codebase)
        self.items: list[Item] = []
        self.may_unlock_more = False
        for done, rule in enumerate(rules):
            for diagnosis in _merged(rule.check(survey)):
                self._consider(replace(diagnosis, rule=diagnosis.rule or rule.name))
            if on_progress:
                on_progress(done + 1, len(rules))
        for diagnosis in self._unused_suppressions():
            self._consider(diagnosis)

    def holds(self) -> Holds:
        """The IDs that must stay, because a fix that they need is left out."""
        return self._holds

    def plan(self) -> Plan:
        """All the fixes together. One that clashes with those before it becomes a blocker."""
        fixes = [item for item in self.items if item.diagnosis.status is Status.FIXED]
        try:
            return self._plan_for(*(intent for item in fixes for intent in item.diagnosis.intents))
        except Refusal:
            accepted: list[Intent] = []
            for item in fixes:
                try:
                    self._plan_for(*accepted, *item.diagnosis.intents)
                    accepted += item.diagnosis.intents
                except Refusal as refusal:
                    item.diagnosis, item.patch = replace(_refused(item.diagnosis, refusal), intents=()), None
            return self._plan_for(*accepted)

    def _plan_for(self, *intents: Intent) -> Plan:
        return Plan(self._survey, intents, self._styles)

    def _consider(self, diagnosis: Diagnosis, *, about_change: bool = False) -> None:
        if (
            diagnosis.requests
            and all(request.models.may_move_by_hand for request in diagnosis.requests)
            and diagnosis.rule not in _ABOUT_IDS
        ):
            if not diagnosis.api_error and diagnosis.rule != "positional-content":
                return
            doubt = " Its model ID was left to you; this applies once it is the target."
            diagnosis = replace(diagnosis, status=Status.REVIEW, message=diagnosis.message + doubt, intents=())
        diagnosis, about_change = self._hedged(diagnosis), about_change or diagnosis.about_change
        item = Item(diagnosis, self._new_id(diagnosis), place_of(diagnosis.where), about_change=about_change)
        self._try_out(item)
        is_accepted = item.patch and not self._options.accept.isdisjoint({item.id, diagnosis.rule})
        if is_accepted and item.diagnosis.status is not Status.FIXED:
            item.diagnosis = replace(item.diagnosis, status=Status.FIXED)
            self.may_unlock_more = True
        if self._is_left_out(item):
            return
        is_refused = diagnosis.status is Status.FIXED and item.diagnosis.status is not Status.FIXED
        # A fix that only a deployment pinned to the old model stands in the way of is made once that ID is gone.
        self.may_unlock_more |= is_refused and any(
            r.models.overrides and not r.models.is_mixed for r in diagnosis.requests
        )
        self.items.append(item)
        if item.diagnosis.status is Status.FIXED:
            self.may_unlock_more |= diagnosis.unlocks_more
            if item.diagnosis.note:
                self._consider(replace(item.diagnosis.note, rule=diagnosis.rule), about_change=True)

    def _hedged(self, diagnosis: Diagnosis) -> Diagnosis:
        """Nothing is edited, and nothing blocks, for a request that may never reach the target."""
        if diagnosis.status not in (Status.FIXED, Status.BLOCKER):
            return diagnosis
        if not diagnosis.certain:
            doubt = " It stands behind a test of the model that could not be evaluated."
            return replace(diagnosis, status=Status.REVIEW, message=diagnosis.message + doubt)
        is_untraced = diagnosis.requests and all(request.models.is_unknown for request in diagnosis.requests)
        if is_untraced and not self._options.sources & {"unknown", "all"}:
            doubt = " The request's model could not be traced; this applies if it is the target."
            return replace(diagnosis, status=Status.REVIEW, message=diagnosis.message + doubt)
        if is_untraced:
            status = Status.REVIEW if diagnosis.status is Status.BLOCKER else diagnosis.status
            return replace(diagnosis, status=status, if_refused=min(Status.REVIEW, diagnosis.if_refused, key=_leniency))
        return diagnosis

    def _try_out(self, item: Item) -> None:
        while item.diagnosis.intents:
            try:
                item.patch = self._plan_for(*item.diagnosis.intents)
                return
            except Refusal as refusal:
                item.diagnosis = _refused(item.diagnosis, refusal)

    def _is_left_out(self, item: Item) -> bool:
        diagnosis, options = item.diagnosis, self._options
        is_fix = diagnosis.status is Status.FIXED
        paths = item.patch.paths if is_fix and item.patch else [item.place.path]
        nearby = (
            [item.place, *(place_of(request.site) for request in diagnosis.requests)]
            if self._suppressions.by_path
            else []
        )
        if self._suppressions.covers(diagnosis.rule, nearby):
            if is_fix and diagnosis.rule == "model-id":
                self._hold(item, "a comment asks for it", "")
            elif is_fix and diagnosis.api_error:
                self._warn_of_ignored(item)
        elif not rule_is_wanted(options, diagnosis.rule):
            if is_fix:
                self._hold(
                    item, f"it needs a `{diagnosis.rule}` fix, and that rule is left out of this run", "model-id"
                )
            elif diagnosis.status is Status.BLOCKER:
                self._warn_of_ignored(item)
        elif outside := [path for path in paths if not path_is_wanted(options, path)]:
            if is_fix:
                self._hold(item, f"it needs an edit of `{outside[0]}`, which is left out of this run", "model-id")
            # An item is reported wherever any of its requests is.
            return is_fix or not any(path_is_wanted(options, module_of(r.site).path) for r in diagnosis.requests)
        else:
            return False
        return True

    def _hold(self, item: Item, reason: str, rule: str) -> None:
        diagnosis = item.diagnosis
        for selection in (s for request in diagnosis.requests for s in request.models.moving if s.changes):
            origin = selection.origin.config or selection.origin.node
            if diagnosis.rule != "model-id" or origin is diagnosis.where:
                self._holds.setdefault(origin, (reason, rule))

    def _warn_of_ignored(self, item: Item) -> None:
        ignored = item.diagnosis
        if any(selection.changes for request in ignored.requests for selection in request.models.moving):
            message = f"`{ignored.rule}` is ignored here, and the model ID moves all the same. {ignored.message}"
            warning = Diagnosis(Status.REVIEW, ignored.where, "A known failure is ignored", message, ignored.action)
            warning = replace(warning, rule="model-id", api_error=ignored.api_error)
            self.items.append(Item(warning, self._new_id(warning), item.place, about_change=True))

    def _unused_suppressions(self) -> Iterator[Diagnosis]:
        held = [place_of(s.origin.config or s.origin.node) for s in self._survey.reached if s.held_by == ""]
        sites = [place_of(r.site) for s, requests in self._survey.reached.items() if s.held_by == "" for r in requests]
        self._suppressions.covers("model-id", [*held, *sites])
        for unused in self._suppressions.unused():
            if unused.rule and not rule_is_wanted(self._options, unused.rule):
                continue
            message = f"No `{unused.rule}` finding is on this line." if unused.rule else "It names no rule."
            title = "Unused suppression comment"
            yield Diagnosis(
                Status.REVIEW, unused.place, title, message, "Remove the comment.", rule="unused-suppression"
            )

    def _new_id(self, diagnosis: Diagnosis) -> str:
        where = diagnosis.where
        if isinstance(where, ast.AST):
            names = [
                getattr(node, "name", "") for node in tree.ancestors(where) if isinstance(node, tree.Def | ast.ClassDef)
            ]
            scope = [module_of(where).path, *names]
        else:
            scope = [where.path, *getattr(where, "keys", ())]
        is_project_wide = diagnosis.status is Status.ADVICE and not diagnosis.requests
        key = "\n".join([diagnosis.rule, diagnosis.title, *([] if is_project_wide else scope)])
        while True:
            self._ids[key] += 1
            digest = hashlib.sha256(f"{key}\n{self._ids[key]}".encode(errors="replace")).hexdigest()[:6]
            if digest not in self._taken:
                self._taken.add(digest)
                return digest


def _merged(diagnoses: Iterable[Diagnosis]) -> Iterable[Diagnosis]:
    """A wrapper's callers are separate requests, but what they have in common is one finding."""
    found: dict[object, Diagnosis] = {}
    for new in diagnoses:
        key = (new.rule, new.status, new.title, new.where, new.message)
        old = found.get(key)
        found[key] = (
            replace(old, requests=old.requests + new.requests, intents=old.intents + new.intents) if old else new
        )
    return found.values()


def _leniency(status: Status) -> int:
    return -list(Status).index(status)


def _refused(diagnosis: Diagnosis, refusal: Refusal) -> Diagnosis:
    if diagnosis.status is not Status.FIXED:
        return replace(diagnosis, intents=diagnosis.second_best, second_best=())
    where: tuple[tuple[Where, str], ...] = ((refusal.node, "why it was not rewritten"),) if refusal.node else ()
    return replace(
        diagnosis,
        status=diagnosis.if_refused,
        message=f"{diagnosis.message} It was not rewritten because {refusal}.",
        related=(*diagnosis.related, *where),
        intents=diagnosis.second_best,
        second_best=(),
        note=None,
    )

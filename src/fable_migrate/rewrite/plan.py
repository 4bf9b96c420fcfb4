"""Collects the intents of all rules, and turns them into edits of each file."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from fable_migrate.analysis.lifetime import unit_of
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import Module, module_of
from fable_migrate.analysis.survey import Survey
from fable_migrate.project import ConfigValue, TextEdit
from fable_migrate.rewrite.arguments import Arguments
from fable_migrate.rewrite.draft import Draft
from fable_migrate.rewrite.gates import Gates
from fable_migrate.rewrite.preamble import add_helpers, add_imports
from fable_migrate.rewrite.shared_helpers import share_helpers
from fable_migrate.rewrite.style import Style
from fable_migrate.rewrite.turns import Turn

if TYPE_CHECKING:
    from fable_migrate.rewrite.intents import Intent


class Plan:
    def __init__(self, survey: Survey, intents: Iterable[Intent], styles: dict[Module, Style]) -> None:
        """Raises `Refusal` if an intent cannot be carried out with certainty."""
        self.survey = survey
        self.config: defaultdict[str, dict[ConfigValue, str]] = defaultdict(dict)
        self.drafts: dict[Module, Draft] = {}
        self.gates = Gates(self)
        self._styles = styles
        self._arguments: dict[Request, Arguments] = {}
        self._turns: dict[Request | ast.Call, Turn] = {}
        self._done: set[object] = set()
        for intent in intents:
            intent.apply(self)
        for turn in list(self._turns.values()):
            turn.settle()
        for arguments in self._arguments.values():
            arguments.settle()
        for draft in self.drafts.values():
            draft.settle()

    def is_first(self, step: object) -> bool:
        """Several requests can ask for the same step, which is to be taken once."""
        is_new = step not in self._done
        self._done.add(step)
        return is_new

    def draft(self, node: ast.AST) -> Draft:
        module = module_of(node)
        if module not in self.drafts:
            style = self._styles.get(module) or self._styles.setdefault(module, Style(module, self.survey.project))
            self.drafts[module] = Draft(module, style, self.survey.tracer.reaching)
        return self.drafts[module]

    def arguments(self, request: Request) -> Arguments:
        if request not in self._arguments:
            self._arguments[request] = Arguments(self, request)
        return self._arguments[request]

    def turn(self, request: Request) -> Turn:
        """A wrapper that sends its caller's arguments from several places, as to retry, takes one turn."""
        written = request.only("messages")
        is_callers = request.frame and written and unit_of(written.holder) is unit_of(request.site)
        key = request.site if is_callers else request
        if key not in self._turns:
            self._turns[key] = Turn(self, request)
        self._turns[key].senders[request] = None
        return self._turns[key]

    @property
    def paths(self) -> list[str]:
        return [*(module.path for module, draft in self.drafts.items() if draft.splices), *self.config]

    def edits(self) -> dict[Module, list[TextEdit]]:
        return {module: edits for module, draft in self.drafts.items() if (edits := draft.edits())}

    def add_preambles(self, *, share: bool = True) -> dict[str, str]:
        """Adds the helpers and imports. Returns the text of each new module of helpers, by path."""
        created = share_helpers(self.survey.tracer.codebase, list(self.drafts.values())) if share else {}
        for draft in self.drafts.values():
            add_helpers(draft)
            add_imports(draft)
        return created

"""What a rule reports: a finding that still points at nodes, with the intents that would fix it."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from fable_migrate.analysis.request import Request
from fable_migrate.project import ConfigValue
from fable_migrate.results import Place, Status
from fable_migrate.rewrite.intents import Intent

Where = ast.AST | ConfigValue | Place


@dataclass(frozen=True)
class Diagnosis:
    status: Status
    """`FIXED` applies the intents. For an open item they are the suggested patch."""
    where: Where
    title: str
    message: str
    action: str = ""
    """What a person should do, if it stays open."""
    requests: tuple[Request, ...] = ()
    """The requests that need this, so that an ID never moves without it."""
    intents: tuple[Intent, ...] = ()
    related: tuple[tuple[Where, str], ...] = ()
    api_error: str = ""
    certain: bool = True
    """False behind a test of the model that cannot be decided, which makes it a review item."""
    if_refused: Status = Status.BLOCKER
    """What a fix becomes when it cannot be made with certainty."""
    second_best: tuple[Intent, ...] = ()
    """The suggested patch in that case."""
    note: Diagnosis | None = None
    """An item about the edit, reported only if the edit is made."""
    about_change: bool = False
    """A later run cannot find it again, so the checklist keeps it until it is ticked."""
    unlocks_more: bool = False
    """The edit can give other rules something to fix, so they look at the result."""
    rule: str = ""
    """Filled in for the rule that yields it, unless it speaks for another."""

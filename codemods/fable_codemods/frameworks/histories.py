"""A history that a framework keeps is out of the tracer's sight, so its two commonest edits are found by name."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.routes.frameworks import Framework
from fable_migrate.analysis.scopes import source_text
from fable_migrate.analysis.survey import Survey
from fable_migrate.api import errors
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status

_UNSEEN = " The framework keeps the history, so whether thinking is replayed could not be seen."
_CHECK = "Run a conversation of two turns under `fable-migrate verify`."


def clocks_in_prompts(survey: Survey) -> Iterator[Diagnosis]:
    for request, call in _calls_near_history(survey, "now", "utcnow"):
        if "system" in source_text(tree.statement_of(call)).lower():
            message = "A system prompt with the time in it changes on every request." + _UNSEEN
            title = "The system prompt may change within a conversation"
            yield Diagnosis(Status.REVIEW, call, title, message, _CHECK, (request,), api_error=errors.BOUND_THINKING)


def trimmed_histories(survey: Survey) -> Iterator[Diagnosis]:
    for request, call in _calls_near_history(survey, "trim_messages", "RemoveMessage"):
        message = "Thinking is refused once the turns before it are gone." + _UNSEEN
        title = "Old turns may be dropped while newer thinking is kept"
        yield Diagnosis(Status.REVIEW, call, title, message, _CHECK, (request,), api_error=errors.BOUND_THINKING)


def _calls_near_history(survey: Survey, *names: str) -> Iterator[tuple[Request, ast.Call]]:
    """Calls in the functions that use a framework's model and speak of messages."""
    for request in (request for request in survey.requests if isinstance(request.route, Framework)):
        users = dict.fromkeys(map(tree.function_of, survey.tracer.flow.aliases(request.call)))
        for function in (user for user in users if user and "messages" in source_text(user)):
            yield from ((request, c) for c in tree.walk_body(function, ast.Call) if tree.called_name(c) in names)

"""The ways that code reaches Claude. Each module's `find` yields the same `Request`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from functools import partial

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.routes import bedrock, http, instructor, langchain, openai_style, pydantic_ai, sdk
from fable_migrate.analysis.scopes import module_of
from fable_migrate.analysis.tracing.tracer import Tracer

_ROUTES = (
    sdk.find,
    bedrock.find,
    http.find,
    langchain.find,
    openai_style.find_litellm,
    openai_style.find_compatible,
    instructor.find,
    pydantic_ai.find,
)


def find_requests(tracer: Tracer) -> list[Request]:
    if not tracer.codebase.claude_paths and not tracer.codebase.project.config_values():
        return []
    found = [request for find in _ROUTES for request in find(tracer) if not _tests_own_server(request)]
    return _merged(sorted(found, key=lambda request: (module_of(request.call).path, tree.start(request.call))))


def _tests_own_server(request: Request) -> bool:
    """A test that names its own endpoint exercises a proxy or a mock, and its model names are that server's."""
    has_endpoint = request.route is http.HTTP or any(tree.keyword(client, "base_url") for client in request.clients)
    return module_of(request.call).is_test and has_endpoint and "anthropic.com" not in (request.fixed_url or "")


def _merged(requests: list[Request]) -> list[Request]:
    """One body that several calls send can be edited only once, so it is one request."""
    by_body: dict[object, Request] = {}
    for request in requests:
        first = by_body.setdefault(request if request.body_is_call else request.body, request)
        if first is not request:
            finders = (first.find_replies, request.find_replies)
            first.find_replies = partial(_all_replies, finders)
            first.entries = list(dict.fromkeys([*first.entries, *request.entries]))
            first.other_calls += (request.call,)
    return list(by_body.values())


def _all_replies(finders: Iterable[Callable[[], Iterable[ast.AST]]]) -> list[ast.AST]:
    return [reply for find in finders for reply in find()]

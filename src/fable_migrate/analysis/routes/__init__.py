"""The ways that code reaches Claude. Each module's `find` yields the same `Request`."""

from __future__ import annotations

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
    found = [request for find in _ROUTES for request in find(tracer)]
    return sorted(found, key=lambda request: (module_of(request.call).path, tree.start(request.call)))

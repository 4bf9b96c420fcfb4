"""Requests for a `response_model`, through a client that instructor has wrapped."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.routes import frameworks
from fable_migrate.analysis.routes.common import invocations, per_caller
from fable_migrate.analysis.routes.frameworks import Framework, Library
from fable_migrate.analysis.routes.openai_style import LITELLM, OPENAI, base_urls
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Entry, Frame, Invocation
from fable_migrate.api import platforms

NAME = "instructor"
_LIBRARY = Library("instructor", (1, 18, 0), ("claude-fable-5-1", "claude-mythos-5-1"))
_FACTORIES = {
    "from_anthropic": Framework(NAME, library=_LIBRARY),
    "from_provider": Framework(NAME, library=_LIBRARY, default_cap=4096),
    "from_litellm": Framework(NAME, LITELLM.spellings, library=_LIBRARY),
    "from_openai": Framework(NAME, OPENAI.spellings, library=_LIBRARY),
}
_CREATES = ("create", "create_with_completion", "create_partial", "create_iterable")
_CLIENTS = {"Bedrock": platforms.BEDROCK, "Vertex": platforms.VERTEX, "Foundry": platforms.FOUNDRY}


def find(tracer: Tracer) -> Iterator[Request]:
    modules = frameworks.modules_using(tracer, ("instructor",), *_FACTORIES, pattern=rf"(?:{'|'.join(_FACTORIES)})\b")
    for name, factory in frameworks.library_calls(tracer, modules, "instructor", *_FACTORIES):
        requests = _requests(tracer, name, factory)
        yield from filter(frameworks.names_claude, requests) if name == "from_openai" else requests


def creates(tracer: Tracer, factory: ast.Call) -> Iterator[tuple[ast.Attribute, Invocation]]:
    """The calls made with the client, under any of its three spellings."""
    flow = tracer.flow
    clients = list(flow.aliases(factory))
    for holder in [
        *clients,
        *flow.fields(clients, "messages"),
        *flow.fields(flow.fields(clients, "chat"), "completions"),
    ]:
        if isinstance(method := tree.parent(holder), ast.Attribute) and method.attr in _CREATES:
            yield from ((method, call) for call in invocations(tracer, method))


def _requests(tracer: Tracer, name: str, factory: Invocation) -> Iterator[Request]:
    """A request has the factory's arguments, which include the mode, under its own."""
    first = "model" if name == "from_provider" else "client"
    shared = frameworks.arguments(tracer, factory, (first,) if first == "model" else (first, "mode"), None)
    wrapped = [entry.value for entry in shared if entry.key == "client"]
    shared += [entry for client in wrapped for entry in base_urls(tracer, client)]
    paths = " ".join(path for client in wrapped for path in tracer.paths(client))
    on = platforms.GATEWAY if name == "from_openai" else next((p for k, p in _CLIENTS.items() if k in paths), None)
    build = partial(frameworks.build, tracer, _FACTORIES[name], on=on)
    calls = list(creates(tracer, factory.node))
    for method, call in calls:
        for frame, own in per_caller(tracer, call.node, partial(_arguments, tracer, call)):
            keys = {entry.key for entry in own}
            # Without a response model, the wrapped client's own route finds the call.
            if "response_model" in keys or name == "from_provider":
                entries = [*(entry for entry in shared if entry.key not in keys - {None}), *own]
                request = build(method.attr, call.node, entries, frame)
                request.clients, request.find_replies = [factory.node], partial(_replies, method, call.node)
                yield request
    if name == "from_provider" and not calls:
        request = build(name, factory.node, shared)
        request.clients = [factory.node]
        yield request


def _arguments(tracer: Tracer, call: Invocation, frame: Frame | None) -> list[Entry]:
    return frameworks.arguments(tracer, call, ("response_model", "messages"), frame)


def _replies(method: ast.Attribute, call: ast.Call) -> list[ast.AST]:
    """The result is the user's own object, whose `content` is no list of blocks. Only a completion beside it is."""
    targets = getattr(tree.statement_of(call), "targets", ())
    pairs = [target for target in targets if isinstance(target, ast.Tuple) and method.attr == "create_with_completion"]
    return [method.value, *(pair.elts[-1] for pair in pairs)]

"""Requests made through the `anthropic` package, on any of its platforms."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial

from fable_migrate.analysis import tree
from fable_migrate.analysis.replies import results_of
from fable_migrate.analysis.request import Request, Route
from fable_migrate.analysis.routes.common import invocations, literal_url, modules_with, per_caller, references
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Entry, Frame, Function, Invocation, Opaque
from fable_migrate.api import platforms
from fable_migrate.api.platforms import Platform

_IN_EXTRA_BODY = ("temperature", "top_p", "top_k", "speed", "thinking", "output_config", "tool_choice")
SDK = Route("sdk", {key: (key, f"extra_body.{key}") for key in _IN_EXTRA_BODY})
BATCH = Route("batch")

_METHODS = ("create", "stream", "parse", "count_tokens", "tool_runner")
_RESOURCE = re.compile(r"\.messages(\.with_\w+_response)?(\.batches)?(\.with_\w+_response)?$")
_CALL_SHAPE = r"\.messages\b[\s\\)]*(?:\.\s*(?:create|stream|parse|count_tokens|tool_runner|batches|with_)|if |else )"
_METHOD_OF_A_VARIABLE = re.compile(rf"\.(?:{'|'.join(_METHODS)})\s*[(,]".encode())
_CLIENT = re.compile(r"anthropic\.(?:[\w.]+\.)?(?:Async)?(?:Anthropic|Client)(\w*)\(\)")
_PLATFORMS = {
    "Bedrock": platforms.BEDROCK,
    "BedrockMantle": platforms.MANTLE,
    "Vertex": platforms.VERTEX,
    "Foundry": platforms.FOUNDRY,
    "AWS": platforms.AWS,
    "GoogleCloud": platforms.GOOGLE,
}
_OWN_HOSTS = re.compile(r"//(?:[\w.-]+\.anthropic\.com|localhost|127\.0\.0\.1)\b")
_LOOK_ALIKE_KEYS = {"to", "from_", "body", "thread_id", "role", "channel", "response_model"}


def find(tracer: Tracer) -> Iterator[Request]:
    codebase = tracer.codebase
    project = codebase.project
    holding = project.containing(".messages", within=codebase.claude_paths)
    calling = [path for path in holding if project.matches(path, _METHOD_OF_A_VARIABLE)]
    aliasing = modules_with(tracer, r"[=(,]\s*[\w.]+\.messages\s*[\r\n),]", ".messages", within=calling)
    for module in dict.fromkeys([*modules_with(tracer, _CALL_SHAPE, ".messages"), *aliasing]):
        for reference in references(module, *_METHODS):
            if isinstance(reference, ast.Attribute):
                yield from _requests(tracer, reference)


def _requests(tracer: Tracer, method: ast.Attribute) -> Iterator[Request]:
    spelled = tree.dotted(method.value)
    if not _RESOURCE.search(spelled) and "." in spelled.removeprefix("self."):
        return
    written = {keyword.arg for keyword in getattr(tree.parent(method), "keywords", ())}
    if (
        written & _LOOK_ALIKE_KEYS
        or ".threads." in spelled
        or not (_RESOURCE.search(spelled) or _may_be_request(method))
    ):
        return
    kinds = tracer.kinds.of(method)
    outside = [kind.path.rpartition(".")[0] for kind in kinds if isinstance(kind, Opaque)]
    if kinds and not any(path[0] == "?" or _RESOURCE.search(path) for path in outside):
        return
    values = tracer.values(method.value)
    resources = [value for value in values if isinstance(value, Opaque) and _RESOURCE.search(value.path)]
    is_certain = any(resource.path.startswith("anthropic") for resource in resources)
    is_own = any(isinstance(kind, Function) for kind in kinds) and not resources
    if is_own or not (resources or _RESOURCE.search(spelled)):
        return
    path = resources[0].path if resources else spelled
    constructors = [step for resource in resources for step in resource.chain() if _CLIENT.fullmatch(step.path)]
    clients = list(dict.fromkeys(step.node for step in constructors if isinstance(step.node, ast.Call)))
    url = next(filter(None, (literal_url(tracer, tree.keyword(client, "base_url")) for client in clients)), None)
    make = partial(Request, tracer, platforms=_platforms(constructors, url), clients=clients, fixed_url=url)
    for call in (whole for begun in invocations(tracer, method) for whole in tracer.calls.completed(begun)):
        if ".batches" in path:
            replies = partial(_batch_replies, tracer)
            for body in _batch_bodies(tracer, call) if method.attr == "create" else ():
                entries = list(tracer.containers.spread(body, None))
                yield make(BATCH, "batch", call.node, body, entries, find_replies=replies, body_is_call=False)
            continue
        for frame, entries in per_caller(tracer, call.node, partial(_entries, tracer, call)):
            keys = {entry.key for entry in entries}
            has_shape = "model" in keys or {"messages", "max_tokens"} <= keys or (keys == {None} and path[0] == "?")
            if (is_certain or has_shape) and not keys & _LOOK_ALIKE_KEYS:
                replies = partial(_replies, tracer, call.node, method.attr, is_raw="_response" in path)
                yield make(SDK, method.attr, call.node, call.node, entries, find_replies=replies, frame=frame)


def _may_be_request(method: ast.Attribute) -> bool:
    """Whether a call on a variable, which may hold `client.messages`, has a request's arguments."""
    return any(keyword.arg in (None, "model", "requests") for keyword in getattr(tree.parent(method), "keywords", ()))


def _platforms(constructors: list[Opaque], url: str | None) -> frozenset[Platform]:
    kinds = (match[1] for step in constructors if (match := _CLIENT.fullmatch(step.path)))
    found = {_PLATFORMS.get(kind, platforms.API) for kind in kinds} or {platforms.API}
    if url and platforms.API in found and not _OWN_HOSTS.search(url):
        found.add(platforms.GATEWAY)
    return frozenset(found)


def _completions(tracer: Tracer, call: ast.Call) -> list[ast.Call]:
    """The calls that finish a `partial`; the call itself otherwise."""
    if tree.called_name(call) != "partial":
        return [call]
    return [found.node for found in map(tracer.calls.invoked, tracer.flow.aliases(call)) if found]


def _entries(tracer: Tracer, call: Invocation, frame: Frame | None) -> Iterator[Entry]:
    begun = (tree.parent(keyword) for keyword in call.keywords)
    for node in dict.fromkeys([*(n for n in begun if isinstance(n, ast.Call)), *_completions(tracer, call.node)]):
        yield from tracer.containers.of_keywords(tuple(node.keywords), node, frame)


def _replies(tracer: Tracer, call: ast.Call, method: str, *, is_raw: bool) -> list[ast.expr]:
    flow = tracer.flow
    calls: list[ast.expr] = list(_completions(tracer, call))
    if calls and all(tree.called_name(sending) == "submit" for sending in calls):
        return results_of(tracer, flow.all_aliases(calls), "result")
    if method == "count_tokens":
        return []
    if is_raw:
        return results_of(tracer, flow.all_aliases(calls), "parse")
    if method not in ("stream", "tool_runner"):
        return calls
    handles = flow.all_aliases(calls)
    members = flow.members(handles)
    if method == "tool_runner":
        return [*members, *results_of(tracer, handles, "until_done"), *results_of(tracer, members, "get_final_message")]
    snapshots = [*flow.fields(handles, "current_message_snapshot"), *flow.fields(members, "message")]
    return [*results_of(tracer, handles, "get_final_message"), *snapshots]


def _batch_bodies(tracer: Tracer, call: Invocation) -> list[ast.expr]:
    containers = tracer.containers
    given = [e for e in containers.of_keywords(call.keywords, call.node, None) if e.key == "requests"]
    items = [
        i for entry in given for whole in tracer.values(entry.value, entry.frame) for i in containers.iterate(whole)
    ]
    bodies = [entry.value for item in items if isinstance(item, Built) for entry in containers.field(item, "params")]
    return list(dict.fromkeys(bodies)) or [entry.value for entry in given]


def _batch_replies(tracer: Tracer) -> list[ast.expr]:
    """Results are fetched by the batch's ID, so those of any batch count."""
    modules = modules_with(tracer, r"\.results\(", "batches")
    fetches = [node for module in modules for node in references(module, "results") if "batches." in tree.dotted(node)]
    handles = tracer.flow.all_aliases(call.node for fetch in fetches for call in invocations(tracer, fetch))
    return tracer.flow.fields(tracer.flow.fields(tracer.flow.members(handles), "result"), "message")

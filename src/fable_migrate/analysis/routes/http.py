"""Requests posted to the Messages endpoint with requests, httpx, aiohttp or urllib."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from fable_migrate.analysis import tree
from fable_migrate.analysis.replies import parsed_json
from fable_migrate.analysis.request import Request, Route
from fable_migrate.analysis.routes.common import literal_url, modules_with, references, serialized, texts_in
from fable_migrate.analysis.scopes import Module
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Entry, Invocation
from fable_migrate.api import platforms

HTTP = Route("http")
_ENDPOINT = re.compile(r"(?:^|/)messages(/count_tokens)?/?(?:\?.*)?$|^:(?:streamR|r)awPredict$")
_URL_CONSTANT = re.compile(rb"""(?m)^(?:\xef\xbb\xbf)?[ \t]*([A-Z_]{4,}|\w+_url)\b[^=\n]*=[^\n]*v1/messages["']""")
_POSTS = r"\.(?:post|stream|request)\(|Request\("


def find(tracer: Tracer) -> Iterator[Request]:
    for module in _candidates(tracer):
        for reference in references(module, "post", "stream", "request", "Request"):
            if call := tracer.calls.invoked(reference):
                yield from _requests(tracer, call)


def _candidates(tracer: Tracer) -> list[Module]:
    """Files that post, and name the endpoint, its headers, or a constant that holds it."""
    project, claude = tracer.codebase.project, tracer.codebase.claude_paths
    naming = project.containing('v1/messages"', "v1/messages'", within=claude)
    constants = [name.decode() for path in naming for name in project.find_all(path, _URL_CONSTANT)]
    needles = (
        'v1/messages"',
        "v1/messages'",
        "v1/messages/",
        "v1/messages?",
        "anthropic-version",
        "publishers/anthropic",
        *dict.fromkeys(name for name in constants if name.isupper()),
    )
    return list(modules_with(tracer, _POSTS, *needles, within=None if constants else claude))


def _requests(tracer: Tracer, call: Invocation) -> Iterator[Request]:
    node = call.node
    payload = tree.keyword(node, "json")
    position = {"Request": 1, "post": 1, "request": 2}.get(tree.called_name(node))
    raw = tree.keyword(node, "data", "content", "body") or (position and tree.argument(node, position)) or None
    addresses = [*call.args[:2], *filter(None, [tree.keyword(node, "url")])]
    # In a large project, a function that posts to whatever URL it is given has too many callers to follow.
    is_relayed = any(
        isinstance(b, ast.arg) for url in addresses if isinstance(url, ast.Name) for b in tracer.reaching.bindings(url)
    )
    if not (payload or raw) or (is_relayed and not tracer.codebase.is_small):
        return
    matches = [
        (url, match) for url in addresses for text in texts_in(tracer.rough, url) if (match := _ENDPOINT.search(text))
    ]
    if not matches:
        return
    url = literal_url(tracer, matches[0][0])
    is_gateway = url is not None and not re.search(r"anthropic\.com|localhost|127\.0\.0\.1", url)
    in_url = list(_vertex_models(tracer, matches[0][0], node))
    on = frozenset({platforms.VERTEX if in_url else platforms.GATEWAY if is_gateway else platforms.API})

    def replies() -> list[ast.expr]:
        handles = list(tracer.flow.aliases(node))
        opened = [
            above for handle in handles if (above := tree.parent(handle)) and tree.called_name(above) == "urlopen"
        ]
        return parsed_json(tracer, tracer.flow.all_aliases(opened) or handles)

    for body in [payload] if payload else serialized(tracer, raw) if raw else []:
        entries = [*in_url, *tracer.containers.spread(body, None)]
        if {"model", "messages"} <= {entry.key for entry in entries}:
            method = "count_tokens" if matches[0][1][1] else "post"
            yield Request(tracer, HTTP, method, node, body, entries, on, replies, None, False, [node], url)


def _vertex_models(tracer: Tracer, url: ast.expr, call: ast.Call) -> Iterator[Entry]:
    """Vertex takes the model in the URL."""
    for address in tracer.values(url):
        for text, field in pairwise(address.node.values if isinstance(address.node, ast.JoinedStr) else ()):
            if str(tree.literal(text)).endswith("anthropic/models/") and isinstance(field, ast.FormattedValue):
                yield Entry("model", field.value, getattr(address, "frame", None), call, field, is_implied=True)

"""Requests posted to the Messages endpoint with requests, httpx, aiohttp or urllib."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from fable_migrate.analysis import tree
from fable_migrate.analysis.replies import parsed_json
from fable_migrate.analysis.request import Request, Route
from fable_migrate.analysis.routes.common import literal_url, modules_with, references, serialized, texts_in
from fable_migrate.analysis.scopes import Module
from fable_migrate.analysis.tracing.calls import argument_for, owner_of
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
    ends = [(url, end) for url in addresses for end in _endpoints(tracer.rough, url)]
    if not ends:
        return
    address, method = ends[0][0], "count_tokens" if ends[0][1][1] else "post"
    in_url = list(_vertex_models(tracer, address, node))

    def replies(sender: ast.Call) -> list[ast.expr]:
        handles = list(tracer.flow.aliases(node))
        opened = [up for handle in handles if (up := tree.parent(handle)) and tree.called_name(up) == "urlopen"]
        found = parsed_json(tracer, tracer.flow.all_aliases(opened) or handles)
        return [sender] if sender is not node and sender in found else found

    for written in [payload] if payload else serialized(tracer, raw) if raw else []:
        for sender, target, body in _claude_callers(tracer, address, written) or [(node, address, written)]:
            url = literal_url(tracer, target)
            is_gateway = url is not None and not re.search(r"anthropic\.com|localhost|127\.0\.0\.1", url)
            on = frozenset({platforms.VERTEX if in_url else platforms.GATEWAY if is_gateway else platforms.API})
            entries = [*in_url, *tracer.containers.spread(body, None)]
            if {"model", "messages"} <= {entry.key for entry in entries}:
                find = partial(replies, sender)
                relay = (node,) if sender is not node else ()
                yield Request(tracer, HTTP, method, sender, body, entries, on, find, None, False, [sender], url, relay)


def _endpoints(tracer: Tracer, url: ast.expr) -> list[re.Match[str]]:
    return list(filter(None, map(_ENDPOINT.search, texts_in(tracer, url))))


def _claude_callers(tracer: Tracer, url: ast.expr, body: ast.expr) -> list[tuple[ast.Call, ast.expr, ast.expr]]:
    """Of a function that also posts to other vendors, each call for Claude, with its URL and body."""
    bindings = [b for node in (url, body) if isinstance(node, ast.Name) for b in tracer.reaching.bindings(node)]
    given = [binding for binding in bindings if isinstance(binding, ast.arg)]
    callers = tracer.calls.callers(owner_of(given[0])) if len(given) == len(bindings) == 2 else ()
    passed = [(c.node, argument_for(given[0], f, c), argument_for(given[1], f, c)) for c, f in callers]
    ours = [(call, to, sent) for call, to, sent in passed if to and sent and _endpoints(tracer.rough, to)]
    return ours if len(ours) < len(passed) else []


def _vertex_models(tracer: Tracer, url: ast.expr, call: ast.Call) -> Iterator[Entry]:
    """Vertex takes the model in the URL."""
    for address in tracer.values(url):
        for text, field in pairwise(address.node.values if isinstance(address.node, ast.JoinedStr) else ()):
            if str(tree.literal(text)).endswith("anthropic/models/") and isinstance(field, ast.FormattedValue):
                yield Entry("model", field.value, getattr(address, "frame", None), call, field, is_implied=True)

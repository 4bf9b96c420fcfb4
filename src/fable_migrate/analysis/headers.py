"""Which beta headers a request sends."""

from __future__ import annotations

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.routes.common import texts_in
from fable_migrate.analysis.tracing.values import Const, Entry

HEADER = "anthropic-beta"


def header_entries(request: Request) -> list[Entry]:
    """The places that set the header on the request itself."""
    containers = request.tracer.containers
    if request.route.name == "http":
        headers = tree.keyword(request.call, "headers")
        entries = list(containers.spread(headers, None)) if headers else []
    else:
        entries = [e for outer in request.written("extra_headers") for e in containers.spread(outer.value, outer.frame)]
    return [entry for entry in entries if str(entry.key).lower() == HEADER]


def client_betas(request: Request) -> list[str] | None:
    """The betas in the client's default headers; None if they are computed or differ between clients."""
    tracer = request.tracer
    given = filter(None, (tree.keyword(client, "default_headers") for client in request.clients))
    entries = [entry for headers in given for entry in tracer.containers.spread(headers, None)]
    texts = {tracer.constant(entry.value, entry.frame) for entry in entries if str(entry.key).lower() == HEADER}
    if len(texts) > 1 or None in texts:
        return None
    return [beta.strip() for text in texts for beta in str(text).split(",")]


def betas_sent(request: Request) -> set[str]:
    tracer = request.tracer
    if own := header_entries(request):
        return {beta.strip() for entry in own for text in texts_in(tracer, entry.value) for beta in text.split(",")}
    listed = [item for option in request.options("betas") for item in tracer.containers.iterate(option.value)]
    return {str(item.value) for item in listed if isinstance(item, Const)} or set(client_betas(request) or ())


def has_unseen_headers(request: Request) -> bool:
    """Whether a beta header could come from a place that cannot be read."""
    tracer = request.tracer
    listed = [item for option in request.options("betas") for item in tracer.containers.iterate(option.value)]
    is_computed = any(not tracer.constants(entry.value, entry.frame) for entry in header_entries(request))
    return (
        bool(request.hidden)
        or is_computed
        or client_betas(request) is None
        or not all(isinstance(i, Const) for i in listed)
    )

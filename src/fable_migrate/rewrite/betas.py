"""Adds beta headers to a request. The SDK's three ways to send them replace each other, so one list must hold all."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from fable_migrate.analysis import tree
from fable_migrate.analysis.headers import HEADER, client_betas, header_entries
from fable_migrate.analysis.request import Request
from fable_migrate.api.models import Can
from fable_migrate.rewrite.arguments import OLD
from fable_migrate.rewrite.code import Refusal, quoted, ref, tight

if TYPE_CHECKING:
    from fable_migrate.rewrite.plan import Plan


def add_betas(plan: Plan, request: Request, betas: list[str], needs: Can) -> None:
    arguments = plan.arguments(request)
    joined, listed = ",".join(betas), ", ".join(map(quoted, betas))
    beside = request.written("model")[0] if request.route.name == "sdk" else request.written("messages")[0]
    is_gated = request.models.needs_gate(needs)
    if request.route.name == "batch":
        raise Refusal("a batch's beta header would go to all of its requests", request.call)
    if request.route.name == "http":
        _add_to_http(plan, request, joined, plan.gates.if_needed(request, request.call, needs))
    elif own := header_entries(request):
        for written in own:
            text = tree.literal(written.value)
            code = (
                quoted(f"{text},{joined}")
                if isinstance(text, str)
                else f"{tight(written.value)} + {quoted(',' + joined)}"
            )
            arguments.replace(written, written.value, code, needs)
        if not all(map(request.is_unconditional, [*own, *request.written("extra_headers")])):
            raise Refusal("its beta header is set only on some paths", own[0].value)
    elif request.written("betas"):
        entry = request.only("betas")
        if entry is None or not all(
            isinstance(v.node, ast.expr) and not hasattr(v, "value") for v in request.tracer.values(entry.value)
        ):
            raise Refusal("its `betas` are set only on some paths", request.written("betas")[0].value)
        if isinstance(entry.value, ast.List) and not is_gated and arguments.is_editable(entry, needs):
            plan.draft(entry.value).add_item(entry.value, listed)
        else:
            arguments.replace(entry, entry.value, f"[*{OLD}, {listed}]", needs)
    elif (inherited := client_betas(request)) is None:
        raise Refusal("the client's own beta header is computed, and a request's header would replace it", request.call)
    elif request.route.name != "sdk" or ".beta." in tree.dotted(request.tracer.calls.invocation(request.call).func):
        arguments.add("betas", f"[{', '.join(map(quoted, [*inherited, *betas]))}]", beside, needs)
    else:
        header = quoted(",".join([*inherited, *betas]))
        if entry := request.only("extra_headers"):
            arguments.merge(entry.value, HEADER, header, plan.gates.if_needed(request, entry.value, needs))
        elif request.written("extra_headers"):
            raise Refusal("its `extra_headers` are set only on some paths", request.call)
        else:
            last = [entry for entry in request.entries if entry.holder is beside.holder][-1]
            arguments.add("extra_headers", f"{{{quoted(HEADER)}: {header}}}", last, needs)


def _add_to_http(plan: Plan, request: Request, joined: str, test: str) -> None:
    headers = tree.keyword(request.call, "headers")
    if headers is None:
        raise Refusal("its headers are set in another place", request.call)
    texts = [request.tracer.constant(entry.value, entry.frame) for entry in header_entries(request)]
    if not all(isinstance(text, str) for text in texts):
        raise Refusal("its beta header is computed", headers)
    header = quoted(",".join([*map(str, texts[-1:]), joined]))
    if written := tree.dict_item(headers, HEADER):
        plan.draft(written).replace(written, f"{header} if {test} else {ref(written)}" if test else header)
    else:
        plan.arguments(request).merge(headers, HEADER, header, test)

"""How code that puts a streamed reply together by hand treats the events of a thinking block."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.event_reads import thinking_reaches, unchecked_events
from fable_migrate.analysis.helper_calls import helper_called
from fable_migrate.analysis.lifetime import unit_of
from fable_migrate.analysis.replies import DUMPS, results_of
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.thinking import turns_holding
from fable_migrate.analysis.tracing.containers import growth_adding
from fable_migrate.analysis.tree import parent

EventLoop = ast.For | ast.AsyncFor


def event_loops(request: Request) -> list[EventLoop]:
    """The loops over the SDK's event objects."""
    handles = request.tracer.flow.aliases(request.call) if request.events and request.route.name == "sdk" else ()
    loops = (loop for handle in handles if isinstance(loop := parent(handle), EventLoop) and loop.iter is handle)
    return [loop for loop in loops if isinstance(loop.target, ast.Name)]


def _skips_thinking(request: Request) -> bool:
    return any(helper_called(parent(event)) == "_skip_thinking" for event in request.events)


def _handlers(request: Request) -> list[ast.AST]:
    """The functions that look inside the events."""
    return list(dict.fromkeys(map(unit_of, request.tracer.flow.fields(request.events, "content_block", "delta"))))


def knows_thinking(request: Request) -> bool:
    texts = (node.value for unit in _handlers(request) for node in tree.walk_body(unit, ast.Constant))
    return any(isinstance(text, str) and re.fullmatch(r"(?:thinking|signature)(?:_delta)?", text) for text in texts)


def reads_signature(request: Request) -> bool:
    return any("signature" in tree.shape(unit) for unit in _handlers(request))


def streamed_blocks(request: Request) -> list[tuple[ast.expr, list[ast.expr]]]:
    """Each place that collects a stream's thinking blocks by hand, with the assistant turns made from them."""
    if _skips_thinking(request):
        return []
    tracer, flow = request.tracer, request.tracer.flow
    started = flow.fields(request.events, "content_block")
    copies = [call for block in started if tree.called_name(call := parent(block)) in ("dict", "deepcopy") and call]
    written = (node for unit in _handlers(request) for node in tree.walk_body(unit, ast.Dict))
    rebuilt = [node for node in written if tree.literal(tree.dict_item(node, "type")) == "thinking"]
    blocks = [*started, *results_of(tracer, started, *DUMPS), *flow.all_aliases([*copies, *rebuilt])]
    kept = (block for block in blocks if growth_adding(block) or isinstance(tree.assigned_target(block), ast.Subscript))
    reached = (block for block in kept if request.reply.thinking_passes(block, started) is not False)
    return [(block, turns) for block in reached if (turns := turns_holding(flow.holders(block)))]


def misreads_thinking(request: Request) -> ast.expr | None:
    """Where code that knows no thinking takes a block's number for its position, or makes another block of it."""
    if not request.events or _skips_thinking(request) or knows_thinking(request):
        return None
    return next(_by_position(request), None) or next(_made_from_thinking(request), None)


def _by_position(request: Request) -> Iterator[ast.expr]:
    tracer, retyped = request.tracer, [read.test for read in unchecked_events(request) if read.test]
    for index in tracer.flow.fields(request.events, "index"):
        use = parent(index)
        if isinstance(use, ast.Compare) and isinstance(tree.literal(use.comparators[0]), int):
            yield from [] if any(tree.contains(test, use) for test in retyped) else [use]
        elif isinstance(use, ast.Subscript) and use.slice is index:
            lists = (value.node for value in tracer.values(use.value) if isinstance(value.node, ast.List))
            growths = [growth for made in lists for growth in tracer.containers.growths(made)]
            if growths and not any(thinking_reaches(request, growth.node, "start") is not False for growth in growths):
                yield use


def _made_from_thinking(request: Request) -> Iterator[ast.expr]:
    for block in (node for unit in _handlers(request) for node in tree.walk_body(unit, ast.Dict)):
        is_block = tree.dict_item(block, "type") and (tree.dict_item(block, "text") or tree.dict_item(block, "input"))
        at_start = any(wanted and "content_block_start" in tree.shape(test) for test, wanted in tree.guards(block))
        if is_block and at_start and thinking_reaches(request, block, "start") is not False:
            yield block


def delta_branches(request: Request, field: str) -> Iterator[tuple[ast.If, ast.expr, ast.expr]]:
    """For `block[field] += delta.field` under a test of the delta's type: the first such test, block and delta."""
    for read in request.tracer.flow.fields(request.tracer.flow.fields(request.events, "delta"), field):
        step = parent(read)
        if (
            isinstance(step, ast.AugAssign)
            and isinstance(step.target, ast.Subscript)
            and isinstance(read, ast.Attribute)
        ):
            tests = (above for above, _ in tree.enclosing(step) if isinstance(above, ast.If))
            own = [
                branch for branch in tests if tree.shape(branch.test).startswith(f"{tree.shape(read.value)}.type ==")
            ]
            if own and tree.is_plain(read.value) and tree.index_in_block(step) == 0:
                yield own[-1], step.target.value, read.value

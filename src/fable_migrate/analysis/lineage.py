"""Which lists a list of messages is made from: by copying, slicing, joining or converting them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.helper_calls import helper_called
from fable_migrate.analysis.thinking import strips_thinking
from fable_migrate.analysis.tracing.containers import Growth, growth_adding
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Instance, Opaque, Value
from fable_migrate.analysis.tree import parent

_MAX_LISTS = 300
_CONVERTS = re.compile(r"to_|as_|model_dump")


def lineage(tracer: Tracer, first: Value) -> dict[ast.AST, list[ast.AST]]:
    """Each list that a value is made from, with its own sources."""
    lists: dict[ast.AST, list[ast.AST]] = {}
    pending = [first]
    while pending and len(lists) < _MAX_LISTS:
        value = pending.pop()
        if _may_be_list(tracer, value) and value.node not in lists and not isinstance(value.node, ast.Dict):
            sources = [source for source in _made_from(tracer, value) if _may_be_list(tracer, source)]
            lists[value.node] = [source.node for source in sources]
            pending += sources
    return lists


def _may_be_list(tracer: Tracer, value: Value) -> bool:
    if isinstance(value, Instance):
        return tracer.objects.is_list(value.node) or any(tracer.objects.methods(value, "__iter__"))
    return isinstance(value, Built | Opaque)


def _made_from(tracer: Tracer, value: Value) -> Iterator[Value]:
    node, frame = value.node, value.frame if isinstance(value, Built) else None
    if helper_called(node) == "_without_thinking":
        return
    sources = tracer.containers.sources(value) if isinstance(value, Built) else []
    if isinstance(value, Opaque) and value.path.endswith(".fetchall()"):
        yield value.chain()[2]
    if isinstance(node, ast.ListComp | ast.GeneratorExp) and not strips_thinking(tracer, node):
        sources += [_iterated(loop.iter) for loop in node.generators]
    elif isinstance(node, ast.Call) and (groups := flattened(node)):
        yield from (group for whole in tracer.values(groups, frame) for group in tracer.containers.iterate(whole))
    elif isinstance(node, ast.Call) and isinstance(value, Opaque):
        sources += [] if strips_thinking(tracer, node) else _passed_through(tracer, node)
    elif isinstance(value, Instance):
        sources += [
            given for method in tracer.objects.methods(value, "__iter__") for given in _handed_out(tracer, method.node)
        ]
    elif isinstance(node, ast.expr) and isinstance(parent(node), ast.AugAssign):
        yield from tracer.before_augmenting(node, frame)
    for growth in tracer.containers.growths(node):
        loop = copying_loop(tracer, growth)
        sources += [growth.added] * growth.many + ([_iterated(loop.iter)] if loop else [])
    yield from (found for source in sources for found in tracer.values(source, frame))


def _passed_through(tracer: Tracer, call: ast.Call) -> list[ast.expr]:
    """The lists whose turns come out of an iterator, a generator or a round trip through JSON."""
    name = tree.called_name(call)
    if name in ("chain", "islice", "iter", "map", "filter"):
        return call.args
    if name == "loads" and call.args and isinstance(text := call.args[0], ast.Call):
        return text.args[:1] if tree.called_name(text) == "dumps" else []
    callees = tracer.calls.callees(tracer.calls.invocation(call))
    return [given for callee in callees for given in _handed_out(tracer, callee.node)]


def _handed_out(tracer: Tracer, function: tree.Callable) -> list[ast.expr]:
    delegated = tracer.results.delegated(function)
    loops = [loop for turn in tracer.results.yielded(function) for loop in tree.loops_around(turn)[:1]]
    return [*tracer.results.returned(function), *delegated, *(loop.iter for loop in loops if isinstance(loop, ast.For))]


def flattened(node: ast.AST) -> ast.expr | None:
    """The list of lists that an expression, or a loop that extends by each of them, joins into one."""
    if isinstance(node, ast.ListComp | ast.GeneratorExp):
        return node.generators[0].iter if len(node.generators) == 2 else None
    if isinstance(node, ast.For):
        growths = map(growth_adding, (inner for inner in ast.walk(node) if isinstance(inner, ast.Name)))
        added = [g.added for g in growths if g and g.many] + [s.value for s in tree.walk_body(node, ast.AugAssign)]
        return node.iter if any(tree.same_code(group, node.target) for group in added) else None
    first = node.args[0] if isinstance(node, ast.Call) and node.args else None
    if tree.called_name(node) == "chain":
        return first.value if isinstance(first, ast.Starred) else None
    return first if tree.called_name(node) in ("from_iterable", "sum") else None


def _iterated(node: ast.expr) -> ast.expr:
    return node.args[0] if isinstance(node, ast.Call) and tree.called_name(node) == "enumerate" and node.args else node


def copying_loop(tracer: Tracer, growth: Growth) -> ast.For | None:
    """The loop over messages in which a growth adds each message, or a version of it."""
    for loop in tree.loops_around(growth.node):
        if isinstance(loop, ast.For):
            targets = [node for node in ast.walk(loop.target) if isinstance(node, ast.Name)]
            reads = [read for target in targets for read in tracer.reaching.reads(target, target.id)]
            fields = {found[1] for read in reads if (found := tree.read_from(read))}
            converted = (call for name, call in filter(None, map(tree.method_call, reads)) if _CONVERTS.match(name))
            if growth.added in (*reads, *converted) or "role" in fields:
                return loop
            # Exchanges that are kept as pairs or records.
            turns = getattr(growth.added, "elts", [growth.added])
            answers = (turn for turn in turns if tree.literal(tree.dict_item(turn, "role")) == "assistant")
            contents = [content for turn in answers if (content := tree.dict_item(turn, "content"))]
            is_from_record = any(tree.is_plain(c) and tree.contains(c, read) for c in contents for read in reads)
            if is_from_record and all(isinstance(value, Built) for value in tracer.values(loop.iter)):
                return loop
    return None

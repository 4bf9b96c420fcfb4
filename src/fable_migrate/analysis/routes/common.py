"""What the routes share: finding calls by name, and telling a wrapper's callers apart."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.lifetime import unit_of
from fable_migrate.analysis.scopes import Module
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Const, Entry, Frame, Invocation
from fable_migrate.analysis.tree import parent


def modules_with(tracer: Tracer, pattern: str, *needles: str, within: list[str] | None = None) -> Iterator[Module]:
    """The modules that hold one of `needles` and match `pattern`. The needles keep the search fast."""
    project, compiled = tracer.codebase.project, re.compile(pattern.encode())
    paths = project.containing(*needles, within=within)
    return tracer.codebase.modules([path for path in paths if project.matches(path, compiled)])


def references(module: Module, *names: str) -> Iterator[ast.Attribute | ast.Name]:
    nodes = (node for name in names for node in module.named(name))
    return (node for node in nodes if isinstance(node, ast.Attribute | ast.Name) and isinstance(node.ctx, ast.Load))


def invocations(tracer: Tracer, reference: ast.expr) -> list[Invocation]:
    """The calls that run a library's method: directly, through a variable, or through a retry helper."""
    if call := tracer.calls.invoked(reference):
        return [call]
    outer = parent(reference)
    if (
        isinstance(outer, ast.Call)
        and reference in outer.args
        and any(k.arg in (None, "model") for k in outer.keywords)
    ):
        return [Invocation(outer, reference, (), tuple(outer.keywords))]
    return list(filter(None, map(tracer.calls.invoked, tracer.flow.aliases(reference))))


def per_caller(
    tracer: Tracer, call: ast.Call, entries_in: Callable[[Frame | None], Iterable[Entry]], model_key: str = "model"
) -> list[tuple[Frame | None, list[Entry]]]:
    """A wrapper that forwards its callers' own `model=` sends one request for each caller."""
    entries = list(dict.fromkeys(entries_in(None)))
    function = tree.function_of(call)
    is_forwarded = any(e.key in (model_key, "messages") and tree.function_of(e.holder) is not function for e in entries)
    callers = tracer.calls.callers(function) if function and is_forwarded else ()
    frames = [tracer.calls.frame(callee, invocation, None) for invocation, callee in callers]
    split = [(frame, list(dict.fromkeys(entries_in(frame)))) for frame in frames]
    differ = len({frozenset(entry.value for entry in found) for _, found in split}) > 1
    is_written_there = any(_is_callers(entry, frame.call.node) for frame, own in split if frame.call for entry in own)
    return list(split) if differ or is_written_there else [(None, entries)]


def _is_callers(entry: Entry, call: ast.Call) -> bool:
    return entry.holder is call or (entry.key == "messages" and unit_of(entry.holder) is unit_of(call))


def texts_in(tracer: Tracer, node: ast.expr, depth: int = 0) -> Iterator[str]:
    """The literal strings that an expression, such as a URL, is made of."""
    for value in tracer.values(node):
        if isinstance(value, Const) and isinstance(value.value, str):
            yield value.value
        elif isinstance(value, Built) and depth < 3:
            parts = (
                tree.operands(value.node) if isinstance(value.node, ast.BinOp) else getattr(value.node, "values", [])
            )
            for part in parts:
                if part is not value.node:
                    yield from texts_in(tracer, part.value if isinstance(part, ast.FormattedValue) else part, depth + 1)


def literal_url(tracer: Tracer, node: ast.expr | None) -> str | None:
    """The endpoint's scheme and host, if the code fixes them."""
    texts = texts_in(tracer, node) if node else ()
    return next((f"{m[1]}{m[2]}" for text in texts if (m := re.match(r"(https?://)(?:[^/@]*@)?([^/?#]+)", text))), None)


def serialized(tracer: Tracer, node: ast.expr) -> list[ast.expr]:
    """The dicts behind a body that goes through `json.dumps`, and perhaps `encode`."""
    steps = (step for value in tracer.values(node) for step in getattr(value, "chain", list)())
    dumps = (step.node for step in steps if step.path.endswith("dumps()") and isinstance(step.node, ast.Call))
    return list(dict.fromkeys(call.args[0] for call in dumps if call.args))

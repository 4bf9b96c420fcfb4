"""What a value shows of the things inside it, when it is written into a prompt or sent whole."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import module_of
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Instance, Value
from fable_migrate.analysis.tree import Callable, parent

_MOST_PARTS = 60
_WRITE_OUT = frozenset({"dumps", "dump", "safe_dump", "pformat", "str", "repr", "format", "render", "asdict", "vars"})
_DUMP_METHODS = frozenset({"model_dump", "model_dump_json", "dict", "json"})


def is_used_whole(node: ast.expr) -> bool:
    """Whether everything inside the value counts here, and not only what later code reads from it."""
    above = parent(node)
    call = parent(above) if isinstance(above, ast.keyword) else above
    is_written_out = isinstance(above, ast.FormattedValue) or tree.called_name(call) in _WRITE_OUT
    key = getattr(above, "arg", None) or next(
        (k for k in ("system", "tools") if tree.dict_item(above, k) is node), None
    )
    key = key or tree.literal(getattr(tree.assigned_target(node), "slice", None))
    return is_written_out or key in ("system", "tools") or (tree.method_call(node) or [""])[0] in _DUMP_METHODS


def with_parts(tracer: Tracer, node: ast.expr) -> list[Value]:
    """The expression's values, and the containers and objects inside them."""
    found = list(tracer.values(node))
    for value in found:
        parts = (part for part in _parts(tracer, value) if isinstance(part, Built | Instance))
        found += dict.fromkeys(part for part in parts if part not in found) if len(found) < _MOST_PARTS else ()
    return found


def _parts(tracer: Tracer, value: Value) -> Iterator[Value]:
    if isinstance(value, Built):
        yield from tracer.containers.item(value, None, value.node)
    elif isinstance(value, Instance) and not text_methods(tracer, value):
        yield from (
            v for name in tracer.objects.fields(value.node) for v in tracer.objects.attribute(value, name, value.node)
        )


def text_methods(tracer: Tracer, owner: Instance) -> list[Callable]:
    return [method.node for name in ("__str__", "__repr__") for method in tracer.objects.methods(owner, name)]


def setattr_calls(tracer: Tracer, cls: ast.ClassDef, name: str) -> Iterator[ast.Call]:
    """The calls in the class's file that may set this attribute by its name."""
    for call in map(parent, module_of(cls).named("setattr")):
        if isinstance(call, ast.Call) and len(call.args) == 3 and tracer.is_instance(call.args[0], cls):
            yield from [call] if name in (tracer.constants(call.args[1]) or [name]) else []


def replacing_calls(tracer: Tracer, read: ast.Attribute) -> Iterator[ast.Call]:
    """The calls of `dataclasses.replace` that can have given the object another value for this field."""
    owners = tracer.values(read.value)
    calls = (owner.call.node for owner in owners if isinstance(owner, Instance) and owner.call)
    return (call for call in calls if tree.called_name(call) == "replace" and tree.keyword(call, read.attr))

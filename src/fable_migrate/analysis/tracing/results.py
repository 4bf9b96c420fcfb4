"""What a call returns: a project's function, a class, or one of the standard idioms."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fable_migrate.analysis import tree
from fable_migrate.analysis.helper_calls import helper_called
from fable_migrate.analysis.scopes import body_scope, source_text
from fable_migrate.analysis.tracing.calls import decorated
from fable_migrate.analysis.tracing.values import (
    Built,
    Class,
    Const,
    ExtraKeywords,
    Frame,
    Function,
    Instance,
    Invocation,
    Opaque,
    Override,
    Value,
)
from fable_migrate.analysis.tree import Callable

if TYPE_CHECKING:
    from fable_migrate.analysis.tracing.tracer import Tracer

COPIES = frozenset({"list", "tuple", "set", "frozenset", "dict", "sorted", "reversed", "copy", "deepcopy", "deque"})
"""Calls that give a new container with the contents of their first argument."""
_CONTAINERS = COPIES | {"defaultdict", "OrderedDict", "max", "min"}
PASS_THROUGH = {"cast": 1, "str": 0, "int": 0, "float": 0, "wait_for": 0, "run": 0, "create_task": 0, "Final": 0}
_TIDY_TEXT = frozenset({"strip", "lstrip", "rstrip", "lower", "get_secret_value"})


class Results:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._returns: dict[Callable, list[ast.expr]] = {}
        self._changes: dict[ast.Call, Invocation] = {}
        """`dataclasses.replace`, as if it made a new object from its keywords."""

    def of_call(self, node: ast.Call, frame: Frame | None) -> Iterator[Value]:
        if helper_called(node):
            yield Built(node, frame)
            return
        call = self._tracer.calls.invocation(node)
        if tree.called_name(node) == "partial":
            yield from self._tracer.values(call.func, frame)
            return
        if tree.called_name(node) == "map" and call.func is not node.func:
            yield Opaque(node, "map()")
        elif isinstance(call.func, ast.Attribute):
            for receiver in self._tracer.values(call.func.value, frame):
                if (found := self._builtin_method(receiver, call.func.attr, node, frame)) is not None:
                    yield from found
                else:
                    for target in self._tracer.objects.attribute(receiver, call.func.attr, call.func):
                        yield from self._of_target(target, call, frame)
        else:
            for target in self._tracer.values(call.func, frame):
                yield from self._of_target(target, call, frame)

    def _of_target(self, target: Value, call: Invocation, frame: Frame | None) -> Iterator[Value]:
        if isinstance(target, Function):
            yield from self.of_function(target, call, frame)
        elif isinstance(target, Class):
            yield from self._tracer.objects.construct(target.node, call, frame)
        elif isinstance(target, Opaque):
            yield from self._of_external(target, call, frame)
        elif not isinstance(target, Const | Override):
            yield Opaque(call.node, reason="it is the result of a call that cannot be followed")

    def of_function(self, function: Function, call: Invocation | None, caller: Frame | None) -> Iterable[Value]:
        frame = self._tracer.calls.frame(function, call, caller)
        if frame.depth > 6:
            frame = self._tracer.calls.frame(Function(function.node), None, None)

        def compute() -> Iterable[Value]:
            found = [value for result in self.returned(function.node) for value in self._tracer.values(result, frame)]
            is_generator = self.yielded(function.node) or self.delegated(function.node)
            if call and is_generator and not decorated(function.node, "contextmanager", "asynccontextmanager"):
                return [Opaque(call.node, reason="it comes from a generator")]
            found += [value for result in self.yielded(function.node) for value in self._tracer.values(result, frame)]
            return self._tracer.typed(found, getattr(function.node, "returns", None))

        return self._tracer.memo.answer(("result", frame), compute)

    def returned(self, function: Callable) -> list[ast.expr]:
        if function not in self._returns:
            body_scope(function)
            statements = tree.walk_body(function, ast.Return)
            results = [function.body] if isinstance(function, ast.Lambda) else [s.value for s in statements if s.value]
            self._returns[function] = results
        return self._returns[function]

    def yielded(self, function: Callable) -> tuple[ast.expr, ...]:
        def compute() -> Iterator[ast.expr]:
            body_scope(function)
            yields = tree.walk_body(function, ast.Yield) if "yield" in source_text(function) else []
            return (node.value for node in yields if node.value)

        return self._tracer.memo.answer(("yields", function), compute)

    def delegated(self, function: Callable) -> list[ast.expr]:
        """What the function yields from."""
        steps = tree.walk_body(function, ast.YieldFrom) if "yield from" in source_text(function) else []
        return [step.value for step in steps]

    def _builtin_method(self, owner: Value, name: str, node: ast.Call, frame: Frame | None) -> list[Value] | None:
        containers = self._tracer.containers
        if isinstance(owner, Const | Override) and name in _TIDY_TEXT:
            return [owner]
        is_dump = name in ("model_dump", "_asdict") and {keyword.arg for keyword in node.keywords} <= {"exclude_none"}
        if is_dump and isinstance(owner, Instance) and isinstance(tree.parent(node), ast.keyword):
            return [owner]
        is_mapping = isinstance(owner, Built | ExtraKeywords | Opaque)
        if is_mapping and name in ("get", "pop", "setdefault", "getint") and not _is_web_client(owner):
            keys = self._tracer.constants(node.args[0], frame) if node.args else None
            default = tree.argument(node, 1, "default")
            if isinstance(owner, Opaque) and "ConfigParser" in owner.path and owner.path.endswith("()") and default:
                owner, keys = owner.then(node, f"[{keys[0] if keys else '*'}]"), self._tracer.constants(default, frame)
                default = None
            default = default or tree.keyword(node, "fallback")
            return [*containers.item(owner, keys, node), *(self._tracer.values(default, frame) if default else ())]
        if isinstance(owner, Built | ExtraKeywords | Const):
            return [Built(node, frame)]
        if isinstance(owner, Opaque) and name == "copy" and not node.args:
            return [Built(node, frame)]
        return None

    def _of_external(self, target: Opaque, call: Invocation, frame: Frame | None) -> Iterator[Value]:
        tracer, node = self._tracer, call.node
        library, _, name = target.path.rpartition(".")
        is_standard = library in ("", "typing", "typing_extensions", "asyncio", "copy", "collections")
        if (from_outside := tracer.outside.call_result(target, node, frame)) is not None:
            yield from from_outside
        elif is_standard and name in PASS_THROUGH and (inner := tree.argument(node, PASS_THROUGH[name])):
            yield from tracer.values(inner, frame)
        elif (is_standard and name in _CONTAINERS) or (
            library.startswith(("anthropic.types", "types")) and node.keywords
        ):
            yield Built(node, frame)
        elif target.path == "types.MappingProxyType" and node.args and isinstance(node.args[0], ast.Dict):
            yield from tracer.values(node.args[0], frame)
        elif target.path == "getattr" and len(node.args) > 1:
            for attribute in tracer.constants(node.args[1], frame) or [None]:
                for owner in tracer.values(node.args[0], frame):
                    yield from tracer.objects.attribute(owner, str(attribute or "?"), node)
            yield from tracer.values(node.args[2], frame) if len(node.args) > 2 else ()
        elif target.path in ("vars", "dataclasses.asdict", "dataclasses.replace") and node.args:
            yield from (originals := tracer.values(node.args[0], frame))
            changes = Invocation(node, node.func, (), call.keywords)
            for cls in dict.fromkeys(v.node for v in originals if isinstance(v, Instance) and call.keywords):
                yield from tracer.objects.construct(cls, self._changes.setdefault(node, changes), frame)
        elif target.path == "super":
            yield from tracer.objects.above(node, frame)
        elif target.path in ("next", "random.choice") and node.args:
            yield from (
                item for owner in tracer.values(node.args[0], frame) for item in tracer.containers.iterate(owner)
            )
        elif target.unknown and (methods := tracer.calls.callees(call)):
            for method in methods:
                yield from self.of_function(method, call, frame)
        else:
            yield target.then(node, "()")


def _is_web_client(owner: Value) -> bool:
    return isinstance(owner, Opaque) and owner.path.startswith(("requests", "httpx"))

"""What kind of object an expression is, from declarations alone.

Finding a method's callers or an attribute's writers means asking this of many expressions that turn out to be
unrelated. Tracing each one's values would read the whole project.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import body_scope, module_of
from fable_migrate.analysis.tracing.calls import decorated
from fable_migrate.analysis.tracing.values import Built, Class, Function, Instance, Opaque, Value, Values
from fable_migrate.analysis.tree import parent

if TYPE_CHECKING:
    from fable_migrate.analysis.tracing.tracer import Tracer

_BUILTIN_TYPES = frozenset({"str", "int", "float", "bool", "list", "dict", "set", "tuple", "List", "Dict", "bytes"})


class Kinds:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def of(self, node: ast.expr) -> Values:
        """Objects are known by their class. Where nothing is declared, the values are traced after all."""
        if isinstance(node, ast.Constant):
            return ()
        if self._tracer.is_exhausted and ("kinds", node) not in self._tracer.memo:
            return (Opaque(node, reason="the trail is too long"),)
        return self._tracer.memo.answer(("kinds", node), lambda: self._compute(node))

    def _compute(self, node: ast.expr) -> Iterable[Value]:
        tracer = self._tracer
        if isinstance(node, ast.Name) and (bindings := tracer.reaching.bindings(node)):
            return [kind for binding in bindings for kind in self._bound(binding)]
        if isinstance(node, ast.Attribute):
            return [kind for owner in self.of(node.value) for kind in self._attribute(owner, node)]
        if isinstance(node, ast.Call):
            return [kind for target in self.of(node.func) for kind in self._result(target, node)]
        if isinstance(node, ast.Await):
            return self.of(node.value)
        if isinstance(node, ast.IfExp | ast.BoolOp):
            return [kind for option in getattr(node, "values", None) or tree.arms(node) for kind in self.of(option)]
        return _general(tracer.values(node))

    def _declared(self, annotation: ast.expr | None) -> list[Value]:
        if annotation is None:
            return []
        outer = annotation.left if isinstance(annotation, ast.BinOp) else annotation
        if tree.dotted(outer.value if isinstance(outer, ast.Subscript) else outer) in _BUILTIN_TYPES:
            return [Built(annotation, None)]
        return list(self._tracer.instances(annotation))

    def _bound(self, binding: ast.AST) -> Iterable[Value]:
        is_parameter = isinstance(binding, ast.arg)
        if declared := self._declared(getattr(binding if is_parameter else parent(binding), "annotation", None)):
            return declared
        if not is_parameter and (value := tree.assigned_value(binding)):
            return self.of(value)
        return _general(self._tracer.bound(binding, None))

    def _attribute(self, owner: Value, node: ast.Attribute) -> Iterable[Value]:
        objects = self._tracer.objects
        if isinstance(owner, Built):
            return [owner]
        if isinstance(owner, Opaque) and not self._tracer.outside.same_slot(node, ast.Store):
            return [owner.then(node, f".{node.attr}")]
        if isinstance(owner, Instance | Class):
            return self._tracer.memo.answer(("kind", owner, node.attr), lambda: self._member(owner, node))
        return _general(objects.attribute(owner, node.attr, node))

    def _member(self, owner: Instance | Class, node: ast.Attribute) -> Iterable[Value]:
        objects = self._tracer.objects
        if methods := list(objects.methods(owner, node.attr)):
            getters = [method for method in methods if decorated(method.node, "property", "cached_property")]
            return [kind for getter in getters for kind in self._returned(getter)] if getters else methods
        own = [binding for cls in objects.lineage(owner.node) for binding in self._own_bindings(cls, node.attr)]
        if declared := [kind for b in own for kind in self._declared(getattr(parent(b), "annotation", None))]:
            return declared
        found = [kind for value in filter(None, map(tree.assigned_value, own)) for kind in self.of(value)]
        return found or _general(objects.attribute(owner, node.attr, node))

    def _own_bindings(self, cls: ast.ClassDef, name: str) -> Iterator[ast.AST]:
        yield from body_scope(cls).bindings.get(name, ())
        for node in list(module_of(cls).named(name)):
            is_store = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if is_store and isinstance(node, ast.Attribute) and tree.contains(cls, node):
                yield from [node] if self._tracer.objects.on_self(node) else []

    def _result(self, target: Value, call: ast.Call) -> Iterable[Value]:
        if isinstance(target, Class):
            return self._tracer.objects.any_instance(target.node)
        if isinstance(target, Function):
            return self._returned(target)
        if isinstance(target, Opaque) and "." in target.path and tree.called_name(call) not in _HANDS_BACK:
            return [target.then(call, "()")]
        return _general(self._tracer.values(call))

    def _returned(self, function: Function) -> Iterable[Value]:
        results = self._tracer.results
        declared = [] if results.yielded(function.node) else self._declared(getattr(function.node, "returns", None))
        given = (*results.returned(function.node), *results.yielded(function.node))
        return declared or [kind for result in given for kind in self.of(result)]


_HANDS_BACK = frozenset(
    {"get", "pop", "setdefault", "cast", "partial", "replace", "copy", "deepcopy", "Depends", "field", "Field", "run"}
)


def _general(values: Iterable[Value]) -> list[Value]:
    return [Instance(value.node) if isinstance(value, Instance) and not value.is_super else value for value in values]

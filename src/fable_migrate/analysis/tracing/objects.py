"""Attributes of classes, instances and modules: inheritance, properties, fields and their writers."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import body_scope, module_of, scope_of
from fable_migrate.analysis.tracing.calls import decorated, is_receiver
from fable_migrate.analysis.tracing.values import (
    Built,
    Class,
    Const,
    Frame,
    Function,
    Instance,
    Invocation,
    Opaque,
    Override,
    Package,
    Value,
    Values,
)
from fable_migrate.analysis.tree import Def, parent

if TYPE_CHECKING:
    from fable_migrate.analysis.tracing.tracer import Tracer

_FROM_MAPPING = frozenset({"model_validate", "parse_obj"})
_ASSIGNED = r"{}(?:\s*[-+|]?=(?!=)|, [\w.]+ = )"


class Objects:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def lineage(self, cls: ast.ClassDef) -> tuple[ast.ClassDef, ...]:
        """The class, then its bases within the project."""

        def compute() -> Iterator[ast.ClassDef]:
            yield cls
            for base in self._bases(cls):
                yield from self.lineage(base.node) if isinstance(base, Class) else ()

        return self._tracer.rough.memo.answer(("lineage", cls), compute)

    def _bases(self, cls: ast.ClassDef) -> list[Value]:
        named = (base.value if isinstance(base, ast.Subscript) else base for base in cls.bases)
        return [value for base in named for value in self._tracer.rough.values(base)]

    def inherits(self, cls: ast.ClassDef, *endings: str) -> bool:
        """Whether a base from outside the project has a name that ends so."""
        bases = (base for member in self.lineage(cls) for base in self._bases(member))
        return any(isinstance(base, Opaque) and base.path.endswith(endings) for base in bases)

    def is_list(self, cls: ast.ClassDef) -> bool:
        bases = (getattr(base, "value", base) if isinstance(base, ast.Subscript) else base for base in cls.bases)
        return any(tree.dotted(base).rpartition(".")[2] in ("list", "List", "UserList") for base in bases)

    def descendants(self, cls: ast.ClassDef) -> tuple[ast.ClassDef, ...]:
        """The class and its subclasses."""

        def compute() -> Iterator[ast.ClassDef]:
            yield cls
            for node in self._tracer.codebase.named(cls.name, module_of(cls), r"class \w+\([^)]*\b{}\b"):
                above = parent(node)
                subclass = parent(above) if isinstance(above, ast.Subscript) else above
                if isinstance(subclass, ast.ClassDef) and subclass is not cls and cls in self.lineage(subclass):
                    yield from self.descendants(subclass)

        return self._tracer.rough.memo.answer(("descendants", cls), compute)

    def related(self, first: ast.ClassDef, second: ast.ClassDef) -> bool:
        return first in self.lineage(second) or second in self.lineage(first)

    def constructions(self, cls: ast.ClassDef) -> list[ast.expr]:
        """The expressions that name the class or a subclass, `cls` in its own methods included."""
        found: list[ast.expr] = []
        for member in self.descendants(cls):
            found += self._tracer.flow.reads_of(member, member.name)
            methods = (node for node in member.body if isinstance(node, Def) and decorated(node, "classmethod"))
            found += [read for method in methods for read in body_scope(method).reads("cls")]
        return found

    def any_instance(self, cls: ast.ClassDef) -> Iterable[Value]:
        """What an annotation promises. An enum's members are not listed: any of them may be meant, or none."""
        return [] if self.inherits(cls, "Enum", "TypedDict", "Protocol") else [Instance(cls)]

    def construct(self, cls: ast.ClassDef, call: Invocation, frame: Frame | None) -> Iterable[Value]:
        if self.inherits(cls, "Enum"):
            return self.members(cls)
        if self.inherits(cls, "TypedDict"):
            return [Built(call.node, frame)]
        return [Instance(cls) if self._tracer.is_rough else Instance(cls, call, frame)]

    def members(self, enum: ast.ClassDef) -> list[Value]:
        return [v for s in enum.body if isinstance(s, ast.Assign) for v in self._tracer.values(s.value)]

    def above(self, call: ast.Call, frame: Frame | None) -> Iterator[Value]:
        """`super()`."""
        cls = next((node for node in tree.ancestors(call) if isinstance(node, ast.ClassDef)), None)
        bases = [base for base in self._bases(cls) if isinstance(base, Class)] if cls else []
        invocation = self._tracer.calls.invocation(call)
        yield from (Instance(base.node, invocation, frame) for base in bases)
        yield from () if bases else [Opaque(call, "super()")]

    def methods(self, owner: Instance | Class, name: str) -> Iterator[Function]:
        for definition in self._definitions(owner, name):
            if isinstance(definition, Def) and not decorated(definition, "setter", "overload"):
                if decorated(definition, "classmethod"):
                    yield Function(definition, Class(owner.node))
                elif decorated(definition, "staticmethod") or isinstance(owner, Class):
                    yield Function(definition)
                else:
                    yield Function(definition, self._narrowed(owner, definition))

    def _narrowed(self, owner: Instance, method: Def) -> Instance:
        cls = scope_of(method).node
        assert isinstance(cls, ast.ClassDef)
        if owner.is_super:
            return Instance(owner.node)
        return owner if cls in self.lineage(owner.node) else Instance(cls)

    def _definitions(self, owner: Instance | Class, name: str) -> list[ast.AST]:
        """The class-level bindings that the attribute can mean."""
        inherited = (body_scope(cls).bindings.get(name) for cls in self.lineage(owner.node))
        found = list(next(filter(None, inherited), []))
        if isinstance(owner, Instance) and owner.call is None:
            found += [b for cls in self.descendants(owner.node)[1:] for b in body_scope(cls).bindings.get(name, [])]
        return found

    def attribute(self, owner: Value, name: str, node: ast.AST) -> Values:
        if isinstance(owner, Instance | Class):
            found = self._tracer.memo.answer(("attribute", owner, name), lambda: self._of_object(owner, name))
            return found or self._inherited_from_outside(owner, name, node)
        if isinstance(owner, Package):
            module = self._tracer.codebase.at(owner.stem)
            found = self._tracer.member(module, name) if module else ()
            if not found and (stem := self._tracer.codebase.submodule(owner.stem, name)):
                return (Package(node, stem),)
            return found or (Opaque(node, reason=f"`{name}` is not defined where it is imported from"),)
        if isinstance(owner, Opaque):
            return tuple(self._tracer.outside.read(owner, f".{name}", name, node))
        if isinstance(owner, Built) and tree.called_name(owner.node) in ("SimpleNamespace", "Namespace"):
            return tuple(self._tracer.containers.item(owner, [name], node))
        if isinstance(owner, Const | Override):
            return (owner,) if name == "value" else ()
        return (Opaque(node, reason="it is computed at run time"),)

    def _inherited_from_outside(self, owner: Instance | Class, name: str, node: ast.AST) -> Values:
        if isinstance(owner, Class) and name in _FROM_MAPPING:
            return (owner,)
        bases = [base for cls in self.lineage(owner.node) for base in self._bases(cls) if isinstance(base, Opaque)]
        clients = [base.then(node, f"().{name}") for base in bases if base.path.startswith("anthropic")]
        return tuple(clients) or (Opaque(node, f"?.{name}", reason=f"nothing in the project sets `{name}`"),)

    def _of_object(self, owner: Instance | Class, name: str) -> Iterator[Value]:
        tracer = self._tracer
        methods = list(self.methods(owner, name))
        for method in methods:
            if decorated(method.node, "property", "cached_property"):
                yield from tracer.results.of_function(method, None, None)
            else:
                yield method
        if methods:
            return
        declared = [binding for binding in self._definitions(owner, name) if not isinstance(binding, Def)]
        is_field = isinstance(owner, Instance) and any(isinstance(parent(b), ast.AnnAssign) for b in declared)
        given = list(self._field_arguments(owner, name)) if isinstance(owner, Instance) and is_field else []
        for binding in declared:
            annotation = getattr(parent(binding), "annotation", None)
            if annotation and any(isinstance(value, Opaque) for value in given):
                yield from tracer.instances(annotation)
            is_replaced = isinstance(owner, Instance) and owner.call and tree.keyword(owner.call.node, name)
            if (isinstance(binding, ast.ClassDef) or tree.assigned_value(binding)) and not is_replaced:
                yield from tracer.bound(binding, None)
            elif annotation and not given:
                yield from tracer.instances(annotation)
            if is_field and self.inherits(owner.node, "BaseSettings"):
                yield from tracer.outside.settings_field(self.lineage(owner.node), binding, name)
        yield from given
        if is_field and isinstance(owner, Instance) and self._is_made_elsewhere(owner):
            yield Override(declared[0], "")
        for target in self.writers(owner.node, name):
            yield from self._written(owner, target)

    def _is_made_elsewhere(self, owner: Instance) -> bool:
        """A web framework, or the project's users, fill in a class that the project never calls."""
        return not owner.call and bool(self.fields(owner.node)) and not any(self._constructor_calls(owner.node))

    def _written(self, owner: Instance | Class, target: ast.Attribute) -> Values:
        method = tree.function_of(target)
        cls = parent(method) if method else None
        if not (isinstance(owner, Instance) and owner.call and isinstance(cls, ast.ClassDef) and self.on_self(target)):
            return self._tracer.bound(target, None)
        if cls not in self.lineage(owner.node):
            return ()
        assert method is not None
        is_own_init = any(init.node is method for init in self.methods(owner, "__init__"))
        frame = self._tracer.calls.frame(Function(method, owner), owner.call if is_own_init else None, owner.frame)
        return self._tracer.bound(target, frame if frame.depth < 6 else None)

    def on_self(self, node: ast.Attribute) -> bool:
        bindings = self._tracer.reaching.bindings(node.value) if isinstance(node.value, ast.Name) else []
        return any(isinstance(binding, ast.arg) and is_receiver(binding) for binding in bindings)

    def writers(self, cls: ast.ClassDef, name: str) -> tuple[ast.Attribute, ...]:
        """Every assignment to this attribute of the class or its objects."""
        return self._accesses(cls, name, ast.Store, _ASSIGNED)

    def readers(self, cls: ast.ClassDef, name: str) -> tuple[ast.Attribute, ...]:
        return self._accesses(cls, name, ast.Load, r"{}\b")

    def _accesses(self, cls: ast.ClassDef, name: str, kind: type[ast.AST], shape: str) -> tuple[ast.Attribute, ...]:
        def compute() -> Iterator[ast.Attribute]:
            # Other files' own `self.name` is another class's attribute, so they are not even parsed for it.
            family = dict.fromkeys(module_of(member) for member in (*self.lineage(cls), *self.descendants(cls)))
            others = self._tracer.codebase.named(name, module_of(cls), r"\.(?<!self\.)" + shape)
            for node in dict.fromkeys([*(node for module in family for node in module.named(name)), *others]):
                is_access = isinstance(node, ast.Attribute) and isinstance(node.ctx, kind)
                if is_access and isinstance(node, ast.Attribute) and self._tracer.is_instance(node.value, cls):
                    yield node

        return self._tracer.rough.memo.answer((kind.__name__, cls, name), compute)

    def fields(self, cls: ast.ClassDef) -> list[str]:
        """A dataclass-like class's constructor parameters, in order. Empty if it has its own `__init__`."""
        lineage = self.lineage(cls)
        if not (any(member.decorator_list for member in lineage) or self.inherits(cls, "Model", "Settings", "Tuple")):
            return []
        declared = (s.target for member in reversed(lineage) for s in member.body if isinstance(s, ast.AnnAssign))
        return list(dict.fromkeys(map(tree.dotted, declared)))

    def field_sources(self, owner: Instance, name: str) -> Iterator[tuple[Invocation, ast.expr | None]]:
        """Each construction of the object, with the argument that it gives for a field."""
        if name not in (fields := self.fields(owner.node)):
            return
        for call in [owner.call] if owner.call else self._constructor_calls(owner.node):
            if tree.called_name(call.node) in _FROM_MAPPING:
                yield call, None
            else:
                position = fields.index(name)
                yield call, call.args[position] if position < len(call.args) else tree.keyword(call.node, name)

    def _constructor_calls(self, cls: ast.ClassDef) -> Iterator[Invocation]:
        for reference in self.constructions(cls):
            method = tree.method_call(reference)
            if method and method[0] in _FROM_MAPPING:
                yield self._tracer.calls.invocation(method[1])
            elif call := self._tracer.calls.invoked(reference):
                yield call

    def _field_arguments(self, owner: Instance, name: str) -> Iterator[Value]:
        tracer = self._tracer
        for call, given in self.field_sources(owner, name):
            if given:
                yield from tracer.values(given, owner.frame)
            elif tree.called_name(call.node) in _FROM_MAPPING and call.args:
                for mapping in tracer.values(call.args[0], owner.frame):
                    yield from tracer.containers.item(mapping, [name], call.node)
            else:
                yield from tracer.calls.spread_argument(name, call, owner.frame)

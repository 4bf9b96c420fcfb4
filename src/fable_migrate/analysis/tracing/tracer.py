"""Evaluates an expression to the set of values that it can have, across files."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.codebase import Codebase
from fable_migrate.analysis.reaching import Reaching
from fable_migrate.analysis.scopes import Module, module_of, source_text
from fable_migrate.analysis.tracing.calls import Calls
from fable_migrate.analysis.tracing.containers import Containers
from fable_migrate.analysis.tracing.flow import Flow
from fable_migrate.analysis.tracing.kinds import Kinds
from fable_migrate.analysis.tracing.memo import Memo
from fable_migrate.analysis.tracing.objects import Objects
from fable_migrate.analysis.tracing.outside import Outside
from fable_migrate.analysis.tracing.results import Results
from fable_migrate.analysis.tracing.values import (
    Built,
    Class,
    Const,
    ExtraKeywords,
    Frame,
    Function,
    Instance,
    Opaque,
    Package,
    Value,
    Values,
)
from fable_migrate.analysis.tree import Def, parent

_LIMITS = (120, 1500)
_ROUGH_LIMITS = (60, 600)
"""How deep one question may go, and how many others it may raise."""
_BYTES_FOR_A_QUESTION = 1_000_000
"""How much source it may load in a large project."""
_ALWAYS_FOLLOWED = 12
"""A shrinking depth is followed even then, so that one tangled branch does not hide the plain ones."""
MAX_VALUES = 400
_FEW = 8


class Tracer:
    """Deciding where a value goes raises side questions: what object is this, what key is that? They go to a
    rough twin that ignores call contexts and follows no value into a call, so that they raise no more of their own.
    """

    def __init__(self, codebase: Codebase, *, is_rough: bool = False) -> None:
        self.codebase = codebase
        self.is_rough = is_rough
        self.rough: Tracer = self if is_rough else Tracer(codebase, is_rough=True)
        self.memo = Memo()
        self._loaded_before = 0
        self.reaching: Reaching = Reaching() if is_rough else self.rough.reaching
        self.calls = Calls(self)
        self.results = Results(self)
        self.objects = Objects(self)
        self.containers = Containers(self)
        self.outside = Outside(self)
        self.flow = Flow(self)
        self.kinds: Kinds = Kinds(self) if is_rough else self.rough.kinds

    def values(self, node: ast.expr, frame: Frame | None = None) -> Values:
        if isinstance(node, ast.Constant):
            return (Const(node, node.value),)
        if self.is_exhausted and (node, frame) not in self.memo:
            return (Opaque(node, reason="the trail is too long"),)
        return self.memo.answer((node, frame), lambda: self._bounded(node, self._evaluate(node, frame)))

    @property
    def is_exhausted(self) -> bool:
        depth, work = _ROUGH_LIMITS if self.is_rough else _LIMITS
        if self.memo.depth == 0:
            self._loaded_before = self.codebase.bytes_loaded
        spent = self.memo.work / work + (self.codebase.bytes_loaded - self._loaded_before) / _BYTES_FOR_A_QUESTION
        return self.memo.depth > (depth if spent < 1 else _ALWAYS_FOLLOWED / spent**0.5)

    def constants(self, node: ast.expr, frame: Frame | None = None) -> list[object] | None:
        """Every value of the expression, if all are literals."""
        found = self.values(node, frame)
        literals = [value.value for value in found if isinstance(value, Const)]
        return list(dict.fromkeys(literals)) if found and len(literals) == len(found) else None

    def constant(self, node: ast.expr | None, frame: Frame | None = None) -> object:
        """The expression's one literal value, or None."""
        found = self.constants(node, frame) if node else None
        return found[0] if found and len(found) == 1 else None

    def paths(self, node: ast.expr, frame: Frame | None = None) -> list[str]:
        """The dotted names that the expression has outside the project."""
        return [value.path for value in self.values(node, frame) if isinstance(value, Opaque)]

    def _bounded(self, node: ast.expr, values: Iterable[Value]) -> list[Value]:
        found = list(dict.fromkeys(values))
        if len(found) > _FEW:
            found = _summarized(found)
        if len(found) > MAX_VALUES:
            return [*found[: MAX_VALUES - 1], Opaque(node, reason="it has too many possible values")]
        return found

    def _evaluate(self, node: ast.expr, frame: Frame | None) -> Iterator[Value]:
        if isinstance(node, ast.Name):
            yield from self._variable(node, frame)
        elif isinstance(node, ast.Attribute):
            for owner in self.values(node.value, frame):
                yield from self.objects.attribute(owner, node.attr, node)
        elif isinstance(node, ast.Call):
            yield from self.results.of_call(node, frame)
        elif isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice):
            keys = self.constants(node.slice, frame)
            for owner in self.values(node.value, frame):
                yield from self.containers.item(owner, keys, node)
        elif isinstance(node, ast.IfExp):
            yield from self.values(node.body, frame) + self.values(node.orelse, frame)
        elif isinstance(node, ast.BoolOp):
            for option in node.values[:-1] if isinstance(node.op, ast.Or) else ():
                yield from (v for v in self.values(option, frame) if not isinstance(v, Const) or v.value)
            yield from self.values(node.values[-1], frame)
        elif isinstance(node, ast.Await | ast.NamedExpr):
            yield from self.values(node.value, frame)
        elif isinstance(node, ast.Lambda):
            yield Function(node, closure=frame)
        elif (number := tree.literal(node)) is not None:
            yield Const(node, number)
        else:
            yield Built(node, frame)

    def _variable(self, node: ast.Name, frame: Frame | None) -> Iterator[Value]:
        bindings = self.reaching.bindings(node)
        found = [value for binding in bindings for value in self.bound(binding, frame)]
        if not bindings:
            found = [*self.member(module_of(node), node.id), *self.outside.stored_variable(node)] or [
                Opaque(node, node.id)
            ]
        empty = [value for value in found if isinstance(value, Const) and not value.value]
        if empty and _is_tested(node, node.id, f"not {node.id}"):
            return (value for value in found if value not in empty)
        if empty and _is_tested(node, f"{node.id} is not None", f"{node.id} is None"):
            return (value for value in found if not isinstance(value, Const) or value.value is not None)
        return iter(found)

    def bound(self, binding: ast.AST, frame: Frame | None) -> Values:
        """The values that one assignment, parameter, import or definition gives its name."""
        if frame and not isinstance(binding, ast.arg) and tree.function_of(binding) is None:
            frame = None
        return self.memo.answer(("bound", binding, frame), lambda: self._bound(binding, frame))

    def _bound(self, binding: ast.AST, frame: Frame | None) -> Iterable[Value]:
        above = parent(binding)
        if isinstance(binding, ast.arg):
            return self.typed(self.calls.parameter(binding, frame), binding.annotation)
        if isinstance(binding, ast.alias):
            return self._imported(binding)
        if isinstance(binding, Def):
            return [Function(binding, closure=frame)]
        if isinstance(binding, ast.ClassDef):
            return [Class(binding)]
        if value := tree.assigned_value(binding):
            return self.typed(self.values(value, frame), getattr(above, "annotation", None))
        if isinstance(above, ast.AugAssign) and isinstance(binding, ast.expr):
            return [Built(binding, frame)]
        if isinstance(above, ast.For | ast.AsyncFor | ast.comprehension):
            return [item for owner in self.values(above.iter, frame) for item in self.containers.iterate(owner)]
        if isinstance(above, ast.withitem):
            return self.values(above.context_expr, frame)
        if isinstance(above, ast.Tuple | ast.List) and isinstance(binding, ast.expr):
            return self._unpacked(binding, above, frame)
        return [Opaque(binding, reason="it is set at run time")]

    def _unpacked(self, target: ast.expr, targets: ast.Tuple | ast.List, frame: Frame | None) -> Iterator[Value]:
        index = targets.elts.index(target)
        loop = parent(targets)
        source = loop.iter if isinstance(loop, ast.For | ast.AsyncFor | ast.comprehension) else None
        if isinstance(source, ast.Call) and (pairs := self.containers.paired(source, index, frame)) is not None:
            yield from pairs
            return
        for whole in self.bound(targets, frame):
            yield from self.containers.item(whole, [index], target)

    def before_augmenting(self, target: ast.expr, frame: Frame | None) -> Values:
        """What `x` holds before `x += ...`."""
        if isinstance(target, ast.Name):
            return tuple(v for b in self.reaching.bindings(target) for v in self.bound(b, frame))
        return self.values(target, frame)

    def typed(self, values: Iterable[Value], annotation: ast.expr | None) -> list[Value]:
        """`values`, with those that are unknown replaced by what the annotation promises."""
        found = list(values)
        unknown = [value for value in found if isinstance(value, Opaque) and value.unknown]
        promised = list(self.instances(annotation)) if unknown and annotation else []
        return [value for value in found if value not in unknown] + promised if promised else found

    def instances(self, annotation: ast.expr) -> Iterator[Value]:
        if isinstance(annotation, ast.BinOp):
            yield from (*self.instances(annotation.left), *self.instances(annotation.right))
        elif isinstance(annotation, ast.Subscript):
            wrapper = tree.dotted(annotation.value).rpartition(".")[2]
            inner = annotation.slice.elts if isinstance(annotation.slice, ast.Tuple) else [annotation.slice]
            for option in {"Optional": inner, "Union": inner, "Annotated": inner[:1]}.get(wrapper, []):
                yield from self.instances(option)
        else:
            quoted = tree.literal(annotation)
            named = self.member(module_of(annotation), quoted) if isinstance(quoted, str) else self.values(annotation)
            for value in named:
                if isinstance(value, Class):
                    yield from self.objects.any_instance(value.node)
                elif isinstance(value, Opaque) and "." in value.path and not value.path.startswith(_UNINFORMATIVE):
                    yield value.then(annotation, "()")

    def member(self, module: Module, name: str) -> Values:
        """A module's global, through its star imports too."""

        def compute() -> Iterator[Value]:
            bindings = self.reaching.all_bindings(module.scope, name)
            for binding in bindings:
                yield from self.bound(binding, None)
            for statement in () if bindings else module.star_imports:
                stem = self.codebase.locate(statement.module or "", statement.level, module)
                if stem is not None and (source := self.codebase.at(stem)):
                    yield from self.member(source, name)

        return self.memo.answer(("member", module, name), compute)

    def _imported(self, alias: ast.alias) -> Iterable[Value]:
        statement, importer = parent(alias), module_of(alias)
        if isinstance(statement, ast.ImportFrom):
            stem = self.codebase.locate(statement.module or "", statement.level, importer)
            if stem is not None:
                return self.objects.attribute(Package(alias, stem), alias.name, alias)
            if statement.level:
                return [Opaque(alias, reason="it is imported from a file that is not in the project")]
            return [Opaque(alias, f"{statement.module}.{alias.name}")]
        name = alias.name if alias.asname else alias.name.partition(".")[0]
        stem = self.codebase.locate(name, 0, importer)
        return [Opaque(alias, name) if stem is None else Package(alias, stem)]

    def is_instance(self, node: ast.expr, of: ast.ClassDef) -> bool:
        owners = (value.node for value in self.kinds.of(node) if isinstance(value, Instance | Class))
        return any(self.objects.related(owner, of) for owner in owners)


_UNINFORMATIVE = ("?", "typing", "collections")


def _summarized(values: list[Value]) -> list[Value]:
    """Literals are all kept. Many unknowns say no more than a few, and many contexts are merged into none."""
    groups: dict[object, list[Value]] = {}
    for value in values:
        key = value.path.partition(".")[0].partition("[")[0] if isinstance(value, Opaque) else (type(value), value.node)
        groups.setdefault(key, []).append(value)
    found: list[Value] = []
    for group in groups.values():
        first = group[0]
        if len(group) <= _FEW // 2 or isinstance(first, Const | ExtraKeywords):
            found += group
        elif isinstance(first, Instance | Built | Function):
            found.append(Instance(first.node) if isinstance(first, Instance) else _without_context(first))
        else:
            found += group if isinstance(first, Opaque) and first.path.startswith("anthropic") else group[: _FEW // 2]
    return found


def _without_context(value: Built | Function) -> Value:
    if isinstance(value, Built):
        return Built(value.node, None)
    return Function(
        value.node, Instance(value.receiver.node) if isinstance(value.receiver, Instance) else value.receiver
    )


def _is_tested(read: ast.Name, holds: str, fails: str) -> bool:
    """Whether a test is known to hold here: under `if x:`, say, or after `if x is None: x = ...`."""
    when_set = {holds: True, fails: False}
    if any(when_set.get(source_text(test)) is outcome for test, outcome in tree.guards(read)):
        return True
    function = tree.function_of(read)
    return any(
        isinstance(statement, ast.If)
        and tree.end(statement) < tree.start(read)
        and when_set.get(source_text(statement.test)) is False
        and any(isinstance(s, ast.Assign) and tree.dotted(s.targets[0]) == read.id for s in statement.body)
        for statement in (function.body if function else ())
    )

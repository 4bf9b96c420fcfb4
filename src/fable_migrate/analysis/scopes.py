"""Which names each module, class and function binds and reads.

A function's body is indexed when something first asks about it, as most bodies never matter.
"""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from fable_migrate.analysis.tree import Callable, Comprehension, Def, start
from fable_migrate.project import SourceFile

_TEST_PATH = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_tests?\.py$|tests?\.py$|conftest\.py$)")
_WORD = re.compile(r"\w")


def is_test_path(path: str) -> bool:
    return path.endswith(".py") and _TEST_PATH.search(path) is not None


class Scope:
    def __init__(self, node: ast.AST, outer: Scope | None, module: Module) -> None:
        self.node = node
        self.outer = outer
        self.module = module
        self.function: Def | None = node if isinstance(node, Def) else outer.function if outer else None
        self.bindings: defaultdict[str, list[ast.AST]] = defaultdict(list)
        self.loads: defaultdict[str, list[ast.Name]] = defaultdict(list)
        self.inner: list[Scope] = []
        self.declared: dict[str, Scope] = {}
        """Names that `global` or `nonlocal` hands to another scope."""
        if outer:
            outer.inner.append(self)

    def owner(self, name: str) -> Scope | None:
        """The scope whose variable `name` means here."""
        scope: Scope | None = self
        while scope:
            if name in scope.declared:
                return scope.declared[name]
            if scope.outer is None:
                return scope if scope.module.globals(name) else None
            if name in scope.bindings and (scope is self or not isinstance(scope.node, ast.ClassDef)):
                return scope
            scope = scope.outer
        return None

    def reads(self, name: str) -> Iterator[ast.Name]:
        """Every read of this scope's variable, inner scopes included."""
        if self.outer is None:
            found = (n for n in self.module.named(name) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
            yield from (node for node in found if scope_of(node).owner(name) is self)
            return
        pending = [self]
        while pending:
            scope = pending.pop()
            pending += scope.inner
            if name in scope.loads and scope.owner(name) is self:
                yield from scope.loads[name]


class Module:
    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.path = source.path
        self.is_test = is_test_path(source.path)
        self.scope = Scope(source.tree, None, self)
        self.star_imports: list[ast.ImportFrom] = []
        self._names: defaultdict[str, list[ast.AST]] = defaultdict(list)
        self._searched: set[str] = set()
        self._unopened: dict[Def, Scope] = {}
        self._bodies: dict[ast.AST, Scope] = {source.tree: self.scope}
        source.tree._scope = self.scope  # type: ignore[attr-defined]
        self._index(source.tree, "body", self.scope, lazily=True)
        self._functions = sorted(self._unopened, key=start)

    def body_scope(self, node: ast.AST) -> Scope:
        """The scope that a function, class or comprehension opens."""
        if isinstance(node, Def) and (scope := self._unopened.pop(node, None)):
            self._index(node, "body", scope, lazily=False)
        return self._bodies[node]

    def named(self, name: str) -> list[ast.AST]:
        """Every variable, attribute, keyword, import, definition and short string with this name."""
        if name not in self._searched:
            self._searched.add(name)
            self._open_functions_with(name)
            self._names[name].sort(key=start)
        return self._names[name]

    def globals(self, name: str) -> list[ast.AST]:
        if self._declares_globals:
            self.named(name)
        return self.scope.bindings.get(name, [])

    @cached_property
    def makes_partials(self) -> bool:
        return "partial(" in self.source.text

    @cached_property
    def _declares_globals(self) -> bool:
        return "global " in self.source.text

    @cached_property
    def _function_starts(self) -> list[int]:
        return [self.source.span(function)[0] for function in self._functions]

    def _open_functions_with(self, name: str) -> None:
        text, starts = self.source.text, self._function_starts
        at = text.find(name) if self._unopened and name else -1
        while at >= 0:
            is_whole = not (_WORD.match(text, at - 1) or _WORD.match(text, at + len(name)))
            if is_whole and (index := bisect_right(starts, at) - 1) >= 0:
                self.body_scope(self._functions[index])
            at = text.find(name, at + 1)

    def _index(self, owner: ast.AST, field: str, scope: Scope, *, lazily: bool) -> None:
        pending: list[ast.AST] = []
        _adopt(owner, (field,), scope, pending)
        while pending:
            node = pending.pop()
            scope = node._scope  # type: ignore[attr-defined]
            kind = type(node)
            if kind is ast.Name:
                self._index_name(node, scope)  # type: ignore[arg-type]
            elif kind is ast.Constant:
                value = node.value  # type: ignore[attr-defined]
                if type(value) is str and len(value) < 40:
                    self._names[value].append(node)
            elif kind in _NAMING:
                self._index_naming(node, scope, pending, lazily=lazily)
            else:
                _adopt(node, node._fields, scope, pending)

    def _index_name(self, node: ast.Name, scope: Scope) -> None:
        if type(node.ctx) is ast.Load:
            scope.loads[node.id].append(node)
            self._names[node.id].append(node)
        else:
            # A walrus in a comprehension binds outside it.
            while scope.outer and isinstance(scope.node, Comprehension) and type(node._parent) is ast.NamedExpr:  # type: ignore[attr-defined]
                scope = scope.outer
            self._bind(node.id, node, scope)

    def _index_naming(self, node: ast.AST, scope: Scope, pending: list[ast.AST], *, lazily: bool) -> None:
        fields = node._fields
        if isinstance(node, ast.Attribute):
            self._names[node.attr].append(node)
            fields = ("value",)
        elif isinstance(node, ast.keyword):
            self._names[node.arg or "**"].append(node)
        elif isinstance(node, ast.alias):
            bound = node.asname or node.name.partition(".")[0]
            self._bind(bound, node, scope)
            if bound != node.name:
                self._names[node.name].append(node)
        elif isinstance(node, ast.ImportFrom):
            self.star_imports += [node] if node.names[0].name == "*" else []
        elif isinstance(node, ast.Global):
            scope.declared.update(dict.fromkeys(node.names, self.scope))
        elif isinstance(node, ast.Nonlocal):
            for name in node.names:
                scope.declared[name] = (scope.outer and scope.outer.owner(name)) or scope.outer or scope
        elif isinstance(node, ast.ExceptHandler | ast.MatchAs):
            if node.name:
                self._bind(node.name, node, scope)
        else:
            inner = self._bodies[node] = Scope(node, scope, self)
            if isinstance(node, Comprehension):
                _adopt(node, fields, inner, pending)
                return
            if isinstance(node, Def | ast.ClassDef):
                self._bind(node.name, node, scope)
            if isinstance(node, Callable):
                for parameter in parameters(node):
                    inner.bindings[parameter.arg].append(parameter)
            if lazily and isinstance(node, Def):
                self._unopened[node] = inner
            else:
                _adopt(node, ("body",), inner, pending)
            fields = tuple(field for field in fields if field != "body")
        _adopt(node, fields, scope, pending)

    def _bind(self, name: str, node: ast.AST, scope: Scope) -> None:
        scope.declared.get(name, scope).bindings[name].append(node)
        self._names[name].append(node)


_NAMING = {
    *(ast.Attribute, ast.keyword, ast.alias, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.ExceptHandler, ast.MatchAs),
    *(ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda),
    *(ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp),
}
_SKIPPED_FIELDS = {"ctx", "op", "ops", "type_comment", "arg", "asname", "module", "level", "conversion"}
"""Those that hold no node, or one that the whole tree shares."""


def _adopt(node: ast.AST, fields: tuple[str, ...], scope: Scope, pending: list[ast.AST]) -> None:
    """Links the children in `fields` to their parent and scope, and queues them so that they pop in order."""
    for field in reversed(fields):
        if field in _SKIPPED_FIELDS:
            continue
        value = getattr(node, field, None)
        if type(value) is list:
            for index in range(len(value) - 1, -1, -1):
                if isinstance(child := value[index], ast.AST):
                    child._parent, child._scope, child._index = node, scope, index  # type: ignore[attr-defined]
                    pending.append(child)
        elif isinstance(value, ast.AST):
            value._parent, value._scope = node, scope  # type: ignore[attr-defined]
            pending.append(value)


def scope_of(node: ast.AST) -> Scope:
    scope: Scope = node._scope  # type: ignore[attr-defined]
    return scope


def module_of(node: ast.AST) -> Module:
    return scope_of(node).module


def body_scope(node: ast.AST) -> Scope:
    return module_of(node).body_scope(node)


def source_text(node: ast.AST) -> str:
    return module_of(node).source.segment(node)


def parameters(function: Callable) -> list[ast.arg]:
    given = function.args
    stars = [star for star in (given.vararg, given.kwarg) if star]
    return [*given.posonlyargs, *given.args, *given.kwonlyargs, *stars]


def implied_item(mapping: ast.expr, key: str) -> ast.expr:
    """A node for `mapping[key]`, which the source does not spell out. It stands where `mapping` does."""
    index = ast.copy_location(ast.Constant(key), mapping)
    item = ast.copy_location(ast.Subscript(mapping, index, ast.Load()), mapping)
    for node, above in ((item, mapping.__dict__["_parent"]), (index, item)):
        node.__dict__.update(_parent=above, _scope=scope_of(mapping))
    return item

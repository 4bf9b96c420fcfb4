"""Decides a test under an assumption, such as "the model is the target" or "this block is thinking".

Only literals, comparisons, string methods, regular expressions and the project's own simple functions
are interpreted. Nothing from the scanned code is imported or run.
"""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Container, Iterable
from enum import Enum
from typing import Any

from fable_migrate.analysis import tree
from fable_migrate.analysis.mutations import mutation_of
from fable_migrate.analysis.scopes import body_scope, parameters
from fable_migrate.analysis.tracing.calls import argument_for, default_of
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Const, Function, Instance
from fable_migrate.analysis.tree import parent


class Unknown(Enum):
    FREE = "does not depend on the assumption"
    MURKY = "depends on the assumption in a way that cannot be followed"


FREE, MURKY = Unknown.FREE, Unknown.MURKY
Assumption = Callable[[ast.expr], object]
"""The assumed value of an expression, or `FREE`."""
_Locals = dict[str, Any]


class Record(dict[str, Any]):
    """An SDK object or its dict form: the fields read either way."""

    class_name = ""


_COMPARISONS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Is: operator.is_, ast.IsNot: operator.is_not,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.In: lambda a, b: a in b, ast.NotIn: lambda a, b: a not in b,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (any, all, bool, int, float, str, len, tuple, list, set, frozenset, min, max)},
    **{f"re.{f.__name__}": f for f in (re.search, re.match, re.fullmatch, re.compile, re.sub)},
}
_METHODS = frozenset(
    [
        "startswith",
        "endswith",
        "lower",
        "upper",
        "casefold",
        "strip",
        "lstrip",
        "rstrip",
        "split",
        "rsplit",
        "partition",
        "rpartition",
        "replace",
        "removeprefix",
        "removesuffix",
        "find",
        "isdigit",
        "get",
        "keys",
        "values",
        "items",
        "search",
        "match",
        "fullmatch",
        "group",
        "groups",
    ]
)
_MOST_ARGUMENTS = 3
"""A call with more does some work with the model; it is no test of it."""
_SENDING = (None, "messages", "body", "json")
_MAX_STEPS = 3000
_MAX_DEPTH = 40
_FALLS_THROUGH = object()


class Evaluator:
    def __init__(self, tracer: Tracer, assumption: Assumption, subjects: Container[ast.AST] | None = None) -> None:
        """`subjects`, if given, are all the expressions that the assumption is about."""
        self._tracer = tracer.rough
        self._assumption = assumption
        self._subjects = subjects
        self._touches = self._steps = self._depth = 0

    def value(self, node: ast.expr) -> Any:
        self._steps = 0
        return self._value(node, {})

    def passes(self, guards: Iterable[tuple[ast.expr, bool]]) -> bool | None:
        """False if the assumption fails a guard; None if a guard depends on it and cannot be decided."""
        verdict: bool | None = True
        for test, wanted in guards:
            if self._subjects is not None and not self._mentions_subject(test):
                continue
            before = self._touches
            outcome = self.value(test)
            if outcome is MURKY:
                verdict = None
            elif outcome is not FREE and self._touches > before and bool(outcome) != wanted:
                return False
        return verdict

    def _mentions_subject(self, node: ast.AST, depth: int = 0) -> bool:
        """Whether the code reads a subject, or a local that was set from one."""
        for inner in ast.walk(node):
            if inner in (self._subjects or ()):
                return True
            if isinstance(inner, ast.Name) and depth < 2 and parent(inner):
                sources = filter(None, map(tree.assigned_value, self._tracer.reaching.bindings(inner)))
                if any(self._mentions_subject(source, depth + 1) for source in sources):
                    return True
        return False

    def _value(self, node: ast.expr, names: _Locals) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name) and node.id in names:
            self._touches += names[node.id] is not FREE
            return names[node.id]
        if (assumed := self._assumption(node)) is not FREE:
            self._touches += 1
            return assumed
        self._steps += 1
        if self._steps > _MAX_STEPS or self._depth > _MAX_DEPTH:
            return FREE
        before = self._touches
        self._depth += 1
        try:
            result = self._compute(node, names)
        except (_Undecided, TypeError, ValueError, LookupError, AttributeError, re.error):
            result = MURKY if self._touches > before else FREE
        self._depth -= 1
        self._touches = before if result is FREE else self._touches
        return result

    def _known(self, nodes: Iterable[ast.expr], names: _Locals) -> list[Any]:
        found = [self._value(node, names) for node in nodes]
        if any(isinstance(value, Unknown) for value in found):
            raise _Undecided
        return found

    def _compute(self, node: ast.expr, names: _Locals) -> Any:
        if isinstance(node, ast.BoolOp):
            return self._boolean(node, names)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            operand = self._value(node.operand, names)
            return operand if isinstance(operand, Unknown) else not operand
        if isinstance(node, ast.Await):
            return FREE
        if isinstance(node, ast.NamedExpr):
            return self._value(node.value, names)
        if isinstance(node, ast.IfExp):
            return self._value(node.body if self._known([node.test], names)[0] else node.orelse, names)
        if isinstance(node, ast.Compare):
            sides = self._known([node.left, *node.comparators], names)
            return all(_COMPARISONS[type(op)](a, b) for op, a, b in zip(node.ops, sides, sides[1:], strict=False))
        if isinstance(node, ast.Tuple | ast.List | ast.Set):
            return tuple(self._known(node.elts, names))
        if isinstance(node, ast.Dict) and all(node.keys):
            keys = self._known(filter(None, node.keys), names)
            return {key: self._value(value, names) for key, value in zip(keys, node.values, strict=True)}
        if isinstance(node, ast.GeneratorExp | ast.ListComp | ast.SetComp) and len(node.generators) == 1:
            return self._comprehension(node.elt, node.generators[0], names)
        if isinstance(node, ast.Call):
            return self._call(node, names)
        if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice):
            owner, key = self._known([node.value, node.slice], names)
            return owner[key]
        if isinstance(node, ast.Name | ast.Attribute):
            return self._named(node, names)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.BitOr):
            left, right = self._known([node.left, node.right], names)
            return left + right
        if (number := tree.literal(node)) is not None:
            return number
        self._known((child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)), names)
        raise _Undecided

    def _boolean(self, node: ast.BoolOp, names: _Locals) -> Any:
        unknown, result = None, None
        for operand in node.values:
            result = self._value(operand, names)
            if isinstance(result, Unknown):
                unknown = MURKY if MURKY in (unknown, result) else FREE
            elif bool(result) == isinstance(node.op, ast.Or):
                return result
        return unknown or result

    def _comprehension(self, element: ast.expr, loop: ast.comprehension, names: _Locals) -> list[Any]:
        scopes = (names | _bind(loop.target, item) for item in self._known([loop.iter], names)[0])
        return [self._known([element], scope)[0] for scope in scopes if all(self._known(loop.ifs, scope))]

    def _named(self, node: ast.Name | ast.Attribute, names: _Locals) -> Any:
        tracer = self._tracer
        if isinstance(node, ast.Attribute):
            owner = self._value(node.value, names)
            if isinstance(owner, Record):
                return owner[node.attr]
            if owner is MURKY or (node.attr in ("value", "__name__") and isinstance(owner, str)):
                return owner
            instances = [value for value in tracer.kinds.of(node.value) if isinstance(value, Instance)]
            if getters := [getter for instance in instances for getter in tracer.objects.methods(instance, node.attr)]:
                return self._agreed(self._run(getter, {}) for getter in getters)
            targets: list[ast.AST] = [t for i in instances for t in tracer.objects.writers(i.node, node.attr)]
        else:
            targets = tracer.reaching.bindings(node)
        sources = [tree.assigned_value(target) for target in targets]
        if sources and all(sources) and not self._is_filled_later(node):
            return self._agreed(self._value(source, names) for source in sources if source)
        values = tracer.values(node)
        if len(values) == 1 and isinstance(values[0], Built) and not self._is_filled_later(node):
            return self._value(values[0].node, {})
        return self._agreed(value.value if isinstance(value, Const) else FREE for value in values)

    def _is_filled_later(self, node: ast.expr) -> bool:
        displays = [value.node for value in self._tracer.values(node) if isinstance(value, Built)]
        if any(map(self._is_changed_local, displays)):
            return True
        return any(
            ast.unparse(d) in ("[]", "{}", "set()") for d in displays if isinstance(d, ast.List | ast.Dict | ast.Call)
        )

    def _is_changed_local(self, display: ast.expr) -> bool:
        name = tree.assigned_target(display) if tree.function_of(display) else None
        reads = self._tracer.reaching.reads(name, name.id) if isinstance(name, ast.Name) else []
        return any(mutation_of(read, None) for read in reads)

    def _agreed(self, outcomes: Iterable[Any]) -> Any:
        found = list(outcomes)
        if found and all(outcome == found[0] for outcome in found):
            return found[0]
        return MURKY if MURKY in found else FREE

    def _call(self, node: ast.Call, names: _Locals) -> Any:
        name = tree.dotted(node.func)
        if name in ("hasattr", "getattr", "isinstance", "type") and node.args:
            return self._inspect(name, node, names)
        if len(node.args) + len(node.keywords) > _MOST_ARGUMENTS or any(k.arg in _SENDING for k in node.keywords):
            return FREE
        call = self._tracer.calls.invocation(node)
        if callees := self._tracer.calls.callees(call):
            results = []
            for callee in callees[:4]:
                given = {p.arg: argument_for(p, callee, call) or default_of(p) for p in parameters(callee.node)}
                inner = {name: self._value(value, names) if value else FREE for name, value in given.items()}
                results.append(self._run(callee, inner))
            return self._agreed(results)
        receiver = [node.func.value] if isinstance(node.func, ast.Attribute) and name not in _FUNCTIONS else []
        arguments = self._known([*receiver, *node.args, *(keyword.value for keyword in node.keywords)], names)
        if name in _FUNCTIONS and not node.keywords:
            return _FUNCTIONS[name](*arguments)
        if receiver and (method := tree.called_name(node)) in _METHODS and not node.keywords:
            return getattr(arguments[0], method)(*arguments[1:])
        raise _Undecided

    def _inspect(self, name: str, node: ast.Call, names: _Locals) -> Any:
        subject = self._value(node.args[0], names)
        if name == "isinstance" and isinstance(subject, Record | str):
            options = [tree.dotted(n) for n in ast.walk(node.args[1]) if isinstance(n, ast.Name | ast.Attribute)]
            if isinstance(subject, Record) and "dict" in options:
                return FREE
            return any(option.endswith(getattr(subject, "class_name", "str")) for option in options)
        if not isinstance(subject, Record):
            return subject if isinstance(subject, Unknown) else FREE
        if name == "type":
            return subject.class_name
        field, *default = self._known(node.args[1:], names)
        return field in subject if name == "hasattr" else subject.get(field, *default)

    def _run(self, function: Function, names: _Locals) -> Any:
        body_scope(function.node)
        before = self._touches
        if isinstance(function.node, ast.Lambda):
            return self._value(function.node.body, names)
        try:
            result = self._block(function.node.body, names)
        except _Undecided:
            return MURKY if self._touches > before else FREE
        return None if result is _FALLS_THROUGH else result

    def _block(self, block: list[ast.stmt], names: _Locals) -> Any:
        for statement in block:
            result = _FALLS_THROUGH
            if isinstance(statement, ast.Return):
                return self._value(statement.value, names) if statement.value else None
            if isinstance(statement, ast.If):
                result = self._block(
                    statement.body if self._known([statement.test], names)[0] else statement.orelse, names
                )
            elif isinstance(statement, ast.For):
                items = self._known([statement.iter], names)[0]
                results = (self._block(statement.body, names | _bind(statement.target, item)) for item in items)
                result = next((found for found in results if found is not _FALLS_THROUGH), _FALLS_THROUGH)
            elif isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
                names |= _bind(tree.assigned_target(statement.value), self._value(statement.value, names))
            elif isinstance(statement, ast.While | ast.With | ast.AsyncWith | ast.AsyncFor):
                return FREE
            elif not isinstance(statement, ast.Expr | ast.Pass | ast.Import | ast.ImportFrom):
                raise _Undecided
            if result is not _FALLS_THROUGH:
                return result
        return _FALLS_THROUGH


def assuming(tracer: Tracer, subjects: Iterable[ast.AST], value: object) -> Evaluator:
    """An evaluator for which each of `subjects` has this value."""
    held = frozenset(subjects)
    return Evaluator(tracer, lambda node: value if node in held else FREE, held)


class _Undecided(Exception):
    pass


def _bind(target: ast.AST | None, value: Any) -> _Locals:
    if isinstance(target, ast.Name):
        return {target.id: value}
    if isinstance(target, ast.Tuple) and isinstance(value, tuple | list) and len(value) == len(target.elts):
        return {name: bound for pair in zip(target.elts, value, strict=True) for name, bound in _bind(*pair).items()}
    raise _Undecided

"""Who calls whom, and which argument meets which parameter."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import body_scope, module_of, scope_of
from fable_migrate.analysis.tracing.values import (
    Built,
    Class,
    ExtraKeywords,
    Frame,
    Function,
    Instance,
    Invocation,
    Opaque,
    Override,
    Value,
)
from fable_migrate.analysis.tree import Callable, Def, parent

if TYPE_CHECKING:
    from fable_migrate.analysis.tracing.tracer import Tracer

_RUNNERS = {
    **dict.fromkeys(("to_thread", "partial", "submit", "run_sync", "run_in_threadpool", "start_soon", "add_task"), 0),
    "run_in_executor": 1,
}
"""Functions that call the argument at this position with the arguments after it."""
_BUILTIN_METHODS = frozenset(name for kind in (dict, list, str, set) for name in dir(kind)) | {"write", "read", "close"}
_MAX_FRAMES = 4


class Calls:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._invocations: dict[ast.Call, Invocation] = {} if tracer.is_rough else tracer.rough.calls._invocations
        self._frames: dict[tuple[Function, Invocation | None, Frame | None], Frame] = {}

    def invocation(self, call: ast.Call) -> Invocation:
        if call not in self._invocations:
            self._invocations[call] = _see_through(call)
            if begun := self._partial_named(call.func):
                arguments, keywords = (*begun.args, *call.args), (*begun.keywords, *call.keywords)
                self._invocations[call] = Invocation(call, begun.func, arguments, keywords)
        return self._invocations[call]

    def _partial_named(self, function: ast.expr) -> Invocation | None:
        """The `partial(...)` that is the one value of this variable or attribute in its file."""
        if not isinstance(function, ast.Name | ast.Attribute) or not module_of(function).makes_partials:
            return None
        if isinstance(function, ast.Name):
            targets = self._tracer.reaching.bindings(function)
        else:
            targets = [node for node in module_of(function).named(function.attr) if tree.assigned_value(node)]
        made = tree.assigned_value(targets[0]) if len(targets) == 1 else None
        return _see_through(made) if isinstance(made, ast.Call) and tree.called_name(made) == "partial" else None

    def completed(self, call: Invocation) -> list[Invocation]:
        """The calls that finish a named `partial`; the call itself otherwise."""
        aliases = self._tracer.flow.aliases(call.node) if tree.called_name(call.node) == "partial" else ()
        return [found for found in map(self.invoked, aliases) if found and found.func is call.func] or [call]

    def frame(self, function: Function, call: Invocation | None, caller: Frame | None) -> Frame:
        if self._tracer.is_rough:
            call = caller = None
        if caller and (caller.depth >= _MAX_FRAMES or caller.function.node is function.node):
            caller = None
        key = (function, call, caller)
        if key not in self._frames:
            inner = function.receiver.frame if isinstance(function.receiver, Instance) else None
            depth = 1 + max(frame.depth if frame else 0 for frame in (caller, function.closure, inner))
            self._frames[key] = Frame(function, call, caller, depth)
        return self._frames[key]

    def callees(self, call: Invocation) -> tuple[Function, ...]:
        """The project's functions that a call can run. Calling a class runs its `__init__`."""

        def compute() -> Iterator[Function]:
            targets = self._tracer.kinds.of(call.func)
            for target in targets:
                if isinstance(target, Function):
                    yield target
                elif isinstance(target, Class):
                    yield from self._tracer.objects.methods(Instance(target.node, call), "__init__")
                elif isinstance(target, Instance):
                    yield from self._tracer.objects.methods(target, "__call__")
            if targets and all(isinstance(target, Opaque) and target.unknown for target in targets):
                yield from self._methods_that_fit(call)

        rough = self._tracer.rough
        return rough.memo.answer(("callees", call), compute) if self._tracer is rough else rough.calls.callees(call)

    def _methods_that_fit(self, call: Invocation) -> Iterator[Function]:
        """For a receiver of unknown class, the methods of that name whose signature takes the call."""
        name = call.func.attr if isinstance(call.func, ast.Attribute) else ""
        if not name or name in _BUILTIN_METHODS or tree.dotted(call.func).endswith((".messages." + name, "?." + name)):
            return
        for node in self._tracer.codebase.named(name, module_of(call.node), r"def {}\("):
            if isinstance(node, Def) and isinstance(owner := parent(node), ast.ClassDef):
                method = Function(node, Instance(owner))
                if _fits(method, call):
                    yield method

    def callers(self, function: Callable) -> tuple[tuple[Invocation, Function], ...]:
        def compute() -> Iterator[tuple[Invocation, Function]]:
            for reference in self.references(function):
                for call in self._invocations_through(reference, function):
                    yield from ((call, callee) for callee in self.callees(call) if callee.node is function)

        return self._tracer.memo.answer(("callers", function), compute)

    def references(self, function: Callable) -> list[ast.expr]:
        """The expressions that may name the function."""
        if isinstance(function, ast.Lambda):
            return [function]
        owner, home = scope_of(function).node, module_of(function)
        if not isinstance(owner, ast.ClassDef):
            return self._tracer.flow.reads_of(function, function.name)
        if function.name == "__init__":
            explicit = (
                node for cls in self._tracer.objects.descendants(owner) for node in module_of(cls).named("__init__")
            )
            return [*self._tracer.objects.constructions(owner), *(n for n in explicit if isinstance(n, ast.Attribute))]
        found = self._tracer.codebase.named(function.name, home, r"\.{}\b")
        return [node for node in found if isinstance(node, ast.Attribute)]

    def _invocations_through(self, reference: ast.expr, function: Callable) -> Iterator[Invocation]:
        if call := self.invoked(reference):
            yield from self.completed(call)
        elif not isinstance(parent(reference), ast.Attribute | ast.arg) and self._names(reference, function):
            yield from filter(None, map(self.invoked, self._tracer.flow.aliases(reference)))

    def _names(self, reference: ast.expr, function: Callable) -> bool:
        return any(v.node is function or isinstance(v, Class) for v in self._tracer.kinds.of(reference))

    def invoked(self, node: ast.AST) -> Invocation | None:
        """The call that runs `node` as a function."""
        above = parent(node)
        above = parent(above) if isinstance(above, ast.keyword) else above
        call = self.invocation(above) if isinstance(above, ast.Call) else None
        finishes_partial = call and call.node.func is node and not tree.contains(call.node, call.func)
        return call if call and (call.func is node or finishes_partial) else None

    def reads_inside(self, argument: ast.expr) -> list[ast.Name]:
        """The reads of the parameter that receives `argument`, in the project's functions."""
        holder = parent(argument)
        site = parent(holder) if isinstance(holder, ast.keyword) else holder
        if not isinstance(site, ast.Call):
            return []
        call = self.invocation(site)
        received = filter(None, (parameter_for(argument, callee, call) for callee in self.callees(call)))
        return [read for parameter in received for read in self._tracer.reaching.reads(parameter, parameter.arg)]

    def parameter(self, parameter: ast.arg, frame: Frame | None) -> Iterator[Value]:
        function = owner_of(parameter)
        while frame and frame.function.node is not function:
            frame = frame.function.closure
        if is_receiver(parameter):
            cls = scope_of(function).node
            assert isinstance(cls, ast.ClassDef)
            general = Class(cls) if decorated(function, "classmethod") else Instance(cls)
            yield (frame and frame.function.receiver) or general
            return
        if frame and frame.call:
            yield from self._passed(parameter, frame.function, frame.call, frame.caller)
            return
        callers = self.callers(function)
        for call, callee in callers:
            yield from self._passed(parameter, callee, call, None)
        if self._tracer.codebase.is_too_common(getattr(function, "name", ""), module_of(function)):
            yield Opaque(parameter, reason="too many files may call its function")
        from_command_line = list(self._tracer.outside.command_line_parameter(parameter))
        yield from from_command_line
        if from_command_line:
            return
        if default := default_of(parameter):
            yield from self._tracer.values(default)
        if not callers:
            name = getattr(function, "name", "lambda")
            reason = f"nothing in the project passes `{parameter.arg}` to `{name}`"
            is_unset = default is None or (tree.literal(default) is None and isinstance(default, ast.Constant))
            if default is not None:
                yield Override(parameter, "")
            if default is None or (is_unset and parameter.annotation):
                promised = list(self._tracer.instances(parameter.annotation)) if parameter.annotation else []
                yield from promised or ([] if default else [Opaque(parameter, reason=reason)])

    def _passed(self, parameter: ast.arg, callee: Function, call: Invocation, frame: Frame | None) -> Iterator[Value]:
        if parameter is callee.node.args.kwarg:
            yield ExtraKeywords(parameter, callee, call, frame)
        elif given := argument_for(parameter, callee, call):
            yield from self._tracer.values(given, frame)
        else:
            yield from self.spread_argument(parameter.arg, call, frame)
            if default := default_of(parameter):
                yield from self._tracer.values(default)
            elif parameter is callee.node.args.vararg or any(isinstance(a, ast.Starred) for a in call.args):
                yield Opaque(parameter, reason="it is passed through `*args`")

    def spread_argument(self, name: str, call: Invocation, frame: Frame | None) -> Iterator[Value]:
        """What the `**` arguments of a call hold under `name`."""
        for spread in (keyword.value for keyword in call.keywords if keyword.arg is None):
            for owner in self._tracer.values(spread, frame):
                if isinstance(owner, Built | ExtraKeywords | Opaque | Instance):
                    yield from self._tracer.containers.item(owner, [name], spread)


def _see_through(call: ast.Call) -> Invocation:
    position = _RUNNERS.get(tree.called_name(call))
    if position is not None and len(call.args) > position and _may_be_function(call.args[position]):
        return Invocation(call, call.args[position], tuple(call.args[position + 1 :]), tuple(call.keywords))
    if tree.called_name(call) == "map" and len(call.args) > 1 and _may_be_function(call.args[0]):
        return Invocation(call, call.args[0], (ast.Starred(call.args[1]),), ())
    if tree.called_name(call) in ("Thread", "Process") and (target := tree.keyword(call, "target")):
        return Invocation(call, target, tuple(getattr(tree.keyword(call, "args"), "elts", ())), ())
    return Invocation(call, call.func, tuple(call.args), tuple(call.keywords))


def _may_be_function(node: ast.expr) -> bool:
    return isinstance(node, ast.Name | ast.Attribute | ast.Lambda)


def owner_of(parameter: ast.arg) -> Callable:
    return next(above for above in tree.ancestors(parameter) if isinstance(above, Callable))


def decorated(function: ast.AST, *names: str) -> bool:
    decorators = (d.func if isinstance(d, ast.Call) else d for d in getattr(function, "decorator_list", ()))
    return any(tree.dotted(decorator).rpartition(".")[2] in names for decorator in decorators)


def _positional(function: Callable) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args]


def is_receiver(parameter: ast.arg) -> bool:
    function = owner_of(parameter)
    is_method = (
        isinstance(function, Def)
        and isinstance(scope_of(function).node, ast.ClassDef)
        and not decorated(function, "staticmethod")
    )
    return is_method and _positional(function)[:1] == [parameter]


def _bound_positional(callee: Function) -> list[ast.arg]:
    return _positional(callee.node)[1 if callee.receiver else 0 :]


def default_of(parameter: ast.arg) -> ast.expr | None:
    given = owner_of(parameter).args
    positional = reversed([*given.posonlyargs, *given.args])
    pairs = [
        *zip(positional, reversed(given.defaults), strict=False),
        *zip(given.kwonlyargs, given.kw_defaults, strict=True),
    ]
    return next((default for candidate, default in pairs if candidate is parameter), None)


def _pairs(callee: Function, call: Invocation) -> Iterator[tuple[ast.arg, ast.expr]]:
    positional = _bound_positional(callee)
    for parameter, given in zip(positional, call.args, strict=False):
        if isinstance(given, ast.Starred):
            break
        yield parameter, given
    by_name = {parameter.arg: parameter for parameter in (*positional, *callee.node.args.kwonlyargs)}
    yield from ((by_name[keyword.arg], keyword.value) for keyword in call.keywords if keyword.arg in by_name)


def argument_for(parameter: ast.arg, callee: Function, call: Invocation) -> ast.expr | None:
    return next((given for candidate, given in _pairs(callee, call) if candidate is parameter), None)


def parameter_for(argument: ast.AST, callee: Function, call: Invocation) -> ast.arg | None:
    body_scope(callee.node)
    return next((parameter for parameter, given in _pairs(callee, call) if given is argument), None)


def _fits(callee: Function, call: Invocation) -> bool:
    signature, positional = callee.node.args, _bound_positional(callee)
    matched = {parameter for parameter, _ in _pairs(callee, call)}
    named = sum(keyword.arg is not None for keyword in call.keywords)
    if len(call.args) > len(positional) and not signature.vararg:
        return False
    if len(matched) < min(len(call.args), len(positional)) + named and not signature.kwarg:
        return False
    has_spread = named < len(call.keywords) or any(isinstance(given, ast.Starred) for given in call.args)
    return has_spread or all(parameter in matched or default_of(parameter) for parameter in positional)

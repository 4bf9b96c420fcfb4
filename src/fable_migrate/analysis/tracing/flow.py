"""Where a value goes: every expression that can later evaluate to the same object."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from fable_migrate.analysis import tree
from fable_migrate.analysis.helper_calls import helper_called, wrapped_by_helper
from fable_migrate.analysis.scopes import body_scope, module_of, scope_of
from fable_migrate.analysis.tracing.calls import decorated, default_of, owner_of, parameter_for
from fable_migrate.analysis.tracing.results import COPIES, PASS_THROUGH
from fable_migrate.analysis.tracing.values import (
    Built,
    Class,
    ExtraKeywords,
    Function,
    Instance,
    Invocation,
    Opaque,
    Package,
)
from fable_migrate.analysis.tree import Callable, Def, parent

if TYPE_CHECKING:
    from fable_migrate.analysis.tracing.tracer import Tracer

ANY = "*"
_MAX_NESTING = 3
_MAX_STEPS = 1500
_STEPS_FOR_AN_ANSWER = 10
_KEEP_CONTENTS = COPIES | {"iter", "filter", "as_completed", "tqdm"}


class _Step(NamedTuple):
    node: ast.AST
    keys: tuple[object, ...] = ()
    """The value sits in the node's value under these keys, outermost first."""
    calls: tuple[ast.Call, ...] = ()
    """The calls that it went in through, so that it returns to the same ones."""

    def at(self, node: ast.AST) -> _Step:
        return _Step(node, self.keys, self.calls)

    def inside(self, node: ast.AST, key: object) -> _Step:
        return _Step(node, (ANY if key is None else key, *self.keys), self.calls)

    def taken_out(self, node: ast.AST) -> _Step:
        return _Step(node, self.keys[1:], self.calls)


class Flow:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._known: dict[_Step, tuple[_Step, ...]] = {}

    def aliases(self, origin: ast.AST) -> tuple[ast.expr, ...]:
        """The expressions, `origin` included, that can hold its value. `origin` may be a binding."""
        return self._tracer.memo.answer(("aliases", origin), lambda: self._spread(_Step(origin)))

    def aliases_within(self, origin: ast.AST, call: ast.Call) -> tuple[ast.expr, ...]:
        """As `aliases`, in the run of the origin's function that `call` starts."""
        return self._tracer.memo.answer(("within", origin, call), lambda: self._spread(_Step(origin, (), (call,))))

    def all_aliases(self, origins: Iterable[ast.AST]) -> list[ast.expr]:
        return list(dict.fromkeys(alias for origin in origins for alias in self.aliases(origin)))

    def fields(self, holders: Iterable[ast.AST], *keys: object) -> list[ast.expr]:
        """Everywhere that a field of any of `holders` goes."""
        reads = filter(None, map(tree.read_from, holders))
        return self.all_aliases(reader for reader, key in reads if key in keys)

    def members(self, holders: Iterable[ast.AST]) -> list[ast.expr]:
        """Everywhere that an element of any of `holders` goes."""
        memo = self._tracer.memo
        found = (memo.answer(("members", h), lambda h=h: self._spread(_Step(h, (ANY,)))) for h in holders)  # type: ignore[misc]
        return list(dict.fromkeys(node for group in found for node in group))

    def holders(self, origin: ast.AST) -> list[ast.expr]:
        """Every expression that can be a container with the value directly in it."""
        return list(self._tracer.memo.answer(("holders", origin), lambda: self._spread(_Step(origin), depth=1)))

    def reads_of(self, binding: ast.AST, name: str) -> list[ast.expr]:
        """The reads of a variable's value, in the files that import it too."""
        rough = self._tracer.rough
        return list(rough.memo.answer(("reads", binding), lambda: rough.flow._reads_of(binding, name)))

    def _reads_of(self, binding: ast.AST, name: str) -> Iterator[ast.expr]:
        tracer, home = self._tracer, module_of(binding)
        yield from tracer.reaching.reads(binding, name)
        owner = tracer.reaching.owner(binding, name)
        if owner and isinstance(owner.node, ast.ClassDef):
            yield from tracer.objects.readers(owner.node, name)
        if owner is not home.scope or isinstance(binding, ast.alias):
            return
        own = {value.node for value in tracer.bound(binding, None)}
        for node in tracer.codebase.named(name, home, r"{}\b"):
            if module_of(node) is home:
                continue
            if isinstance(node, ast.alias) and node.name == name:
                if any(value.node in own for value in tracer.bound(node, None)):
                    yield from tracer.reaching.reads(node, node.asname or name)
            elif self._reads_other_module(node) and isinstance(node, ast.expr):
                yield from [node] if any(value.node in own for value in tracer.values(node)) else []

    def _reads_other_module(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return bool(module_of(node).star_imports) and scope_of(node).owner(node.id) is None
        if not isinstance(node, ast.Attribute) or (root := tree.dotted(node).partition(".")[0]) == "?":
            return False
        owner = scope_of(node).owner(root)
        is_imported = owner and any(isinstance(b, ast.alias) for b in self._tracer.reaching.all_bindings(owner, root))
        return bool(is_imported) and any(isinstance(value, Package) for value in self._tracer.kinds.of(node.value))

    def _spread(self, first: _Step, depth: int = 0) -> Iterator[ast.expr]:
        seen = {first}
        pending = [first]
        for step in pending:
            if len(step.keys) == depth and isinstance(step.node, ast.expr):
                yield step.node
            for following in self._successors(step) if len(seen) < _MAX_STEPS else ():
                if following not in seen and len(following.keys) <= _MAX_NESTING:
                    seen.add(following)
                    pending.append(following)
        self._tracer.memo.work += len(pending) // _STEPS_FOR_AN_ANSWER

    def _successors(self, step: _Step) -> Iterable[_Step]:
        # A step rests on the rough tracer's settled answers, unless it is the rough tracer's own or a return.
        if self._tracer.is_rough or isinstance(parent(step.node), ast.Return | ast.Lambda | ast.Yield | ast.YieldFrom):
            return self._next(step)
        if step not in self._known:
            self._known[step] = tuple(self._next(step))
        return self._known[step]

    def _next(self, step: _Step) -> Iterator[_Step]:
        node = step.node
        above = parent(node)
        if isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store):
            yield from self._assigned(step)
        elif isinstance(node, ast.ClassDef) and self._tracer.objects.is_list(node):
            yield from map(step.at, self._objects_of(node))
        elif isinstance(above, ast.Assign | ast.AnnAssign | ast.NamedExpr) and above.value is node:
            yield from map(step.at, above.targets if isinstance(above, ast.Assign) else [above.target])
            yield from [step.at(above)] if isinstance(above, ast.NamedExpr) else []
        elif isinstance(above, ast.withitem) and above.optional_vars:
            yield step.at(above.optional_vars)
        elif above and _is_result_of(node, above):
            yield step.at(above)
        elif isinstance(above, ast.Return | ast.Lambda):
            yield from self._returned(step, above)
        elif isinstance(above, ast.Yield):
            yield from self._returned(step.inside(node, ANY), above)
        elif isinstance(above, ast.YieldFrom) and step.keys:
            yield from self._returned(step, above)
        elif isinstance(above, ast.arguments):
            yield from self._as_default(step, above)
        elif isinstance(above, ast.keyword) or (isinstance(above, ast.Call) and node is not above.func):
            yield from self._passed(step)
        elif isinstance(above, ast.List | ast.Set | ast.Tuple):
            yield step.inside(above, above.elts.index(node) if isinstance(above, ast.Tuple) else ANY)  # type: ignore[arg-type]
        elif isinstance(above, ast.Dict) and node in above.values:
            key = above.keys[above.values.index(node)]
            yield from (
                [step.inside(above, self._tracer.rough.constant(key))] if key else [step.at(above)] * bool(step.keys)
            )
        elif isinstance(above, tree.Comprehension) and (node is not getattr(above, "key", None) or _is_future(node)):
            yield step.inside(above, ANY)
        elif isinstance(above, ast.Subscript) and above.slice is node and _is_future(node):
            yield from self._into(above.value, step.inside(node, ANY))
        elif step.keys and above:
            yield from self._from_container(step, above)

    def _objects_of(self, cls: ast.ClassDef) -> Iterator[ast.AST]:
        """A subclass of `list` stands for all its objects: where they are made, and `self`."""
        yield from (
            call.node for call in map(self._tracer.calls.invoked, self._tracer.objects.constructions(cls)) if call
        )
        yield from (m.args.args[0] for m in cls.body if isinstance(m, Def) and m.args.args and body_scope(m))

    def _from_container(self, step: _Step, above: ast.AST) -> Iterator[_Step]:
        node = step.node
        name, call = tree.method_call(node) or ("", None)
        if isinstance(above, ast.For | ast.AsyncFor | ast.comprehension) and above.iter is node:
            if step.keys[0] == ANY or isinstance(step.keys[0], int):
                yield step.taken_out(above.target)
        elif isinstance(above, ast.Subscript) and above.value is node and _is_read(above):
            if isinstance(above.slice, ast.Slice):
                yield step.at(above)
            elif self._selects(above.slice, step.keys[0]):
                yield step.taken_out(above)
        elif isinstance(above, ast.Starred) and (outer := parent(above)):
            is_gathered = tree.called_name(outer) == "gather"
            yield from [step.at(outer)] if isinstance(outer, ast.List | ast.Tuple) or is_gathered else []
        elif isinstance(above, ast.BinOp):
            yield step.at(above)
        elif isinstance(above, ast.AugAssign):
            yield from self._into(above.target, step)
        elif call and name in ("get", "pop", "setdefault", "popleft", "result"):
            if not call.args or self._selects(call.args[0], step.keys[0]):
                yield step.taken_out(call)
        elif call and name in ("copy", "values", "items"):
            pair = step.taken_out(node).inside(call, 1)
            yield {"copy": step.at(call), "values": step.taken_out(node).inside(call, ANY)}.get(
                name, pair.inside(call, ANY)
            )
        elif isinstance(above, ast.Attribute) and above.attr == step.keys[0]:
            yield step.taken_out(above)

    def _selects(self, index: ast.expr, key: object) -> bool:
        options = self._tracer.rough.constants(index)
        return options is None or key == ANY or key in options

    def _assigned(self, step: _Step) -> Iterator[_Step]:
        tracer, target = self._tracer, step.node
        if isinstance(target, ast.arg | ast.Name):
            name = target.arg if isinstance(target, ast.arg) else target.id
            yield from map(step.at, self.reads_of(target, name))
            yield from map(step.at, self._augmented(target, name))
        elif isinstance(target, ast.Tuple | ast.List) and step.keys:
            yield from (step.taken_out(t) for index, t in enumerate(target.elts) if step.keys[0] in (index, ANY))
        elif isinstance(target, ast.Attribute):
            for owner in tracer.kinds.of(target.value):
                if isinstance(owner, Instance | Class):
                    yield from self._in_attribute(owner.node, target.attr, step)
                elif isinstance(owner, Opaque):
                    yield from (_Step(read, step.keys) for read in tracer.outside.same_slot(target, ast.Load))
        elif isinstance(target, ast.Subscript):
            is_slice = isinstance(target.slice, ast.Slice)
            if step.keys or not is_slice:
                yield from self._into(
                    target.value, step if is_slice else step.inside(target, tracer.rough.constant(target.slice))
                )

    def _augmented(self, binding: ast.AST, name: str) -> Iterator[ast.AST]:
        """The `name += ...` statements that start from this binding's value."""
        reaching = self._tracer.reaching
        owner = reaching.owner(binding, name)
        for other in reaching.all_bindings(owner, name) if owner else ():
            if isinstance(other, ast.Name) and isinstance(parent(other), ast.AugAssign):
                yield from [other] if binding in reaching.bindings(other) else []

    def _in_attribute(self, cls: ast.ClassDef, name: str, step: _Step) -> Iterator[_Step]:
        objects = self._tracer.objects
        augmented = [target for target in objects.writers(cls, name) if isinstance(parent(target), ast.AugAssign)]
        return (_Step(node, step.keys) for node in (*objects.readers(cls, name), *augmented))

    def _into(self, container: ast.expr, step: _Step) -> Iterator[_Step]:
        """The value now sits in `container`, so it is found wherever that container came from or goes."""
        for origin in () if self._tracer.is_rough else self._tracer.rough.values(container):
            if isinstance(origin, Built | ExtraKeywords) or (
                isinstance(origin, Opaque) and origin.path != "os.environ"
            ):
                yield _Step(origin.node, step.keys)

    def _as_default(self, step: _Step, signature: ast.arguments) -> Iterator[_Step]:
        named = (*signature.posonlyargs, *signature.args, *signature.kwonlyargs)
        return (step.at(parameter) for parameter in named if default_of(parameter) is step.node)

    def _returned(self, step: _Step, exit_: ast.AST) -> Iterator[_Step]:
        function = next(node for node in (exit_, *tree.ancestors(exit_)) if isinstance(node, Callable))
        cls = parent(function)
        if step.calls:
            yield _Step(step.calls[-1], step.keys, step.calls[:-1])
        elif (
            isinstance(cls, ast.ClassDef)
            and isinstance(function, Def)
            and decorated(function, "property", "cached_property")
        ):
            yield from self._in_attribute(cls, function.name, step)
        else:
            callers = self._tracer.calls.callers(function)
            for call, _ in callers:
                # A future, or the results of a map, holds the value.
                is_held = tree.called_name(call.node) in ("submit", "map") and call.func is not call.node.func
                yield step.inside(call.node, ANY) if is_held else step.at(call.node)
            yield from map(step.at, self._calls_in_decorators(function))
            # A retry or timeout wrapper from a library hands back what the lambda returns.
            if isinstance(function, ast.Lambda) and isinstance(cls, ast.Call) and not callers:
                is_factory = tree.called_name(cls) in ("defaultdict", "map")
                yield step.inside(cls, ANY) if is_factory else step.at(cls)

    def _calls_in_decorators(self, function: Callable) -> Iterator[ast.Call]:
        """Where the project's own decorators call the function that they wrap."""
        rough = self._tracer.rough
        for decorator in getattr(function, "decorator_list", ()):
            for wrapped in self._first_parameters(decorator):
                calls = map(rough.calls.invoked, rough.reaching.reads(wrapped, wrapped.arg))
                yield from (call.node for call in calls if call)

    def _first_parameters(self, function: ast.expr) -> Iterator[ast.arg]:
        for value in self._tracer.rough.values(function):
            if isinstance(value, Function):
                body_scope(value.node)
                yield from value.node.args.args[1 if value.receiver else 0 :][:1]

    def _passed(self, step: _Step) -> Iterator[_Step]:
        tracer, node = self._tracer, step.node
        holder = parent(node)
        keyword = holder if isinstance(holder, ast.keyword) else None
        site = parent(keyword) if keyword else holder
        if not isinstance(site, ast.Call) or (tracer.is_rough and step.keys):
            return
        if helper_called(site):
            yield from [step.at(site)] if step.keys and wrapped_by_helper(site) is node else []
            return
        if step.keys[:1] == (ANY,) and (applied := _applied_to_each(site, node)):
            yield from map(step.taken_out, self._first_parameters(applied))
        call = tracer.calls.invocation(site)
        callees = tracer.calls.callees(call)
        calls = (*step.calls, site)[-2:]
        for callee in () if tracer.is_rough and (step.calls or not isinstance(node, ast.Lambda)) else callees:
            spread_over = callee.node.args.args + callee.node.args.kwonlyargs if keyword and not keyword.arg else []
            if parameter := parameter_for(node, callee, call):
                yield _Step(parameter, step.keys, () if _is_init(parameter) else calls)
            elif named := next((p for p in spread_over if step.keys[:1] == (p.arg,)), None):
                yield _Step(named, step.keys[1:], calls)
            elif keyword and callee.node.args.kwarg and (keyword.arg or step.keys):
                yield _Step(callee.node.args.kwarg, (keyword.arg, *step.keys) if keyword.arg else step.keys, calls)
        if not callees:
            yield from self._passed_to_builtin(step, call, keyword)

    def _passed_to_builtin(self, step: _Step, call: Invocation, keyword: ast.keyword | None) -> Iterator[_Step]:
        tracer, node, site = self._tracer, step.node, call.node
        name = tree.called_name(site)
        position = site.args.index(node) if node in site.args else None
        receiver = site.func.value if isinstance(site.func, ast.Attribute) else None
        if classes := [target.node for target in tracer.kinds.of(call.func) if isinstance(target, Class)]:
            for cls in classes:
                fields = tracer.objects.fields(cls)
                field = (
                    keyword.arg
                    if keyword
                    else fields[position]
                    if position is not None and position < len(fields)
                    else None
                )
                yield from self._in_attribute(cls, field, step) if field and fields else [step.inside(site, field)]
        elif keyword and keyword.arg and name in ("replace", "_replace") and (old := [*site.args, receiver][0]):
            for owner in (kind for kind in tracer.kinds.of(old) if isinstance(kind, Instance)):
                yield from self._in_attribute(owner.node, keyword.arg, step)
        elif receiver and name in ("append", "add", "insert", "appendleft", "put") and node in site.args[-1:]:
            yield from self._into(receiver, step.inside(node, ANY))
        elif receiver and name in ("extend", "update") and (step.keys or (keyword and keyword.arg)):
            yield from self._into(receiver, step.inside(node, keyword.arg) if keyword and keyword.arg else step)
        elif position == 1 and name in ("get", "pop", "setdefault", "getenv", "next"):
            yield step.at(site)
            if receiver and name == "setdefault":
                yield from self._into(receiver, step.inside(node, tracer.rough.constant(site.args[0])))
        elif (keyword and keyword.arg in ("default", "default_factory")) or (
            position == 0 and name in ("Field", "Option")
        ):
            yield step.at(site)
            yield from map(step.at, tracer.outside.option_reads(site))
        elif (
            keyword
            and keyword.arg
            and (name == "dict" or name.endswith(("Param", "Namespace", "Streaming", "Request")))
        ):
            yield step.inside(site, keyword.arg)
        elif name in ("defaultdict", "gather"):
            yield step.inside(site, ANY)
        elif (name in PASS_THROUGH and PASS_THROUGH[name] == position) or (step.keys and name in _KEEP_CONTENTS):
            yield step.at(site)
        elif step.keys and name in ("next", "max", "min"):
            yield step.taken_out(site)
        elif step.keys and name in ("enumerate", "zip"):
            yield step.taken_out(node).inside(site, 1 if name == "enumerate" else position).inside(site, ANY)


def _applied_to_each(call: ast.Call, items: ast.AST) -> ast.expr | None:
    """The function that `map`, `filter` or a sort key runs on each of the items."""
    name = tree.called_name(call)
    if name in ("map", "filter") and call.args[1:] == [items]:
        return call.args[0]
    return tree.keyword(call, "key") if name in ("sorted", "max", "min") and call.args == [items] else None


def _is_read(item: ast.Subscript) -> bool:
    return isinstance(item.ctx, ast.Load) or isinstance(parent(item), ast.AugAssign)


def _is_future(node: ast.AST) -> bool:
    """Futures are kept as a dict's keys, which a loop over the dict then gives."""
    return tree.called_name(node) in ("submit", "create_task", "ensure_future")


def _is_init(parameter: ast.arg) -> bool:
    return getattr(owner_of(parameter), "name", "") == "__init__"


def _is_result_of(operand: ast.AST, above: ast.AST) -> bool:
    if isinstance(above, ast.BoolOp):
        # `x and y` is `x` only when `x` is empty.
        return isinstance(above.op, ast.Or) or operand is above.values[-1]
    return isinstance(above, ast.Await) or (isinstance(above, ast.IfExp) and operand is not above.test)

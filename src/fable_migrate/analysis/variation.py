"""Whether an expression can differ between two requests of one conversation, and why."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from fable_migrate.analysis import tree
from fable_migrate.analysis.boundaries import history_keys, resetting_blocks
from fable_migrate.analysis.contents import is_used_whole, replacing_calls, setattr_calls, text_methods, with_parts
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.endings import roles
from fable_migrate.analysis.helper_calls import helper_called
from fable_migrate.analysis.libraries import always_changes, may_change
from fable_migrate.analysis.lifetime import Lifetime, outlives_its_function
from fable_migrate.analysis.mutations import is_container, is_lazy, is_mutable, is_write, mutation_of
from fable_migrate.analysis.tracing.calls import argument_for, decorated, default_of, is_receiver, owner_of
from fable_migrate.analysis.tracing.containers import growth_at
from fable_migrate.analysis.tracing.values import Built, Class, Const, Entry, Instance, Invocation, Opaque, Package
from fable_migrate.analysis.tree import Callable, parent

_MOST_EXPRESSIONS = 500


@dataclass(frozen=True)
class Cause:
    node: ast.AST
    certain: bool = True
    """False when it only comes from outside the project, such as a file that is read again."""


class Variation:
    def __init__(self, conversation: Conversation, lifetime: Lifetime | None = None) -> None:
        self.conversation = conversation
        self._tracer = conversation.tracer
        self._lifetime = lifetime or conversation.lifetime
        self._seen: set[ast.AST] = set()
        self._entered: list[ast.AST] = []
        self._lifts_system_entries = False
        """The value is made from a list's system entries, so that the list's other turns do not change it."""

    def cause(self, node: ast.expr) -> Cause | None:
        """The most certain reason why the expression's value can change."""
        self._seen, self._lifts_system_entries = set(), False
        first = None
        for cause in self._causes(node):
            if cause.certain:
                return cause
            first = first or cause
        return first

    def certain_causes(self, node: ast.expr) -> list[ast.AST]:
        self._seen, self._lifts_system_entries = set(), False
        return list(dict.fromkeys(cause.node for cause in self._causes(node) if cause.certain))

    def change_in_place(self, display: ast.AST) -> ast.AST | None:
        """Where a container that outlives a request is changed midway: the display, or one that it holds."""
        self._seen = set()
        inner = [node for node in ast.walk(display) if isinstance(node, ast.expr)]
        held = [node for node in inner if isinstance(parent(node), ast.Dict) and tree.is_plain(node)]
        own = [] if self._changes_midway(display) else list(filter(is_container, inner))
        causes = (c for node in (*own, *held) for c in self._mutations(node) if is_write(c.node))
        return next((cause.node for cause in causes), None)

    def of_resetting(self, entries: list[Entry]) -> Cause | None:
        """An argument that is set again midway, in a dict that outlives one request."""
        later = [entry.holder for entry in entries if self._changes_midway(entry.holder)]
        return Cause(later[0]) if later and len(later) < len(entries) else None

    def of_presets(self, entries: list[Entry]) -> Cause | None:
        """`**PRESETS[mode]`, where the presets differ in the argument."""
        for spread in dict.fromkeys(spread for entry in entries for spread in entry.through):
            given = [self._identity(entry.value) for entry in entries if spread in entry.through]
            if len(set(given)) > 1 or len(given) < len(self._tracer.values(spread)):
                keys = (key for pick in self._definitions(spread) for key in _picked_by(pick))
                if cause := next(filter(None, map(self.cause, keys)), None):
                    return cause
        return None

    def _definitions(self, node: ast.expr) -> list[ast.expr]:
        bindings = self._tracer.reaching.bindings(node) if isinstance(node, ast.Name) else []
        return list(filter(None, map(tree.assigned_value, bindings))) or [node]

    def of_callers(self, given: dict[Invocation, list[ast.expr]]) -> Cause | None:
        """Why an argument that a function's callers pass on by keyword differs between their calls."""
        ours = [call for call in given if self._histories_at(call)] or list(given)
        differ = len({frozenset(map(self._identity, given[call])) for call in ours}) > 1
        return next((Cause(call.node) for call in ours if differ and self._lifetime.follows_a_request(call.node)), None)

    def of_choice(self, node: ast.AST) -> Cause | None:
        """Why the branch that holds the node may be taken on one request and not on another."""
        causes = (self.cause(test) for test in self._deciding_tests(node))
        return next(filter(None, causes), None)

    def _deciding_tests(self, node: ast.AST) -> list[ast.expr]:
        sending = (*self._lifetime.requests, *(request.call for request in self.conversation.requests))
        always = {test for call in sending for test, _ in tree.guards(call)}
        return [test for test, _ in tree.guards(node) if test not in always and not _only_bails_out(test, node)]

    def _all(self, nodes: Iterable[ast.AST | None]) -> Iterator[Cause]:
        return (cause for node in nodes if node for cause in self._causes(node))

    def _causes(self, node: ast.AST) -> Iterator[Cause]:
        if isinstance(node, ast.Constant) or node in self._seen:
            return
        if len(self._seen) > _MOST_EXPRESSIONS:
            yield Cause(node, certain=False)
            return
        self._seen.add(node)
        if isinstance(parent(node), ast.Dict) and isinstance(node, ast.expr) and is_container(node):
            yield from self._mutations(node)
        if isinstance(node, ast.Name):
            yield from self._variable(node)
        elif isinstance(node, ast.Attribute):
            yield from self._attribute(node)
        elif isinstance(node, ast.Call):
            yield from self._call(node)
        elif isinstance(node, ast.Subscript) and (parts := self._selected_parts(node)) is not None:
            yield from self._all(parts)
        elif isinstance(node, ast.IfExp):
            # Only what the target is sent counts.
            request = self.conversation.moving[0]
            arms = [arm for arm in (node.body, node.orelse) if request.reaches(arm) is not False]
            yield from self._all([node.test, *arms] if len(arms) > 1 else arms)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            yield from self._all(tree.operands(node))
        elif not isinstance(node, ast.Lambda):
            yield from self._mutations(node) if isinstance(node, ast.Subscript | ast.Dict) else ()
            children = (c for c in ast.iter_child_nodes(node) if isinstance(c, ast.expr | ast.comprehension))
            yield from self._all(children)

    def _selected_parts(self, node: ast.Subscript) -> list[ast.expr] | None:
        """The first few blocks of a list, or the constant half of a split prompt, whatever the rest does."""
        if helper_called(node.value) == "_split_prompt" and tree.literal(node.slice) == 0:
            return []
        count = tree.literal(node.slice.upper) if isinstance(node.slice, ast.Slice) and not node.slice.lower else None
        if not isinstance(count, int) or count < 1:
            return None
        displays = [value.node for value in self._tracer.values(node.value)]
        is_remade = len(displays) == 1 and (tree.function_of(displays[0]) or tree.loops_around(displays[0]))
        is_fresh = is_remade and len(getattr(displays[0], "elts", ())) >= count
        return displays[0].elts[:count] if is_fresh and isinstance(displays[0], ast.List) else None

    def _variable(self, node: ast.Name) -> Iterator[Cause]:
        if not isinstance(node.ctx, ast.Load) or self._picks_the_history(node):
            return
        self._lifts_system_entries |= _gives_system_entries(node)
        yield from self._bindings(self._tracer.reaching.bindings(node))
        yield from self._mutations(node)

    def _picks_the_history(self, node: ast.Name) -> bool:
        """The key of a per-user dict is the same throughout that user's conversation."""
        return not self._history_keys.isdisjoint(self._tracer.reaching.bindings(node))

    @cached_property
    def _history_keys(self) -> set[ast.AST]:
        return history_keys(self.conversation)

    @cached_property
    def _resetting_blocks(self) -> set[ast.stmt]:
        return resetting_blocks(self.conversation, self._lifetime)

    def _bindings(self, bindings: list[ast.AST]) -> Iterator[Cause]:
        repeated = [b for b in bindings if isinstance(b, ast.arg) or self._changes_midway(b)]
        assigned = [binding for binding in repeated if not isinstance(binding, ast.arg | ast.alias)]
        is_state = len(repeated) < len(bindings) or any(self._outlives_a_request(b, bindings) for b in assigned)
        if assigned and is_state:
            yield Cause(assigned[0])
        for binding in bindings:
            if isinstance(binding, ast.alias):
                yield from self._imported(binding)
            elif isinstance(binding, ast.arg):
                yield from self._parameter(binding)
            elif binding in repeated:
                yield from self._assignment(binding, is_choice=len(bindings) > 1)

    def _outlives_a_request(self, binding: ast.AST, bindings: list[ast.AST]) -> bool:
        """Whether the variable is reassigned within a loop of requests that another assignment stands outside."""
        loops = [loop for loop in tree.loops_around(binding) if self._lifetime.encloses_a_request(loop)]
        return bool(loops) and any(not tree.contains(loops[0], other) for other in bindings)

    def _changes_midway(self, node: ast.AST) -> bool:
        if isinstance(node, ast.alias | ast.ClassDef | tree.Def) or not self._lifetime.follows_a_request(node):
            return False
        # A change made together with a reset starts a new conversation.
        return tree.block_of(tree.statement_of(node))[0] not in self._resetting_blocks

    def _imported(self, alias: ast.alias) -> Iterator[Cause]:
        for value in self._tracer.bound(alias, None):
            if (
                isinstance(value, Built)
                and self._lifetime.follows_a_request(value.node)
                and tree.function_of(value.node)
            ):
                yield Cause(value.node)

    def _assignment(self, binding: ast.AST, *, is_choice: bool) -> Iterator[Cause]:
        holder = next(
            a
            for a in (binding, *tree.ancestors(binding))
            if not isinstance(a, ast.expr) or isinstance(a, ast.NamedExpr)
        )
        if isinstance(holder, ast.For | ast.AsyncFor | ast.comprehension):
            loop = parent(holder) if isinstance(holder, ast.comprehension) else holder
            yield from (
                [Cause(binding)] if loop and self._lifetime.encloses_a_request(loop) else self._causes(holder.iter)
            )
            return
        is_split = helper_called(getattr(holder, "value", None)) == "_split_prompt"
        if is_split and getattr(parent(binding), "elts", [None])[0] is binding:
            return
        yield from self._all([getattr(holder, "value", None), getattr(holder, "context_expr", None)])
        if isinstance(holder, ast.AugAssign) and isinstance(binding, ast.Name) and binding not in self._seen:
            self._seen.add(binding)
            yield from self._bindings(self._tracer.reaching.bindings(binding))
        if is_choice or isinstance(holder, ast.AugAssign):
            yield from self._control(binding)

    def _control(self, node: ast.AST) -> Iterator[Cause]:
        """What decides whether, and how often, a step of building a value runs."""
        loops = [loop for loop in tree.loops_around(node) if not self._lifetime.encloses_a_request(loop)]
        yield from self._all([*self._deciding_tests(node), *(getattr(loop, "iter", None) for loop in loops)])

    def _parameter(self, parameter: ast.arg) -> Iterator[Cause]:
        function = owner_of(parameter)
        if function in self._entered or parameter in self._seen:
            return
        self._seen.add(parameter)
        if is_receiver(parameter):
            sharing = (call for call, _ in self._tracer.calls.callers(function) if self._histories_at(call))
            owners = [(call, call.func.value) for call in sharing if isinstance(call.func, ast.Attribute)]
            # Objects from one constructor call may well be alike.
            made = {v.call for _, owner in owners for v in self._tracer.values(owner) if isinstance(v, Instance)}
            yield from (Cause(c.node, c.certain and len(made) > 1) for c in self._of_arguments(owners))
            return
        start = self._lifetime.start
        if start in self._lifetime.homes and start and tree.function_of(start) is function and not tree.guards(start):
            return  # Each call has a history of its own.
        callers = self._tracer.calls.callers(function)
        if not callers:
            is_repeated = self._lifetime.start is None and getattr(function, "name", "") != "__init__"
            yield from [Cause(parameter, certain=False)] if is_repeated else []
            return
        ours = [pair for pair in callers if self._histories_at(pair[0])] or list(callers)
        given = [
            (call, argument_for(parameter, callee, call) or _starred(call) or default_of(parameter))
            for call, callee in ours
        ]
        own_reads = set(self._tracer.reaching.reads(parameter, parameter.arg))
        for call, value in given:
            # `depth + 1` in a call of the function to itself.
            is_derived = value and value not in own_reads and not own_reads.isdisjoint(ast.walk(value))
            yield from [Cause(value)] if value and is_derived and self._lifetime.follows_a_request(call.node) else []
        yield from self._of_arguments(given)

    def _of_arguments(self, given: Sequence[tuple[Invocation, ast.expr | None]]) -> Iterator[Cause]:
        repeated = [value for call, value in given if self._lifetime.follows_a_request(call.node)]
        first: dict[ast.AST | None, object] = {}
        for call, value in given if repeated else ():
            # Calls that are handed different histories belong to different conversations.
            histories: list[ast.AST | None] = [
                o for part in self._histories_at(call) for o in self.conversation.origins(part)
            ]
            own = self._identity(value, tells_objects_apart=bool(histories))
            if any(first.setdefault(history, own) != own for history in histories or [None]):
                yield Cause(value or call.node)
        yield from self._all(repeated)

    def _histories_at(self, call: Invocation) -> list[ast.expr]:
        """The arguments that are the history, and the call itself if it returns that."""
        parts = (*call.args, *(keyword.value for keyword in call.keywords), call.node)
        return [part for part in parts if part in self.conversation.alias_set]

    def _identity(self, node: ast.expr | None, *, tells_objects_apart: bool = False) -> object:
        values = self._tracer.values(node) if node else ()
        made = (v.call.node if tells_objects_apart and isinstance(v, Instance) and v.call else v.node for v in values)
        return frozenset(getattr(value, "value", None) or ast.dump(at) for value, at in zip(values, made, strict=True))

    def _attribute(self, node: ast.Attribute) -> Iterator[Cause]:
        tracer = self._tracer
        for owner in tracer.kinds.of(node.value):
            writers: Iterable[ast.AST] = ()
            if isinstance(owner, Instance | Class):
                for getter in tracer.objects.methods(owner, node.attr):
                    yield from self._function(getter.node) if decorated(getter.node, "property") else ()
                writers = tracer.objects.writers(owner.node, node.attr)
                by_name = filter(self._changes_midway, setattr_calls(tracer, owner.node, node.attr))
                yield from (Cause(call, certain=False) for call in by_name)
                yield from map(Cause, filter(self._changes_midway, replacing_calls(tracer, node)))
            elif isinstance(owner, Package) and (module := tracer.codebase.at(owner.stem)):
                writers = [*module.globals(node.attr), *tracer.outside.same_slot(node, ast.Store)]
            elif isinstance(owner, Opaque):
                writers = tracer.outside.same_slot(node, ast.Store)
            yield from self._writers(writers)
        yield from self._mutations(node)
        values = tracer.values(node)
        is_shared = len(values) == 1 and isinstance(values[0], Const | Built) and not tree.function_of(values[0].node)
        yield from () if is_shared else self._causes(node.value)

    def _writers(self, writers: Iterable[ast.AST]) -> Iterator[Cause]:
        for writer in writers:
            yield from self._written(writer) if self._changes_midway(writer) and not is_lazy(writer) else ()

    def _written(self, attribute: ast.AST) -> list[Cause]:
        """An object that is made again from the same arguments is as it was, unless its constructor reads a clock."""
        method, value = tree.function_of(attribute), tree.assigned_value(attribute)
        if not (method and method.name == "__init__" and value):
            return [Cause(attribute)]
        self._entered.append(method)
        found = list(self._causes(value))
        self._entered.pop()
        return found

    def _mutations(self, node: ast.expr) -> Iterator[Cause]:
        read = tree.read_from(node)
        wanted = read[1] if read and not isinstance(read[0], ast.Attribute) else None
        rough, is_whole = self._tracer.rough, is_used_whole(node)
        for value in with_parts(rough, node) if is_whole else rough.values(node):
            if isinstance(value, Instance) and is_whole:
                yield from self._shown_state(value)
            is_made = isinstance(value, Built) or (isinstance(value, Opaque) and isinstance(value.node, ast.Call))
            if not is_made or not is_mutable(value.node):
                continue
            is_rebuilt = self._changes_midway(value.node) and not outlives_its_function(value.node)
            for alias in self._tracer.flow.aliases(value.node):
                change = mutation_of(alias, wanted)
                if self._lifts_system_entries and self._adds_a_turn(alias):
                    continue
                if change and self._changes_midway(change) and not is_lazy(change):
                    if is_rebuilt and not self._outlives_a_request(change, [value.node]):
                        yield from self._all([*getattr(change, "args", ()), tree.assigned_value(change)])
                        yield from self._control(change)
                    else:
                        yield Cause(change)

    def _shown_state(self, owner: Instance) -> Iterator[Cause]:
        objects, methods = self._tracer.objects, text_methods(self._tracer, owner)
        yield from (cause for method in methods for cause in self._function(method))
        for name in () if methods else objects.fields(owner.node):
            yield from self._writers(objects.writers(owner.node, name))

    def _adds_a_turn(self, grown: ast.expr) -> bool:
        growth = growth_at(grown)
        added = roles(self._tracer, growth.added) if growth and not growth.many else set()
        return bool(added) and "system" not in added

    def _call(self, node: ast.Call) -> Iterator[Cause]:
        tracer = self._tracer
        callees = tracer.calls.callees(tracer.calls.invocation(node))
        if always_changes(tracer, node):
            yield Cause(node)
        yield from self._all([getattr(node.func, "value", None), *node.args, *(k.value for k in node.keywords)])
        for callee in callees:
            yield from () if decorated(callee.node, "cache", "lru_cache") else self._function(callee.node)
        yield from self._mutations(node) if tree.called_name(node) == "get" else ()
        if not callees and may_change(tracer, node):
            yield Cause(node, certain=False)

    def _function(self, function: Callable) -> Iterator[Cause]:
        self._entered.append(function)
        results = [*self._tracer.results.returned(function), *self._tracer.results.yielded(function)]
        found = [*self._all(results), *(c for result in results if len(results) > 1 for c in self._control(result))]
        self._entered.pop()
        return iter(found)


def _gives_system_entries(turns: ast.expr) -> bool:
    loop = parent(turns)
    if not isinstance(loop, ast.For | ast.comprehension) or loop.iter is not turns:
        return False
    tests = loop.ifs if isinstance(loop, ast.comprehension) else [getattr(loop.body[0], "test", turns)]
    return any(tree.shape(test).endswith("== 'system'") for test in tests)


def _picked_by(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Subscript):
        return [node.slice]
    return node.args[:1] if isinstance(node, ast.Call) and tree.called_name(node) == "get" else []


def _starred(call: Invocation) -> ast.expr | None:
    return next((given.value for given in call.args if isinstance(given, ast.Starred)), None)


def _only_bails_out(test: ast.expr, node: ast.AST) -> bool:
    """An earlier `if ...: continue` or `raise` skips the request; it does not choose between values."""
    branch = parent(test)
    if not isinstance(branch, ast.If) or tree.contains(branch, node):
        return False
    return not isinstance(branch.body[-1], ast.Return) or not isinstance(tree.statement_of(node), ast.Return)

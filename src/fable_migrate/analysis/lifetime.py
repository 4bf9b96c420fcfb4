"""Which code can run between two requests of one conversation."""

from __future__ import annotations

import ast
from functools import cached_property

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import module_of, scope_of
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built
from fable_migrate.analysis.tree import Def

Chain = tuple[ast.AST, ...]
"""The calls that lead to a node, outermost first, and then the node."""
_MAX_CHAINS = 60
_MAX_CALLS = 5
_SET_UP = ("__init__", "__post_init__", "model_post_init", "__aenter__", "__enter__")


def unit_of(node: ast.AST) -> ast.AST:
    return tree.function_of(node) or module_of(node).source.tree


def outlives_its_function(node: ast.AST) -> bool:
    """An attribute, a global or a slot of a dict is still there after the function that set it returns."""
    while isinstance(record := tree.parent(node), ast.Dict):
        node = record
    target = tree.assigned_target(node)
    is_global = isinstance(target, ast.Name) and target.id in scope_of(target).declared
    is_default = tree.called_name(tree.parent(node)) in ("setdefault", "get", "defaultdict")
    is_stored = isinstance(target, ast.Attribute | ast.Subscript) or is_default
    return (is_stored or is_global) and (tree.function_of(node) is not None or not isinstance(target, ast.Attribute))


class Lifetime:
    """From where a history is made (`homes`) to its last request.

    Where one function's run covers it all, order and loops decide. Otherwise the history outlives any call
    that the source shows, and everything but set-up can run in between.
    """

    def __init__(self, tracer: Tracer, homes: list[ast.AST], requests: list[ast.Call]) -> None:
        self._tracer = tracer
        self.homes = homes
        self.requests = requests
        self._chains: dict[ast.AST, list[Chain]] = {}
        self._follows: dict[ast.AST, bool] = {}

    def chains(self, node: ast.AST) -> list[Chain]:
        if node not in self._chains:
            found: list[Chain] = [(node,)]
            for chain in found:
                function = tree.function_of(chain[0])
                if function and len(chain) <= _MAX_CALLS and len(found) < _MAX_CHAINS:
                    sites = dict.fromkeys(call.node for call, _ in self._tracer.calls.callers(function))
                    found += [(site, *chain) for site in sites if site not in chain]
            self._chains[node] = found
        return self._chains[node]

    @cached_property
    def start(self) -> ast.AST | None:
        """The node, in the function that covers the lifetime, at which it begins."""
        if restart := next(filter(self._precedes_every_request, self.homes), None):
            return restart
        if any(
            not isinstance(home, ast.List | ast.ListComp | ast.stmt) and not self._is_fresh(home) for home in self.homes
        ):
            return None
        starts = [self._start_of(home) for home in self.homes if not self._is_reset_method(home)]
        if not starts or None in starts:
            return None
        return min(filter(None, starts), key=lambda node: (len(tree.loops_around(node)), tree.start(node)))

    def _precedes_every_request(self, home: ast.AST) -> bool:
        """A method that always begins with `self.history = [...]` holds a conversation of its own each time."""
        function = tree.function_of(home)
        is_slot = isinstance(home, ast.List) and outlives_its_function(home) and tree.assigned_target(home)
        if not (function and is_slot) or tree.guards(home) or self._is_set_up(home):
            return False
        whole = (chain for request in self.requests for chain in self.chains(request) if self._is_whole(chain))
        steps = ([node for node in chain if tree.function_of(node) is function] for chain in whole)
        return all(own and tree.start(own[0]) > tree.start(home) for own in steps)

    def _is_whole(self, chain: Chain) -> bool:
        function = tree.function_of(chain[0])
        return function is None or len(chain) > _MAX_CALLS or not self._tracer.calls.callers(function)

    def _is_reset_method(self, home: ast.AST) -> bool:
        return not self._is_set_up(home) and any(map(self._is_set_up, self.homes))

    def _start_of(self, home: ast.AST) -> ast.AST | None:
        chains = self.chains(home)
        if outlives_its_function(home):
            # An object's history begins where the object is made. Any other slot may be older than any call.
            chains = chains[1:] if self._is_set_up(home) else []
        elif self._is_fallback(home):
            chains = []
        covering = (chain[0] for chain in chains if not outlives_its_function(chain[0]))
        return next((n for n in covering if all(self._from(unit_of(n), request) for request in self.requests)), None)

    def _is_fallback(self, home: ast.AST) -> bool:
        """`history or []`, where a caller can hand back the history of an earlier call."""
        tracer, function = self._tracer, tree.function_of(home)
        names = [n for test, _ in tree.guards(home) for n in ast.walk(test) if isinstance(n, ast.Name)]
        given = (n for n in names if any(isinstance(binding, ast.arg) for binding in tracer.reaching.bindings(n)))
        return any(
            isinstance(v, Built) and tree.function_of(v.node) is function for n in given for v in tracer.values(n)
        )

    def _is_fresh(self, home: ast.AST) -> bool:
        return tree.called_name(home) in ("list", "deque", "copy") or tree.dotted(home) == "list"

    def _from(self, unit: ast.AST, node: ast.AST) -> list[Chain]:
        return [chain for chain in self.chains(node) if unit_of(chain[0]) is unit]

    def _is_set_up(self, node: ast.AST) -> bool:
        return getattr(tree.function_of(node), "name", "") in _SET_UP

    def follows_a_request(self, node: ast.AST) -> bool:
        """Whether the node can run after a request of the conversation, and before the conversation ends."""
        if node not in self._follows:
            self._follows[node] = self._decide(node)
        return self._follows[node]

    def _decide(self, node: ast.AST) -> bool:
        if self.start is None:
            if tree.function_of(node) is None:
                asked = (chain[0] for request in self.requests for chain in self._from(unit_of(node), request))
                is_later = any(call in self.requests or tree.end(call) <= tree.start(node) for call in asked)
                return is_later or bool(tree.loops_around(node))
            return not self._runs_only_in_set_up(node)
        unit = unit_of(self.start)
        if chains := self._from(unit, node):
            earlier = [chain for request in self.requests for chain in self._from(unit, request)]
            return any(self._comes_after(chain, request) for chain in chains for request in earlier)
        return self._is_called_unseen(node)

    def _runs_only_in_set_up(self, node: ast.AST) -> bool:
        callers = [chain[0] for chain in self.chains(node) if len(chain) == 2]
        return self._is_set_up(node) or (bool(callers) and all(map(self._is_set_up, callers)))

    def _is_called_unseen(self, node: ast.AST) -> bool:
        """A callback, or a method that only the project's users call."""
        assert self.start is not None
        function = tree.function_of(self.chains(node)[-1][0])
        above_start = {unit_of(chain[0]) for chain in self.chains(self.start)}
        is_before_start = any(unit_of(chain[0]) in above_start for chain in self.chains(node))
        if function is None or is_before_start or self._runs_only_in_set_up(node):
            return False
        is_local = self.start in self.homes and tree.function_of(self.start) is not None
        is_named = function.decorator_list or self._tracer.calls.references(function)
        return not is_local or bool(is_named) or _looks_up_by_name(function)

    def _comes_after(self, chain: Chain, request: Chain) -> bool:
        for node, sent in zip(chain, request, strict=False):
            if unit_of(node) is not unit_of(sent):
                return False
            if any(self.repeats(loop) for loop in tree.loops_around(node) if tree.contains(loop, sent)):
                return True
            if node is not sent:
                is_later = tree.start(node) >= tree.end(sent) and not tree.in_opposite_branches(node, sent)
                takes_reply = isinstance(node, ast.Call) and tree.contains(node, sent)
                return is_later or takes_reply or self._recurses(node)
        return self._recurses(chain[-1])

    def _recurses(self, node: ast.AST) -> bool:
        function = tree.function_of(node)
        is_start = self.start is not None and unit_of(self.start) is function and self.start in self.homes
        calls_itself = any(tree.function_of(chain[0]) is function for chain in self.chains(node)[1:])
        return isinstance(function, Def) and calls_itself and (not is_start or bool(tree.guards(self.start or node)))

    def repeats(self, loop: ast.AST) -> bool:
        """Whether a loop's rounds share one history."""
        return self.start is None or loop is self.start or not tree.contains(loop, self.start) or self._is_reset(loop)

    def _is_reset(self, loop: ast.AST) -> bool:
        assert self.start is not None
        return any(tree.contains(loop, test) for test, wanted in tree.guards(self.start) if wanted)

    @cached_property
    def sending(self) -> frozenset[ast.AST]:
        """The requests, the calls that lead to them, and everything around those."""
        calls = {chain[0] for request in self.requests for chain in self.chains(request)}
        return frozenset(node for call in calls for node in (call, *tree.ancestors(call)))

    def encloses_a_request(self, loop: ast.AST) -> bool:
        return loop in self.sending and self.repeats(loop)


def _looks_up_by_name(function: Def) -> bool:
    """Whether the function's file picks what to call by a computed name, as when it runs a tool."""
    module = module_of(function)
    calls = (call for call in map(tree.parent, module.named("getattr")) if isinstance(call, ast.Call))
    is_computed = any(not isinstance(name, ast.Constant) for call in calls for name in call.args[1:2])
    return is_computed or bool(module.named("globals"))

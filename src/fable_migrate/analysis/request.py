"""One place that sends a request to Claude, whatever the route."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse

from fable_migrate.analysis import tree
from fable_migrate.analysis.evaluation import FREE, Evaluator
from fable_migrate.analysis.models import ModelTrace
from fable_migrate.analysis.replies import Reply, parsed_json, results_of
from fable_migrate.analysis.scopes import scope_of
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import (
    Const,
    Entry,
    ExtraKeywords,
    Frame,
    Invocation,
    Opaque,
    Override,
    Value,
)
from fable_migrate.api.model_ids import ModelId
from fable_migrate.api.platforms import Beta, Platform

_NOT_GIVEN = ("omit", "NOT_GIVEN", "not_given", "Omit()", "NotGiven()")


@dataclass(frozen=True)
class Route:
    """How one way of reaching Claude spells a request. Rules use the Messages API's names."""

    name: str
    spellings: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The key paths, joined by dots, of arguments that are not under their own name. New ones go in the first."""
    is_messages_body: bool = True
    """Whether `messages`, `tools` and `tool_choice` have the Messages API's shapes."""
    dotted_ids: bool = False
    is_later_call: bool = False
    """The request holds only what a call such as `bind_tools` adds to a model that is made elsewhere."""

    def paths(self, key: str) -> tuple[str, ...]:
        return self.spellings.get(key, (key,))


@dataclass(frozen=True)
class Option:
    """One value that an argument can have on the target."""

    entry: Entry
    arm: ast.expr
    """The entry's value, or the arm of it that gives this value."""
    value: Value
    certain: bool
    """False behind a test of the model that cannot be decided."""

    @property
    def is_sent(self) -> bool:
        """False for None and for the SDK's markers of an argument that is not given."""
        is_marker = isinstance(self.value, Opaque) and self.value.path.endswith(_NOT_GIVEN)
        return (
            not is_marker
            and not (isinstance(self.value, Const) and self.value.value is None)
            and not isinstance(self.value, Override)
        )

    @property
    def may_be_sent(self) -> bool:
        return self.is_sent or isinstance(self.value, Override)

    @property
    def is_untraced(self) -> bool:
        return isinstance(self.value, Opaque) and self.is_sent


@dataclass(eq=False)
class Request:
    tracer: Tracer
    route: Route
    method: str
    call: ast.Call
    """The call that sends it."""
    body: ast.expr
    """The call whose keywords are its arguments, or an expression for a dict of them."""
    entries: list[Entry]
    platforms: frozenset[Platform]
    find_replies: Callable[[], Iterable[ast.AST]]
    """Gives the expressions at which a whole reply first appears."""
    frame: Frame | None = None
    """Set when a wrapper forwards its caller's arguments, and this is one caller's request."""
    body_is_call: bool = True
    clients: list[ast.Call] = field(default_factory=list)
    """The constructor calls of the client, or the call that carries the HTTP headers."""
    fixed_url: str | None = None
    other_calls: tuple[ast.Call, ...] = ()
    """Those that send the same body."""
    models: ModelTrace = field(init=False)
    _reachable: dict[tuple[ast.AST, str], bool | None] = field(default_factory=dict, init=False)

    @property
    def site(self) -> ast.Call:
        """The call at which the user writes this request."""
        return self.frame.call.node if self.frame and self.frame.call else self.call

    @cached_property
    def reply(self) -> Reply:
        origins = list(self.find_replies())
        wrapper = self.frame.function.node if self.frame else None
        is_direct = all(scope_of(origin).node is wrapper for origin in origins) and self.frame and self.frame.call
        runs_wrapper = is_direct and self.tracer.calls.invocation(self.site).func is self.site.func
        return Reply(self.tracer, origins, self.site if runs_wrapper else None)

    @cached_property
    def events(self) -> list[ast.expr]:
        """Where the events of a streamed reply go."""
        flow = self.tracer.flow
        if "stream" not in self.method and not self.written("stream"):
            return []
        handles = list(flow.aliases(self.call))
        found = flow.members([*handles, *flow.fields(handles, "stream", "body")])
        # InvokeModel wraps each event's JSON in a chunk of bytes, and plain HTTP gives it a line.
        lines = (tree.parent(node) for node in results_of(self.tracer, handles, "iter_lines", "aiter_lines"))
        loops = (loop for loop in lines if isinstance(loop, ast.For | ast.AsyncFor))
        calls = (call for loop in loops for call in tree.walk_body(loop, ast.Call))
        parsed = (call for call in calls if tree.called_name(call) == "loads")
        chunks = flow.fields(flow.fields(found, "chunk"), "bytes")
        return [*found, *parsed_json(self.tracer, chunks), *flow.all_aliases(parsed)]

    @property
    def may_return_events(self) -> bool:
        """`stream=True`, whose result is no message."""
        streams = (option.value for option in self.options("stream") if option.is_sent)
        return any(not isinstance(value, Const) or value.value for value in streams)

    def written(self, key: str) -> list[Entry]:
        """Every place that gives the argument, whichever model it is sent to."""
        found = [entry for entry in self._at(key) if not entry.removes]
        return [e for i, e in enumerate(found) if not any(self._replaces(later, e) for later in found[i + 1 :])]

    def _replaces(self, later: Entry, earlier: Entry) -> bool:
        return _overwrites(later, earlier) or self._caller_overrides(later, earlier)

    def _caller_overrides(self, later: Entry, earlier: Entry) -> bool:
        """`{"key": default, **overrides}`, where this request's one caller gives the key."""
        is_callers = self.frame is not None and later.holder is self.site
        return is_callers and any(tree.parent(spread) is earlier.holder for spread in later.through)

    def removals(self, key: str) -> list[Entry]:
        """The places that take the argument out of a dict on the way to the target."""
        return [entry for entry in self._at(key) if entry.removes and self.reaches(entry.value) is not False]

    def _at(self, key: str) -> list[Entry]:
        return [entry for path in self.route.paths(key) for entry in self.at_path(path)]

    def at_path(self, path: str) -> list[Entry]:
        outer, _, key = path.rpartition(".")
        if not outer:
            return [entry for entry in self.entries if entry.key == key]
        spreads = (self.tracer.containers.spread(e.value, e.frame) for e in self.at_path(outer) if not e.removes)
        return [entry for entries in spreads for entry in entries if entry.key == key]

    def given(self, key: str) -> list[Entry]:
        """The places whose value for the argument can reach the target."""
        live = [entry for entry in self._at(key) if self.reaches(entry.value, *entry.through) is not False]
        kept = [e for i, e in enumerate(live) if not any(self._supersedes(later, e) for later in live[i + 1 :])]
        return [entry for entry in kept if not entry.removes]

    def _supersedes(self, later: Entry, earlier: Entry) -> bool:
        """Whether `later` always runs on the target, and after `earlier`."""
        if (
            (later.holder is earlier.holder and not earlier.is_implied)
            or isinstance(later.holder, ast.AugAssign)
            or not self.is_unconditional(later, once_given=True)
        ):
            return False
        if isinstance(later.holder, ast.Dict) or self._caller_overrides(later, earlier):
            return self._replaces(later, earlier)
        is_statement = isinstance(later.holder, ast.stmt) or later.removes
        same_function = tree.function_of(later.holder) is tree.function_of(earlier.holder)
        is_after = tree.start(later.holder) > tree.start(earlier.holder) or not same_function
        is_before_call = tree.function_of(later.holder) is tree.function_of(self.call)
        return is_statement and is_after and is_before_call and tree.start(later.holder) < tree.start(self.call)

    def is_unconditional(self, entry: Entry, *, once_given: bool = False) -> bool:
        """Whether the entry is there whenever the request goes to the target, or whenever its key is there already."""
        own = {test for call in (self.call, self.site) for test, _ in tree.guards(call)}
        guards = [guard for node in (entry.value, *entry.through) for guard in tree.guards(node)]
        own |= {test for test, wanted in guards if once_given and wanted and _tests_for(test, entry.key)}
        evaluator = self.evaluator(self.models.target_text)
        outcomes = ((evaluator.value(test), wanted) for test, wanted in guards if test not in own)
        return all(outcome is wanted for outcome, wanted in outcomes) and not self.is_left_out_by_a_caller(entry)

    def is_left_out_by_a_caller(self, entry: Entry) -> bool:
        """Whether it arrives through `**kwargs`, from some of the function's callers only."""
        giving = [entry.value in values for values in self.given_by_callers(entry).values()]
        return any(giving) and not all(giving)

    def given_by_callers(self, entry: Entry) -> dict[Invocation, list[ast.expr]]:
        """What each caller passes for the key, if it arrives through `**kwargs` and callers are not told apart."""
        spreads = (value for spread in entry.through for value in self.tracer.values(spread) if self.frame is None)
        passed = (value for value in spreads if isinstance(value, ExtraKeywords))
        return {p.call: [given.value for given in self.tracer.containers.field(p, str(entry.key))] for p in passed}

    def options(self, key: str) -> Iterator[Option]:
        for entry in self.given(key):
            for arm in tree.arms(entry.value):
                for value in self.tracer.values(arm, entry.frame):
                    if (verdict := self.reaches(arm, value.node, *entry.through)) is not False:
                        yield Option(entry, arm, value, verdict is True)

    def sends_same(self, other: Request, key: str) -> bool:
        """Whether two requests write an argument alike, as far as can be seen. An empty one is none."""

        def spellings(request: Request) -> set[object]:
            values = (option.value for option in request.options(key) if option.is_sent)
            is_grown = request.tracer.containers.growths
            filled = (value for value in values if not tree.is_empty_display(value.node) or is_grown(value.node))
            return {value.value if isinstance(value, Const) else tree.shape(value.node) for value in filled} - {""}

        return bool(self.hidden or other.hidden) or spellings(self) == spellings(other)

    def typed(self, key: str, *kinds: str) -> list[Option]:
        """The options of a dict argument, such as `thinking`, whose `type` is one of `kinds`."""
        return [option for option in self.options(key) if self.tracer.containers.texts(option.value, "type") & {*kinds}]

    def only(self, key: str) -> Entry | None:
        """The argument, if it is given in one place and always."""
        entries = self.given(key)
        return entries[0] if len(entries) == 1 and self.is_unconditional(entries[0]) else None

    def nested(self, key: str, inner: str) -> list[Entry]:
        """The entries for `inner` in a dict argument, such as the effort in `output_config`."""
        fields = (entry for option in self.options(key) for entry in self.tracer.containers.field(option.value, inner))
        return list(dict.fromkeys(fields))

    @property
    def hidden(self) -> list[Entry]:
        """Spreads whose keys are unknown."""
        return [entry for entry in self.entries if entry.key_node is None]

    def reaches(self, *nodes: ast.AST) -> bool | None:
        """Whether the target can get to all of the nodes; None if a test of the model cannot be decided."""
        target = self.models.target_text
        for node in nodes:
            if (node, target) not in self._reachable:
                self._reachable[node, target] = self.evaluator(target).passes(
                    filterfalse(_is_allowlist, tree.guards(node))
                )
        verdicts = {self._reachable[node, target] for node in nodes}
        return False if False in verdicts else None if None in verdicts else True

    def evaluator(self, model: str | ModelId) -> Evaluator:
        """Decides tests as if the request's model were this one."""
        text = model if isinstance(model, str) else model.text
        return Evaluator(self.tracer, lambda node: text if self.models.is_held_by(node) else FREE)

    def accepts(self, beta: Beta) -> bool:
        return all(beta in platform.betas for platform in self.platforms)

    @property
    def takes_system_messages(self) -> bool:
        return self.route.is_messages_body and all(platform.system_messages for platform in self.platforms)


def _overwrites(later: Entry, earlier: Entry) -> bool:
    """`{**base, "key": ...}`."""
    return isinstance(later.holder, ast.Dict) and any(tree.parent(spread) is later.holder for spread in earlier.through)


def _tests_for(test: ast.expr, key: object) -> bool:
    return isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.In) and tree.literal(test.left) == key


def _is_allowlist(guard: tuple[ast.expr, bool]) -> bool:
    """`if model not in MODELS: raise` stops the target only until the list is extended."""
    test, wanted = guard
    branch = tree.parent(test)
    is_absence = (
        isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotIn) and not isinstance(test.left, ast.Constant)
    )
    return is_absence and not wanted and isinstance(branch, ast.If) and tree.turns_away(branch.body)

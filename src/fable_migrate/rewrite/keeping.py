"""Finds the list and the moment in which a request's added messages join the history, together with its reply."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation, Store
from fable_migrate.analysis.lifetime import Chain
from fable_migrate.analysis.tracing.containers import copied_from, growth_adding
from fable_migrate.analysis.transients import find_transient
from fable_migrate.analysis.tree import parent
from fable_migrate.rewrite.code import Refusal, ref
from fable_migrate.rewrite.gates import is_visible

if TYPE_CHECKING:
    from fable_migrate.rewrite.plan import Plan


@dataclass(frozen=True)
class Keeping:
    plan: Plan
    conversation: Conversation
    reply_store: Store
    place: ast.expr
    """Where the messages are added to the request."""
    sent: ast.expr
    history: str
    """Code for the messages sent before them."""

    def store(self, name: str) -> str | None:
        """Stores the variable just before the reply. Returns a statement if that must follow the request instead."""
        if self.reply_store.is_conversion:
            reason = "the turns are kept in another form, which may have no place for a system message"
            raise Refusal(reason, self.reply_store.turn)
        rivals = self._rivals()
        chain = self._way_to_the_store()
        if rivals or not chain:
            try:
                return self._at_once(name)
            except Refusal:
                if not (chain and all(_always_precedes(self.place, rival) for rival in rivals)):
                    raise
        self._before_reply(chain, name)
        return None

    def _rivals(self) -> list[ast.Call]:
        """The function's other requests whose reply the same statement stores, so that it can run without this one."""
        own = self.reply_store
        others = (s.request.site for s in self.conversation.stores if s.turn is own.turn)
        return [
            site
            for site in others
            if site is not own.request.site and tree.function_of(site) is tree.function_of(self.place)
        ]

    def _way_to_the_store(self) -> Chain | None:
        function, reply = tree.function_of(self.place), self.reply_store.request.reply
        every = self.conversation.lifetime.chains(self.reply_store.turn)
        chains = (chain for chain in every if tree.function_of(chain[0]) is function)
        later = [chain for chain in chains if tree.end(chain[0]) > tree.start(self.place)]
        # One method may store every role's turns; the call that is handed the reply is the one.
        replies = {*reply.wholes, *reply.contents}
        return next(iter([c for c in later if not replies.isdisjoint(ast.walk(c[0]))] or later[-1:]), None)

    def _at_once(self, name: str) -> str:
        target = self._same_list()
        _check_reply_is_always_stored(self.conversation, self.reply_store)
        return f"{target}.extend({name})"

    def _before_reply(self, chain: Chain, name: str) -> None:
        turn, place = self.reply_store.turn, self.place
        holder = parent(turn)
        if tree.contains(chain[0], place):
            raise Refusal("the reply is stored by the statement that requests it", turn)
        # A reply that is stored once for each of its calls gets the additions only the first time.
        is_repeated = any(not tree.contains(loop, place) for loop in tree.loops_around(chain[0]))
        if len(chain) == 1 and isinstance(holder, ast.List | ast.Tuple):
            if is_repeated:
                self.plan.draft(holder).after(tree.statement_of(holder), f"{name} = []")
            self.plan.draft(holder).add_item(holder, f"*{name}", before=turn)
            return
        receiver = getattr(getattr(holder, "func", None), "value", None) if len(chain) == 1 else None
        target = ref(receiver) if receiver and tree.is_plain(receiver) else _through_method(chain) or self._same_list()
        code = f"{target}.extend({name})" + f"\n{name} = []" * is_repeated
        self.plan.draft(place).before(tree.statement_of(chain[0]), code)

    def _same_list(self) -> str:
        """Code for the very list that the reply goes into, where the request is made."""
        tracer, store, sent = self.conversation.tracer, self.reply_store, self.sent
        origins = {value.node for value in tracer.values(sent)}
        starts_from_sent = any(n in tracer.flow.all_aliases(origins) for n in ast.walk(tree.statement_of(store.turn)))
        if tree.is_plain(sent) and (origins & set(store.lists) or starts_from_sent):
            return self.history
        # A copy that only marks the cache has the same turns as the list that it is made from.
        if not _is_extended(origins) and not find_transient(self.conversation, store.request):
            for alias in tracer.flow.all_aliases(store.lists):
                is_read = isinstance(getattr(alias, "ctx", None), ast.Load) and tree.is_plain(alias)
                is_own = is_read and tree.function_of(alias) is tree.function_of(sent)
                if is_own and is_visible(tracer, alias, sent) and not origins & {v.node for v in tracer.values(alias)}:
                    return ref(alias)
            if behind := self._behind_accessor():
                return behind
        raise Refusal("the request sends a copy of the history, and the reply is stored elsewhere", store.turn)

    def _behind_accessor(self) -> str | None:
        """Code for the list behind `memory.turns()`, when that method returns an attribute of its own or a copy."""
        tracer, sent = self.conversation.tracer, self.sent
        callees = tracer.calls.callees(tracer.calls.invocation(sent)) if isinstance(sent, ast.Call) else ()
        results = [result for callee in callees for result in tracer.results.returned(callee.node)]
        slot = (copied_from(results[0]) or results[0]) if len(results) == 1 else None
        if slot is None or {value.node for value in tracer.values(slot)}.isdisjoint(self.reply_store.lists):
            return None
        return _slot_of(getattr(getattr(sent, "func", None), "value", None), tree.dotted(slot))


def _always_precedes(first: ast.AST, second: ast.AST) -> bool:
    around = (above for above, _ in tree.enclosing(first) if isinstance(above, ast.If | ast.Try | tree.Loop))
    is_earlier = tree.start(first) < tree.start(second) and not tree.in_opposite_branches(first, second)
    return is_earlier and all(tree.contains(block, second) for block in around)


def _through_method(chain: Chain) -> str | None:
    """Code for the list behind `memory.add(...)`, when that method appends to an attribute of its own."""
    call, growth = chain[0], growth_adding(chain[-1])
    owner = call.func.value if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) else None
    slot = tree.dotted(growth.target) if growth else ""
    method = tree.function_of(chain[-1])
    adds_once = (
        method is not None and sum(tree.called_name(n) == "append" for n in tree.walk_body(method, ast.Call)) == 1
    )
    return _slot_of(owner, slot) if len(chain) == 2 and adds_once else None


def _slot_of(owner: ast.expr | None, slot: str) -> str | None:
    """Code for what the owner's own methods call `self.name`."""
    is_reachable = owner and tree.is_plain(owner) and re.fullmatch(r"self\.(?!__)\w+", slot)
    return ref(owner) + slot.removeprefix("self") if owner and is_reachable else None


def _is_extended(lists: set[ast.AST]) -> bool:
    """Whether one of the lists is the history with more turns after it."""
    return any(
        isinstance(node, ast.BinOp) or any(isinstance(e, ast.Starred) for e in getattr(node, "elts", ()))
        for node in lists
    )


def _check_reply_is_always_stored(conversation: Conversation, store: Store) -> None:
    """A system message whose reply is not stored would end up before the next user turn."""
    lifetime = conversation.lifetime
    for chain in lifetime.chains(store.turn):
        asking = [
            c[0] for c in lifetime.chains(store.request.site) if tree.function_of(c[0]) is tree.function_of(chain[0])
        ]
        if not asking:
            continue
        always = {test for call in asking for test, _ in tree.guards(call)}
        ends_here = lifetime.start in lifetime.homes and tree.function_of(
            lifetime.start or store.turn
        ) is tree.function_of(chain[0])
        for test in (test for node in chain for test, _ in tree.guards(node) if test not in always):
            skip = parent(test)
            leaves = (
                isinstance(skip, ast.If)
                and not tree.contains(skip, chain[0])
                and not isinstance(skip.body[-1], ast.Continue)
            )
            is_user_loop = len([loop for loop in tree.loops_around(chain[0]) if lifetime.repeats(loop)]) > 1
            if not (ends_here and not is_user_loop and (leaves or "tool_use" in ast.unparse(test))):
                raise Refusal("the reply is stored in another function, and not on every path", test)
        return
    raise Refusal("the reply is stored far from the request", store.turn)

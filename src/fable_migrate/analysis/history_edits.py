"""Finds the code that changes turns which a conversation has already sent."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations, takewhile
from weakref import WeakKeyDictionary

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation, Store, copying_loop
from fable_migrate.analysis.endings import roles
from fable_migrate.analysis.lifetime import unit_of
from fable_migrate.analysis.mutations import MUTATORS, clears
from fable_migrate.analysis.storage import fetches_newest_rows
from fable_migrate.analysis.thinking import strips_thinking
from fable_migrate.analysis.tracing.values import Built
from fable_migrate.analysis.tree import parent
from fable_migrate.analysis.variation import Variation


@dataclass(frozen=True)
class HistoryEdit:
    node: ast.AST
    history: ast.expr | None
    """The expression for the list, at that place."""
    keeps_tail: bool
    """Drops the oldest turns and keeps the newest."""
    makes_copy: bool = False
    """The node is a new list; otherwise it changes the history in place."""
    moves_turns: bool = True
    is_repaired: bool = False
    """The code strips thinking along with the edit."""


_MESSAGE_DEPTH = 5
"""A message, its content, a tool result, that result's content, and a block in it."""
_found: WeakKeyDictionary[Conversation, list[HistoryEdit]] = WeakKeyDictionary()


def find_edits(conversation: Conversation) -> list[HistoryEdit]:
    if conversation not in _found:
        finders = (_cuts, _cut_groups, _copies, _preambles, _discarded_rounds, _in_place, _after_sending)
        edits = [edit for find in finders for edit in find(conversation)]
        midway = (
            e
            for e in edits
            if isinstance(parent(e.node), ast.keyword)
            or _is_bounded(e.node)
            or conversation.lifetime.follows_a_request(e.node)
        )
        _found[conversation] = list({edit.node: edit for edit in midway}.values())
    return _found[conversation]


def _is_repaired(conversation: Conversation, node: ast.AST) -> bool:
    tracer = conversation.tracer

    def is_apart(statement: ast.stmt) -> bool:
        return not any(tree.contains(statement, request.site) for request in conversation.requests)

    for place in (node, *(chain[0] for chain in conversation.lifetime.chains(node) if len(chain) == 2)):
        statements = _statements_around(place)
        inner = list(filter(is_apart, statements))
        later = [
            after
            for statement in inner or statements[:1]
            for after in takewhile(is_apart, tree.following(statement)[:3])
        ]
        if any(strips_thinking(tracer, statement) for statement in [*(inner[-1:] or statements[:1]), *later]):
            return True
    return False


def _edit(conversation: Conversation, node: ast.AST, history: ast.expr | None, **kind: bool) -> HistoryEdit:
    return HistoryEdit(node, history, is_repaired=_is_repaired(conversation, node), **kind)


def _cuts(conversation: Conversation) -> Iterator[HistoryEdit]:
    for node in conversation.lists:
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
            lower = node.slice.lower
            if lower and not _skips_fixed_start(conversation, node) and not _is_rejoined(conversation, node):
                is_swap = isinstance(lower, ast.BinOp) and any(
                    tree.same_code(lower.left, end) for end in _head_ends(node)
                )
                if not (is_swap and only_moves_marker(tree.function_of(node) or node)):
                    yield _edit(conversation, node, node.value, keeps_tail=not is_swap, makes_copy=True)
        elif _is_bounded(node) and not any(map(_is_bounded, tree.ancestors(node))):
            yield HistoryEdit(node, None, keeps_tail=True)
    for alias in conversation.aliases:
        above = parent(alias)
        name, call = tree.method_call(alias) or ("", None)
        if call and (name in ("popleft", "remove", "insert", "sort", "reverse") or (name == "pop" and call.args)):
            index = tree.literal(call.args[0]) if call.args else 0
            if not (name == "pop" and index == -1):
                yield _edit(conversation, call, alias, keeps_tail=name in ("pop", "popleft") and index in (0, 1))
        elif isinstance(above, ast.Subscript) and above.value is alias and not isinstance(above.ctx, ast.Load):
            index, value = above.slice, tree.assigned_value(above)
            if not isinstance(index, ast.Slice):
                if tree.literal(index) == -1:
                    is_as_sent = isinstance(value, ast.Subscript) and tree.literal(value.slice) == -1
                    if (
                        value
                        and _awaits_its_reply(conversation, alias)
                        and not (is_as_sent or only_moves_marker(value))
                    ):
                        yield HistoryEdit(above, None, keeps_tail=False, moves_turns=False)
                elif not (value and only_moves_marker(value)):
                    keeps_tail = value is None and tree.literal(index) in (0, 1)
                    yield _edit(conversation, above, alias, keeps_tail=keeps_tail, moves_turns=value is None)
            elif index.upper is not None:
                is_middle = isinstance(tree.literal(index.lower), int) and isinstance(tree.literal(index.upper), int)
                yield _edit(
                    conversation,
                    above,
                    alias,
                    keeps_tail=not is_middle or tree.shape(index.upper)[0] == "-" or tree.literal(index.lower) == 0,
                )


def _cut_groups(conversation: Conversation) -> Iterator[HistoryEdit]:
    """The history is a list of exchanges, which loses its oldest before they are joined."""
    for made in conversation.groups:
        cuts = [made] if _is_bounded(made) or getattr(getattr(made, "slice", None), "lower", None) else []
        cuts += filter(None, map(_drops_first, conversation.tracer.flow.aliases(made)))
        yield from (_edit(conversation, cut, None, keeps_tail=True) for cut in cuts)


def _drops_first(items: ast.expr) -> ast.AST | None:
    name, call = tree.method_call(items) or ("", None)
    if call and (name == "popleft" or (name == "pop" and [*map(tree.literal, call.args)] == [0])):
        return call
    above = parent(items)
    is_deleted = isinstance(above, ast.Subscript) and isinstance(above.ctx, ast.Del)
    return above if is_deleted and not clears(items) and tree.literal(getattr(above, "slice", None)) != -1 else None


def _awaits_its_reply(conversation: Conversation, node: ast.AST) -> bool:
    """Whether it runs after the newest turn was sent, and before the reply to it is stored."""
    return any(
        tree.function_of(store.request.site) is tree.function_of(node) is tree.function_of(store.turn)
        and tree.end(store.request.site) < tree.start(node) < tree.start(store.turn)
        and tree.statement_of(store.turn) in [later for s in _statements_around(node) for later in tree.following(s)]
        and not any(isinstance(above, ast.ExceptHandler) for above, _ in tree.enclosing(node))
        and not any(tree.end(store.request.site) < tree.start(g.node) < tree.start(node) for g in conversation.growths)
        for store in conversation.stores
    )


def _statements_around(node: ast.AST) -> list[ast.stmt]:
    return [step for step in (node, *(above for above, _ in tree.enclosing(node))) if isinstance(step, ast.stmt)]


def _is_bounded(node: ast.AST) -> bool:
    """A container that drops its own oldest entries, or a query for the newest."""
    is_deque = isinstance(node, ast.Call) and tree.called_name(node) == "deque" and tree.argument(node, 1, "maxlen")
    return bool(is_deque) or fetches_newest_rows(node)


def _skips_fixed_start(conversation: Conversation, tail: ast.Subscript) -> bool:
    """`log[1:]` leaves out the same first entry every time, unless the result becomes the history."""
    lower = tree.literal(getattr(tail.slice, "lower", None))
    target = tree.assigned_target(tree.whole_list(tail))
    is_kept = isinstance(target, ast.Subscript) or tail in (v.node for v in conversation.tracer.values(tail.value))
    is_sent = (
        tree.whole_list(tail) is tail
        and not is_kept
        and not tree.guards(tail)[len(tree.guards(conversation.moving[0].site)) :]
    )
    return lower == 0 or (isinstance(lower, int) and lower > 0 and is_sent)


def _is_rejoined(conversation: Conversation, tail: ast.Subscript) -> bool:
    """`history[:n] + history[n:]`, or the new turns of a copy that are added to the history it was made from."""
    assert isinstance(tail.slice, ast.Slice) and tail.slice.lower
    lower = tail.slice.lower
    is_added = any(
        growth.many and growth.added in conversation.tracer.flow.aliases(tail) for growth in conversation.growths
    )
    from_length = any(tree.called_name(n) == "len" for v in conversation.tracer.values(lower) for n in [v.node])
    function = tree.function_of(tail)
    deletions = tree.walk_body(function, ast.Delete) if function else []
    is_undone = any(tree.same_code(target, tail) for deletion in deletions for target in deletion.targets)
    return (is_added and from_length) or is_undone or any(tree.same_code(end, lower) for end in _head_ends(tail))


def _head_ends(tail: ast.Subscript) -> list[ast.expr]:
    """Where the slices end that stand before this one in the list that it is part of."""
    slices = tree.walk_body(tree.whole_list(tail), ast.Slice)
    return [part.upper for part in slices if part.upper and not part.lower and tree.start(part) < tree.start(tail)]


def _copies(conversation: Conversation) -> Iterator[HistoryEdit]:
    """New lists that leave out some turns, or hold changed versions of them."""
    tracer = conversation.tracer
    for node in conversation.lists:
        if isinstance(node, ast.ListComp) and conversation.lists[node]:
            loop = node.generators[0]
            if _depends_on_age(conversation, loop.target, node) and not only_moves_marker(node.elt):
                yield _edit(
                    conversation, node, loop.iter, keeps_tail=False, makes_copy=True, moves_turns=bool(loop.ifs)
                )
    for growth in conversation.growths:
        copier = copying_loop(tracer, growth)
        if copier is None or not any(node in conversation.alias_set for node in ast.walk(copier.iter)):
            continue
        if tree.called_name(copier.iter) == "reversed" and tree.walk_body(copier, ast.Break):
            yield _edit(conversation, copier, growth.target, keeps_tail=True)
        elif _depends_on_age(conversation, copier.target, copier) and not only_moves_marker(copier):
            yield _edit(conversation, copier, growth.target, keeps_tail=False, moves_turns=False)


def _preambles(conversation: Conversation) -> Iterator[HistoryEdit]:
    """Turns that are written anew for each request, with values that change, and put before the history."""
    tracer, variation = conversation.tracer, Variation(conversation)
    stored_in = {node for store in conversation.stores for node in store.lists}

    for node in conversation.lists:
        if not isinstance(node, ast.List | ast.BinOp) or _holds_a_cut(conversation, node):
            continue
        if any(tree.contains(node, store.turn) for store in conversation.stores) or node in stored_in:
            continue
        parts = node.elts if isinstance(node, ast.List) else tree.operands(node)
        head = list(takewhile(lambda part: not conversation.carries_replies(part), parts))
        turns = [turn for part in head if len(head) < len(parts) for turn in getattr(part, "elts", [part])]
        if any(variation.certain_causes(turn) and "system" not in roles(tracer, turn) for turn in turns):
            yield _edit(conversation, node, None, keeps_tail=False, makes_copy=True, moves_turns=False)


def _discarded_rounds(conversation: Conversation) -> Iterator[HistoryEdit]:
    """A copy of the history that takes a tool loop's turns, while the history itself takes only the last reply."""
    used = {source for sources in conversation.lists.values() for source in sources}
    for scratch, last in permutations(conversation.stores, 2):
        for copy in scratch.lists if scratch.request is last.request else ():
            is_copy = not set(conversation.lists.get(copy, ())).isdisjoint(last.lists) and copy not in last.lists
            if is_copy and copy not in used and not scratch.is_conversion:
                yield _edit(conversation, copy, None, keeps_tail=False)


def _holds_a_cut(conversation: Conversation, node: ast.expr) -> bool:
    """A list with a slice of the history in it is a cut, and is reported as one."""
    return any(isinstance(inner, ast.Subscript) and inner in conversation.lists for inner in ast.walk(node))


def _depends_on_age(conversation: Conversation, target: ast.expr, loop: ast.AST) -> bool:
    """A conversion that treats each message the same every time keeps the prefix the same."""
    tracer = conversation.tracer
    source = getattr(loop, "iter", None) or loop.generators[0].iter  # type: ignore[attr-defined]
    index = target.elts[0] if isinstance(target, ast.Tuple) and "enumerate" in tree.shape(source) else None
    uses_position = isinstance(index, ast.Name) and bool(tracer.reaching.reads(index, index.id))
    is_part = any(isinstance(v.node, ast.Subscript) for v in tracer.values(source) if isinstance(v, Built))
    is_changed = any(isinstance(node, ast.Dict | ast.Call) for node in ast.walk(getattr(loop, "elt", loop)))
    is_stored = (
        isinstance(loop, ast.ListComp)
        and (kept := tree.assigned_target(loop)) is not None
        and tree.same_code(getattr(kept, "value", kept) if isinstance(kept, ast.Subscript) else kept, source)
    )
    return (
        uses_position
        or (is_part and is_changed)
        or is_stored
        or any(isinstance(n, ast.AugAssign) for n in ast.walk(loop))
    )


def only_moves_marker(node: ast.AST) -> bool:
    """Cache markers are outside what thinking is bound to."""
    return any(tree.literal(inner) == "cache_control" or "cache" in tree.called_name(inner) for inner in ast.walk(node))


def _in_place(conversation: Conversation) -> Iterator[HistoryEdit]:
    """Writes to a message, or to anything inside one, that was reached through the history."""
    seen: set[ast.expr] = set()
    for alias in conversation.aliases:
        is_answered = isinstance(parent(alias), ast.Subscript) and _awaits_its_reply(conversation, alias)
        level = _parts_of(conversation, [alias], is_list=not is_answered)
        for depth in range(_MESSAGE_DEPTH):
            level = [part for part in dict.fromkeys(level) if part not in seen and part not in conversation.alias_set]
            seen.update(level)
            for change in filter(None, map(_change_to, level)):
                if depth == 0 and _is_own_note(conversation, change, level):
                    continue
                yield _edit(
                    conversation,
                    change,
                    None if is_answered else _history_at(change, alias),
                    keeps_tail=False,
                    moves_turns=False,
                )
            level = _parts_of(conversation, level)


def _is_own_note(conversation: Conversation, change: ast.AST, turns: list[ast.expr]) -> bool:
    """A key that the API does not take is left out of the request, so it counts only if it decides what is sent."""
    key = tree.literal(getattr(change, "slice", None))
    if not isinstance(key, str) or key in ("role", "content") or not any(map(_is_turn, conversation.stores)):
        return False
    flow, chains = conversation.tracer.flow, conversation.lifetime.chains
    builders = {*conversation.lists, *(copying_loop(conversation.tracer, g) for g in conversation.growths)}
    reads = flow.fields([*turns, *flow.members(conversation.aliases)], key)
    return all(builders.isdisjoint(tree.ancestors(chain[0])) for read in reads for chain in chains(read))


def _is_turn(store: Store) -> bool:
    """Whether the reply is stored in the API's own form, not converted to it from other keys."""
    return not store.is_conversion


def _after_sending(conversation: Conversation) -> Iterator[HistoryEdit]:
    """Writes to a message through the variable that it was added from, once a request has sent it."""
    tracer, chains = conversation.tracer, conversation.lifetime.chains
    sending = [chain[0] for request in conversation.requests for chain in chains(request.site)]
    for growth in conversation.growths:
        names = [n for n in getattr(growth.added, "elts", [growth.added]) if isinstance(n, ast.Name)]
        made = [
            b
            for name in names
            for b in tracer.reaching.bindings(name)
            if tree.dict_item(tree.assigned_value(b), "role")
        ]
        turns = tracer.flow.all_aliases(made) if not copying_loop(tracer, growth) else []
        asked = [call for call in sending if unit_of(call) is unit_of(growth.node)]
        asked = [call for call in asked if tree.start(growth.node) < tree.start(call)]
        for change in filter(None, map(_change_to, [*turns, *tracer.flow.fields(turns, "content")])):
            places = (chain[0] for chain in chains(change) if unit_of(chain[0]) is unit_of(growth.node))
            is_later = any(tree.end(call) < tree.start(place) for place in places for call in asked)
            on_failure = any(isinstance(above, ast.ExceptHandler) for above, _ in tree.enclosing(change))
            if is_later and not on_failure and not _is_own_note(conversation, change, turns):
                yield _edit(conversation, change, None, keeps_tail=False, moves_turns=False)


def _history_at(change: ast.AST, alias: ast.expr) -> ast.expr | None:
    while isinstance(alias, ast.Subscript) and isinstance(alias.slice, ast.Slice):
        alias = alias.value
    return alias if tree.is_plain(alias) and tree.function_of(alias) is tree.function_of(change) else None


def _parts_of(conversation: Conversation, holders: list[ast.expr], *, is_list: bool = False) -> list[ast.expr]:
    """The expressions for what is read out of `holders`, but for the newest message, which is not sent yet."""
    flow = conversation.tracer.flow
    found: list[ast.expr] = []
    pending = list(holders)
    for holder in pending:
        above, read = parent(holder), tree.read_from(holder)
        if isinstance(above, ast.Subscript) and isinstance(above.slice, ast.Slice):
            pending += [] if above in conversation.lists else [a for a in flow.aliases(above) if a not in pending]
        elif read and (not tree.method_call(holder) or tree.called_name(read[0]) == "get"):
            found += [] if is_list and read[1] == -1 else flow.aliases(read[0])
        elif isinstance(above, ast.For | ast.comprehension) or tree.called_name(above) in ("enumerate", "reversed"):
            found += flow.members([holder])
    return found


def _change_to(node: ast.expr) -> ast.AST | None:
    above = parent(node)
    name, call = tree.method_call(node) or ("", None)
    change: ast.AST | None = call if name in MUTATORS else None
    if isinstance(above, ast.Subscript | ast.Attribute) and above.value is node and not isinstance(above.ctx, ast.Load):
        change = above
    is_harmless = (
        change is None
        or _is_made_here(node)
        or only_moves_marker(tree.statement_of(change))
        or _only_rewraps_text(change)
    )
    return None if is_harmless else change


def _is_made_here(node: ast.expr) -> bool:
    """Whether a slot was given a new container on the way here, as in `copy["content"] = []`."""
    earlier = (
        s for statement in _statements_around(node) for s in tree.block_of(statement)[: tree.index_in_block(statement)]
    )
    fresh = (
        s for s in earlier if isinstance(s, ast.Assign) and isinstance(s.value, ast.List | ast.Dict | ast.ListComp)
    )
    return isinstance(node, ast.Subscript) and any(tree.same_code(statement.targets[0], node) for statement in fresh)


def _only_rewraps_text(change: ast.AST) -> bool:
    """A string and one text block that holds it are the same content."""
    value = tree.assigned_value(change)
    block = value.elts[0] if isinstance(value, ast.List) and len(value.elts) == 1 else None
    text = tree.dict_item(block, "text")
    return text is not None and tree.is_plain(text) and not isinstance(text, ast.Constant)

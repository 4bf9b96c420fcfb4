"""Writes into a message that a request has already sent."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.history_edits.edit import (
    HistoryEdit,
    awaits_its_reply,
    edit_at,
    is_system_slot,
    only_moves_marker,
    statements_around,
)
from fable_migrate.analysis.lifetime import unit_of
from fable_migrate.analysis.lineage import copying_loop
from fable_migrate.analysis.mutations import MUTATORS
from fable_migrate.analysis.tree import parent

_MESSAGE_DEPTH = 5
"""A message, its content, a tool result, that result's content, and a block in it."""


def in_place(conversation: Conversation) -> Iterator[HistoryEdit]:
    """Writes to a message, or to anything inside one, that was reached through the history."""
    seen: set[ast.expr] = set()
    for alias in conversation.aliases:
        is_answered = isinstance(parent(alias), ast.Subscript) and awaits_its_reply(conversation, alias)
        level = _parts_of(conversation, [alias], is_list=not is_answered)
        for depth in range(_MESSAGE_DEPTH):
            level = [part for part in dict.fromkeys(level) if part not in seen and part not in conversation.alias_set]
            seen.update(level)
            for change in filter(None, map(_change_to, level)):
                if depth == 0 and _is_own_note(conversation, change, level):
                    continue
                yield edit_at(
                    conversation,
                    change,
                    None if is_answered else _history_at(change, alias),
                    keeps_tail=False,
                    moves_turns=False,
                )
            level = _parts_of(conversation, level)


def after_sending(conversation: Conversation) -> Iterator[HistoryEdit]:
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
            on_failure = tree.in_handler(change)
            if is_later and not on_failure and not _is_own_note(conversation, change, turns):
                yield edit_at(conversation, change, None, keeps_tail=False, moves_turns=False)


def _is_own_note(conversation: Conversation, change: ast.AST, turns: list[ast.expr]) -> bool:
    """A key that the API does not take is left out of the request, so it counts only if it decides what is sent."""
    key = tree.literal(getattr(change, "slice", None))
    is_converted = all(store.is_conversion for store in conversation.stores)
    if not isinstance(key, str) or key in ("role", "content") or is_converted:
        return False
    flow, chains = conversation.tracer.flow, conversation.lifetime.chains
    reads = flow.fields([*turns, *flow.members(conversation.aliases)], key)
    return all(conversation.builders.isdisjoint(tree.ancestors(chain[0])) for read in reads for chain in chains(read))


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
            found += (
                [] if (is_list and read[1] == -1) or is_system_slot(conversation, read[0]) else flow.aliases(read[0])
            )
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
        s for statement in statements_around(node) for s in tree.block_of(statement)[: tree.index_in_block(statement)]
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

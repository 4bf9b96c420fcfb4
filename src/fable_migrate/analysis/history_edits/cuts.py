"""Turns that are dropped, moved or replaced by their position."""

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
)
from fable_migrate.analysis.mutations import clears
from fable_migrate.analysis.storage import fetches_newest_rows, is_loaded
from fable_migrate.analysis.tree import parent


def by_position(conversation: Conversation) -> Iterator[HistoryEdit]:
    for node in conversation.lists:
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
            lower = node.slice.lower
            if lower and not _skips_fixed_start(conversation, node) and not _is_rejoined(conversation, node):
                is_swap = isinstance(lower, ast.BinOp) and any(
                    tree.same_code(lower.left, end) for end in _head_ends(node)
                )
                if not (is_swap and only_moves_marker(tree.function_of(node) or node)):
                    yield edit_at(conversation, node, node.value, keeps_tail=not is_swap, makes_copy=True)
        elif isinstance(node, ast.Call) and tree.called_name(node) == "islice" and len(node.args) > 2:
            if not isinstance(node.args[1], ast.Constant):
                yield edit_at(conversation, node, node.args[0], keeps_tail=True, makes_copy=True)
        elif is_bounded(node) and not any(map(is_bounded, tree.ancestors(node))):
            yield HistoryEdit(node, None, keeps_tail=True)
    for alias in conversation.aliases:
        above = parent(alias)
        name, call = tree.method_call(alias) or ("", None)
        rest = getattr(tree.assigned_target(alias), "elts", [])[1:]
        if any(isinstance(part, ast.Starred) and tree.same_code(part.value, alias) for part in rest):
            yield edit_at(conversation, tree.statement_of(alias), alias, keeps_tail=True)
        elif call and (name in ("popleft", "remove", "insert", "sort", "reverse") or (name == "pop" and call.args)):
            index = tree.literal(call.args[0]) if call.args else 0
            if not (name == "pop" and index == -1):
                yield edit_at(conversation, call, alias, keeps_tail=name in ("pop", "popleft") and index in (0, 1))
        elif isinstance(above, ast.Subscript) and above.value is alias and not isinstance(above.ctx, ast.Load):
            index, value = above.slice, tree.assigned_value(above)
            if not isinstance(index, ast.Slice):
                if tree.literal(index) == -1:
                    is_as_sent = isinstance(value, ast.Subscript) and tree.literal(value.slice) == -1
                    if value and awaits_its_reply(conversation, alias) and not (is_as_sent or only_moves_marker(value)):
                        yield HistoryEdit(above, None, keeps_tail=False, moves_turns=False)
                elif not (value and (only_moves_marker(value) or is_system_slot(conversation, above))):
                    keeps_tail = value is None and tree.literal(index) in (0, 1)
                    yield edit_at(conversation, above, alias, keeps_tail=keeps_tail, moves_turns=value is None)
            elif index.upper is not None:
                is_middle = isinstance(tree.literal(index.lower), int) and isinstance(tree.literal(index.upper), int)
                yield edit_at(
                    conversation,
                    above,
                    alias,
                    keeps_tail=not is_middle or tree.shape(index.upper)[0] == "-" or tree.literal(index.lower) == 0,
                )


def cut_when_saved(conversation: Conversation) -> Iterator[HistoryEdit]:
    """Only the newest turns are written to where the next request's history is read from."""
    values = (value for alias in conversation.aliases for value in conversation.tracer.values(alias))
    for tail in map(parent, conversation.aliases) if any(map(is_loaded, values)) else ():
        is_tail = isinstance(tail, ast.Subscript) and isinstance(getattr(tail.slice, "lower", None), ast.UnaryOp)
        users = [tree.called_name(above) for above, _ in tree.enclosing(tail)] if tail and is_tail else []
        if tail and {"dump", "dumps"} & {*users} and not {"print", "debug", "info"} & {*users}:
            yield edit_at(conversation, tail, None, keeps_tail=True, makes_copy=True)


def cut_groups(conversation: Conversation) -> Iterator[HistoryEdit]:
    """The history is a list of exchanges, which loses its oldest before they are joined."""
    for made in conversation.groups:
        cuts = [made] if is_bounded(made) or getattr(getattr(made, "slice", None), "lower", None) else []
        cuts += filter(None, map(_drops_first, conversation.tracer.flow.aliases(made)))
        yield from (edit_at(conversation, cut, None, keeps_tail=True) for cut in cuts)


def _drops_first(items: ast.expr) -> ast.AST | None:
    name, call = tree.method_call(items) or ("", None)
    if call and (name == "popleft" or (name == "pop" and [*map(tree.literal, call.args)] == [0])):
        return call
    above = parent(items)
    is_deleted = isinstance(above, ast.Subscript) and isinstance(above.ctx, ast.Del)
    return above if is_deleted and not clears(items) and tree.literal(getattr(above, "slice", None)) != -1 else None


def is_bounded(node: ast.AST) -> bool:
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

"""A change to turns that were already sent, and whether the code makes up for it."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from itertools import takewhile

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.endings import roles
from fable_migrate.analysis.thinking import strips_thinking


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


def edit_at(conversation: Conversation, node: ast.AST, history: ast.expr | None, **kind: bool) -> HistoryEdit:
    return HistoryEdit(node, history, is_repaired=_is_repaired(conversation, node), **kind)


def _is_repaired(conversation: Conversation, node: ast.AST) -> bool:
    tracer = conversation.tracer

    def is_apart(statement: ast.stmt) -> bool:
        return not any(tree.contains(statement, request.site) for request in conversation.requests)

    for place in (node, *(chain[0] for chain in conversation.lifetime.chains(node) if len(chain) == 2)):
        statements = statements_around(place)
        inner = list(filter(is_apart, statements))
        later = [
            after
            for statement in inner or statements[:1]
            for after in takewhile(is_apart, tree.following(statement)[:3])
        ]
        if any(strips_thinking(tracer, statement) for statement in [*(inner[-1:] or statements[:1]), *later]):
            return True
    return False


def statements_around(node: ast.AST) -> list[ast.stmt]:
    return [step for step in (node, *(above for above, _ in tree.enclosing(node))) if isinstance(step, ast.stmt)]


def awaits_its_reply(conversation: Conversation, node: ast.AST) -> bool:
    """Whether it runs after the newest turn was sent, and before the reply to it is stored."""
    return any(
        tree.function_of(store.request.site) is tree.function_of(node) is tree.function_of(store.turn)
        and tree.end(store.request.site) < tree.start(node) < tree.start(store.turn)
        and tree.statement_of(store.turn) in [later for s in statements_around(node) for later in tree.following(s)]
        and not tree.in_handler(node)
        and not any(tree.end(store.request.site) < tree.start(g.node) < tree.start(node) for g in conversation.growths)
        for store in conversation.stores
    )


def only_moves_marker(node: ast.AST) -> bool:
    """Cache markers are outside what thinking is bound to."""
    return any(tree.literal(inner) == "cache_control" or "cache" in tree.called_name(inner) for inner in ast.walk(node))


def is_system_slot(conversation: Conversation, item: ast.AST) -> bool:
    """`log[0]`, in a list that opens with the system prompt. That entry is sent as `system`, not as a turn."""
    if not isinstance(item, ast.Subscript) or tree.literal(item.slice) != 0:
        return False
    firsts = [first for node in conversation.origins(item.value) for first in getattr(node, "elts", [])[:1]]
    return any(roles(conversation.tracer, first) == {"system"} for first in firsts)

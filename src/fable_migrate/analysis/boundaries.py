"""Where one conversation gives way to another: a history is started afresh, or another one is picked."""

from __future__ import annotations

import ast

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.lifetime import Lifetime
from fable_migrate.analysis.mutations import clears
from fable_migrate.analysis.tree import parent


def history_keys(conversation: Conversation) -> set[ast.AST]:
    """The variables that pick one history out of a dict of them."""
    aliases = conversation.aliases
    keys = [alias.slice for alias in aliases if isinstance(alias, ast.Subscript)]
    keys += [
        key
        for a in aliases
        if isinstance(a, ast.Call) and tree.called_name(a) in ("get", "setdefault")
        for key in a.args[:1]
    ]
    return {
        binding for key in keys if isinstance(key, ast.Name) for binding in conversation.tracer.reaching.bindings(key)
    }


def resetting_blocks(conversation: Conversation, lifetime: Lifetime) -> set[ast.stmt]:
    """The first statement of each block that starts the history afresh and sends nothing."""
    cleared = filter(clears, conversation.aliases)
    slots = (alias for alias in conversation.aliases if isinstance(alias, ast.Attribute))
    emptied = {v.node for slot in slots for v in conversation.tracer.values(slot) if tree.is_empty_display(v.node)}
    names = (a for a in conversation.aliases if isinstance(a, ast.Name) and isinstance(a.ctx, ast.Load))
    rebound = (
        tree.assigned_value(binding) for name in names for binding in conversation.tracer.reaching.bindings(name)
    )
    emptied |= {value for value in rebound if isinstance(value, ast.List) and not value.elts}
    blocks = (tree.block_of(tree.statement_of(reset)) for reset in (*lifetime.homes, *cleared, *emptied))
    quiet = (block[0] for block in blocks if lifetime.sending.isdisjoint(block))
    return {first for first in quiet if not isinstance(parent(first), tree.Loop | ast.Module)}

"""Which lengths and indexes of a history mean turns of the dialogue, and which mean places in the list itself.

A length that is saved to cut the list back to is a place. One that is shown, tested or computed with counts turns,
and has to leave the system messages out.
"""

from __future__ import annotations

import ast

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.lifetime import unit_of
from fable_migrate.analysis.tree import parent
from fable_migrate.rewrite.code import Refusal


def is_from_mark(conversation: Conversation, item: ast.AST) -> bool:
    """`history[start:]`, where `start` was the history's length."""
    start = getattr(getattr(item, "slice", None), "lower", None)
    values = conversation.tracer.values(start) if start else ()
    return bool(values) and all(tree.called_name(value.node) == "len" for value in values)


def _changes_the_list(conversation: Conversation, item: ast.Subscript) -> bool:
    return not isinstance(item.ctx, ast.Load) or (item in conversation.lists and item not in conversation.side_lists)


def _is_computed(item: ast.Subscript) -> bool:
    return any(isinstance(node, ast.Name) for node in ast.walk(item.slice))


def _works_with_places(conversation: Conversation, node: ast.AST) -> bool:
    """Whether the node's function cuts or changes the history at a computed place."""
    items = (item for item in map(parent, conversation.aliases) if isinstance(item, ast.Subscript))
    own = (item for item in items if unit_of(item) is unit_of(node) and _is_computed(item))
    return any(_changes_the_list(conversation, item) or is_from_mark(conversation, item) for item in own)


def counts_on_position(conversation: Conversation, item: ast.Subscript) -> bool:
    """Whether an item or slice of the history has to be taken from the dialogue alone."""
    inner = list(ast.walk(item.slice))
    in_pairs = any(isinstance(node, ast.Mult) for node in inner)
    if _changes_the_list(conversation, item):
        if in_pairs or any(isinstance(index := tree.literal(node), int) and index < -1 for node in inner):
            raise Refusal("the history is changed by position", item)
        return False
    # A stored system message always has the reply after it, so the ends are the same.
    if tree.literal(item.slice) in (0, -1) or is_from_mark(conversation, item):
        return False
    is_from_end = isinstance(getattr(item.slice, "lower", item.slice), ast.UnaryOp)
    loops = (getattr(loop, "iter", None) for loop in tree.loops_around(item))
    is_enumerated = any(tree.called_name(source) == "enumerate" for source in loops)
    is_place = _is_computed(item) and (is_enumerated or _works_with_places(conversation, item))
    return is_from_end or in_pairs or not is_place


def counts_turns(conversation: Conversation, length: ast.Call) -> bool:
    """Whether a length is a count of turns, and not a place or a test for emptiness."""
    for use in conversation.tracer.flow.aliases(length):
        for above, child in tree.enclosing(use):
            if isinstance(above, ast.Subscript) and child is above.slice:
                return above.value in conversation.alias_set and counts_on_position(conversation, above)
            if tree.called_name(above) == "range":
                return not _works_with_places(conversation, use)
            if isinstance(above, ast.Compare):
                bounds = [
                    conversation.tracer.constant(side) for side in (above.left, *above.comparators) if side is not child
                ]
                # `while index < len(history)` walks the positions.
                is_walk = None in bounds and isinstance(parent(above), ast.While)
                return not _works_with_places(conversation, use) if is_walk else child is not use or 0 not in bounds
            if tree.called_name(above) in ("debug", "info"):
                return False
    return True

"""Finds the code that changes turns which a conversation has already sent."""

from __future__ import annotations

import ast
from weakref import WeakKeyDictionary

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.history_edits.copies import changed_copies, discarded_rounds, preambles, written_anew
from fable_migrate.analysis.history_edits.cuts import by_position, cut_groups, cut_when_saved, is_bounded
from fable_migrate.analysis.history_edits.edit import HistoryEdit, only_moves_marker
from fable_migrate.analysis.history_edits.writes import after_sending, in_place
from fable_migrate.analysis.tree import parent

__all__ = ["HistoryEdit", "find_edits", "only_moves_marker"]

_found: WeakKeyDictionary[Conversation, list[HistoryEdit]] = WeakKeyDictionary()


def find_edits(conversation: Conversation) -> list[HistoryEdit]:
    if conversation not in _found:
        finders = (
            by_position,
            cut_groups,
            cut_when_saved,
            changed_copies,
            preambles,
            discarded_rounds,
            written_anew,
            in_place,
            after_sending,
        )
        edits = [edit for find in finders for edit in find(conversation) if edit.node not in conversation.side_lists]
        midway = (
            e
            for e in edits
            if isinstance(parent(e.node), ast.keyword)
            or is_bounded(e.node)
            or conversation.lifetime.follows_a_request(e.node)
        )
        _found[conversation] = _distinct(list(midway))
    return _found[conversation]


def _distinct(edits: list[HistoryEdit]) -> list[HistoryEdit]:
    """A step that is repeated is one edit, the last; and a conversion of a window is just that window."""
    windows = [edit.node for edit in edits if edit.keeps_tail and edit.makes_copy]
    own = (e for e in edits if e.keeps_tail or not any(tree.contains(e.node, window) for window in windows))
    in_order = sorted(own, key=lambda edit: tree.start(edit.node))
    return list({(tree.block_of(tree.statement_of(e.node))[0], tree.shape(e.node)): e for e in in_order}.values())

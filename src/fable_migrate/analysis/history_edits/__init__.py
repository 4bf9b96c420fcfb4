"""Finds the code that changes turns which a conversation has already sent."""

from __future__ import annotations

import ast
from weakref import WeakKeyDictionary

from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.history_edits.copies import changed_copies, discarded_rounds, preambles, written_anew
from fable_migrate.analysis.history_edits.cuts import by_position, cut_groups, is_bounded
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
            changed_copies,
            preambles,
            discarded_rounds,
            written_anew,
            in_place,
            after_sending,
        )
        edits = [edit for find in finders for edit in find(conversation)]
        midway = (
            e
            for e in edits
            if isinstance(parent(e.node), ast.keyword)
            or is_bounded(e.node)
            or conversation.lifetime.follows_a_request(e.node)
        )
        _found[conversation] = list({edit.node: edit for edit in midway}.values())
    return _found[conversation]

"""New lists that differ from the history in its earlier turns."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import permutations, takewhile

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.endings import roles
from fable_migrate.analysis.history_edits.edit import (
    HistoryEdit,
    edit_at,
    only_moves_marker,
)
from fable_migrate.analysis.lifetime import unit_of
from fable_migrate.analysis.lineage import copying_loop
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built
from fable_migrate.analysis.variation import Variation


def changed_copies(conversation: Conversation) -> Iterator[HistoryEdit]:
    """New lists that leave out some turns, or hold changed versions of them."""
    tracer = conversation.tracer
    for node in conversation.lists:
        if isinstance(node, ast.ListComp) and conversation.lists[node]:
            loop = node.generators[0]
            if _depends_on_age(conversation, loop.target, node) and not only_moves_marker(node.elt):
                yield edit_at(
                    conversation, node, loop.iter, keeps_tail=False, makes_copy=True, moves_turns=bool(loop.ifs)
                )
    for growth in conversation.growths:
        copier = copying_loop(tracer, growth)
        if copier is None or not any(node in conversation.alias_set for node in ast.walk(copier.iter)):
            continue
        if tree.called_name(copier.iter) == "reversed" and tree.walk_body(copier, ast.Break):
            yield edit_at(conversation, copier, growth.target, keeps_tail=True)
        elif _depends_on_age(conversation, copier.target, copier) and not only_moves_marker(copier):
            yield edit_at(conversation, copier, growth.target, keeps_tail=False, moves_turns=False)


def preambles(conversation: Conversation) -> Iterator[HistoryEdit]:
    """Turns that are written anew for each request, with values that change, and put before the history."""
    tracer, variation = conversation.tracer, Variation(conversation)

    for node in conversation.lists:
        if not isinstance(node, ast.List | ast.BinOp) or _holds_a_cut(conversation, node):
            continue
        if any(tree.contains(node, store.turn) for store in conversation.stores) or node in conversation.stored_in:
            continue
        parts = tree.parts_of_list(node)
        head = list(takewhile(lambda part: not conversation.carries_replies(part), parts))
        turns = [turn for part in head if len(head) < len(parts) for turn in getattr(part, "elts", [part])]
        if any(variation.certain_causes(turn) and "system" not in roles(tracer, turn) for turn in turns):
            yield edit_at(conversation, node, None, keeps_tail=False, makes_copy=True, moves_turns=False)


def discarded_rounds(conversation: Conversation) -> Iterator[HistoryEdit]:
    """A copy of the history that takes a tool loop's turns, while the history itself takes only the last reply."""
    used = {source for sources in conversation.lists.values() for source in sources}
    for scratch, last in permutations(conversation.stores, 2):
        for copy in scratch.lists if scratch.request is last.request else ():
            is_copy = not set(conversation.lists.get(copy, ())).isdisjoint(last.lists) and copy not in last.lists
            if is_copy and copy not in used and not scratch.is_conversion:
                yield edit_at(conversation, copy, None, keeps_tail=False)


def written_anew(conversation: Conversation) -> Iterator[HistoryEdit]:
    """A list that holds the newest reply after other turns than those that the reply answered."""
    tracer = conversation.tracer
    for store in conversation.stores:
        whole = tree.whole_list(store.turn)
        turns = [turn for part in tree.parts_of_list(whole) for turn in getattr(part, "elts", [part])]
        before = [turn for turn in turns if tree.start(turn) < tree.start(store.turn)]
        sent = [option.value.node for option in store.request.options("messages")]
        is_sent_whole = any(o.value.node is whole for r in conversation.requests for o in r.options("messages"))
        answers_replies = any(conversation.carries_replies(entry.value) for entry in store.request.given("messages"))
        if is_sent_whole and answers_replies:
            replies = tracer.flow.all_aliases(other.turn for other in conversation.stores)
            rest = (t for t in before if t in replies or (conversation.carries_replies(t) and not _is_fixed_head(t)))
            is_lost = whole not in sent or _runs_thrice(conversation, store.request.site)
            if store.turn in turns and not any(rest) and is_lost:
                yield edit_at(conversation, whole, None, keeps_tail=True, makes_copy=True)
        elif whole in conversation.lists and len(sent) == 1 and unit_of(sent[0]) is unit_of(whole):
            pairs = zip(getattr(sent[0], "elts", []), before, strict=False)
            texts = ((_words(tracer, old), _words(tracer, new)) for old, new in pairs)
            if any(old and new and old.isdisjoint(new) for old, new in texts):
                yield edit_at(conversation, whole, None, keeps_tail=False, makes_copy=True, moves_turns=False)


def _is_fixed_head(part: ast.expr) -> bool:
    """A slice such as `history[:1]`."""
    index = getattr(part.value if isinstance(part, ast.Starred) else part, "slice", None)
    end = tree.literal(index.upper) if isinstance(index, ast.Slice) and not index.lower else None
    return isinstance(end, int) and end > 0


def _runs_thrice(conversation: Conversation, request: ast.Call) -> bool:
    """The second request still repeats what the first one sent."""
    rounds = [getattr(loop, "iter", None) for loop in tree.loops_around(request)[:1]]
    counts = [call.args for call in rounds if isinstance(call, ast.Call) and tree.called_name(call) == "range"]
    return not any(len(args) == 1 and conversation.tracer.constant(args[0]) in (1, 2) for args in counts)


def _words(tracer: Tracer, turn: ast.expr) -> set[str]:
    """The spellings of a turn's text. Empty if it is no plain text."""
    entries = [entry for value in tracer.values(turn) for entry in tracer.containers.field(value, "content")]
    values = [value for entry in entries for value in tracer.values(entry.value, entry.frame)]
    is_text = all(isinstance(value.node, ast.Constant | ast.JoinedStr | ast.arg) for value in values)
    return {tree.shape(value.node) for value in values} if is_text else set()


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
        or any(isinstance(n, ast.AugAssign) and n.target not in conversation.alias_set for n in ast.walk(loop))
        or _uses_changing_value(conversation, loop)
    )


def _uses_changing_value(conversation: Conversation, loop: ast.AST) -> bool:
    """Whether it orders turns against, or writes into them, something from outside that changes between requests."""
    inner = list(ast.walk(loop))
    ordered = (
        n for n in inner if isinstance(n, ast.Compare) and isinstance(n.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
    )
    used = [side for test in ordered for side in (test.left, *test.comparators)]
    used += [node.value for node in inner if isinstance(node, ast.FormattedValue)]
    own = {node.id for node in inner if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    outside = (value for value in used if own.isdisjoint(map(tree.dotted, ast.walk(value))))
    logs = ("print", "debug", "info", "warning")
    sent = (
        value for value in outside if not any(tree.called_name(above) in logs for above, _ in tree.enclosing(value))
    )
    return any(map(Variation(conversation).certain_causes, sent))

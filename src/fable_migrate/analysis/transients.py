"""Finds messages that a request sends after the history but that are never stored in it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product, takewhile

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.endings import last_messages, roles
from fable_migrate.analysis.helper_calls import helper_called
from fable_migrate.analysis.history_edits import only_moves_marker
from fable_migrate.analysis.lifetime import unit_of
from fable_migrate.analysis.lineage import copying_loop
from fable_migrate.analysis.replies import Reply
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.thinking import assistant_turns
from fable_migrate.analysis.tracing.containers import copied_from, growth_adding, growth_at
from fable_migrate.analysis.tracing.values import Built, Value
from fable_migrate.analysis.tree import parent


@dataclass(frozen=True)
class Transient:
    message: ast.expr
    stored_instead: ast.expr | None = None
    """The user turn that is stored in its place."""
    replaces_last: bool = False
    """It is a changed version of the newest stored turn."""
    popped_by: ast.Call | None = None


def find_transient(conversation: Conversation, request: Request) -> Transient | None:
    entries, stores = request.given("messages"), conversation.stores_of(request)
    if len(entries) != 1 or not stores:
        return None
    sent = entries[0].value
    tracer = conversation.tracer
    views = _views(conversation, sent)
    copies = [
        view for view in views if unit_of(view) is unit_of(request.site) and not tree.contains(request.site, view)
    ]
    since = min([request.site, *copies], key=tree.start)
    kept = [element for store in stores for element in _stored_before(conversation, since, store.turn, views)]
    if pop := _pop_before_store(conversation, request):
        popped = (m for m in last_messages(tracer, sent) if not any(_is_same(conversation, m, other) for other in kept))
        return next((Transient(message, popped_by=pop) for message in popped), None)
    if not views or not any(store.lists and not set(store.lists) & views for store in stores):
        return None
    if any(isinstance(node, ast.Subscript) and {v.node for v in tracer.values(node.value)} & views for node in kept):
        return None
    if _stores_last_as_sent(conversation, sent):
        return None
    for write in _last_writes(conversation, views):
        return Transient(write, replaces_last=True)
    extras = _extras(conversation, views)
    for message in dict.fromkeys([*last_messages(tracer, sent), *extras]):
        growth = growth_adding(message)
        homes = extras.get(message) or (
            {value.node for value in tracer.values(growth.target)}
            if growth
            else {node for node in views if tree.contains(node, message)}
        )
        if (
            homes
            and homes <= views
            and not any(_is_same(conversation, message, other) for other in kept)
            and not _is_marked_copy(message)
            and not all(_is_side_branch(conversation, request, home) for home in homes)
        ):
            users = [other for other in kept if "user" in roles(tracer, getattr(other, "elt", other))]
            cuts_last = any(tree.literal(getattr(getattr(v, "slice", None), "upper", None)) == -1 for v in views)
            return Transient(message, users[0] if users else None, cuts_last)
    return None


def _stores_last_as_sent(conversation: Conversation, sent: ast.expr) -> bool:
    """`history[-1] = sent[-1]`."""
    values = (tree.assigned_value(parent(alias) or alias) for alias in conversation.aliases)
    return any(value and tree.shape(value) == f"{tree.shape(sent)}[-1]" for value in values)


def _extras(conversation: Conversation, views: set[ast.AST]) -> dict[ast.expr, set[ast.AST]]:
    """The messages that views add after the history, from another list or in a loop, each with those views."""
    tracer, is_history = conversation.tracer, conversation.carries_replies
    found: defaultdict[ast.expr, set[ast.AST]] = defaultdict(set)
    homes = (Built(node, None) for node in conversation.stored_in if isinstance(node, ast.expr))
    kept = {turn.node for home in homes for turn in tracer.containers.elements(home)}
    for view in views:
        parts = tracer.containers.sources(Built(view, None)) if isinstance(view, ast.expr) else []
        later = list(takewhile(lambda part: not is_history(part), reversed(parts)))
        lists = later if len(later) < len(parts) else []
        growths = [g for g in tracer.containers.growths(view) if tree.called_name(g.node) != "insert"]
        growths = [] if tree.is_empty_display(view) else [g for g in growths if not copying_loop(tracer, g)]
        lists += [growth.added for growth in growths if growth.many and not is_history(growth.added)]
        turns = [turn.node for part in lists for v in tracer.values(part) for turn in tracer.containers.iterate(v)]
        for turn in (*turns, *(growth.added for growth in growths if not growth.many)):
            if isinstance(turn, ast.Dict) and turn not in kept:
                found[turn].add(view)
    return found


def _is_side_branch(conversation: Conversation, request: Request, view: ast.AST) -> bool:
    """Whether the list goes straight to a wrapper, and the reply to that one call is stored nowhere."""
    holder = parent(view)
    call = parent(holder) if isinstance(holder, ast.keyword) else holder
    tracer, chains = conversation.tracer, conversation.lifetime.chains
    if not isinstance(call, ast.Call) or all(chain[0] is not call for chain in chains(request.site)[1:]):
        return False
    stores = conversation.stores_of(request)
    is_stored_inside = any(chain[0] is call for store in stores for chain in chains(store.turn))
    reached = [*tracer.flow.aliases(call)]
    is_whole_reply = call in request.reply.wholes and not any(isinstance(parent(n), ast.Return) for n in reached)
    return is_whole_reply and not is_stored_inside and not assistant_turns(tracer, Reply(tracer, [call]))


def _views(conversation: Conversation, sent: ast.expr) -> set[ast.AST]:
    """The lists made for this request alone, on the way from the history."""
    stored_in = conversation.stored_in
    feeding = {source for node in stored_in for source in conversation.lists.get(node, [])}
    growths = conversation.tracer.containers.growths
    adding = {
        g.node
        for g in conversation.growths
        if g.many and {v.node for v in conversation.tracer.values(g.added)} & stored_in
    }
    feeding |= {node for node in conversation.lists if any(growth.node in adding for growth in growths(node))}
    augmented = [node for node in conversation.lists if isinstance(parent(node), ast.AugAssign)]
    feeding |= {node for node in augmented if not all(map(copied_from, conversation.lists[node]))}
    pending: list[ast.AST] = [value.node for value in conversation.tracer.values(sent) if isinstance(value, Built)]
    views: set[ast.AST] = set()
    while pending:
        node = pending.pop()
        sources = conversation.lists.get(node)
        is_kept = node in stored_in or node in feeding
        if sources and node not in views and not is_kept and not _becomes_history(conversation, node):
            views |= {node} if isinstance(node, ast.expr) else set()
            pending += sources
    return views


def _becomes_history(conversation: Conversation, node: ast.AST) -> bool:
    """Whether a list that holds the reply is made from this one, as in `history = sent + [reply]`."""
    holders = [tree.whole_list(store.turn) for store in conversation.stores]
    aliases = conversation.tracer.flow.aliases(node)
    return node in holders or any(tree.whole_list(alias) in holders for alias in aliases)


def _stored_before(conversation: Conversation, since: ast.AST, turn: ast.expr, views: set[ast.AST]) -> list[ast.expr]:
    """What enters the history between the making of the request and its reply."""
    holder = parent(turn)
    found = [e for e in getattr(holder, "elts", ()) if tree.start(e) < tree.start(turn)]
    chains = conversation.lifetime.chains
    of_views = {growth.node for view in views for growth in conversation.tracer.containers.growths(view)}
    for growth in (growth for growth in conversation.growths if growth.node not in of_views):
        # Order is judged in a function that leads to all three.
        steps = product(chains(since)[:8], chains(growth.node)[:8], chains(turn)[:8])
        places = ((a[0], b[0], c[0]) for a, b, c in steps if unit_of(a[0]) is unit_of(b[0]) is unit_of(c[0]))
        asked, added, stored = next(places, (turn, turn, turn))
        is_between = tree.end(asked) <= tree.start(added) <= tree.start(stored)
        if (
            is_between
            and not tree.contains(growth.node, turn)
            and (added is not stored or tree.start(growth.node) < tree.start(turn))
        ):
            found += getattr(growth.added, "elts", [growth.added]) if growth.many else [growth.added]
    return [element.value if isinstance(element, ast.Starred) else element for element in found]


def _is_same(conversation: Conversation, message: ast.expr, stored: ast.expr) -> bool:
    tracer = conversation.tracer
    if tree.same_code(message, stored):
        return True
    sent, kept = tracer.values(message), list(tracer.values(stored))
    kept += [
        item for value in kept if not isinstance(value.node, ast.Dict) for item in tracer.containers.iterate(value)
    ]
    if {value.node for value in sent} & {value.node for value in kept}:
        return True

    def contents(values: Iterable[Value]) -> set[ast.AST]:
        entries = (entry for value in values for entry in tracer.containers.field(value, "content"))
        return {found.node for entry in entries for found in tracer.values(entry.value, entry.frame)}

    return bool(contents(sent)) and contents(sent) <= contents(kept)


def _is_marked_copy(message: ast.expr) -> bool:
    function = tree.function_of(message)
    return (
        only_moves_marker(message)
        or (function is not None and "cache" in function.name)
        or bool(helper_called(message))
    )


def _last_writes(conversation: Conversation, views: set[ast.AST]) -> list[ast.expr]:
    """Assignments to the last message of a copy, or to its content."""
    aliases = conversation.tracer.flow.all_aliases(views)
    lasts = [
        above
        for alias in aliases
        if isinstance(above := parent(alias), ast.Subscript) and tree.literal(above.slice) == -1
    ]
    is_deep = any(tree.called_name(view) == "deepcopy" or isinstance(view, ast.ListComp) for view in views)
    targets = [*lasts, *(above for last in lasts if is_deep and isinstance(above := parent(last), ast.Subscript))]
    writes = [t for t in targets if isinstance(t.ctx, ast.Store) or (t not in lasts and growth_at(t))]
    return [w for w in writes if not only_moves_marker(tree.function_of(w) or tree.statement_of(w))]


def _pop_before_store(conversation: Conversation, request: Request) -> ast.Call | None:
    """`history.pop()` on the way from a successful request to storing its reply."""
    function = tree.function_of(request.site)
    turns = [store.turn for store in conversation.stores_of(request) if tree.function_of(store.turn) is function]
    for name, call in filter(None, map(tree.method_call, conversation.aliases)):
        if name == "pop" and not call.args and tree.function_of(call) is function:
            on_failure = tree.in_handler(call)
            exits = tree.always_exits(tree.block_of(tree.statement_of(call))) and not any(
                tree.statement_of(turn) in tree.following(tree.statement_of(call)) for turn in turns
            )
            if (
                not on_failure
                and not exits
                and any(tree.start(request.site) < tree.start(call) < tree.start(t) for t in turns)
            ):
                return call
    return None

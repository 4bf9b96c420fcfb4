"""Keeps the other readers of a history working once it also holds system messages."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.evaluation import Evaluator, Record, assuming
from fable_migrate.analysis.helper_calls import helper_called
from fable_migrate.analysis.history_edits import find_edits, only_moves_marker
from fable_migrate.analysis.lineage import copying_loop
from fable_migrate.analysis.tracing.containers import copied_from
from fable_migrate.analysis.tracing.values import Opaque
from fable_migrate.analysis.tree import parent
from fable_migrate.rewrite.code import Refusal, ref
from fable_migrate.rewrite.positions import counts_on_position, counts_turns, is_from_mark

if TYPE_CHECKING:
    from fable_migrate.rewrite.plan import Plan

_Loop = ast.For | ast.AsyncFor | ast.comprehension
_WALKS_TURNS = ("zip", "zip_longest", "map", "filter", "pairwise", "batched", "groupby", "islice", "iter")


def adapt_readers(plan: Plan, conversation: Conversation, *, has_extra_keys: bool) -> None:
    if not plan.is_first((conversation, has_extra_keys)):
        return
    if cuts := [edit for edit in find_edits(conversation) if edit.moves_turns]:
        raise Refusal(
            "the history is also cut, which could leave a system message where the API refuses it", cuts[0].node
        )
    for alias in _with_copies(conversation):
        is_read = isinstance(getattr(alias, "ctx", ast.Load()), ast.Load) and not helper_called(parent(alias))
        if is_read and not helper_called(alias) and _sees_difference(conversation, alias, has_extra_keys):
            plan.draft(alias).replace(alias, f"_dialogue({ref(alias)})")
    for request in conversation.requests:
        for entry in request.written("messages") if request not in conversation.moving else ():
            is_filtered = isinstance(entry.value, ast.Subscript) and counts_on_position(conversation, entry.value)
            if not (helper_called(entry.value) or is_filtered):
                plan.draft(entry.value).replace(entry.value, f"_dialogue({ref(entry.value)})")


def dialogue_readers(conversation: Conversation) -> Iterator[ast.expr]:
    """Where the turns are counted or gone through, other than to send them."""
    for alias in conversation.aliases:
        above = parent(alias)
        loop = parent(above) if isinstance(above, ast.comprehension) else above
        if isinstance(above, _Loop) and loop not in conversation.builders and not only_moves_marker(loop or above):
            yield alias
        elif isinstance(above, ast.Call) and tree.called_name(above) == "len":
            yield from [alias] if _is_a_count(conversation, above) else []


def _is_a_count(conversation: Conversation, length: ast.Call) -> bool:
    try:
        return counts_turns(conversation, length)
    except Refusal:
        return True


def _with_copies(conversation: Conversation) -> list[ast.expr]:
    """The history, and the copies and newest turns that are handed out and never sent."""
    found = list(conversation.aliases)
    for alias in found:
        copy = (tree.method_call(alias) or ("", parent(alias)))[1]
        is_whole = (
            tree.called_name(copy) in ("list", "tuple", "copy", "deepcopy") and copy and copied_from(copy) is alias
        )
        if copy and (is_whole or is_from_mark(conversation, copy)) and copy not in conversation.lists:
            found += [other for other in conversation.tracer.flow.aliases(copy) if other not in found]
    return found


def _sees_difference(conversation: Conversation, alias: ast.expr, has_extra_keys: bool) -> bool:
    above = parent(alias)
    name, call = tree.method_call(alias) or ("", None)
    if call and name == "pop" and not _pops_unanswered_turn(conversation, call):
        raise Refusal("turns are popped from the history by position", call)
    if tree.called_name(above) in ("map", "filter") and above in conversation.lists:
        raise Refusal("the history is converted before it is sent, which may lose a system message", above)
    if isinstance(above, ast.Subscript) and above.value is alias:
        return counts_on_position(conversation, above)
    if isinstance(above, ast.Call) and tree.called_name(above) == "len":
        return counts_turns(conversation, above)
    if tree.called_name(above) in _WALKS_TURNS or isinstance(tree.assigned_target(alias), ast.Tuple | ast.List):
        return above not in conversation.lists
    loop = parent(above) if above and tree.called_name(above) in ("enumerate", "reversed") else above
    return (
        isinstance(loop, _Loop) and tree.contains(loop.iter, alias) and _loop_minds(conversation, loop, has_extra_keys)
    )


def _pops_unanswered_turn(conversation: Conversation, call: ast.Call) -> bool:
    statement = tree.statement_of(call)
    if any('"user"' in ast.unparse(test).replace("'", '"') for test, wanted in tree.guards(call) if wanted):
        return True
    pops = [s for s in tree.block_of(statement) if isinstance(s, ast.Expr) and tree.called_name(s.value) == "pop"]
    on_failure = tree.in_handler(call)
    function = tree.function_of(call)
    later_stores = [
        s for s in conversation.stores if tree.function_of(s.turn) is function and tree.start(s.turn) > tree.start(call)
    ]
    follows_request = any(
        tree.function_of(r.site) is function and tree.start(r.site) < tree.start(call) for r in conversation.requests
    )
    return len(pops) < 2 and not call.args and (on_failure or (bool(later_stores) and follows_request))


def _loop_minds(conversation: Conversation, loop: _Loop, has_extra_keys: bool) -> bool:
    tracer = conversation.tracer
    names = [node for node in ast.walk(loop.target) if isinstance(node, ast.Name)]
    reads: list[ast.expr] = list(tracer.reaching.reads(names[-1], names[-1].id)) if names else []
    system = Record(role="system", content="text")
    evaluator = assuming(tracer, reads, system)
    live = [read for read in reads if evaluator.passes(tree.guards(read)) is not False]
    whole = parent(loop) if isinstance(loop, ast.comprehension) else loop
    copies = [growth.added for growth in conversation.growths if copying_loop(tracer, growth) is loop]
    copies += [whole.elt] if whole in conversation.lists and isinstance(whole, ast.ListComp) else []
    if copies:
        kept = [arm for copy in copies for arm in tree.arms(copy) if evaluator.passes(tree.guards(arm)) is not False]
        if not kept or not all(_copies_whole(conversation, arm, reads, has_extra_keys) for arm in kept):
            raise Refusal("the history is converted before it is sent, which may lose a system message", loop.iter)
        return False
    tests_role = [
        read
        for read in live
        if (found := tree.read_from(read)) and found[1] == "role" and isinstance(parent(found[0]), ast.Compare)
    ]
    if len(tests_role) == len(live) and _passes_over(evaluator, whole or loop):
        return False
    is_loaded = any(isinstance(value, Opaque) for alias in conversation.aliases for value in tracer.values(alias))
    if is_loaded and _builds_messages(whole):
        raise Refusal("the history is converted before it is saved, which may lose a system message", loop.iter)
    if len(names) > 1 and any(
        isinstance(parent(read), ast.Subscript) for read in tracer.reaching.reads(names[0], names[0].id)
    ):
        raise Refusal("the history is read by position", loop.iter)
    return True


def _passes_over(evaluator: Evaluator, loop: ast.AST) -> bool:
    """Whether a system message leaves no trace in the loop's result."""
    if isinstance(loop, ast.For | ast.AsyncFor):
        for statement in loop.body:
            taken = statement
            while isinstance(taken, ast.If) and evaluator.value(taken.test) is False and len(taken.orelse) == 1:
                taken = taken.orelse[0]
            outcome = evaluator.value(taken.test) if isinstance(taken, ast.If) else None
            if isinstance(taken, ast.If) and outcome is True and isinstance(taken.body[0], ast.Continue):
                return True
            if outcome is not False or getattr(taken, "orelse", None):
                return False
        return True
    element = getattr(loop, "elt", None) or loop.value  # type: ignore[attr-defined]
    neutral = {"any": False, "sum": False, "all": True}.get(tree.called_name(parent(loop)), ...)
    return evaluator.passes(tree.guards(element)) is False or evaluator.value(element) is neutral


def _builds_messages(node: ast.AST | None) -> bool:
    inner = list(ast.walk(node)) if node else []
    prints = any(tree.called_name(call) in ("print", "write", "markdown", "echo", "chat_message") for call in inner)
    return not prints and any(
        isinstance(n, ast.Dict) or tree.called_name(n) in ("append", "execute", "dumps") for n in inner
    )


def _copies_whole(
    conversation: Conversation, node: ast.expr, reads: list[ast.expr], has_extra_keys: bool, depth: int = 0
) -> bool:
    tracer = conversation.tracer
    if node in reads:
        return True
    if isinstance(node, ast.Dict):
        spreads = [value for key, value in zip(node.keys, node.values, strict=True) if key is None]
        role = tree.field_read(tree.dict_item(node, "role"))
        return any(spread in reads for spread in spreads) or (
            not has_extra_keys and role is not None and role[0] in reads
        )
    if isinstance(node, ast.Name):
        inner = list(filter(None, map(tree.assigned_value, tracer.reaching.bindings(node))))
    elif isinstance(node, ast.Call) and tree.called_name(node) in ("dict", "copy", "deepcopy"):
        return any(child in reads for child in ast.walk(node))
    elif isinstance(node, ast.Call):
        inner = [
            r
            for callee in tracer.calls.callees(tracer.calls.invocation(node))
            for r in tracer.results.returned(callee.node)
        ]
        reads = [
            *reads,
            *(found for given in node.args if given in reads for found in tracer.calls.reads_inside(given)),
        ]
    else:
        return False
    return (
        depth < 3
        and bool(inner)
        and all(_copies_whole(conversation, i, reads, has_extra_keys, depth + 1) for i in inner)
    )

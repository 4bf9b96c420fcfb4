"""Follows a reply's thinking blocks into the assistant turns that are built from it."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fable_migrate.analysis import tree
from fable_migrate.analysis.helper_calls import helper_called
from fable_migrate.analysis.replies import DUMPS, Reply, results_of
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import body_scope
from fable_migrate.analysis.tracing.containers import growth_adding, growth_at
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tree import parent

_CONVERSIONS_IN_A_ROW = 2


@dataclass(frozen=True)
class Conversion:
    """A loop that makes a new list from a reply's blocks."""

    loop: ast.For | ast.AsyncFor | ast.comprehension
    blocks: list[ast.expr]
    results: list[ast.AST]
    """Where the new list is made."""
    outputs: list[ast.expr]
    """What it adds for a thinking block. Empty if it leaves thinking out."""
    keeps_tool_calls: bool

    def keeps_thinking(self) -> bool:
        return _any_is_thinking(self.outputs)


def _any_is_thinking(outputs: Iterable[ast.expr]) -> bool:
    kinds = (tree.dict_item(output, "type") for output in outputs)
    return any(kind is None or tree.literal(kind) in (None, "thinking") for kind in kinds)


def mapped_lists(content: ast.expr) -> list[ast.AST]:
    """The list in `list(map(convert, content))` or `[*map(convert, content)]`."""
    holder = parent(parent(content) or content)
    made = parent(holder) if isinstance(holder, ast.Starred) else holder
    return [made] if made and (isinstance(made, ast.List) or tree.called_name(made) == "list") else []


def conversions(tracer: Tracer, reply: Reply, contents: list[ast.expr] | None = None) -> Iterator[Conversion]:
    """The conversions of the reply's content, or of lists that were made from it."""
    for loop, target in reply.loops(contents):
        blocks = reply.block_uses(target)
        comprehension = parent(loop)
        whole = comprehension if isinstance(loop, ast.comprehension) and comprehension else loop
        if isinstance(loop, ast.comprehension):
            made: list[tuple[list[ast.AST], ast.expr]] = []
            if isinstance(comprehension, ast.ListComp | ast.GeneratorExp):
                outer = parent(comprehension)
                made = [([outer if outer and tree.called_name(outer) == "list" else comprehension], comprehension.elt)]
        else:
            appends = (
                call.func.value for call in tree.walk_body(loop, ast.Call) if isinstance(call.func, ast.Attribute)
            )
            growths = [growth for growth in map(growth_at, appends) if growth and not growth.many]
            made = [([value.node for value in tracer.values(growth.target)], growth.added) for growth in growths]
        for results in dict.fromkeys(tuple(results) for results, _ in made):
            added = [element for lists, element in made if tuple(lists) == results]
            outputs = [output for element in added for output in _outputs(tracer, reply, element, blocks)]
            yield Conversion(
                loop, blocks, list(results), outputs, any("tool_use" in tree.shape(a) for a in [whole, *added])
            )


def _outputs(
    tracer: Tracer, reply: Reply, node: ast.expr, blocks: list[ast.expr], depth: int = 0
) -> Iterator[ast.expr]:
    """The versions of a thinking block that an expression can be: the block, a dump of it, or a new dict."""
    for arm in tree.arms(node):
        if reply.thinking_passes(arm, blocks) is False or depth > 4:
            continue
        callees = tracer.calls.callees(tracer.calls.invocation(arm)) if isinstance(arm, ast.Call) else ()
        inner = [result for callee in callees for result in tracer.results.returned(callee.node)]
        is_copy = isinstance(arm, ast.DictComp) or tree.called_name(arm) in (*DUMPS, "vars", "cast", "loads")
        is_dump = is_copy and any(n in blocks for n in ast.walk(arm))
        if not callees and (arm in blocks or isinstance(arm, ast.Dict) or is_dump or tree.dict_item(arm, "type")):
            yield arm
        elif isinstance(arm, ast.Name):
            inner = list(filter(None, map(tree.assigned_value, tracer.reaching.bindings(arm))))
        for expression in inner:
            yield from _outputs(tracer, reply, expression, blocks, depth + 1)


def turns_holding(contents: list[ast.expr]) -> list[ast.expr]:
    """The messages that have one of these expressions as their content."""
    holders = ((node, parent(node)) for node in contents)
    found = ((node, parent(above) if isinstance(above, ast.keyword) else above) for node, above in holders)
    return [
        turn
        for node, turn in found
        if isinstance(turn, ast.expr)
        and tree.dict_item(turn, "content") is node
        and (role := tree.dict_item(turn, "role"))
        and tree.literal(role) != "user"
    ]


def joined_lists(contents: list[ast.expr]) -> list[ast.AST]:
    """The lists that are made by putting one of these together with other blocks."""
    parts = [above for node in contents if isinstance(above := parent(node), ast.BinOp | ast.Starred)]
    return [
        next((a for a, _ in reversed(list(tree.enclosing(p))) if isinstance(a, ast.BinOp)), p)
        if isinstance(p, ast.BinOp)
        else parent(p) or p
        for p in parts
    ]


def stored_conversions(request: Request) -> list[Conversion]:
    """The conversions whose result becomes an assistant turn."""
    flow = request.tracer.flow

    def is_stored(conversion: Conversion) -> bool:
        lists = flow.all_aliases(conversion.results)
        return bool(turns_holding([*lists, *flow.all_aliases(joined_lists(lists))]))

    return list(filter(is_stored, conversions(request.tracer, request.reply)))


def contents_with_thinking(tracer: Tracer, reply: Reply) -> list[ast.expr]:
    """The reply's content, and the lists made from it that still hold its thinking."""
    mapped = (
        made
        for content, converter, blocks in reply.mappings()
        if _any_is_thinking(o for r in tracer.results.returned(converter) for o in _outputs(tracer, reply, r, blocks))
        for made in mapped_lists(content)
    )
    contents = newest = [*reply.contents, *tracer.flow.all_aliases(mapped)]
    for _ in range(_CONVERSIONS_IN_A_ROW):
        kept = (
            found
            for conversion in conversions(tracer, reply, newest)
            if conversion.keeps_thinking()
            for found in conversion.results
        )
        known = set(contents)
        newest = [alias for alias in tracer.flow.all_aliases(kept) if alias not in known]
        contents = [*contents, *newest]
    return contents


def assistant_turns(tracer: Tracer, reply: Reply) -> list[ast.expr]:
    """The messages built from the reply that still hold its thinking."""
    contents = contents_with_thinking(tracer, reply)
    added = (growth for growth in map(growth_adding, contents) if growth and growth.many)
    extended = [v.node for g in added for v in tracer.values(g.target) if tree.is_empty_display(v.node)]
    contents += tracer.flow.all_aliases([*joined_lists(contents), *extended])
    nested = reply.messages[len(reply.wholes) :]
    turns = [*turns_holding(contents), *_turns_given(tracer, contents), *_picked_from(reply)]
    return [*turns, *results_of(tracer, reply.wholes, "to_param"), *nested[:1]]


def _turns_given(tracer: Tracer, contents: list[ast.expr]) -> Iterator[ast.expr]:
    """The messages that get one of these as their content after they are made."""
    for slot in map(tree.assigned_target, contents):
        if isinstance(slot, ast.Subscript) and tree.literal(slot.slice) == "content":
            made = (value.node for value in tracer.values(slot.value) if isinstance(value.node, ast.Dict))
            own = (turn for turn in made if tree.function_of(turn) is tree.function_of(slot))
            yield from (turn for turn in own if tree.literal(tree.dict_item(turn, "role")) == "assistant")


def _picked_from(reply: Reply) -> Iterator[ast.expr]:
    """Dumps of the reply itself that keep just its role and content."""
    for whole in reply.wholes:
        copy = next((above for above, _ in tree.enclosing(whole) if isinstance(above, ast.DictComp)), whole)
        if isinstance(copy, ast.DictComp) or tree.called_name(copy) in DUMPS:
            texts = {node.value for node in ast.walk(copy) if isinstance(node, ast.Constant)}
            yield from [copy] if texts >= {"role", "content"} else []


def is_new_to_thinking(request: Request) -> bool:
    if request.typed("thinking", "disabled", "between_tools") or request.typed("tool_choice", "any", "tool"):
        return True
    thinks = request.only("thinking") and all(option.is_sent for option in request.options("thinking"))
    return not thinks and any(not selection.id.model.thinks_by_default for selection in request.models.moving)


def shows_thinking(request: Request) -> bool:
    """Whether the code reads the text of the reply's thinking, other than to send it back."""
    flow = request.tracer.flow
    deltas = [*request.events, *flow.fields(request.events, "delta")]
    reads = [
        *request.reply.reads("thinking"),
        *request.reply.reads("reasoningContent"),
        *flow.fields(deltas, "thinking"),
    ]
    return any(not tree.dict_item(parent(read), "signature") for read in reads)


def strips_thinking(tracer: Tracer, node: ast.AST, depth: int = 2) -> bool:
    """Whether the code, or a function that it calls, filters thinking blocks out of messages."""

    def compute() -> Iterator[bool]:
        for inner in tree.walk_body(node, ast.expr) + ([node] if isinstance(node, ast.Call) else []):
            if isinstance(inner, ast.Compare):
                yield _excludes_thinking(tracer, inner)
            elif isinstance(inner, ast.Call) and depth and not helper_called(inner):
                callees = (callee.node for callee in tracer.calls.callees(tracer.calls.invocation(inner)))
                yield any(body_scope(callee) and strips_thinking(tracer, callee, depth - 1) for callee in callees)
            elif isinstance(inner, ast.Call):
                yield helper_called(inner) in ("_without_thinking", "_drop_thinking")

    return any(tracer.memo.answer(("strips", node, depth), compute))


def _excludes_thinking(tracer: Tracer, test: ast.Compare) -> bool:
    kinds = test.comparators[0]
    is_constant = tree.dotted(kinds).rpartition(".")[2].isupper()
    written = [value.node for value in tracer.rough.values(kinds)] if is_constant else [kinds]
    if not any(tree.literal(inner) == "thinking" for node in written for inner in ast.walk(node)):
        return False
    around = [above for above, _ in tree.enclosing(test)]
    is_negated = isinstance(test.ops[0], ast.NotIn | ast.NotEq) != any(isinstance(a, ast.UnaryOp) for a in around)
    branch = next((above for above in around if isinstance(above, ast.If | ast.comprehension)), None)
    if isinstance(branch, ast.comprehension):
        kept = getattr(parent(branch), "elt", None)
        return is_negated and kept is not None and tree.field_read(kept) is None
    loop = next((above for above in around if isinstance(above, ast.For)), None)
    if not isinstance(branch, ast.If) or loop is None:
        # A predicate such as `is_thinking(block)`, which only a filter would call.
        return isinstance(tree.statement_of(test), ast.Return)

    def keeps(block: list[ast.stmt]) -> bool:
        appends = (n for s in block for n in ast.walk(s) if isinstance(n, ast.Call) and tree.called_name(n) == "append")
        return any(tree.same_code(given, loop.target) for call in appends for given in call.args)

    if is_negated:
        return keeps(branch.body)
    return not keeps(branch.body) and keeps(tree.following(branch) if tree.always_exits(branch.body) else branch.orelse)

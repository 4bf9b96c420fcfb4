"""What the code that converts a reply's blocks does when one of them is thinking."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.block_reads import unchecked_loops
from fable_migrate.analysis.evaluation import Unknown, assuming
from fable_migrate.analysis.replies import case_guards, thinking_block
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.thinking import (
    Conversion,
    mapped_lists,
    stored_conversions,
    turns_holding,
)
from fable_migrate.analysis.tracing.containers import growth_at
from fable_migrate.analysis.tree import parent

_Loop = ast.For | ast.AsyncFor | ast.comprehension


def raises_on_thinking(request: Request) -> Iterator[tuple[ast.Raise, ast.expr, ast.expr, ast.AST | None]]:
    """Each `raise` that a thinking block reaches, the content and block, and the converter or list to keep it."""
    for loop, target in request.reply.loops():
        blocks = request.reply.block_uses(target)
        converters = dict.fromkeys(
            tree.function_of(block) for block in blocks if not tree.contains(parent(loop) or loop, block)
        )
        for owner in filter(None, [loop, *converters]):
            for statement, block in _raises(request, owner, blocks):
                yield statement, loop.iter, block, _keeper(request, loop, owner)
    for content, converter, blocks in request.reply.mappings():
        for statement, block in _raises(request, converter, blocks):
            is_stored = turns_holding(request.tracer.flow.all_aliases(mapped_lists(content)))
            yield statement, content, block, converter if is_stored else None


def _raises(request: Request, owner: ast.AST, blocks: list[ast.expr]) -> Iterator[tuple[ast.Raise, ast.expr]]:
    evaluator = assuming(request.tracer, blocks, thinking_block())
    for statement in tree.walk_body(owner, ast.Raise):
        guards = [(test, wanted) for test, wanted in tree.guards(statement) if tree.contains(owner, test)]
        guards += case_guards(statement)
        outcomes = [(evaluator.value(test), wanted) for test, wanted in guards]
        is_reached = guards and all(not isinstance(o, Unknown) and bool(o) == wanted for o, wanted in outcomes)
        in_handler = any(
            isinstance(a, ast.ExceptHandler) and tree.contains(owner, a) for a, _ in tree.enclosing(statement)
        )
        if is_reached and not in_handler:
            yield statement, next(block for block in blocks if tree.contains(owner, block))


def _keeper(request: Request, loop: _Loop, owner: ast.AST) -> ast.AST | None:
    stored = next((conversion for conversion in stored_conversions(request) if conversion.loop is loop), None)
    if stored is None or isinstance(owner, tree.Def):
        return owner if stored else None
    return target_list(request, stored)


def partial_dumps(request: Request, conversion: Conversion) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each copy of a block that leaves out a field which thinking needs, and the block."""
    tracer = request.tracer
    for output in conversion.outputs:
        lists = [tree.keyword(output, "include")] if isinstance(output, ast.Call) else []
        if isinstance(output, ast.DictComp):
            tests = (t for t in output.generators[0].ifs if isinstance(t, ast.Compare) and isinstance(t.ops[0], ast.In))
            lists = [output.generators[0].iter, *(test.comparators[0] for test in tests)]
        values = (value for listed in lists if listed for value in tracer.values(listed))
        keys = {getattr(key, "value", None) for value in values for key in tracer.containers.iterate(value)}
        # Thinking text is empty by default, and the field is required all the same.
        drops_empty = isinstance(output, ast.DictComp) and any(
            tree.same_code(t, output.value) for t in output.generators[0].ifs
        )
        if drops_empty or ("type" in keys and "signature" not in keys):
            yield output, next(node for node in conversion.blocks if tree.contains(output, node))


def lone_calls(request: Request) -> list[ast.expr]:
    """Each `[block]` that stands for the whole of a reply with tools in an assistant turn."""
    blocks = request.reply.blocks if request.written("tools") else []
    lists: list[ast.expr] = [
        above for block in blocks if isinstance(above := parent(block), ast.List) and above.elts == [block]
    ]
    return [content for content in lists if turns_holding([content])]


def empty_filters(conversion: Conversion) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    """Each test that looks at whether thinking has text, and what is left of it without that."""
    for read in (found[0] for found in map(tree.read_from, conversion.blocks) if found and found[1] == "thinking"):
        operand = (tree.method_call(read) or ("", read))[1]
        test = parent(operand)
        branch = parent(test) if test else None
        decides = isinstance(branch, ast.comprehension) or (
            isinstance(branch, ast.If) and "append" in tree.shape(branch.body[0])
        )
        if isinstance(test, ast.BoolOp) and decides:
            rest = [value for value in test.values if value is not operand]
            yield test, rest[0] if len(rest) == 1 and isinstance(test.op, ast.And) else None


def failing_conversions(request: Request) -> list[Conversion]:
    """The stored conversions that would take a thinking block for text or a call, and can be made to keep it."""
    unchecked = list(unchecked_loops(request.tracer, request.reply))
    found = (c for c in stored_conversions(request) if c.loop.iter in unchecked) if unchecked else ()
    return [c for c in found if c.keeps_tool_calls and (target_list(request, c) or sole_element(request, c))]


def sole_element(request: Request, conversion: Conversion) -> ast.expr | None:
    """What a comprehension with no filter makes of each block, where those are the SDK's objects."""
    loop, whole = conversion.loop, parent(conversion.loop)
    is_plain = isinstance(loop, ast.comprehension) and not loop.ifs and request.reply.holds_objects(loop.iter)
    return whole.elt if is_plain and isinstance(whole, ast.ListComp) and len(whole.generators) == 1 else None


def target_list(request: Request, conversion: Conversion) -> ast.expr | None:
    """The list that the conversion's loop appends to, where its blocks are the SDK's objects."""
    aliases = (
        request.tracer.flow.all_aliases(conversion.results) if request.reply.holds_objects(conversion.loop.iter) else []
    )
    return next((alias for alias in aliases if growth_at(alias) and tree.contains(conversion.loop, alias)), None)

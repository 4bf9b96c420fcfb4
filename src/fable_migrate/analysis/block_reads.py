"""How code reads a reply's blocks, and whether it checks their type first."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.replies import DUMPS, Reply
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import source_text
from fable_migrate.analysis.thinking import conversions, is_new_to_thinking, stored_conversions, turns_holding
from fable_migrate.analysis.tracing.containers import growth_adding
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Const
from fable_migrate.analysis.tree import parent

TOOL_FIELDS = frozenset({"input", "name", "id", "toolUse"})
_LOGS = re.compile(r"(?i)^[\w.]*(?:log|debug|warn)")


def fields_read(tracer: Tracer, block: ast.expr) -> set[object]:
    return {read[1] for read in map(tree.read_from, tracer.flow.aliases(block)) if read}


def can_fail(reader: ast.expr) -> bool:
    """`.get` and `getattr` with a default do not fail on a block that lacks the field."""
    return not isinstance(reader, ast.Call) and not _is_caught(reader)


def _is_caught(node: ast.AST) -> bool:
    attempts = (above for above, child in tree.enclosing(node) if isinstance(above, ast.Try) and child in above.body)
    caught = (ast.unparse(handler.type) for attempt in attempts for handler in attempt.handlers if handler.type)
    return any(
        re.search("Index|Attribute|Key|Lookup", names) and "Runtime" not in names and "Exception" not in names
        for names in caught
    )


def is_guarded(request: Request, content: ast.expr, pick: ast.Subscript) -> bool:
    """Whether the code has its own answer for a reply that lacks the block."""
    reader = tree.read_from(pick)
    if _is_caught(pick) or (reader and len(getattr(reader[0], "args", ())) > 1) or tree.is_defaulted(content):
        return True
    tests = [test for test, _ in tree.guards(pick)] + [
        above for above, _ in tree.enclosing(pick) if isinstance(above, ast.BoolOp)
    ]
    return any(node is not content and node in request.reply.content_set for test in tests for node in ast.walk(test))


def unchecked_loops(tracer: Tracer, reply: Reply) -> Iterator[ast.expr]:
    """The contents looped over by code that would fail on a thinking block, there or in a list made from it."""
    for loop, target in reply.loops():
        if _fails_on_thinking(reply, target):
            yield loop.iter
    for content in reply.contents:
        above = parent(content) or content
        if tree.called_name(above) == "enumerate":
            pair = getattr(getattr(parent(above), "target", None), "elts", [])
            yield from [content] if any(_fails_on_thinking(reply, block) for block in pair[1:]) else []
        elif isinstance(above, ast.Call) and tree.called_name(above) == "map":
            yield from [content] if re.search(r"getter\('text'\)", tree.shape(above.args[0])) else []
    for kept in conversions(tracer, reply):
        lists = tracer.flow.all_aliases(kept.results) if set(kept.outputs) & set(kept.blocks) else []
        if not turns_holding(lists) and any(_fails_on_thinking(reply, target) for _, target in reply.loops(lists)):
            yield kept.loop.iter


def unchecked_dumps(tracer: Tracer, reply: Reply) -> Iterator[ast.expr]:
    """The lists of dumped blocks that are read as if all were text: by position, or in a loop that only reads."""
    dumped = (c for c in conversions(tracer, reply) if any(tree.called_name(output) in DUMPS for output in c.outputs))
    lists = tracer.flow.all_aliases(result for conversion in dumped for result in conversion.results)
    for blocks, (pick, index) in ((blocks, read) for blocks in lists if (read := tree.read_from(blocks))):
        fields = fields_read(tracer, pick) if index == 0 else set()
        yield from [blocks] if fields & {"text", "input"} and "thinking" not in fields else []
    for loop, target in reply.loops(lists):
        is_copied = any(map(growth_adding, reply.block_uses(target)))
        yield from [loop.iter] if _fails_on_thinking(reply, target) and not is_copied else []


def _fails_on_thinking(reply: Reply, target: ast.expr) -> bool:
    blocks = reply.block_uses(target)
    reads = [read[0] for block in blocks if (read := tree.read_from(block)) and read[1] in ("text", *TOOL_FIELDS)]
    exposed = (read for read in reads if can_fail(read) and reply.thinking_passes(read, blocks) is True)
    return any(not _has_other_guard(read) for read in exposed)


def _has_other_guard(read: ast.expr) -> bool:
    """`isinstance(block, dict)` and the like leave open whether the read is reached."""
    return any("isinstance" in source_text(test) and "dict" in source_text(test) for test, _ in tree.guards(read))


def misled_loops(request: Request) -> Iterator[ast.expr]:
    """The contents looped over by code that never saw thinking, and would run but give another result."""
    if not is_new_to_thinking(request):
        return
    stored = [conversion.loop for conversion in stored_conversions(request)]
    for loop, target in request.reply.loops():
        whole = parent(loop) if isinstance(loop, ast.comprehension) else loop
        blocks = request.reply.block_uses(target)
        # A loop that also meets the program's own turns, or passes blocks on, may be what keeps the thinking.
        is_reply_only = not any(isinstance(value, Built | Const) for value in request.tracer.values(loop.iter))
        is_passed_on = loop in stored or any(map(growth_adding, blocks))
        if whole and is_reply_only and not is_passed_on and "thinking" not in source_text(whole).lower():
            yield from [loop.iter] if _is_misled(request.reply, whole, blocks) else []


def _is_misled(reply: Reply, loop: ast.AST, blocks: list[ast.expr]) -> bool:
    def is_reached(node: ast.AST) -> bool:
        return reply.thinking_passes(node, blocks) is True

    if isinstance(loop, ast.For):
        last = loop.body[-1]
        while isinstance(last, ast.If) and last.orelse:
            last = last.orelse[-1]
        is_other = last is not loop.body[-1] and isinstance(last, ast.Expr) and not _LOGS.search(tree.shape(last))
        failing = (s for s in loop.body if isinstance(s, ast.Assert) and reply.with_thinking(s.test, blocks) is False)
        return any(map(is_reached, failing)) or ((is_other or isinstance(last, ast.Return)) and is_reached(last))
    element, user = getattr(loop, "elt", loop), parent(loop)
    if not isinstance(element, ast.expr) or not is_reached(element):
        return False
    if tree.called_name(user) in ("all", "any"):
        return reply.with_thinking(element, blocks) is (tree.called_name(user) == "any")
    separator = tree.literal(getattr(getattr(user, "func", None), "value", None))
    is_text = tree.called_name(user) in ("join", "next") and "text" in tree.shape(element)
    return is_text and (separator != "" or reply.with_thinking(element, blocks) != "")

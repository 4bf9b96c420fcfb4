"""How code reads a reply's blocks and stream events, and whether it checks their type first."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.evaluation import Record, assuming
from fable_migrate.analysis.replies import Reply
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import source_text
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tree import parent

TOOL_FIELDS = frozenset({"input", "name", "id", "toolUse"})


def fields_read(tracer: Tracer, block: ast.expr) -> set[object]:
    return {read[1] for read in map(tree.read_from, tracer.flow.aliases(block)) if read}


def _is_strict_read(reader: ast.expr) -> bool:
    """`.get` and `getattr` with a default do not fail on a block that lacks the field."""
    return not isinstance(reader, ast.Call)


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
    if _is_caught(pick) or (reader and not _is_strict_read(reader[0])) or tree.is_defaulted(content):
        return True
    tests = [test for test, _ in tree.guards(pick)] + [
        above for above, _ in tree.enclosing(pick) if isinstance(above, ast.BoolOp)
    ]
    return any(node is not content and node in request.reply.content_set for test in tests for node in ast.walk(test))


def unchecked_loops(reply: Reply) -> Iterator[ast.expr]:
    """The contents looped over by code that would fail on a thinking block."""
    for loop, target in reply.loops():
        blocks = reply.block_uses(target)
        reads = [read[0] for block in blocks if (read := tree.read_from(block)) and read[1] in ("text", *TOOL_FIELDS)]
        exposed = (
            r for r in reads if _is_strict_read(r) and not _is_caught(r) and reply.thinking_passes(r, blocks) is True
        )
        if any(not _has_other_guard(read) for read in exposed):
            yield loop.iter


def _has_other_guard(read: ast.expr) -> bool:
    """`isinstance(block, dict)` and the like leave open whether the read is reached."""
    return any("isinstance" in source_text(test) and "dict" in source_text(test) for test, _ in tree.guards(read))


def unchecked_deltas(request: Request) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each test that lets any delta through to a read of its text, with the expression for the delta."""
    events = request.events
    event = Record(type="content_block_delta", delta=Record(type="signature_delta", signature="signed"))
    evaluator = assuming(request.tracer, events, event)
    for delta in (read[0] for read in map(tree.read_from, events) if read and read[1] == "delta"):
        reader = tree.read_from(delta)
        if reader and reader[1] == "text" and _is_strict_read(reader[0]) and not _is_caught(delta):
            guards = tree.guards(delta)
            tests = [
                t
                for t, wanted in guards
                if wanted and "content_block_delta" in source_text(t) and isinstance(parent(t), ast.If)
            ]
            if tests and evaluator.passes(guards) is True and tree.is_plain(delta):
                yield tests[0], delta

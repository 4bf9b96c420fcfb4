"""How code reads a reply's blocks and stream events, and whether it checks their type first."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.evaluation import Record, assuming
from fable_migrate.analysis.replies import Reply, thinking_block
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
    if _is_caught(pick) or (reader and len(getattr(reader[0], "args", ())) > 1) or tree.is_defaulted(content):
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


_THINKING_EVENTS = (
    ("content_block_delta", "delta", Record(type="signature_delta", signature="signed")),
    ("content_block_start", "content_block", thinking_block()),
)
_TYPE_THAT_HAS: dict[str, dict[object, str]] = {
    "delta": {"text": "text_delta", "partial_json": "input_json_delta"},
    "content_block": {"text": "text", "name": "tool_use", "id": "tool_use", "input": "tool_use"},
}


def unchecked_events(request: Request) -> Iterator[tuple[ast.expr, ast.expr, str]]:
    """Each test that lets a stream's thinking through to a read, the part read, and the type that the read expects."""
    flow, events = request.tracer.flow, request.events
    for kind, field, thinking in _THINKING_EVENTS:
        evaluator = assuming(request.tracer, events, Record({"type": kind, "index": 0, field: thinking}))
        for part in (read[0] for read in map(tree.read_from, events) if read and read[1] == field):
            expected = _TYPE_THAT_HAS[field].get(_key_read(part))
            if expected and (test := _lets_through(part, kind)) and evaluator.passes(tree.guards(part)) is True:
                yield test, part, expected
    for part in flow.fields(flow.fields(events, "contentBlockDelta"), "delta"):
        is_unchecked = _key_read(part) == "text" and not any("text" in tree.shape(t) for t, _ in tree.guards(part))
        if is_unchecked and (test := _lets_through(part, "contentBlockDelta")):
            yield test, part, ""


def early_stops(request: Request) -> Iterator[ast.expr]:
    """Each `"content_block_stop"` that ends the reading of a stream, which the end of thinking now does too."""
    stop = Record(type="content_block_stop", index=0, content_block=thinking_block())
    evaluator = assuming(request.tracer, request.events, stop)
    for test in map(parent, request.tracer.flow.fields(request.events, "type")):
        branch = parent(test) if test else None
        is_stop = isinstance(test, ast.Compare) and tree.literal(test.comparators[0]) == "content_block_stop"
        exit_ = branch.body[0] if is_stop and isinstance(branch, ast.If) else None
        if (
            isinstance(exit_, ast.Break | ast.Return)
            and tree.loops_around(exit_)
            and evaluator.passes(tree.guards(exit_))
        ):
            yield from getattr(test, "comparators", ())


def _key_read(part: ast.expr) -> object:
    """The field that is read from it in a way that fails if there is none."""
    reader = tree.read_from(part)
    return reader[1] if reader and _is_strict_read(reader[0]) and tree.is_plain(part) and not _is_caught(part) else None


def _lets_through(part: ast.expr, kind: str) -> ast.expr | None:
    tests = (test for test, wanted in tree.guards(part) if wanted and isinstance(parent(test), ast.If))
    return next((test for test in tests if kind in source_text(test) and not isinstance(part, ast.Name)), None)

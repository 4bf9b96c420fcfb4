"""How code reads a stream's events, and whether it checks their type first."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from fable_migrate.analysis import tree
from fable_migrate.analysis.block_reads import can_fail
from fable_migrate.analysis.evaluation import Record, assuming
from fable_migrate.analysis.replies import case_guards, thinking_block
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import source_text
from fable_migrate.analysis.tree import parent

_TYPE_THAT_HAS: dict[str, dict[object, str]] = {
    "delta": {"text": "text_delta", "partial_json": "input_json_delta"},
    "content_block": {"text": "text", "name": "tool_use", "id": "tool_use", "input": "tool_use"},
}


@dataclass(frozen=True)
class UncheckedRead:
    part: ast.expr
    """The delta or block that is read."""
    expected: str
    """The type that has the field. Empty for Converse, whose deltas have no type."""
    test: ast.expr | None = None
    """The test that lets thinking through, if it can be narrowed to that type."""


def thinking_reaches(request: Request, node: ast.AST, stage: str) -> bool | None:
    """Whether `node` runs for the "start", "delta" or "stop" event of a thinking block."""
    event = Record(type=f"content_block_{stage}", index=0)
    event.class_name = f"ContentBlock{stage.title()}Event"
    if stage == "delta":
        event["delta"] = Record(type="signature_delta", signature="signed")
        event["delta"].class_name = "SignatureDelta"
    else:
        event["content_block"] = thinking_block()
    return assuming(request.tracer, request.events, event).passes([*tree.guards(node), *case_guards(node)])


def unchecked_events(request: Request) -> Iterator[UncheckedRead]:
    flow, events = request.tracer.flow, request.events
    for stage, field in (("delta", "delta"), ("start", "content_block"), ("stop", "content_block")):
        parts = flow.fields(events, field)
        for part in parts:
            expected = _TYPE_THAT_HAS[field].get(_key_read(part))
            if expected and _is_only_for(request, part, stage, expected):
                yield UncheckedRead(part, expected, _narrowable(part, f"content_block_{stage}", parts))
    parts = flow.fields(flow.fields(events, "contentBlockDelta"), "delta")
    for part in parts:
        is_unchecked = _key_read(part) == "text" and not any("text" in tree.shape(t) for t, _ in tree.guards(part))
        if is_unchecked and (test := _narrowable(part, "contentBlockDelta", parts)):
            yield UncheckedRead(part, "", test)


def _is_only_for(request: Request, part: ast.expr, stage: str, expected: str) -> bool:
    """Whether the kind of event alone lets thinking through. Other state, such as the open block's type, may not."""
    tests = [test for test, _ in (*tree.guards(part), *case_guards(part))]
    inner = list(takewhile(lambda test: not re.search(f"(?i)block_?{stage}", ast.unparse(test)), tests))
    has_state = any(set(request.events).isdisjoint(ast.walk(test)) and "type" in ast.unparse(test) for test in inner)
    is_named = any(repr(expected) in ast.unparse(test) for test in tests)
    return len(inner) < len(tests) and not (has_state or is_named) and thinking_reaches(request, part, stage) is True


def early_stops(request: Request) -> Iterator[ast.expr]:
    """Each `"content_block_stop"` that ends the reading of a stream, which the end of thinking now does too."""
    for test in map(parent, request.tracer.flow.fields(request.events, "type")):
        branch = parent(test) if test else None
        is_stop = isinstance(test, ast.Compare) and tree.literal(test.comparators[0]) == "content_block_stop"
        exit_ = branch.body[0] if is_stop and isinstance(branch, ast.If) else None
        if isinstance(exit_, ast.Break | ast.Return) and tree.loops_around(exit_):
            yield from getattr(test, "comparators", ()) if thinking_reaches(request, exit_, "stop") else ()


def _key_read(part: ast.expr) -> object:
    """The field that is read from it in a way that fails if there is none."""
    reader = tree.read_from(part)
    return reader[1] if reader and can_fail(reader[0]) and tree.is_plain(part) else None


def _narrowable(part: ast.expr, kind: str, parts: list[ast.expr]) -> ast.expr | None:
    """The test of the event's kind, if its branch reads nothing else from such parts."""
    for test, wanted in () if isinstance(part, ast.Name) else tree.guards(part):
        branch = parent(test)
        if wanted and isinstance(branch, ast.If | ast.comprehension) and kind in source_text(test):
            code = branch.body if isinstance(branch, ast.If) else [parent(branch) or branch]
            inside = (other for other in parts if any(tree.contains(node, other) for node in code))
            return test if {_key_read(other) for other in inside} == {_key_read(part)} else None
    return None

"""What a request's `tool_choice` forces, and what the code around it expects."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from fable_migrate.analysis import tree
from fable_migrate.analysis.block_reads import TOOL_FIELDS, fields_read
from fable_migrate.analysis.request import Option, Request
from fable_migrate.analysis.schemas import tools_of
from fable_migrate.analysis.scopes import source_text
from fable_migrate.analysis.tracing.values import Opaque
from fable_migrate.analysis.tree import parent

if TYPE_CHECKING:
    from fable_migrate.analysis.survey import Survey


def forced_options(request: Request) -> list[Option]:
    if request.route.name == "converse":
        field = request.tracer.containers.field
        return [o for o in request.options("tool_choice") if field(o.value, "any") or field(o.value, "tool")]
    return request.typed("tool_choice", "any", "tool") if request.route.is_messages_body else []


def required_name(request: Request, option: Option) -> str | ast.expr | None:
    """The forced tool: its name where that is written out, the expression for it, or None for any tool."""
    tracer = request.tracer
    nested = [
        v for entry in tracer.containers.field(option.value, "tool") for v in tracer.values(entry.value, entry.frame)
    ]
    entries = [entry for value in nested or [option.value] for entry in tracer.containers.field(value, "name")]
    if not entries:
        return None
    name = tracer.constant(entries[0].value, entries[0].frame)
    is_written_here = tree.contains(option.arm, entries[0].value) and not isinstance(entries[0].value, ast.Constant)
    return name if isinstance(name, str) and not is_written_here else entries[0].value


def has_rivals(request: Request) -> bool:
    """Whether a reply could call another tool than the one that is forced by name."""
    tools = tools_of(request)
    is_named = any(required_name(request, option) is not None for option in forced_options(request))
    return is_named and (len(tools) > 1 or any(isinstance(tool, Opaque) for tool in tools))


def checks_for_call(request: Request, guards: Sequence[tuple[ast.expr, bool]] = ()) -> bool:
    """Whether a reply without the call already leads to an error or another attempt, where `guards` force it."""
    expected = {(tree.shape(test), wanted) for test, wanted in (*guards, *tree.guards(request.site))}
    tests = (parent(read) for read in request.tracer.flow.fields(request.reply.wholes, "stop_reason"))
    checks = (test for test in tests if test and _raises_without_call(test) and _shapes(test) <= expected)
    if any(checks) and not has_rivals(request):
        return True
    for content in request.reply.contents:
        pick = parent(content)
        if isinstance(pick, ast.Subscript) and not isinstance(content, ast.Name):
            fields = fields_read(request.tracer, pick)
            is_read_whenever_forced = _shapes(pick) <= expected
            if is_read_whenever_forced and not has_rivals(request) and fields & TOOL_FIELDS and "text" not in fields:
                return True
        statement = tree.statement_of(content)
        if "tool_use" in source_text(statement) or "ToolUse" in source_text(statement):
            names = {
                node.id
                for node in ast.walk(statement)
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
            }
            for later in tree.following(statement):
                is_test = isinstance(later, ast.If) and any(tree.dotted(node) in names for node in ast.walk(later.test))
                if isinstance(later, ast.Raise) or (
                    is_test and isinstance(later, ast.If) and isinstance(later.body[-1], ast.Raise)
                ):
                    return True
    return False


def _shapes(node: ast.AST) -> set[tuple[str, bool]]:
    return {(tree.shape(test), wanted) for test, wanted in tree.guards(node)}


def _raises_without_call(test: ast.AST) -> bool:
    branch = parent(test)
    is_raising = isinstance(branch, ast.If) and isinstance(branch.body[-1], ast.Raise)
    return is_raising and tree.shape(test).endswith("!= 'tool_use'")


def ends_on_text_reply(survey: Survey, request: Request, forced: list[Option]) -> bool:
    """`any` on every round of a loop that only a reply without a call can end."""
    loops = tree.loops_around(request.site)
    is_always_any = (
        forced and len(list(request.options("tool_choice"))) == 1 and required_name(request, forced[0]) is None
    )
    if not loops or not is_always_any or not request.only("tool_choice"):
        return False
    if not any(tree.contains(loops[0], place) for c in survey.conversations_of(request) for place in c.tool_results):
        return False
    exits = [*tree.walk_body(loops[0], ast.Return), *tree.walk_body(loops[0], ast.Break)]
    tests = [[t for t, _ in tree.guards(exit_) if tree.contains(loops[0], t)] for exit_ in exits]
    no_call = re.compile(r".*stop_reason.*|not \w*(tool|call|use|result)\w*|\w*(tool|call|use)\w* is None")
    is_endless = not isinstance(loops[0], ast.While) or isinstance(loops[0].test, ast.Constant)
    return is_endless and bool(tests) and all(len(own) == 1 and no_call.fullmatch(source_text(own[0])) for own in tests)

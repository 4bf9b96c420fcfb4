"""The system messages that a project writes itself: where they stand, and which betas they need."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.endings import last_messages, roles
from fable_migrate.analysis.lifetime import Lifetime
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import module_of
from fable_migrate.analysis.tracing.values import Built
from fable_migrate.api.platforms import Beta


def _lists(request: Request) -> list[Built]:
    """The lists that are sent as they are. One that passes through a loop may have its system messages taken out."""
    tracer = request.tracer
    found = [option.value for option in request.options("messages") if isinstance(option.value, Built)]
    for value in found:
        sources = [] if isinstance(value.node, ast.Subscript) else tracer.containers.sources(value)
        found += [
            v
            for source in sources
            for v in tracer.values(source, value.frame)
            if isinstance(v, Built) and v not in found
        ]
    return found


def _is_instruction(request: Request, message: ast.expr) -> bool:
    """A system message with content. One that only sets the effort may stand anywhere."""
    contents = [tree.dict_item(value.node, "content") for value in request.tracer.values(message)]
    has_content = any(content is not None and tree.shape(content) != "[]" for content in contents)
    return roles(request.tracer, message) == {"system"} and has_content and request.reaches(message) is True


def misplaced(request: Request) -> Iterator[tuple[ast.expr, ast.expr | None, bool]]:
    """Each such message, the neighbour at fault (None at the start), and whether that neighbour comes after it."""
    tracer = request.tracer
    whole = {option.value.node for option in request.options("messages")}
    for value in _lists(request):
        elements = getattr(value.node, "elts", [])
        pairs = [
            *zip(
                [None, *elements] if value.node in whole else elements,
                elements[value.node not in whole :],
                strict=False,
            )
        ]
        for growth in tracer.containers.growths(value.node):
            if not growth.many and tree.called_name(growth.node) == "append" and _has_system_text(growth.added):
                before = last_messages(tracer, growth.target)
                pairs += [(last, growth.added) for last in before]
                pairs += [(growth.added, turn) for turn in ([] if before else _opening_turns(request, growth.added))]
        for first, second in pairs:
            if isinstance(first, ast.Starred) or isinstance(second, ast.Starred):
                continue
            if first is not None and _is_instruction(request, first) and roles(tracer, second) == {"user"}:
                yield first, second, True
            elif _is_instruction(request, second) and (first is None or roles(tracer, first) == {"assistant"}):
                is_last_pair = elements[-2:-1] == [second] and first is not None
                yield (second, elements[-1], True) if is_last_pair else (second, first, False)


def _opening_turns(request: Request, message: ast.expr) -> list[ast.expr]:
    """If the message is added between two calls of the function that asks: the turn which that function adds."""
    tracer, asking, adding = request.tracer, tree.function_of(request.site), tree.function_of(message)
    if not (asking and adding and _is_instruction(request, message)):
        return []
    chains = Lifetime(tracer, [], []).chains(message)
    is_apart = all(tree.function_of(chain[0]) is not asking for chain in chains)
    is_alone = sum(tree.called_name(call) in ("append", "extend") for call in tree.walk_body(adding, ast.Call)) == 1
    sent = [turn for entry in request.given("messages") for turn in last_messages(tracer, entry.value)]
    own = [turn for turn in sent if tree.function_of(turn) is asking and not tree.guards(turn)]
    earlier = [turn for turn in own if tree.start(turn) < tree.start(request.site)]
    return earlier[:1] if is_apart and is_alone else []


def _has_system_text(node: ast.AST) -> bool:
    text = module_of(node).source.text
    return '"system"' in text or "'system'" in text


def betas_needed(request: Request) -> dict[frozenset[Beta], tuple[ast.AST, str]]:
    """For each beta field that the request sends, the headers that allow it."""
    tracer, containers = request.tracer, request.tracer.containers
    found: dict[frozenset[Beta], tuple[ast.AST, str]] = {}
    for entry in request.nested("thinking", "block_binding"):
        found[frozenset({Beta.BINDING_CONTROLS})] = (entry.value, "block_binding")
    if not tracer.codebase.mentions("clear_at", '"output_config"', "'output_config'", "tool_addition", "tool_removal"):
        return found
    for message in (
        m for value in _lists(request) for m in containers.elements(value) if "system" in containers.texts(m, "role")
    ):
        for field, beta in (("clear_at", Beta.CLEAR_AT), ("output_config", Beta.EFFORT_MESSAGE)):
            found |= {frozenset({beta}): (entry.value, field) for entry in containers.field(message, field)}
        contents = (
            v for entry in containers.field(message, "content") for v in tracer.values(entry.value, entry.frame)
        )
        for block in (block for content in contents for block in containers.iterate(content)):
            for kind in containers.texts(block, "type") & {"tool_addition", "tool_removal"}:
                by_name = [] if "tool_definition" in tree.shape(block.node) else [Beta.TOOL_CHANGES]
                found[frozenset({Beta.INLINE_TOOLS, *by_name})] = (block.node, str(kind))
    return found

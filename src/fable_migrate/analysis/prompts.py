"""Takes a prompt apart into literal text and the expressions between, to see which part of it varies."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from string import Formatter, Template

from fable_migrate.analysis import tree
from fable_migrate.analysis.tracing.calls import argument_for, owner_of
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Const, Instance
from fable_migrate.analysis.variation import Variation

HOLE = "\ufffc"
"""Stands in a prompt's outline for a value that is constant but not literal."""
CHANGE = "\ufffd"
"""Stands for a value that varies."""
_SENTENCE_END = re.compile(r"(?<=[.!?])[ \t]+(?=\S)|[ \t]*\n\s*")
_HEADING = re.compile(r"(?:^|\n)[ \t]*(?:#[^\n]*|<[^/\n][^\n]*>|[^\n]*:|[-=]{3,})\s*$")
_SUBSTITUTES = ("substitute", "safe_substitute")
_TIDY = ("strip", "rstrip", "lstrip", "dedent", "cleandoc", "str")


class Outliner:
    """An outline is the prompt's text with `HOLE` and `CHANGE` for its computed parts."""

    def __init__(self, tracer: Tracer, variation: Variation) -> None:
        self._tracer = tracer
        self._variation = variation

    def outline(self, node: ast.expr, depth: int = 0) -> str:
        if isinstance(node, ast.Constant):
            return str(node.value or "")
        text = "".join(self._parts(node, depth + 1)) if depth < 8 else HOLE
        if CHANGE not in text and self._variation.cause(node):
            return CHANGE
        return text

    def reads_history(self, node: ast.expr | None) -> bool:
        """Such code may get an edit of its own, so it cannot be spelled anew."""
        return node is not None and not self._variation.conversation.alias_set.isdisjoint(ast.walk(node))

    def _parts(self, node: ast.expr, depth: int) -> Iterator[str]:
        if isinstance(node, ast.JoinedStr):
            yield from (self.outline(part, depth - 1) for part in node.values)
        elif isinstance(node, ast.FormattedValue):
            text = self.outline(node.value, depth)
            yield (CHANGE if CHANGE in text else HOLE) if node.format_spec or node.conversion != -1 else text
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            yield from (self.outline(term, depth) for term in tree.operands(node))
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
            yield re.sub(
                r"%.*", CHANGE if self._variation.cause(node) else HOLE, self.outline(node.left, depth), flags=re.DOTALL
            )
        elif isinstance(node, ast.IfExp):
            yield self._any_of([self.outline(arm, depth) for arm in tree.arms(node)], node)
        elif isinstance(node, ast.Attribute) and (results := self._property_results(node)):
            yield self._any_of([self.outline(result, depth) for result in results], node)
        elif isinstance(node, ast.Name):
            yield from self._variable(node, depth)
        elif isinstance(node, ast.Call):
            yield from self._call(node, depth)
        else:
            yield self._literal_text(node)

    def _literal_text(self, node: ast.expr) -> str:
        """The text of a named constant. What today's callers happen to pass is no constant."""
        values = self._tracer.values(node)
        value = values[0] if len(values) == 1 else None
        is_named = isinstance(value, Const) and tree.assigned_target(value.node) and not tree.function_of(value.node)
        is_field = isinstance(node, ast.Attribute) and not node.attr.isupper()
        return (
            str(getattr(value, "value", "")) if is_named and not is_field and not self._variation.cause(node) else HOLE
        )

    def _property_results(self, node: ast.Attribute) -> list[ast.expr]:
        tracer = self._tracer
        owners = (owner for owner in tracer.values(node.value) if isinstance(owner, Instance))
        getters = dict.fromkeys(getter.node for owner in owners for getter in tracer.objects.methods(owner, node.attr))
        return [result for getter in getters for result in tracer.results.returned(getter)]

    def _variable(self, node: ast.Name, depth: int) -> Iterator[str]:
        reaching = self._tracer.reaching
        bindings = reaching.bindings(node)
        owner = reaching.owner(node, node.id)
        steps = [
            b for b in (reaching.all_bindings(owner, node.id) if owner else []) if tree.start(b) < tree.start(node)
        ]
        value = tree.assigned_value(bindings[0]) if len(bindings) == 1 else None
        if value and (self._variation.cause(node) or isinstance(self._tracer.constant(node), str)):
            yield self.outline(value, depth)
        elif len(bindings) == 1 and isinstance(bindings[0], ast.arg) and self._variation.cause(node):
            callers = self._tracer.calls.callers(owner_of(bindings[0]))
            given = [argument_for(bindings[0], callee, call) for call, callee in callers]
            yield self._any_of([self.outline(g, depth) if g else "" for g in given] or [""], node)
        elif len(steps) > 1 and (first := tree.assigned_value(steps[0])) and all(map(_extends, steps[1:])):
            yield self.outline(first, depth)
            yield CHANGE if self._variation.cause(node) else HOLE
        else:
            yield self._literal_text(node)

    def _call(self, node: ast.Call, depth: int) -> Iterator[str]:
        tracer, name = self._tracer, tree.called_name(node)
        receiver = node.func.value if isinstance(node.func, ast.Attribute) else None
        template = self._template(receiver) if name in ("format", "join", *_SUBSTITUTES) else None
        callees = tracer.calls.callees(tracer.calls.invocation(node))
        results = [result for callee in callees for result in tracer.results.returned(callee.node)]
        if results:
            yield self._any_of([self.outline(result, depth) for result in results], node)
        elif name in _TIDY and (inner := node.args[0] if name in _TIDY[3:] and node.args else receiver):
            yield self.outline(inner, depth)
        elif name == "format" and isinstance(template, str):
            yield from self._formatted(template, node, depth)
        elif name in _SUBSTITUTES and isinstance(template, str):
            yield Template.pattern.sub(lambda field: self._filled(node, field["named"] or field["braced"]), template)
        elif name == "join" and isinstance(template, str) and node.args:
            yield from self._joined(template, node.args[0], depth)
        else:
            yield HOLE

    def _template(self, node: ast.expr | None) -> object:
        """Its literal text, through `Template` and `dedent`, which leave the words on each line as they are."""
        values = self._tracer.values(node) if node else ()
        made = values[0].node if len(values) == 1 else None
        if isinstance(made, ast.Call) and tree.called_name(made) in ("Template", "dedent", "cleandoc") and made.args:
            return self._template(made.args[0])
        return self._tracer.constant(node)

    def _filled(self, call: ast.Call, field: str | None) -> str:
        given = tree.keyword(call, field) if field else None
        return CHANGE if self._variation.cause(given or call) else HOLE

    def _any_of(self, texts: list[str], node: ast.expr) -> str:
        """What is sure of a text that can be any of these."""
        if len(set(texts)) == 1:
            return texts[0]
        return _common_start(texts) + (CHANGE if self._variation.cause(node) else HOLE)

    def _formatted(self, template: str, call: ast.Call, depth: int) -> Iterator[str]:
        try:
            fields = list(Formatter().parse(template))
        except ValueError:
            fields = [("", "?", None, None)]
        for text, name, _, _ in fields:
            yield text
            if name is not None:
                yield self._filled(call, re.split(r"[.\[]", name)[0])

    def _joined(self, separator: str, parts: ast.expr, depth: int) -> Iterator[str]:
        displays = [value.node for value in self._tracer.values(parts)]
        if len(displays) != 1 or not isinstance(display := displays[0], ast.List | ast.Tuple):
            yield HOLE
            return
        yield separator.join(
            self.outline(getattr(e, "value", e) if isinstance(e, ast.Starred) else e, depth) for e in display.elts
        )
        if self._tracer.containers.growths(display):
            yield CHANGE if self._variation.cause(parts) else HOLE


def _common_start(texts: list[str]) -> str:
    return "".join(column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False)))


def _extends(binding: ast.AST) -> bool:
    value = tree.assigned_value(binding)
    return isinstance(tree.parent(binding), ast.AugAssign) or (
        value is not None and tree.dotted(tree.operands(value)[0]) == tree.dotted(binding)
    )


@dataclass(frozen=True)
class Cut:
    """The varying part of an outline, widened to whole sentences or lines."""

    start: int
    end: int


def varying_part(outline: str) -> Cut:
    first, last = outline.index(CHANGE), outline.rindex(CHANGE)
    starts = [0, *(match.end() for match in _SENTENCE_END.finditer(outline, 0, first + 1) if match.end() <= first)]
    if re.search(rf"[.!?{HOLE}]$", outline[:first]) and first == len(outline.rstrip(CHANGE)):
        starts.append(first)
    # A heading or an opening tag belongs with what it introduces.
    while len(starts) > 1 and _HEADING.search(outline[starts[-2] : starts[-1]]):
        starts.pop()
    ends = (match.start() for match in _SENTENCE_END.finditer(outline, last + 1))
    end = next((end for end in ends if not outline[end:].lstrip().startswith(("</", "```"))), len(outline))
    return Cut(starts[-1], end if outline[end:].strip() else len(outline))

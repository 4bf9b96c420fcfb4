"""New code is written as text, with marks where the user's own expressions go.

A marked expression is filled in last, with its own edits applied, so edits nest.
"""

from __future__ import annotations

import ast
import json
import re

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import module_of, source_text

MARK = re.compile("\0(\\d+):(\\d+)(!?)\0")
_LOOSE = ast.IfExp | ast.BoolOp | ast.Compare | ast.BinOp | ast.UnaryOp | ast.Lambda | ast.NamedExpr | ast.Await
_PURE_CALLS = frozenset(
    {"get", "getenv", "getattr", "hasattr", "isinstance", "len", "max", "min", "any", "all", "bool", "int", "float"}
    | {"str", "dict", "list", "lower", "strip", "startswith", "endswith", "removeprefix", "replace", "format"}
)


class Refusal(Exception):
    """An edit is not certain to be right. The message completes "It was not rewritten because ..."."""

    def __init__(self, reason: str, node: ast.AST | None = None) -> None:
        super().__init__(reason)
        self.node = node


def mark(start: int, end: int) -> str:
    return f"\0{start}:{end}\0"


def ref(node: ast.AST) -> str:
    """Stands for the node's source, wherever a whole expression may stand."""
    span = module_of(node).source.span
    if isinstance(node, ast.Subscript) and span(node) == span(node.value):
        return f"{tight(node.value)}[{quoted(str(tree.literal(node.slice)))}]"  # An item that no code spells out.
    return mark(*span(node))


def in_place(node: ast.AST) -> str:
    """Stands for the node where it already is. `ref` is a copy, which leaves out a new value for an argument."""
    return ref(node)[:-1] + "!\0"


def tight(node: ast.AST) -> str:
    """Stands for the node as an operand."""
    is_split = isinstance(node, ast.Constant | ast.JoinedStr) and "\n" in source_text(node)
    return f"({ref(node)})" if isinstance(node, _LOOSE) or is_split else ref(node)


def branch(node: ast.AST) -> str:
    """Stands for the node as an arm or the test of a conditional expression."""
    return f"({ref(node)})" if isinstance(node, ast.IfExp | ast.Lambda | ast.NamedExpr) else ref(node)


def conjunct(node: ast.AST) -> str:
    """Stands for the node as an operand of `and`."""
    return f"({ref(node)})" if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or) else branch(node)


def quoted(text: str) -> str:
    """A string literal for any text."""
    return json.dumps(text, ensure_ascii=not text.replace("\n", "").isprintable())


def negated(test: ast.expr) -> str:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return branch(test.operand)
    opposites = {ast.Eq: "!=", ast.NotEq: "==", ast.Is: "is not", ast.IsNot: "is", ast.In: "not in", ast.NotIn: "in"}
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and type(test.ops[0]) in opposites:
        return f"{tight(test.left)} {opposites[type(test.ops[0])]} {tight(test.comparators[0])}"
    return f"not {tight(test)}"


def all_of(*conditions: str) -> str:
    present = [condition for condition in conditions if condition]
    return " and ".join(f"({c})" if " or " in c and len(present) > 1 else c for c in present)


def condition_of(guards: list[tuple[ast.expr, bool]]) -> str:
    def one(test: ast.expr, wanted: bool) -> str:
        return (
            (tight(test) if len(guards) > 1 and isinstance(test, ast.BoolOp) else branch(test))
            if wanted
            else negated(test)
        )

    return all_of(*(one(test, wanted) for test, wanted in reversed(guards)))


def can_repeat(node: ast.AST) -> bool:
    """Whether evaluating the expression once more is harmless."""
    for inner in ast.walk(node):
        if isinstance(inner, ast.Await | ast.NamedExpr | ast.Yield):
            return False
        if isinstance(inner, ast.Call) and tree.called_name(inner) in ("pop", "next", "input", "popleft", "choice"):
            return False
    return True


def is_pure(node: ast.AST) -> bool:
    """Whether the expression certainly has no effect, so that it may be dropped or evaluated again."""
    calls = (tree.called_name(inner) for inner in ast.walk(node) if isinstance(inner, ast.Call))
    return can_repeat(node) and all(
        name in _PURE_CALLS or re.match(r"_?(is|has|supports|can)_", name) for name in calls
    )


def either(test: str, if_true: str, if_false: str) -> str:
    positive = test[4:].strip("()") if test.startswith("not ") else ""
    return (
        f"{if_false} if {positive} else {if_true}"
        if MARK.fullmatch(positive)
        else f"{if_true} if {test} else {if_false}"
    )

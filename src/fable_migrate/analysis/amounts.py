"""The smallest number that a value can be, as far as the source shows."""

from __future__ import annotations

import ast
import operator

from fable_migrate.analysis import tree
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Const, Frame, Value

_OPERATORS = {ast.Add: operator.add, ast.Mult: operator.mul}


def least(tracer: Tracer, value: Value, depth: int = 0) -> int | None:
    if isinstance(value, Const):
        text = str(value.value)
        return int(text) if text.isdecimal() else None
    if not isinstance(value, Built) or depth > 4:
        return None

    def of(node: ast.expr, frame: Frame | None = value.frame) -> int | None:
        found = (least(tracer, inner, depth + 1) for inner in tracer.values(node, frame))
        return min((amount for amount in found if amount is not None), default=None)

    node = value.node
    if isinstance(node, ast.Call) and (name := tree.called_name(node)) in ("max", "min"):
        known = [amount for amount in map(of, node.args) if amount is not None]
        return (max if name == "max" else min)(known, default=None)
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        left, right = of(node.left), of(node.right)
        return None if left is None or right is None else int(_OPERATORS[type(node.op)](left, right))
    return None

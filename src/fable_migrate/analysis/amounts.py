"""The smallest number that a value can be, as far as the source shows."""

from __future__ import annotations

import ast
import operator

from fable_migrate.analysis import tree
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Const, Frame, Value, Values

_OPERATORS = {ast.Add: operator.add, ast.Mult: operator.mul}


def least(tracer: Tracer, value: Value, depth: int = 0) -> int | None:
    if isinstance(value, Const):
        text = str(value.value)
        return int(text) if text.isdecimal() else None
    if not isinstance(value, Built) or depth > 4:
        return None

    def smallest(values: Values) -> int | None:
        found = (least(tracer, inner, depth + 1) for inner in values)
        return min((amount for amount in found if amount is not None), default=None)

    def of(node: ast.expr, frame: Frame | None = value.frame) -> int | None:
        return smallest(tracer.values(node, frame))

    node = value.node
    if isinstance(node, ast.Call) and (name := tree.called_name(node)) in ("max", "min"):
        known = [amount for amount in map(of, node.args) if amount is not None]
        return (max if name == "max" else min)(known, default=None)
    step = node if isinstance(node, ast.BinOp) else tree.parent(node)
    if isinstance(step, ast.BinOp) and step is node:
        left, right = of(step.left), of(step.right)
    elif isinstance(step, ast.AugAssign) and step.target is node:
        left, right = smallest(tracer.before_augmenting(node, value.frame)), of(step.value)
    else:
        return None
    combine = _OPERATORS.get(type(step.op))
    return None if left is None or right is None or combine is None else int(combine(left, right))

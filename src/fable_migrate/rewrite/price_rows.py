"""Writes the target's row for a price table, in the shape of the old model's."""

from __future__ import annotations

import ast
import math

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import module_of
from fable_migrate.api.models import Model

_FIELDS = ("input", "output", "cache_read", "cache_write", "cache_write_hour")
_SCALES = (1, 1e-3, 1e-6)
"""Per million tokens, per thousand, or per token."""
_DIVISORS = (1000, 1_000_000)


def repriced_row(row: ast.expr, old: Model, new: Model) -> str | None:
    """None unless every value in the row is one of the old model's published prices, in one unit."""
    if old.price is None or new.price is None:
        return None
    keys = {key for node in ast.walk(row) if isinstance(node, ast.Dict) for key in node.keys}
    values = [node for node in ast.walk(row) if isinstance(node, ast.Constant) and node not in keys]
    numbers = [node for node in values if not (isinstance(tree.parent(node), ast.BinOp) and node.value in _DIVISORS)]
    if len(numbers) < 2 or not all(type(node.value) in (int, float) for node in numbers):
        return None
    for scale in _SCALES:
        fields = [
            next((name for name in _FIELDS if math.isclose(getattr(old.price, name) * scale, node.value)), None)  # type: ignore[arg-type]
            for node in numbers
        ]
        if None not in fields and {"input", "output"} <= set(fields):
            return _rewritten(
                row, {node: getattr(new.price, str(name)) * scale for node, name in zip(numbers, fields, strict=True)}
            )
    return None


def _rewritten(row: ast.expr, amounts: dict[ast.Constant, float]) -> str:
    source = module_of(row).source
    position, end = source.span(row)
    parts = []
    for node in sorted(amounts, key=tree.start):
        start, stop = source.span(node)
        parts += [source.text[position:start], _spelled(amounts[node], like=source.text[start:stop])]
        position = stop
    return "".join([*parts, source.text[position:end]])


def _spelled(amount: float, like: str) -> str:
    if "e" in like.lower():
        return f"{amount:g}" if "e" in f"{amount:g}" else f"{amount:.2e}"
    whole, _, fraction = f"{amount:.10f}".rstrip("0").partition(".")
    fraction = fraction.ljust(len(like.partition(".")[2]), "0")
    return f"{whole}.{fraction}" if fraction else whole

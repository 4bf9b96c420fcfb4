"""Adds, removes and swaps the items of a call, dict or list, keeping layout and comments."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import module_of
from fable_migrate.rewrite.code import Refusal, in_place

_PLACEHOLDER = re.compile(r"(?:\*\*)?_NEW(\d+)_|_OLD(\d+)_")


@dataclass
class ItemEdits:
    """Items are known by their value's node."""

    removed: set[ast.AST] = field(default_factory=set)
    swapped: dict[ast.AST, str] = field(default_factory=dict)
    added: list[tuple[int, str]] = field(default_factory=list)
    """Each with the index of the old item that it goes before."""


def values_of(container: ast.AST) -> list[ast.expr]:
    if isinstance(container, ast.Call):
        return sorted([*container.args, *(keyword.value for keyword in container.keywords)], key=tree.start)
    return list(container.values if isinstance(container, ast.Dict) else getattr(container, "elts", ()))


def edit_items(container: ast.expr, edits: ItemEdits) -> tuple[int, int, str]:
    """The span of the container's brackets, and the code for it."""
    # LibCST takes longer to import than a small project takes to analyse, and many runs never get here.
    from fable_migrate.rewrite.skeletons import rearranged

    start, end, skeleton, hidden = _skeleton(container)
    values = values_of(container)
    swapped = [(values.index(value), code) for value, code in edits.swapped.items()]  # type: ignore[arg-type]
    codes = [code for _, code in (*edits.added, *swapped)]
    code = rearranged(
        skeleton,
        frozenset(index for index, value in enumerate(values) if value in edits.removed),
        tuple(index for index, _ in edits.added),
        tuple(index for index, _ in swapped),
    )
    if code is None:
        raise Refusal("its layout could not be kept", container)
    filled = _PLACEHOLDER.sub(lambda m: codes[int(m[1])] if m[1] else in_place(hidden[int(m[2])]), code)
    return start, end, filled.removeprefix("f")


def _skeleton(container: ast.expr) -> tuple[int, int, str, list[ast.expr]]:
    source = module_of(container).source
    start, end = source.span(container)
    if isinstance(container, ast.Call):
        start = source.text.index("(", source.span(container.func)[1])
    parts = [*values_of(container), *filter(None, getattr(container, "keys", ()))]
    hidden = sorted((part.value if isinstance(part, ast.Starred) else part for part in parts), key=tree.start)
    text, position = ["f" if isinstance(container, ast.Call) else ""], start
    for index, part in enumerate(hidden):
        part_start, part_end = source.span(part)
        text += [source.text[position:part_start], f"_OLD{index}_"]
        position = part_end
    return start, end, "".join([*text, source.text[position:end]]), hidden

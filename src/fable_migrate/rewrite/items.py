"""Adds, removes and swaps the items of a call, dict or list with LibCST, keeping layout and comments.

LibCST sees only a skeleton: the brackets, commas and comments, with a placeholder for each value. That
keeps it fast, and keeps long prompts and newer syntax away from it.
"""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from typing import Any

import libcst as cst

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import module_of
from fable_migrate.rewrite.code import Refusal, in_place

Gap = cst.BaseParenthesizableWhitespace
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
    start, end, skeleton, hidden = _skeleton(container)
    is_bare = skeleton[0] == "_"
    skeleton = f"({skeleton})" if is_bare else skeleton
    module = cst.parse_module(skeleton)
    node: Any = cst.ensure_type(cst.ensure_type(module.body[0], cst.SimpleStatementLine).body[0], cst.Expr).value
    if module.code != skeleton:
        raise Refusal("its layout could not be kept", container)
    old = list(node.args if isinstance(node, cst.Call) else node.elements)
    has_trailing_comma = bool(old) and isinstance(old[-1].comma, cst.Comma)
    gaps = _gaps(node, old)
    values, codes = values_of(container), list[str]()

    def new_item(code: str) -> Any:
        codes.append(code)
        name = cst.Name(f"_NEW{len(codes) - 1}_")
        if isinstance(node, cst.Call):
            return cst.Arg(name, star="**")
        return cst.StarredDictElement(name) if isinstance(node, cst.Dict) else cst.Element(name)

    separator = _separator(gaps)
    items, new_gaps = [], [gaps[0]]
    for index in range(len(old) + 1):
        for code in (code for position, code in edits.added if position == index):
            items.append(new_item(code))
            new_gaps[-1:] = _split(new_gaps[-1], separator, is_first=len(items) == 1)
        if index == len(old):
            break
        if values[index] in edits.removed:
            new_gaps[-1] = _merged(new_gaps[-1], gaps[index + 1], is_first=not items, is_last=index == len(old) - 1)
        else:
            items.append(new_item(edits.swapped[values[index]]) if values[index] in edits.swapped else old[index])
            new_gaps.append(gaps[index + 1])
    code = module.code_for_node(_rebuilt(node, items, new_gaps, has_trailing_comma))
    filled = _PLACEHOLDER.sub(lambda m: codes[int(m[1])] if m[1] else in_place(hidden[int(m[2])]), code)
    return start, end, filled[1:-1] if is_bare else filled.removeprefix("f")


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


def _brackets(node: Any) -> tuple[str, str]:
    if isinstance(node, cst.List):
        return "lbracket", "rbracket"
    return ("lpar", "rpar") if isinstance(node, cst.Tuple) else ("lbrace", "rbrace")


def _gaps(node: Any, items: list[Any]) -> list[Gap]:
    """The whitespace after the opening bracket and after each item."""
    gaps = [item.comma.whitespace_after if isinstance(item.comma, cst.Comma) else None for item in items]
    if isinstance(node, cst.Call):
        opening, closing = node.whitespace_before_args, items[-1].whitespace_after_arg if items else None
    else:
        left, right = (getattr(node, name) for name in _brackets(node))
        left, right = (left[0], right[0]) if isinstance(node, cst.Tuple) else (left, right)
        opening, closing = left.whitespace_after, right.whitespace_before
    if items and (gaps[-1] is None or gaps[-1].empty):
        gaps[-1] = closing
    return [opening, *gaps]  # type: ignore[list-item]


def _separator(gaps: list[Gap]) -> Gap:
    """What stands between two items: a new line if they have one each, else a space."""
    model = gaps[-2] if len(gaps) > 1 else gaps[0]
    if isinstance(model, cst.ParenthesizedWhitespace):
        plain = cst.TrailingWhitespace(newline=model.first_line.newline)
        return model.with_changes(first_line=plain, empty_lines=())
    return cst.SimpleWhitespace(" ")


def _split(gap: Gap, separator: Gap, *, is_first: bool) -> list[Gap]:
    """The gaps around a new item. A trailing comment stays with the item before it."""
    if isinstance(gap, cst.ParenthesizedWhitespace) and isinstance(separator, cst.ParenthesizedWhitespace):
        return [separator.with_changes(first_line=gap.first_line), gap.with_changes(first_line=separator.first_line)]
    return [gap, separator] if is_first else [separator, gap]


def _merged(before: Gap, after: Gap, *, is_first: bool, is_last: bool) -> Gap:
    """The gap that a removed item leaves. It takes its trailing comment along if it had the line to itself."""
    if isinstance(before, cst.ParenthesizedWhitespace):
        if isinstance(after, cst.ParenthesizedWhitespace):
            return after.with_changes(
                first_line=before.first_line, empty_lines=[*before.empty_lines, *after.empty_lines]
            )
        has_comment = before.first_line.comment or any(line.comment for line in before.empty_lines)
        return after if is_last and not has_comment else before
    return before if is_first and not isinstance(after, cst.ParenthesizedWhitespace) else after


def _comma(item: Any, after: Gap) -> cst.Comma:
    return (item.comma if isinstance(item.comma, cst.Comma) else cst.Comma()).with_changes(whitespace_after=after)


def _rebuilt(node: Any, items: list[Any], gaps: list[Gap], has_trailing_comma: bool) -> Any:
    none = cst.SimpleWhitespace("")
    spaced = [item.with_changes(comma=_comma(item, gap)) for item, gap in zip(items, gaps[1:], strict=True)]
    needs_comma = has_trailing_comma or (isinstance(node, cst.Tuple) and len(items) == 1)
    if spaced:
        spaced[-1] = spaced[-1].with_changes(
            comma=_comma(items[-1], none) if needs_comma else cst.MaybeSentinel.DEFAULT
        )
    opening, closing = (gaps[0], gaps[-1]) if items else (none, none)
    if isinstance(node, cst.Call):
        spaced = [arg.with_changes(whitespace_after_arg=closing if arg is spaced[-1] else none) for arg in spaced]
        return node.with_changes(whitespace_before_args=opening, args=spaced)
    if isinstance(node, cst.Tuple):
        return node.with_changes(lpar=[cst.LeftParen(opening)], rpar=[cst.RightParen(closing)], elements=spaced)
    left, right = _brackets(node)
    ends = {
        left: getattr(node, left).with_changes(whitespace_after=opening),
        right: getattr(node, right).with_changes(whitespace_before=closing),
    }
    return node.with_changes(elements=spaced, **ends)

"""The LibCST transform that rearranges a call's arguments or a display's items.

It sees only a skeleton: the brackets, commas and comments, with a placeholder for each value. That keeps it fast,
and keeps long prompts and newer syntax away from LibCST.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import libcst as cst

Gap = cst.BaseParenthesizableWhitespace


@lru_cache(maxsize=1024)
def rearranged(skeleton: str, removed: frozenset[int], added: tuple[int, ...], swapped: tuple[int, ...]) -> str | None:
    """New items are `_NEW0_` and so on: the added, then the swapped. None if LibCST would not keep the layout."""
    is_bare_tuple = skeleton[0] == "_"
    text = f"({skeleton})" if is_bare_tuple else skeleton
    module = cst.parse_module(text)
    if module.code != text:
        return None
    node: Any = cst.ensure_type(cst.ensure_type(module.body[0], cst.SimpleStatementLine).body[0], cst.Expr).value
    old = list(node.args if isinstance(node, cst.Call) else node.elements)
    gaps = _gaps(node, old)
    separator = _separator(gaps)
    items, new_gaps = [], [gaps[0]]
    for index in range(len(old) + 1):
        for number in (number for number, position in enumerate(added) if position == index):
            items.append(_new_item(node, number))
            new_gaps[-1:] = _split(new_gaps[-1], separator, is_first=len(items) == 1)
        if index in removed:
            is_last = index == len(old) - 1 and len(old) not in added
            new_gaps[-1] = _merged(new_gaps[-1], gaps[index + 1], is_first=not items, is_last=is_last)
        elif index < len(old):
            items.append(_new_item(node, len(added) + swapped.index(index)) if index in swapped else old[index])
            new_gaps.append(gaps[index + 1])
    has_trailing_comma = bool(old) and isinstance(old[-1].comma, cst.Comma)
    code = module.code_for_node(_rebuilt(node, items, new_gaps, has_trailing_comma))
    return code[1:-1] if is_bare_tuple else code


def _new_item(container: Any, number: int) -> Any:
    name = cst.Name(f"_NEW{number}_")
    if isinstance(container, cst.Call):
        return cst.Arg(name, star="**")
    return cst.StarredDictElement(name) if isinstance(container, cst.Dict) else cst.Element(name)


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

"""Breaks a line that an edit made too long, the way black and ruff would."""

from __future__ import annotations

import re
from typing import NamedTuple

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|#.*|[()\[\]{},]| (?:if|else|for|and|or|\+) |lambda\b""")
_VALUE = re.compile(r"""(\s*(?:return |[\w.]+(?:\[[^]]*\])?(?:: [\w\[\], ]+)? = |\w+=|["'][^"']*["']: ))(.*?)(,?)""")
_ITEM = re.compile(r""", (?:\w+=(?!=)|\*\*|["'][^"']*["']: )""")
_CONDITION = re.compile(r"(\s*(?:if|elif|while) )(.*)(:)")


class _Shape(NamedTuple):
    pairs: list[tuple[int, int]]
    commas: list[int]
    operators: list[re.Match[str]]
    comment: str
    is_balanced: bool


def _shape(line: str) -> _Shape:
    """What stands outside all brackets of the line."""
    pairs, commas, operators, opened = [], [], [], list[int]()
    comment, is_balanced = "", True
    for token in _TOKEN.finditer(line):
        text = token[0]
        if text in "([{":
            opened.append(token.start())
        elif text in ")]}":
            is_balanced &= bool(opened)
            pairs += [(opened[0], token.start())] if len(opened) == 1 else []
            del opened[-1:]
        elif text[0] == "#":
            comment = text
        elif not opened and text == ",":
            commas.append(token.start())
        elif not opened and text[0] not in "\"'":
            operators.append(token)
    return _Shape(pairs, commas, operators, comment, is_balanced and not opened)


def wrap(line: str, width: int, step: str, *, in_brackets: bool = False) -> list[str]:
    """`line` has no line end. Lines that cannot be broken safely come back whole."""
    if len(line.expandtabs(4)) <= width or '"""' in line or "'''" in line:
        return [line]
    shape = _shape(line)
    if shape.comment or not shape.is_balanced:
        return [line]
    indent = line[: len(line) - len(line.lstrip())]
    has_clause = any(token[0] in (" for ", "lambda") for token in shape.operators)
    inner_commas = [comma for comma in shape.commas if comma < len(line) - 1]
    in_brackets = (
        in_brackets or line.endswith(",") or (not has_clause and any(_ITEM.match(line, at) for at in inner_commas))
    )
    if in_brackets and inner_commas and not has_clause:
        return _items(line, width, step)
    if shape.operators and not inner_commas and (match := _VALUE.fullmatch(line) or _CONDITION.fullmatch(line)):
        body = wrap(indent + step + match[2], width, step, in_brackets=True)
        return [f"{match[1]}(", *body, f"{indent}){match[3]}"]
    if in_brackets and (cuts := _loosest(shape.operators)):
        pieces = [line[a:b].strip() for a, b in zip([0, *cuts], [*cuts, len(line)], strict=True)]
        return [part for piece in pieces for part in _at_brackets(indent + piece, width, step)]
    return _at_brackets(line, width, step)


def _loosest(operators: list[re.Match[str]]) -> list[int]:
    for words in ((" for ", " if "), (" if ", " else "), (" or ",), (" and ",), (" + ",)):
        if any(token[0] == words[0] for token in operators):
            return [token.start() for token in operators if token[0] in words]
    return []


def _at_brackets(line: str, width: int, step: str) -> list[str]:
    pairs = [(start, end) for start, end in _shape(line).pairs if end > start + 1]
    if len(line.expandtabs(4)) <= width or not pairs:
        return [line]
    start, end = max(pairs, key=lambda pair: pair[1] - pair[0])
    indent = line[: len(line) - len(line.lstrip())]
    body = indent + step + line[start + 1 : end].strip()
    shape = _shape(body)
    is_display = line[start] in "[{" and not re.match(r"[\w)\]]", line[start - 1 : start].strip())
    if is_display and not any(token[0] in (" for ", "lambda") for token in shape.operators) and not body.endswith(","):
        # Formatters give a display that does not fit on one line a line for each item.
        return [line[: start + 1], *_items(body, width, step), indent + line[end:]]
    return [line[: start + 1], *wrap(body, width, step, in_brackets=True), indent + line[end:]]


def _items(body: str, width: int, step: str) -> list[str]:
    indent, commas = body[: len(body) - len(body.lstrip())], _shape(body).commas
    pieces = (body[a + 1 : b].strip() for a, b in zip([-1, *commas], [*commas, len(body)], strict=True))
    return [part for piece in pieces if piece for part in wrap(f"{indent}{piece},", width, step)]

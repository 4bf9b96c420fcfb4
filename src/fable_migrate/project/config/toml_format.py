"""The reader for TOML.

`tomllib` gives no positions, so each value is replaced by its number in the file, and `tomllib` says where in
the structure that number ends up.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from typing import Any

from fable_migrate.project.config.values import LIST_ITEM, Group, Node, Scalar
from fable_migrate.project.limits import MAX_CONFIG_DEPTH, UnreadableError, too_deep
from fable_migrate.project.text import TextEdit, apply_edits

_TOKEN = re.compile(
    r"""\#[^\r\n]* | (?P<mark>[\[\]{}=,])
    | (?P<atom> \"\"\"(?:[^\\]|\\.)*?"{3,5} | '''.*?'{3,5} | "(?:[^"\\]|\\.)*" | '[^']*'
              | \d{4}-\d\d-\d\d\ \d\d:[\w:.+-]+ | [\w:.+-]+ )""",
    re.VERBOSE | re.DOTALL,
)


def read_toml(text: str) -> Node:
    try:
        tomllib.loads(text)
    except ValueError as error:
        line = re.search(r"at line \d+", str(error))
        raise UnreadableError(f"not valid TOML {line[0] if line else 'at its end'}") from None
    except RecursionError:
        raise too_deep(MAX_CONFIG_DEPTH) from None
    spans = list(_value_spans(text))
    numbered = apply_edits(text, (TextEdit(*span, str(number)) for number, span in enumerate(spans)))
    return _node(tomllib.loads(numbered), [_scalar(text, *span) for span in spans], 0)


def _value_spans(text: str) -> Iterator[tuple[int, int]]:
    brackets: list[bool] = []  # For each open bracket, whether it starts an array.
    previous = ""
    for token in _TOKEN.finditer(text):
        if token.lastgroup is None:
            continue
        is_value = previous == "=" or (bool(brackets) and brackets[-1])
        if token["atom"] and is_value:
            yield token.span()
        elif token[0] in ("[", "{"):
            brackets.append(token[0] == "[" and is_value)
        elif token[0] in ("]", "}"):
            brackets.pop()
        previous = token[0]


def _scalar(text: str, start: int, end: int) -> Scalar:
    spelled = text[start:end]
    if spelled[0] not in "\"'":
        return Scalar(spelled, start, end)
    quotes = 3 if spelled.startswith(spelled[0] * 3) else 1
    return Scalar(tomllib.loads(f"value = {spelled}")["value"], start + quotes, end - quotes)


def _node(numbered: Any, scalars: list[Scalar], depth: int) -> Node:
    if isinstance(numbered, int):
        return scalars[numbered]
    if depth > MAX_CONFIG_DEPTH:
        raise too_deep(MAX_CONFIG_DEPTH)
    items = numbered.items() if isinstance(numbered, dict) else ((LIST_ITEM, item) for item in numbered)
    return Group([(key, _node(item, scalars, depth + 1)) for key, item in items])

"""A value in a config file, and the tree that every format's reader produces."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.results import Place

LIST_ITEM = "*"
_HARMLESS = re.compile(r"-?[\d_.]{1,9}|true|false|null", re.IGNORECASE)


@dataclass(frozen=True)
class ConfigValue:
    path: str
    line: int
    keys: tuple[str, ...]
    """From the top of the file down, with `*` for a list index. A variable's name comes last."""
    value: str = field(repr=False)
    start: int
    """With `end`, the bytes of the file that spell `value`, inside any quotes."""
    end: int
    is_environment: bool = False
    is_private: bool = False
    """From a real `.env` file, which is never edited or quoted."""

    def place(self, message: str = "") -> Place:
        """Shows the key, and the value only where it cannot be a secret."""
        code = next((key for key in reversed(self.keys) if key != LIST_ITEM), "")
        if not self.is_private and (parse_model_id(self.value) or _HARMLESS.fullmatch(self.value)):
            code = f"{code}{'=' if self.is_environment else ': '}{self.value}" if code else self.value
        return Place(self.path, self.line, self.line, code, message)


class Scalar(NamedTuple):
    """`start` and `end` are character offsets of its spelling, inside any quotes."""

    value: str
    start: int
    end: int


@dataclass
class Group:
    """A mapping or a list. A key may repeat."""

    items: list[tuple[str, Node]] = field(default_factory=list)
    is_environment: bool = False


Node: TypeAlias = Scalar | Group


def unquoted(text: str, start: int, end: int) -> Scalar:
    """The text at these offsets, without its quotes if it has any."""
    if end - start >= 2 and text[start] == text[end - 1] and text[start] in "\"'":
        start, end = start + 1, end - 1
    return Scalar(text[start:end], start, end)

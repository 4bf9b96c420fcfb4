"""What the stand-in is told to answer."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fable_migrate.api.request import Json
from fable_migrate.errors import MigrateError

_FIELDS = {"text": str, "tool": str, "input": dict, "refuse": bool, "overloaded": bool}


@dataclass(frozen=True)
class Reply:
    text: str | None = None
    tool: str | None = None
    input: Json | None = None
    """Made up from the tool's schema when it is not given."""
    refuse: bool = False
    overloaded: bool = False


@dataclass(frozen=True)
class Script:
    replies: tuple[Reply, ...] = ()
    """One for each accepted request, in order. After the last, the stand-in answers in text."""
    thinking: bool = True
    refuse: bool = False
    skipped_calls: int = 0
    """How many of the first instructions to call a tool are ignored."""


def read_replies(path: Path) -> tuple[Reply, ...]:
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        raise MigrateError(f"{path}: {error.strerror}") from error
    replies = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                replies.append(_reply(json.loads(line)))
        except (ValueError, RecursionError) as error:
            cause = f"not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
            raise MigrateError(f"{path}:{number}: {cause}") from error
    return tuple(replies)


def _reply(fields: Any) -> Reply:
    if not isinstance(fields, dict):
        raise ValueError('expected one object a line, such as {"text": "Hello"}')
    for key, value in fields.items():
        if key not in _FIELDS:
            raise ValueError(f"unknown key {key!r}; the keys are {', '.join(_FIELDS)}")
        if not isinstance(value, _FIELDS[key]):
            raise ValueError(f"{key!r} must be a {_FIELDS[key].__name__}")
    if "input" in fields and "tool" not in fields:
        raise ValueError("'input' needs a 'tool'")
    return Reply(**fields)

"""Where the members of a JSON object or array are in its text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from fable_migrate.project.limits import UnreadableError

_BETWEEN = re.compile(r"[\s,:]*")
_decode_at = json.JSONDecoder().raw_decode


class Member(NamedTuple):
    key: str
    """Empty in an array."""
    value: Any
    start: int
    end: int


def load_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise UnreadableError(f"not valid JSON at line {error.lineno}") from None
    except ValueError:
        raise UnreadableError("not valid JSON in UTF-8") from None
    except RecursionError:
        raise UnreadableError("nested deeper than the JSON parser's limit") from None


def members(text: str, start: int = 0) -> Iterator[Member]:
    """The members of the object or array at `start`. The text must be valid JSON."""
    position = _skip(text, start)
    is_object = text[position] == "{"
    position = _skip(text, position + 1)
    while text[position] not in "]}":
        key = ""
        if is_object:
            key, position = _decode_at(text, position)
            position = _skip(text, position)
        value, end = _decode_at(text, position)
        yield Member(key, value, position, end)
        position = _skip(text, end)


def _skip(text: str, position: int) -> int:
    between = _BETWEEN.match(text, position)
    return between.end() if between else position

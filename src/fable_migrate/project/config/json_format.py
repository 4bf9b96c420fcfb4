"""The reader for JSON, with the comments and trailing commas that editors' settings allow."""

from __future__ import annotations

import re

from fable_migrate.project.config.values import LIST_ITEM, Group, Scalar
from fable_migrate.project.json_spans import load_json, members
from fable_migrate.project.limits import MAX_CONFIG_DEPTH, UnreadableError, too_deep

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z))")
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")


def read_json(text: str) -> Group:
    try:
        document = load_json(text)
    except UnreadableError:
        text = _TRAILING_COMMA.sub(_hide, _COMMENT.sub(_hide, text))
        document = load_json(text)
    return _group(text, 0, 1) if isinstance(document, dict | list) else Group()


def _hide(match: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", match[0]) if match[1] else match[0]


def _group(text: str, start: int, depth: int) -> Group:
    if depth > MAX_CONFIG_DEPTH:
        raise too_deep(MAX_CONFIG_DEPTH)
    group = Group()
    for member in members(text, start):
        key = member.key or LIST_ITEM
        if isinstance(member.value, str):
            group.items.append((key, Scalar(member.value, member.start + 1, member.end - 1)))
        elif not isinstance(member.value, dict | list):
            group.items.append((key, Scalar(text[member.start : member.end], member.start, member.end)))
        elif text.find("claude-", member.start, member.end) >= 0 or _is_variable(member.value):
            group.items.append((key, _group(text, member.start, depth + 1)))
    return group


def _is_variable(value: object) -> bool:
    """An entry of a container's environment, which is a sibling of the entry that holds the ID."""
    return isinstance(value, dict) and value.keys() == {"name", "value"}

"""One request as the API receives it, and a way in which it goes wrong."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from fable_migrate.api.models import Model
from fable_migrate.api.platforms import API, Beta, Platform

Json = dict[str, Any]

INVALID_REQUEST = "invalid-request"
"""Takes the place of a rule's name for a mistake that has nothing to do with the migration."""
THINKING_BLOCKS = ("thinking", "redacted_thinking")


class Endpoint(StrEnum):
    MESSAGES = "messages"
    COUNT_TOKENS = "count_tokens"
    BATCH = "batch"


@dataclass(frozen=True)
class ApiRequest:
    body: Json
    """In the form of the Messages API, whichever route it came by."""
    model: Model
    """The model that answers it."""
    betas: frozenset[str] | None = None
    """None when the headers are not known, so that none is missed."""
    platform: Platform = API
    endpoint: Endpoint = Endpoint.MESSAGES
    api_version: str = ""

    @property
    def messages(self) -> list[Json]:
        return self.body.get("messages") or []

    @property
    def tools(self) -> list[Json]:
        return self.body.get("tools") or []

    def option(self, parameter: str, *keys: str) -> Any:
        """The value at a path of keys in the body, or None."""
        value = self.body.get(parameter)
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def lacks(self, *any_of: Beta) -> bool:
        return self.betas is not None and self.betas.isdisjoint(any_of)


@dataclass(frozen=True)
class Violation:
    rule: str
    message: str
    """The API's own error where it is known."""
    path: str = ""
    """The part of the body, such as `messages.3`."""
    rejected: bool = True
    """False when the request is answered, at a loss."""
    diff: tuple[str, ...] = ()
    lost_tokens: int = 0
    """An estimate of the cached tokens that have to be written again."""

    def __str__(self) -> str:
        return located(self.path, self.message)


def located(path: str, message: str) -> str:
    return message if not path or message.startswith(f"{path}:") else f"{path}: {message}"


def blocks(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content: str | list[Json] | None) -> str:
    return "\n".join(block["text"] for block in blocks(content) if block["type"] == "text")


def estimate_tokens(characters: int) -> int:
    return (characters + 2) // 3

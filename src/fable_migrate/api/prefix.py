"""A request reduced to what the API compares when thinking is replayed.

Source: https://platform.claude.com/docs/en/build-with-claude/preserved-thinking/prefix-checks
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, NamedTuple

from fable_migrate.api.request import THINKING_BLOCKS, ApiRequest, Json, blocks

serialise = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def digest(text: str, after: bytes = b"") -> bytes:
    return blake2b(after + text.encode(errors="surrogatepass"), digest_size=12).digest()


class Thought(NamedTuple):
    """A thinking block."""

    position: int
    signature: bytes
    form: bytes
    """A digest of its text, and of the blocks before it in its own message."""


class Position(NamedTuple):
    """What the model had seen at the start of a message."""

    head: bytes
    """A digest of the tools and the system prompt."""
    history: bytes
    """A digest of the earlier messages, without their thinking."""
    last_thought: bytes
    thought_count: int


@dataclass(frozen=True, slots=True)
class Turn:
    message: Json
    """Without thinking, cache markers and empty fields."""
    text: str
    """`message` as JSON with sorted keys."""
    thoughts: list[Thought]
    start: Position


class Prefix:
    def __init__(self, request: ApiRequest) -> None:
        self.cached_parts = 0
        """How many parts lie before the last cache marker: the tools are one, then each system block and message."""
        self._part = 1
        self.compacted = False
        """Whether the server has summarised earlier messages, which leaves kept thinking valid."""
        self.effort = request.option("output_config", "effort") or request.model.default_effort
        tools = [_whole_numbers(self._fields(tool)) for tool in request.tools]
        self._deferred = {tool.get("name"): tool for tool in tools if tool.get("defer_loading")}
        self.tools = sorted((tool for tool in tools if not tool.get("defer_loading")), key=serialise)
        self.system: list[Json] = []
        for block in blocks(request.body.get("system")):
            self._part = len(self.system) + 2
            self.system += self._content([block])
        self._part = len(self.system) + 1
        self.turns: list[Turn] = []
        self.end = Position(digest(serialise([self.tools, self.system])), b"", b"", 0)
        for message in request.messages:
            self._part += 1
            self._append(message)
        if request.body.get("cache_control"):
            self.cached_parts = self._part

    def thoughts(self, content: list[Json]) -> list[Thought]:
        found = []
        lead = b""
        read = 0
        for position, block in enumerate(content):
            if block["type"] in THINKING_BLOCKS:
                for earlier in self._content(content[read:position]):
                    lead = digest(serialise(earlier), lead)
                read = position
                signature = digest(str(block.get("signature") or block.get("data")))
                found.append(Thought(position, signature, digest(str(block.get("thinking")), lead)))
        return found

    def _append(self, message: Json) -> None:
        content = blocks(message.get("content"))
        thoughts = self.thoughts(content) if message["role"] == "assistant" else []
        reduced = self._fields(message)
        reduced["content"] = self._content(content)
        text = serialise(reduced)
        start = self.end
        self.turns.append(Turn(reduced, text, thoughts, start))
        last_thought = thoughts[-1].signature if thoughts else start.last_thought
        self.end = Position(start.head, digest(text, start.history), last_thought, start.thought_count + len(thoughts))

    def _content(self, content: str | list[Json] | None) -> list[Json]:
        reduced = []
        for block in blocks(content):
            kind = block["type"]
            if kind in THINKING_BLOCKS:
                continue
            fields = self._fields(block)
            if kind == "text":
                fields["text"] = block["text"].strip()
                if not fields["text"]:
                    continue
            elif kind == "tool_use":
                fields["input"] = _whole_numbers(block["input"])
            elif kind == "tool_result":
                fields["content"] = self._content(block.get("content"))
            elif kind in ("tool_addition", "tool_reference"):
                # A deferred tool joins the prefix where it is first named.
                name = block["tool"].get("name") if kind == "tool_addition" else str(block.get("tool_name"))
                fields["deferred"] = self._deferred.get(name)
            elif kind == "compaction":
                self.compacted = True
            reduced.append(fields)
        return reduced

    def _fields(self, part: Json) -> Json:
        fields = {key: value for key, value in part.items() if value is not None}
        if fields.pop("cache_control", None):
            self.cached_parts = self._part
        return fields


def _whole_numbers(value: Any) -> Any:
    """`value` with each 1.0 written as 1."""
    if isinstance(value, dict):
        return {key: _whole_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(inner) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value

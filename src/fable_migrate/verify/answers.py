"""Composes the message that the stand-in answers an accepted request with."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from typing import NamedTuple

from fable_migrate.api.messages import prefill_of
from fable_migrate.api.prefix import Prefix, digest
from fable_migrate.api.request import ApiRequest, Json, estimate_tokens, text_of
from fable_migrate.api.view import last_user_index, tools_on_offer
from fable_migrate.verify.samples import sample
from fable_migrate.verify.script import Reply, Script

CALL_INSTRUCTION = re.compile(r"must call (?:the `?(?P<name>[\w-]+)`? tool|one of the\b|a tool\b)")
_THINKING_TOKENS = 1024
_SUMMARY = "The stand-in thought about this."


class RequiredCall(NamedTuple):
    name: str | None
    """None for any tool."""
    forced: bool
    """By `tool_choice`, which a model cannot ignore, rather than by an instruction."""


def required_call(request: ApiRequest) -> RequiredCall | None:
    if request.option("tool_choice", "type") in ("any", "tool"):
        return RequiredCall(request.option("tool_choice", "name"), forced=True)
    offered = tools_on_offer(request)
    for message in reversed(request.messages[last_user_index(request) :]):
        for match in CALL_INSTRUCTION.finditer(text_of(message.get("content"))):
            if offered and match["name"] in (None, *offered):
                return RequiredCall(match["name"], forced=False)
    return None


def count_tokens(request: ApiRequest) -> int:
    return estimate_tokens(len(json.dumps([request.body.get("system"), request.tools, request.messages])))


class Answerer:
    def __init__(self, script: Script) -> None:
        self._script = script
        self._replies = iter(script.replies)
        self._calls_to_skip = script.skipped_calls
        self._count = 0

    def answer(self, request: ApiRequest, prefix: Prefix) -> Json | None:
        """None when the script says that the API is overloaded."""
        reply = next(self._replies, Reply())
        if reply.overloaded:
            return None
        self._count += 1
        content, stop = self._content(request, prefix, reply)
        return {
            "id": f"msg_standin_{self._count:04}",
            "type": "message",
            "role": "assistant",
            "model": request.body.get("model"),
            "content": content,
            "stop_sequence": None,
            **stop,
            "usage": {
                "input_tokens": count_tokens(request),
                "output_tokens": estimate_tokens(len(json.dumps(content))),
                "cache_creation_input_tokens": 0,
                "cache_read_input_tokens": 0,
            },
        }

    def _content(self, request: ApiRequest, prefix: Prefix, reply: Reply) -> tuple[list[Json], Json]:
        if reply.refuse or self._script.refuse:
            details = {"type": "refusal", "category": None, "explanation": None}
            return [], {"stop_reason": "refusal", "stop_details": details}
        if request.body["max_tokens"] == 0:
            return [], {"stop_reason": "max_tokens"}
        signature = b64encode(digest(f"stand-in {self._count}", prefix.end.head + prefix.end.history) * 4).decode()
        if request.body.get("compaction"):
            summary = {"type": "compaction", "content": reply.text or "Stand-in summary.", "signature": signature}
            return [summary], {"stop_reason": "compaction"}
        required = required_call(request)
        content: list[Json] = []
        if self._script.thinking and _thinks(request) and not (required and required.forced):
            shown = _SUMMARY if _shows_thinking(request) else ""
            content.append({"type": "thinking", "thinking": shown, "signature": signature})
            if request.model.target and request.body["max_tokens"] < _THINKING_TOKENS:
                return content, {"stop_reason": "max_tokens"}
        if call := self._call(request, reply, required):
            if reply.text and not required:
                content.append({"type": "text", "text": reply.text})
            return [*content, call], {"stop_reason": "tool_use"}
        text, stop = _text(request, reply)
        return [*content, {"type": "text", "text": text}], stop

    def _call(self, request: ApiRequest, reply: Reply, required: RequiredCall | None) -> Json | None:
        if required and not required.forced and self._calls_to_skip:
            self._calls_to_skip -= 1
            return None
        offered = tools_on_offer(request)
        callable_names = [name for name, tool in offered.items() if tool.get("input_schema")]
        wishes = [required.name, reply.tool, *callable_names, *offered] if required else [reply.tool]
        name = next((wish for wish in wishes if isinstance(wish, str) and wish in offered), None)
        if name is None:
            return None
        scripted = reply.input if name == reply.tool else None
        arguments = sample(offered[name].get("input_schema") or {"type": "object"}) if scripted is None else scripted
        return {"type": "tool_use", "id": f"toolu_standin_{self._count:04}", "name": name, "input": arguments}


def _thinks(request: ApiRequest) -> bool:
    kind = request.option("thinking", "type")
    return kind in ("enabled", "adaptive") if kind else request.model.thinks_by_default


def _shows_thinking(request: ApiRequest) -> bool:
    default = "summarized" if request.option("thinking", "type") == "enabled" else "omitted"
    return bool((request.option("thinking", "display") or default) != "omitted")


def _text(request: ApiRequest, reply: Reply) -> tuple[str, Json]:
    prefill = prefill_of(request)
    if reply.text is not None:
        text = reply.text
    elif schema := request.option("output_config", "format", "schema") or request.option("output_format", "schema"):
        text = json.dumps(sample(schema))
    else:
        earlier = sum(message["role"] == "assistant" and message is not prefill for message in request.messages)
        text = f"Stand-in reply {earlier + 1}."
    if prefill:
        text = text.removeprefix(text_of(prefill.get("content")))
    stops = [sequence for sequence in request.body.get("stop_sequences") or () if sequence in text]
    if stop := min(stops, key=text.index, default=None):
        return text.partition(stop)[0], {"stop_reason": "stop_sequence", "stop_sequence": stop}
    return text, {"stop_reason": "end_turn"}

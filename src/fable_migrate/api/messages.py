"""Checks the order and contents of a body's messages."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from fable_migrate.api import errors
from fable_migrate.api.models import Can
from fable_migrate.api.platforms import Beta
from fable_migrate.api.request import INVALID_REQUEST, ApiRequest, Json, Violation, blocks

_TOOL_CHANGES = ("tool_addition", "tool_removal")
_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_PLACEMENT = "system-placement"


def check_messages(request: ApiRequest) -> Iterator[Violation]:
    for check in (_prefill, _contents, _tool_pairs, _system_messages):
        yield from check(request)


def prefill_of(request: ApiRequest) -> Json | None:
    """The assistant turn that the request ends on, unless it resumes a paused one."""
    last = next((message for message in reversed(request.messages) if message["role"] != "system"), None)
    return last if last and last["role"] == "assistant" and not _is_paused(last) else None


def _is_paused(message: Json) -> bool:
    content = blocks(message.get("content"))
    return bool(content) and content[-1]["type"].endswith(("_tool_result", "server_tool_use", "compaction"))


def _prefill(request: ApiRequest) -> Iterator[Violation]:
    if Can.PREFILL not in request.model.can and prefill_of(request) and not request.body.get("compaction"):
        yield Violation("prefill", errors.PREFILL, f"messages.{len(request.messages) - 1}")


def _contents(request: ApiRequest) -> Iterator[Violation]:
    for index, message in enumerate(request.messages):
        path = f"messages.{index}"
        allowed = (
            ("role", "content", "clear_at", "output_config") if message["role"] == "system" else ("role", "content")
        )
        for key in message:
            if key == "clear_at" and key not in allowed:
                yield Violation(_PLACEMENT, "clear_at is only permitted on role 'system' messages", f"{path}.{key}")
            elif key not in allowed:
                yield Violation(INVALID_REQUEST, errors.EXTRA_INPUT, f"{path}.{key}")
        if not message.get("content"):
            if not message.get("output_config") and message is not prefill_of(request):
                yield Violation(INVALID_REQUEST, "messages must have non-empty content", path)
            continue
        for position, block in enumerate(blocks(message["content"])):
            if block["type"] == "text" and not block["text"].strip():
                yield Violation(INVALID_REQUEST, "text blocks must not be empty", f"{path}.content.{position}")
            elif block["type"] == "thinking":
                if not isinstance(block.get("thinking"), str):
                    yield Violation("thinking-replay", "Field required", f"{path}.content.{position}.thinking")
                elif not block.get("signature"):
                    yield Violation("thinking-replay", errors.BAD_SIGNATURE, f"{path}.content.{position}")


def _tool_pairs(request: ApiRequest) -> Iterator[Violation]:
    calls: set[str] = set()
    turns = (pair for pair in enumerate(request.messages) if pair[1]["role"] != "system")
    for role, run in groupby(turns, lambda pair: pair[1]["role"]):
        numbered = list(run)
        content = [block for _, message in numbered for block in blocks(message.get("content"))]
        if role == "assistant":
            calls = {block["id"] for block in content if block["type"] == "tool_use"}
            continue
        results = {block["tool_use_id"] for block in content if block["type"] == "tool_result"}
        path = f"messages.{numbered[0][0]}"
        if calls - results:
            yield Violation(INVALID_REQUEST, "a `tool_use` block has no `tool_result` in the next message", path)
        if results - calls:
            yield Violation(INVALID_REQUEST, "a `tool_result` block has no `tool_use` in the previous message", path)


def _system_messages(request: ApiRequest) -> Iterator[Violation]:
    messages = request.messages
    declared = {tool.get("name") for tool in request.tools}
    for is_system, run in groupby(range(len(messages)), lambda index: messages[index]["role"] == "system"):
        if not is_system:
            continue
        indexes = list(run)
        if not (request.platform.system_messages and Can.SYSTEM_MESSAGE in request.model.can):
            refuser = request.model.name if request.platform.system_messages else request.platform.name
            yield Violation(_PLACEMENT, f"role 'system' is not supported by {refuser}", f"messages.{indexes[0]}")
            continue
        yield from _placement(messages, indexes[0], indexes[-1] + 1)
        for index in indexes:
            path = f"messages.{index}"
            yield from _effort_field(request, messages[index], path)
            yield from _clear_at_field(request, messages[index], path)
            yield from _system_blocks(request, messages[index], path, declared)


def _placement(messages: list[Json], start: int, end: int) -> Iterator[Violation]:
    """A run of system messages is judged as one. With no content, it may stand anywhere."""
    kinds = {block["type"] for message in messages[start:end] for block in blocks(message.get("content"))}
    if not kinds:
        return
    before = messages[start - 1] if start else None
    if before is None or not (before["role"] == "user" or (_is_paused(before) and kinds == {"text"})):
        yield Violation(_PLACEMENT, errors.SYSTEM_PREDECESSOR, f"messages.{start}")
    elif end < len(messages) and messages[end]["role"] != "assistant":
        yield Violation(_PLACEMENT, errors.SYSTEM_SUCCESSOR, f"messages.{start}")


def _effort_field(request: ApiRequest, message: Json, path: str) -> Iterator[Violation]:
    if not (config := message.get("output_config")):
        return
    if request.lacks(Beta.EFFORT_MESSAGE):
        yield Violation(_PLACEMENT, errors.EXTRA_INPUT, f"{path}.output_config")
    elif Can.EFFORT_MESSAGE not in request.model.can:
        yield Violation("effort-switch", errors.NO_EFFORT_MESSAGE, path)
    elif config.keys() != {"effort"} or config["effort"] not in _EFFORTS:
        yield Violation(
            "effort-switch", f"only an effort of {', '.join(_EFFORTS)} is permitted", f"{path}.output_config"
        )


def _clear_at_field(request: ApiRequest, message: Json, path: str) -> Iterator[Violation]:
    if (clear_at := message.get("clear_at")) is None:
        return
    if request.lacks(Beta.CLEAR_AT):
        yield Violation(_PLACEMENT, errors.EXTRA_INPUT, f"{path}.clear_at")
    elif clear_at not in ("next_user_message", "never"):
        yield Violation(_PLACEMENT, "Input should be 'next_user_message' or 'never'", f"{path}.clear_at")
    elif clear_at == "next_user_message":
        if message.get("output_config"):
            yield Violation(_PLACEMENT, errors.not_when_turn_scoped("output_config"), path)
        for position, block in enumerate(blocks(message.get("content"))):
            if block["type"] != "text":
                yield Violation(_PLACEMENT, errors.TURN_SCOPED_TEXT_ONLY, path)
            elif block.get("cache_control"):
                yield Violation(_PLACEMENT, errors.not_when_turn_scoped("cache_control"), f"{path}.content.{position}")


def _system_blocks(request: ApiRequest, message: Json, path: str, declared: set[str | None]) -> Iterator[Violation]:
    """Adds the tools that `message` defines to `declared`."""
    for position, block in enumerate(blocks(message.get("content"))):
        where = f"{path}.content.{position}"
        if block["type"] == "text":
            continue
        if block["type"] not in _TOOL_CHANGES:
            yield Violation(_PLACEMENT, f"a system message cannot hold a block of type `{block['type']}`", where)
            continue
        tool = block["tool"]
        inline = tool.get("type") == "tool_definition"
        betas = (Beta.INLINE_TOOLS,) if inline else (Beta.TOOL_CHANGES, Beta.INLINE_TOOLS)
        if request.lacks(*betas):
            yield Violation(_PLACEMENT, f"`{block['type']}` needs the beta header {betas[0]}", where)
        if inline:
            declared.add(tool["definition"].get("name"))
        elif tool.get("type") == "tool_reference" and tool.get("name") not in declared:
            yield Violation("tools-rebuild", f"tool_reference_unresolved: `{tool.get('name')}` is not declared", where)

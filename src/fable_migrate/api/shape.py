"""Checks the JSON types of a body, so that the other checks can rely on them."""

from __future__ import annotations

from typing import Any

from fable_migrate.api.request import INVALID_REQUEST, ApiRequest, Endpoint, Json, Violation

_NAMES = {str: "string", int: "integer", list: "list", dict: "dictionary"}
_BLOCK_FIELDS: dict[str, dict[str, type]] = {
    "text": {"text": str},
    "tool_use": {"id": str, "name": str, "input": dict},
    "tool_result": {"tool_use_id": str},
    "tool_addition": {"tool": dict},
    "tool_removal": {"tool": dict},
}
_PARAMETERS = {"model": str, "max_tokens": int, "tools": list, "stop_sequences": list}
_PARAMETERS |= dict.fromkeys(("tool_choice", "thinking", "output_config"), dict)
_DEEPEST = 3  # A message holds a tool result, which holds text or a document.


class _Malformed(Exception):
    pass


def check_shape(request: ApiRequest) -> Violation | None:
    try:
        _check_body(request.body, needs_cap=request.endpoint is not Endpoint.COUNT_TOKENS)
    except _Malformed as error:
        path, message = error.args
        return Violation(INVALID_REQUEST, message, path)
    return None


def _expect(value: Any, kind: type, path: str, *, optional: bool = False) -> None:
    if value is None and not optional:
        raise _Malformed(path, "Field required")
    if value is not None and not isinstance(value, kind):
        raise _Malformed(path, f"Input should be a valid {_NAMES[kind]}")


def _check_body(body: Json, *, needs_cap: bool) -> None:
    for name, kind in _PARAMETERS.items():
        _expect(body.get(name), kind, name, optional=not (needs_cap and name == "max_tokens"))
    for name in ("tool_choice", "thinking"):
        if body.get(name):
            _expect(body[name].get("type"), str, f"{name}.type")
    for index, sequence in enumerate(body.get("stop_sequences") or ()):
        _expect(sequence, str, f"stop_sequences.{index}")
    for index, tool in enumerate(body.get("tools") or ()):
        _check_tool(tool, f"tools.{index}")
    _check_content(body.get("system"), "system")
    _expect(body.get("messages"), list, "messages")
    if not body["messages"]:
        raise _Malformed("messages", "at least one message is required")
    for index, message in enumerate(body["messages"]):
        path = f"messages.{index}"
        _expect(message, dict, path)
        if message.get("role") not in ("user", "assistant", "system"):
            raise _Malformed(f"{path}.role", "Input should be 'user', 'assistant' or 'system'")
        _expect(message.get("output_config"), dict, f"{path}.output_config", optional=True)
        _check_content(message.get("content"), f"{path}.content")


def _check_tool(tool: Any, path: str) -> None:
    _expect(tool, dict, path)
    built_in = tool.get("type") not in (None, "custom")
    _expect(tool.get("name"), str, f"{path}.name", optional=built_in)
    _expect(tool.get("input_schema"), dict, f"{path}.input_schema", optional=built_in)


def _check_content(content: Any, path: str, depth: int = 1) -> None:
    if content is None or isinstance(content, str):
        return
    _expect(content, list, path)
    if depth > _DEEPEST:
        raise _Malformed(path, "tool results cannot be nested")
    for index, block in enumerate(content):
        if not isinstance(block, dict) or not isinstance(kind := block.get("type"), str):
            raise _Malformed(f"{path}.{index}", "Input should be a content block with a `type`")
        for field, field_kind in _BLOCK_FIELDS.get(kind, {}).items():
            if not isinstance(block.get(field), field_kind):
                _expect(block.get(field), field_kind, f"{path}.{index}.{field}")
        if kind == "tool_result":
            _check_content(block.get("content"), f"{path}.{index}.content", depth + 1)
        elif kind in ("tool_addition", "tool_removal"):
            tool = block["tool"]
            _expect(tool.get("name"), str, f"{path}.{index}.tool.name", optional=True)
            if tool.get("type") == "tool_definition":
                _check_tool(tool.get("definition"), f"{path}.{index}.tool.definition")

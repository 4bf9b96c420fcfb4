"""Reading a reply that may start with thinking."""

from typing import Any


def _first_text(reply: Any) -> str:
    """The reply's first text block; thinking blocks may come before it."""
    for block in reply.content:
        if isinstance(text := getattr(block, "text", None), str):
            return text
    raise RuntimeError(f"No text in reply (stop_reason: {reply.stop_reason})")


def _body_text(body: Any) -> str:
    """The response body's first text; thinking blocks may come before it."""
    for block in body["content"]:
        if "text" in block:
            return str(block["text"])
    reason = body.get("stop_reason")
    raise RuntimeError(f"No text in reply (stop_reason: {reason})")


def _converse_text(response: Any) -> str:
    """The Converse response's first text; reasoning may come before it."""
    for block in response["output"]["message"]["content"]:
        if "text" in block:
            return str(block["text"])
    reason = response.get("stopReason")
    raise RuntimeError(f"No text in reply (stopReason: {reason})")


def _answer_blocks(content: Any) -> list[Any]:
    """A reply's blocks, without the thinking that may come first."""
    hidden = ("thinking", "redacted_thinking")
    return [b for b in content or () if getattr(b, "type", "") not in hidden]


def _answer_dicts(content: Any) -> list[Any]:
    """A response body's blocks, without the thinking that may come first."""
    kept = (b for b in content or () if "reasoningContent" not in b)
    return [b for b in kept if "thinking" not in b.get("type", "")]


def _required_call(reply: Any, name: str = "") -> Any:
    """The tool call that the request asked for, which Claude may skip."""
    for block in reply.content:
        is_call = isinstance(getattr(block, "input", None), dict)
        if is_call and (not name or block.name == name):
            return block
    raise RuntimeError(f"Tool call missing (stop_reason: {reply.stop_reason})")


def _required_body_call(body: Any, name: str = "") -> Any:
    """The tool call that the request asked for, which Claude may skip."""
    for block in body.get("output", {}).get("message", body)["content"]:
        call = block.get("toolUse", block)
        if "input" in call and (not name or call["name"] == name):
            return block
    reason = body.get("stop_reason", body.get("stopReason"))
    raise RuntimeError(f"Tool call missing (stop_reason: {reason})")


def _skip_thinking(event: Any, skipped: Any) -> bool:
    """Whether an event is part of thinking. Others are renumbered past it."""
    is_start = event.type == "content_block_start"
    if is_start and "thinking" in event.content_block.type:
        skipped.append(event.index)
    if getattr(event, "index", None) in skipped:
        return True
    if hasattr(event, "index"):
        event.index -= len(skipped)
    return False

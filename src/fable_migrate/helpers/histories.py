"""Views of a history, and ways to shorten one safely."""

from typing import Any


def _dialogue(history: Any) -> list[Any]:
    """The user and assistant turns, without the system messages between them."""
    return [message for message in history if message["role"] != "system"]


def _without_thinking(messages: Any) -> list[Any]:
    """A copy without thinking, which is invalid once earlier turns change."""
    kept = []
    for message in messages:
        if message["role"] == "assistant":
            message = {
                **message,
                "content": _strip_thinking(message["content"]),
            }
        kept.append(message)
    return kept


def _drop_thinking(messages: Any) -> None:
    """Removes thinking in place; it is invalid once earlier turns change."""
    for message in messages:
        if message["role"] == "assistant":
            message["content"] = _strip_thinking(message["content"])


def _strip_thinking(content: Any) -> Any:
    """A turn's content without thinking. The API refuses an empty turn."""
    if isinstance(content, str):
        return content
    keys = {"signature", "data", "reasoningContent"}
    return [b for b in content if not keys & dict(b).keys()] or "(No answer.)"

"""Views of a history, and ways to shorten one safely."""

from typing import Any


def _dialogue(history: Any) -> list[Any]:
    """The user and assistant turns, without the system messages."""
    return [message for message in history if message["role"] != "system"]


def _without_thinking(messages: Any) -> list[Any]:
    """A copy without thinking, which is invalid once earlier turns change."""
    copies = [dict(message) for message in messages]
    _drop_thinking(copies)
    return copies


def _drop_thinking(messages: Any) -> None:
    """Removes thinking in place; it is invalid once earlier turns change."""
    marks = {"signature", "data", "reasoningContent"}
    for turn in messages:
        if turn["role"] == "assistant" and isinstance(turn["content"], list):
            kept = [b for b in turn["content"] if marks.isdisjoint(dict(b))]
            turn["content"] = kept or "(No answer.)"

"""Standing in for a `tool_choice` that is known only at run time."""

from typing import Any


def _is_forced(choice: Any) -> bool:
    """Whether a tool_choice requires a call."""
    return isinstance(choice, dict) and choice.get("type") in ("any", "tool")


def _unforced(choice: Any) -> Any:
    """A tool_choice that the model accepts: it refuses forced calls."""
    if not _is_forced(choice):
        return choice
    return {**{k: v for k, v in choice.items() if k != "name"}, "type": "auto"}


def _call_instruction(choice: Any, role: str = "system") -> list[Any]:
    """The message that asks for the call which a tool_choice would force."""
    if not _is_forced(choice):
        return []
    name = choice.get("name")
    tool = f"the {name} tool" if name else "one of the tools"
    return [{"role": role, "content": f"You must call {tool}."}]

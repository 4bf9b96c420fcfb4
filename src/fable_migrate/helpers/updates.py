"""Changing a conversation by appending to it. Each reads its state back from the history."""

from typing import Any


def _context_update(history: Any, context: str) -> list[Any]:
    """A system message with the current context, if that has changed."""
    label = "Current context, replacing any given earlier:\n"
    sent = [m["content"] for m in history if m["role"] == "system"]
    last = [label + "None.", *(c for c in sent if str(c).startswith(label))][
        -1
    ]
    content = label + (context.strip() or "None.")
    return [] if content == last else [{"role": "system", "content": content}]


def _split_prompt(
    prompt: str, *, after: str = "", start: str = "", end: str = ""
) -> tuple[str, str]:
    """A prompt's constant text, and the part between the marks that varies."""
    i, j = prompt.index(after + start) + len(after), prompt.rindex(end)
    return f"{prompt[:i].strip()}\n\n{prompt[j:]}".strip(), prompt[i:j]


def _prompt_text(prompt: Any) -> str:
    """The text of a system prompt, whether a string or a list of blocks."""
    if not prompt or isinstance(prompt, str):
        return prompt or ""
    return "\n\n".join(block["text"] for block in prompt)


def _effort_update(history: Any, effort: Any) -> list[Any]:
    """A system message that sets the effort, if that has changed."""
    config = {"effort": effort}
    sent = [m["output_config"] for m in history if "output_config" in m]
    update = {"role": "system", "content": [], "output_config": config}
    return [] if sent[-1:] == [config] else [update]


def _tool_update(history: Any, declared: Any, wanted: Any) -> list[Any]:
    """A system message that leaves just the wanted tools on offer."""
    known = {tool["name"]: tool for tool in declared}
    offered = set(known)
    for message in history:
        is_system = message["role"] == "system"
        for block in message["content"] if is_system else ():
            if isinstance(block, dict) and "tool" in block:
                tool = block["tool"].get("definition", block["tool"])
                if "definition" in block["tool"]:
                    known[tool["name"]] = tool
                offered.discard(tool["name"])
                if block["type"] == "tool_addition":
                    offered.add(tool["name"])
    changes: list[Any] = []
    for name in sorted(offered - {tool["name"] for tool in wanted or ()}):
        named = {"type": "tool_reference", "name": name}
        changes.append({"type": "tool_removal", "tool": named})
    for tool in wanted or ():
        if known.get(tool["name"]) != tool:
            whole = {"type": "tool_definition", "definition": tool}
            changes.append({"type": "tool_addition", "tool": whole})
        elif tool["name"] not in offered:
            named = {"type": "tool_reference", "name": tool["name"]}
            changes.append({"type": "tool_addition", "tool": named})
    return [{"role": "system", "content": changes}] if changes else []


def _offer_tools(history: Any, declared: Any, wanted: Any) -> list[Any]:
    """A system message that offers just the wanted ones of the declared tools."""
    offered = {tool["name"]: True for tool in declared}
    for message in history:
        if message["role"] == "system" and isinstance(
            message["content"], list
        ):
            for block in message["content"]:
                offered[block["tool"]["name"]] = (
                    block["type"] == "tool_addition"
                )
    names = {tool["name"] for tool in wanted or ()}
    changes = [
        {
            "type": "tool_removal" if is_offered else "tool_addition",
            "tool": {"type": "tool_reference", "name": name},
        }
        for name, is_offered in offered.items()
        if is_offered != (name in names)
    ]
    return [{"role": "system", "content": changes}] if changes else []

"""Changing a conversation by appending to it.

Each helper reads its state back from the history.
"""

from typing import Any


def _context_update(history: Any, context: str) -> list[Any]:
    """A system message with the current context, if that has changed."""
    label = "Current context, replacing any given earlier:\n"
    texts = [str(m["content"]) for m in history if m["role"] == "system"]
    sent = [label + "None.", *(t for t in texts if t.startswith(label))]
    text = label + (context.strip() or "None.")
    return [] if text == sent[-1] else [{"role": "system", "content": text}]


def _split_prompt(
    prompt: str,
    after: str = "",
    start: str = "",
    end: str = "",
) -> tuple[str, str]:
    """A prompt's constant text, and the varying part between the marks."""
    i, j = prompt.find(after + start), prompt.rfind(end)
    i, j = (i + len(after), j) if 0 <= i <= j else (0, len(prompt))
    return f"{prompt[:i].strip()}\n\n{prompt[j:]}".strip(), prompt[i:j]


def _prompt_text(prompt: Any) -> str:
    """The text of a system prompt, whether a string or a list of blocks."""
    if isinstance(prompt, (list, tuple)):
        return "\n\n".join(block["text"] for block in prompt)
    return prompt or ""


def _effort_update(history: Any, effort: Any) -> list[Any]:
    """A system message that sets the effort, if that has changed."""
    config = {"effort": effort}
    sent = [m["output_config"] for m in history if "output_config" in m]
    update = {"role": "system", "content": [], "output_config": config}
    return [] if sent[-1:] == [config] else [update]


def _offer_tools(history: Any, declared: Any, wanted: Any) -> list[Any]:
    """A system message that leaves just the wanted tools on offer."""
    state = {tool["name"]: "tool_addition" for tool in declared}
    sent = [m["content"] for m in history if m["role"] == "system"]
    for block in (b for c in sent if isinstance(c, list) for b in c):
        state[block.get("tool", {}).get("name")] = block["type"]
    names = {tool["name"] for tool in wanted or ()}
    changes = []
    for name in (tool["name"] for tool in declared):
        kind = "tool_addition" if name in names else "tool_removal"
        if state[name] != kind:
            tool = {"type": "tool_reference", "name": name}
            changes.append({"type": kind, "tool": tool})
    return [{"role": "system", "content": changes}] if changes else []


def _define_tools(history: Any, declared: Any, wanted: Any) -> list[Any]:
    """A system message that defines and removes tools to match the wanted."""
    offered = {tool["name"]: tool for tool in declared}
    sent = [m["content"] for m in history if m["role"] == "system"]
    for block in (b for c in sent if isinstance(c, list) for b in c):
        if block["type"] == "tool_removal":
            offered.pop(block["tool"]["name"], None)
        elif definition := block.get("tool", {}).get("definition"):
            offered[definition["name"]] = definition
    changes: list[Any] = []
    for name in sorted(set(offered) - {tool["name"] for tool in wanted or ()}):
        named = {"type": "tool_reference", "name": name}
        changes.append({"type": "tool_removal", "tool": named})
    for tool in wanted or ():
        if offered.get(tool["name"]) != tool:
            whole = {"type": "tool_definition", "definition": tool}
            changes.append({"type": "tool_addition", "tool": whole})
    return [{"role": "system", "content": changes}] if changes else []

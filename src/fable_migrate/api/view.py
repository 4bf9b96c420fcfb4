"""What is in force for the reply to a request, once its system messages have had their effect."""

from __future__ import annotations

from fable_migrate.api.request import ApiRequest, Json, blocks, text_of


def tools_on_offer(request: ApiRequest) -> dict[str, Json]:
    if request.option("tool_choice", "type") == "none":
        return {}
    declared = {tool["name"]: tool for tool in request.tools if tool.get("name")}
    offered = {name: tool for name, tool in declared.items() if not tool.get("defer_loading")}
    changes = (block for message in request.messages for block in blocks(message.get("content")))
    for block in changes:
        if block["type"] == "tool_removal":
            offered.pop(block["tool"].get("name"), None)
        elif block["type"] == "tool_addition":
            tool = block["tool"]
            definition = tool["definition"] if tool.get("type") == "tool_definition" else declared.get(tool.get("name"))
            if definition and definition.get("name"):
                offered[definition["name"]] = declared[definition["name"]] = definition
    return offered


def effective_effort(request: ApiRequest) -> str:
    """An effort message governs at once after new user input; elsewhere it waits for the next."""
    effort = waiting = str(request.option("output_config", "effort") or request.model.default_effort)
    after_new_input = False
    for message in request.messages:
        if message["role"] == "system":
            waiting = (message.get("output_config") or {}).get("effort", waiting)
        else:
            content = blocks(message.get("content"))
            after_new_input = message["role"] == "user" and any(block["type"] != "tool_result" for block in content)
        if after_new_input:
            effort = waiting
    return effort


def system_texts(request: ApiRequest) -> list[str]:
    """`system`, then the text of each system message that has not been cleared."""
    last_user = last_user_index(request)
    standing = [
        text_of(message.get("content"))
        for index, message in enumerate(request.messages)
        if message["role"] == "system" and (index > last_user or message.get("clear_at") != "next_user_message")
    ]
    return [text_of(request.body.get("system")), *filter(None, standing)]


def last_user_index(request: ApiRequest) -> int:
    return max((index for index, message in enumerate(request.messages) if message["role"] == "user"), default=0)

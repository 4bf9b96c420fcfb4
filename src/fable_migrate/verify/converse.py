"""Translates between Bedrock Converse and the Messages API."""

from __future__ import annotations

import json
from collections.abc import Iterator

from fable_migrate.api.request import Json

_INFERENCE = {
    "maxTokens": "max_tokens",
    "temperature": "temperature",
    "topP": "top_p",
    "stopSequences": "stop_sequences",
}
_DEFAULT_CAP = 64_000  # Converse lets the cap be left out.


def to_messages_body(converse: Json) -> Json:
    inference, tool_config = converse.get("inferenceConfig", {}), converse.get("toolConfig", {})
    body: Json = {"max_tokens": _DEFAULT_CAP}
    body |= {name: inference[key] for key, name in _INFERENCE.items() if key in inference}
    body["messages"] = [{"role": turn["role"], "content": _blocks(turn["content"])} for turn in converse["messages"]]
    if converse.get("system"):
        body["system"] = _blocks(converse["system"])
    if tool_config.get("tools"):
        body["tools"] = [_tool(entry["toolSpec"]) for entry in tool_config["tools"] if "toolSpec" in entry]
    for kind, fields in tool_config.get("toolChoice", {}).items():
        body["tool_choice"] = {"type": kind, **fields}
    if effort := converse.get("outputConfig", {}).get("effort"):
        body["output_config"] = {"effort": effort}
    return {**body, **converse.get("additionalModelRequestFields", {})}


def _tool(spec: Json) -> Json:
    return {**{key: spec[key] for key in spec if key != "inputSchema"}, "input_schema": spec["inputSchema"]["json"]}


def _blocks(content: list[Json]) -> list[Json]:
    translated: list[Json] = []
    for entry in content:
        [(kind, value)] = entry.items()
        if kind != "cachePoint":
            translated.append(_block(kind, value))
        elif translated:
            translated[-1]["cache_control"] = {"type": "ephemeral"}
    return translated


def _block(kind: str, value: Json) -> Json:
    match kind:
        case "text":
            return {"type": "text", "text": value}
        case "json":
            return {"type": "text", "text": json.dumps(value, sort_keys=True)}
        case "toolUse":
            return {"type": "tool_use", "id": value["toolUseId"], "name": value["name"], "input": value["input"]}
        case "toolResult":
            return {"type": "tool_result", "tool_use_id": value["toolUseId"], "content": _blocks(value["content"])}
        case "reasoningContent" if "reasoningText" in value:
            reasoning = value["reasoningText"]
            return {"type": "thinking", "thinking": reasoning.get("text"), "signature": reasoning.get("signature")}
        case "reasoningContent":
            return {"type": "redacted_thinking", "data": value["redactedContent"]}
    return {"type": kind, "source": value}


def to_converse_reply(message: Json) -> Json:
    used = {"inputTokens": message["usage"]["input_tokens"], "outputTokens": message["usage"]["output_tokens"]}
    return {
        "output": {"message": {"role": "assistant", "content": [_entry(block) for block in message["content"]]}},
        "stopReason": "content_filtered" if message["stop_reason"] == "refusal" else message["stop_reason"],
        "usage": {**used, "totalTokens": sum(used.values())},
        "metrics": {"latencyMs": 0},
    }


def _entry(block: Json) -> Json:
    match block["type"]:
        case "thinking":
            return {"reasoningContent": {"reasoningText": {"text": block["thinking"], "signature": block["signature"]}}}
        case "tool_use":
            return {"toolUse": {"toolUseId": block["id"], "name": block["name"], "input": block["input"]}}
    return {"text": block["text"]}


def converse_events(reply: Json) -> Iterator[tuple[str, Json]]:
    yield "messageStart", {"role": "assistant"}
    for index, entry in enumerate(reply["output"]["message"]["content"]):
        at = {"contentBlockIndex": index}
        deltas = [entry]
        if call := entry.get("toolUse"):
            yield "contentBlockStart", {**at, "start": {"toolUse": {key: call[key] for key in ("toolUseId", "name")}}}
            deltas = [{"toolUse": {"input": json.dumps(call["input"])}}]
        elif reasoning := entry.get("reasoningContent"):
            deltas = [{"reasoningContent": {key: value}} for key, value in reasoning["reasoningText"].items()]
        for delta in deltas:
            yield "contentBlockDelta", {**at, "delta": delta}
        yield "contentBlockStop", at
    yield "messageStop", {"stopReason": reply["stopReason"]}
    yield "metadata", {"usage": reply["usage"], "metrics": reply["metrics"]}

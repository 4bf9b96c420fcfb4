"""The stand-in, through the real clients."""

import json
import random

import anthropic
import boto3
import jsonschema
import pytest
import requests
from botocore.exceptions import ClientError

from fable_migrate.verify.samples import sample
from programs import REFUSAL, call, stand_in

HELLO = {"role": "user", "content": "Hello"}
REQUEST = {"model": "claude-fable-5-1", "max_tokens": 16000, "messages": [HELLO]}
SCHEMA = {"type": "object", "properties": {"city": {"enum": ["Oslo"]}}, "required": ["city"]}
TOOLS = [{"name": name, "input_schema": SCHEMA} for name in ("first", "second")]
MUST_CALL = [HELLO, {"role": "system", "content": "You must call the `second` tool."}]
PROFILE = "us.anthropic.claude-fable-5-1"
CLIENTS = {
    "api": lambda url: anthropic.Anthropic(base_url=url, api_key="test"),
    "bedrock": lambda url: anthropic.AnthropicBedrock(base_url=url, api_key="test", aws_region="us-east-1"),
    "vertex": lambda url: anthropic.AnthropicVertex(
        base_url=f"{url}/v1", region="global", project_id="p", access_token="test"
    ),
}


def ask(changes=(), **options):
    with stand_in(**options) as (url, _):
        return CLIENTS["api"](url).messages.create(**REQUEST | dict(changes))


def kinds(message):
    return [block.type for block in message.content]


@pytest.mark.parametrize("platform", CLIENTS)
def test_streamed_thinking_is_bound_to_its_prefix(platform):
    request = REQUEST | {"tools": TOOLS, "model": PROFILE if platform == "bedrock" else REQUEST["model"]}
    with stand_in([call("first")]) as (url, _):
        messages = CLIENTS[platform](url).messages
        with messages.stream(**request) as stream:
            reply = stream.get_final_message()
        assert (kinds(reply), reply.content[1].input) == (["thinking", "tool_use"], {"city": "Oslo"})
        result = {"type": "tool_result", "tool_use_id": reply.content[1].id, "content": "Rain"}
        request["messages"] = [
            HELLO,
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": [result]},
        ]
        assert kinds(messages.create(**request)) == ["thinking", "text"]
        with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
            messages.create(**request, system="New")
        del request["max_tokens"]
        assert messages.count_tokens(**request).input_tokens > 0
        with pytest.raises(anthropic.BadRequestError, match="not supported for this model"):
            messages.count_tokens(**request, tool_choice={"type": "any"})


def test_converse():
    tools = {"tools": [{"toolSpec": {"name": "first", "inputSchema": {"json": SCHEMA}}}]}
    hello = {"role": "user", "content": [{"text": "Hello"}, {"text": "You must call one of the tools."}]}
    with stand_in() as (url, _):
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        client = boto3.client("bedrock-runtime", "us-east-1", endpoint_url=url, **keys)
        reply = client.converse(modelId=PROFILE, messages=[hello], toolConfig=tools)["output"]["message"]
        reasoning, use = reply["content"]
        assert "reasoningContent" in reasoning
        result = {"toolResult": {"toolUseId": use["toolUse"]["toolUseId"], "content": [{"json": {"rain": True}}]}}
        history = [hello, reply, {"role": "user", "content": [result]}]
        events = client.converse_stream(modelId=PROFILE, messages=history, toolConfig=tools)["stream"]
        deltas = [event["contentBlockDelta"]["delta"] for event in events if "contentBlockDelta" in event]
        assert deltas[-1] == {"text": "Stand-in reply 2."}
        with pytest.raises(ClientError, match=r"ValidationException.*The system prompt changed"):
            client.converse(modelId=PROFILE, messages=history, toolConfig=tools, system=[{"text": "New"}])


def test_a_batch_reports_each_request_by_itself():
    entries = {"good": REQUEST, "bad": REQUEST | {"thinking": {"type": "disabled"}}}
    with stand_in() as (url, _):
        batches = CLIENTS["api"](url).messages.batches
        batch = batches.create(requests=[{"custom_id": name, "params": body} for name, body in entries.items()])
        outcomes = {entry.custom_id: entry.result.type for entry in batches.results(batch.id)}
    assert outcomes == {"good": "succeeded", "bad": "errored"}


def test_a_tool_is_called_only_when_required_or_scripted():
    assert kinds(ask({"tools": TOOLS})) == ["thinking", "text"]
    assert ask({"tools": TOOLS}, replies=[call("first", city="Rome")]).content[1].input == {"city": "Rome"}
    assert ask({"tools": TOOLS, "messages": MUST_CALL}, replies=[call("first")]).content[1].name == "second"
    assert kinds(ask({"tools": TOOLS, "messages": MUST_CALL}, skip_calls=1)) == ["thinking", "text"]
    assert kinds(ask({"tools": TOOLS, "tool_choice": {"type": "none"}}, replies=[call("first")])) == [
        "thinking",
        "text",
    ]
    forced = {"model": "claude-opus-5", "tools": TOOLS, "tool_choice": {"type": "any"}}
    assert kinds(ask(forced, skip_calls=1)) == ["tool_use"]


def test_the_shapes_of_a_reply():
    assert kinds(ask(thinking=False)) == kinds(ask({"model": "claude-opus-4-8"})) == ["text"]
    assert ask().content[0].thinking == ""
    assert ask({"thinking": {"type": "adaptive", "display": "summarized"}}).content[0].thinking
    for refused in (ask(refuse=True), ask(replies=[REFUSAL])):
        assert (refused.stop_reason, refused.content) == ("refusal", [])
    capped = ask({"max_tokens": 50})
    assert (capped.stop_reason, kinds(capped)) == ("max_tokens", ["thinking"])
    formatted = ask(
        {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA | {"additionalProperties": False}}}}
    )
    assert json.loads(formatted.content[1].text) == {"city": "Oslo"}
    prefilled = {"model": "claude-haiku-4-5", "messages": [HELLO, {"role": "assistant", "content": "<a>"}]}
    assert ask(prefilled | {"stop_sequences": ["</a>"]}, replies=["<a>Yes</a>"]).content[0].text == "Yes"


def test_thinking_survives_compaction_by_the_server():
    with stand_in() as (url, _):
        create, history = CLIENTS["api"](url).beta.messages.create, []
        request = REQUEST | {"messages": history, "betas": ["compact-2026-09-04"]}
        for _ in range(2):
            history.append(HELLO)
            history.append({"role": "assistant", "content": create(**request).content})
        summary = create(**request | {"messages": history[:2]}, compaction={"type": "summarize"})
        history[:2] = [{"role": "assistant", "content": summary.content}]
        history.append(HELLO)
        assert create(**request).stop_reason == "end_turn"


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/messages/batches", f"/model/{PROFILE}/converse"])
@pytest.mark.parametrize("body", ["", "[]", '{"model": 1}', '{"requests": [1], "messages": 1}', "[" * 5000])
def test_a_malformed_body_gets_a_400(path, body):
    with stand_in() as (url, journal):
        assert requests.post(url + path, body, timeout=30).status_code == 400
    assert [violation.rule for violation in journal.entries[0].verdict.rejections] == ["invalid-request"]


def random_schema(chance, depth):
    low = chance.randint(-9, 9)
    leaves = [
        {"type": "integer", "exclusiveMinimum": low, "maximum": low + 3, "multipleOf": 3},
        {"type": "number", "exclusiveMinimum": low, "exclusiveMaximum": low + 0.5},
        {"type": "string", "minLength": abs(low), "maxLength": abs(low) + 1},
        {"type": ["boolean", "null"]},
        {"type": "string", "format": chance.choice(["date", "email", "uuid", "ipv4"])},
        {"$ref": "#/$defs/tree"},
    ]
    if not depth:
        return chance.choice(leaves)
    inner = random_schema(chance, depth - 1)
    holder = {"type": "object", "properties": {"a": inner, "b": chance.choice(leaves)}, "required": ["a"]}
    return chance.choice(
        [holder, {"type": "array", "items": inner, "minItems": 2}, {"anyOf": [inner]}, {"allOf": [holder]}]
    )


def test_made_up_inputs_fit_their_schema():
    children = {"type": "array", "items": {"$ref": "#/$defs/tree"}}
    tree = {"type": "object", "properties": {"children": children}, "required": ["children"]}
    for seed in range(300):
        schema = random_schema(random.Random(seed), seed % 4) | {"$defs": {"tree": tree}}
        validator = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
        assert list(validator.iter_errors(sample(schema))) == []

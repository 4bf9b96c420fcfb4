import pytest

from fable_migrate.api import platforms
from fable_migrate.api.contract import Contract
from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.api.platforms import Beta
from fable_migrate.api.request import ApiRequest
from fable_migrate.api.view import effective_effort, system_texts, tools_on_offer

USER = {"role": "user", "content": "Hello"}
ASSISTANT = {"role": "assistant", "content": "Hi"}
SYSTEM = {"role": "system", "content": "Be brief."}
ONE_TURN = {**SYSTEM, "clear_at": "next_user_message"}
LOW = {"role": "system", "content": [], "output_config": {"effort": "low"}}
CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "look", "input": {}}]}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "Nothing"}]}
PAUSED = {"role": "assistant", "content": [{"type": "web_search_tool_result", "content": []}]}
TOOL = {"name": "look", "input_schema": {"type": "object", "properties": {}, "additionalProperties": False}}


def change(kind, name="look"):
    return {"role": "system", "content": [{"type": kind, "tool": {"type": "tool_reference", "name": name}}]}


def request(*messages, model="claude-fable-5-1", betas=None, platform=platforms.API, version="2023-06-01", **body):
    body = {"model": model, "max_tokens": 16000, "messages": list(messages or [USER]), **body}
    return ApiRequest(body, parse_model_id(model).model, betas, platform, api_version=version)


def rejected(sent):
    return [violation.rule for violation in Contract(load=None).check(sent).rejections]


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ({"tool_choice": {"type": "any"}}, "forced-tool-choice"),
        ({"tool_choice": {"type": "tool", "name": "look"}}, "forced-tool-choice"),
        ({"thinking": {"type": "disabled"}}, "thinking-config"),
        ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, "thinking-config"),
        ({"temperature": 0}, "sampling-params"),
        ({"top_p": 1}, "sampling-params"),
        ({"temperature": 1, "top_p": 0.99}, "sampling-params"),
        ({"messages": [USER, ASSISTANT]}, "prefill"),
    ],
)
def test_the_target_refuses_what_an_older_model_takes(body, rule):
    assert rejected(request(tools=[TOOL], **body)) == [rule]
    assert rejected(request(model="claude-opus-4-5", tools=[TOOL], **body)) == []


@pytest.mark.parametrize(
    "sent",
    [
        request(temperature=1),
        request(max_tokens=0),
        request(tools=[{**TOOL, "strict": True}], tool_choice={"type": "none"}),
        request(USER, PAUSED),
        request(USER, PAUSED, SYSTEM),
        request(LOW, USER, ASSISTANT, LOW, USER),
        request(USER, SYSTEM, LOW, CALL, RESULT, ONE_TURN, change("tool_removal"), tools=[TOOL]),
        request(USER, LOW, betas=frozenset({Beta.EFFORT_MESSAGE})),
        request(model="us.anthropic.claude-fable-5-1", platform=platforms.BEDROCK),
    ],
)
def test_accepts(sent):
    assert rejected(sent) == []


@pytest.mark.parametrize(
    ("sent", "rule"),
    [
        (request(SYSTEM, USER), "system-placement"),
        (request(USER, SYSTEM, USER), "system-placement"),
        (request(USER, LOW, SYSTEM, USER), "system-placement"),
        (request(USER, CALL, SYSTEM, RESULT), "system-placement"),
        (request(USER, PAUSED, change("tool_removal"), tools=[TOOL]), "system-placement"),
        (request(USER, SYSTEM, model="claude-opus-4-7"), "system-placement"),
        (request(USER, SYSTEM, model="us.anthropic.claude-fable-5-1", platform=platforms.CONVERSE), "system-placement"),
        (request(USER, LOW, betas=frozenset()), "system-placement"),
        (request(USER, ONE_TURN, betas=frozenset()), "system-placement"),
        (request(USER, change("tool_removal"), tools=[TOOL], betas=frozenset()), "system-placement"),
        (request(USER, {**LOW, **ONE_TURN}), "system-placement"),
        (request({**USER, "clear_at": "never"}), "system-placement"),
        (request(betas=frozenset({Beta.INLINE_TOOLS}), platform=platforms.VERTEX), "system-placement"),
        (request(USER, LOW, model="claude-opus-4-8"), "effort-switch"),
        (request(USER, change("tool_addition", "other"), tools=[TOOL]), "tools-rebuild"),
        (request(tools=[{**TOOL, "strict": True}], platform=platforms.MANTLE), "forced-tool-choice"),
        (request(tools=[{**TOOL, "strict": True, "input_schema": {"type": "object"}}]), "forced-tool-choice"),
        (request(tool_choice={"type": "auto", "name": "look"}), "forced-tool-choice"),
        (request(thinking={"type": "adaptive", "budget_tokens": 2000}), "thinking-config"),
        (request(model="claude-haiku-4-5", temperature=1, version="2026-10-21"), "sampling-params"),
        (request(speed="fast"), "sampling-params"),
        (request(max_tokens=300_000), "max-tokens"),
        (request(model="claude-fable-5-1-20251101"), "model-id"),
        (request(model="anthropic.claude-fable-5-1", platform=platforms.BEDROCK), "model-id"),
        (
            request(USER, {"role": "assistant", "content": [{"type": "thinking", "thinking": ""}]}, USER),
            "thinking-replay",
        ),
        (request(USER, CALL, USER), "invalid-request"),
        (request(RESULT), "invalid-request"),
        (request(USER, {"role": "system", "content": ""}), "invalid-request"),
        (request({"role": "tool", "content": "?"}), "invalid-request"),
    ],
)
def test_refuses(sent, rule):
    assert rejected(sent) == [rule]


@pytest.mark.parametrize(
    ("messages", "effort"),
    [
        ([USER], "high"),
        ([USER, LOW], "low"),
        ([USER, CALL, RESULT, LOW], "high"),
        ([USER, CALL, RESULT, LOW, ASSISTANT, USER], "low"),
    ],
)
def test_an_effort_message_waits_for_new_input(messages, effort):
    assert effective_effort(request(*messages)) == effort


def test_a_tool_result_clears_a_one_turn_message():
    assert system_texts(request(USER, ONE_TURN, system="Help.")) == ["Help.", "Be brief."]
    assert system_texts(request(USER, ONE_TURN, CALL, RESULT, system="Help.")) == ["Help."]


def test_tool_changes_decide_what_is_on_offer():
    tools = [TOOL, {**TOOL, "name": "later", "defer_loading": True}]
    assert list(tools_on_offer(request(tools=tools))) == ["look"]
    changed = request(USER, change("tool_removal"), change("tool_addition", "later"), tools=tools)
    assert list(tools_on_offer(changed)) == ["later"]

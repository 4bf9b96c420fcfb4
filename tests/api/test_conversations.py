"""Each edit is judged twice: knowing the replies, as the stand-in does, and from requests alone, as an audit does."""

import random
from copy import deepcopy

import pytest

from fable_migrate.api.contract import Contract
from fable_migrate.api.models import DEFAULT_TARGET, TARGETS
from fable_migrate.api.request import ApiRequest


class Api:
    def __init__(self, knows_replies):
        self.knows_replies, self.sent = knows_replies, []
        self.contract = Contract(self.sent.__getitem__)

    def send(self, body, question, thinks=True):
        """Asks the next question, and appends the reply."""
        body["messages"].append({"role": "user", "content": question})
        request = ApiRequest(deepcopy(body), TARGETS[DEFAULT_TARGET])
        verdict = self.contract.check(request)
        thinking = [{"type": "thinking", "thinking": "", "signature": f"s{len(self.sent)}"}] * thinks
        reply = [*thinking, {"type": "text", "text": f"Answer {len(self.sent)}"}]
        self.contract.answered(len(self.sent), request, verdict.prefix, reply if self.knows_replies else None)
        self.sent.append(request)
        body["messages"].append({"role": "assistant", "content": reply})
        return verdict


@pytest.fixture(params=[True, False], ids=["stand-in", "audit"])
def api(request):
    return Api(request.param)


def start(api, turns=3, topic="Question", thinks=True, **extra):
    tools = [{"name": name, "input_schema": {"type": "object", "default": 1}} for name in "ab"]
    body = {"max_tokens": 16000, "system": "Help.", "tools": tools, "messages": [], **extra}
    for number in range(turns):
        assert api.send(body, f"{topic} {number}\nRemember the rules.", thinks).violations == []
    return body


def strip(*indexes):
    return lambda body: [body["messages"][index]["content"].pop(0) for index in indexes]


def rewrite(index, content):
    return lambda body: body["messages"][index].update(content=content)


def replace_oldest(count, *summary):
    turns = [{"role": role, "content": text} for role, text in zip(("user", "assistant"), summary, strict=False)]
    return lambda body: body.update(messages=turns + body["messages"][count:])


HARMLESS = [
    lambda body: body.update(system=[{"text": " Help.\n", "type": "text", "cache_control": {"type": "ephemeral"}}]),
    lambda body: body["tools"].reverse(),
    lambda body: body["tools"][0].update(input_schema={"default": 1.0, "type": "object"}),
    lambda body: body["tools"].append({"name": "c", "input_schema": {}, "defer_loading": True}),
    lambda body: body["messages"][1]["content"][-1].update(citations=None),
    lambda body: body.update(tool_choice={"type": "none"}, max_tokens=20000),
]
BREAKING = [
    (lambda body: body.update(system="Help now."), "system-rebuild", "system"),
    (lambda body: body["tools"].pop(), "tools-rebuild", "tools"),
    (lambda body: body["tools"][0].update(description="New"), "tools-rebuild", "tools"),
    (replace_oldest(2), "keep-tail-compaction", "messages.0"),
    (replace_oldest(4), "keep-tail-compaction", "messages.0"),
    (replace_oldest(2, "Summary", "Understood."), "keep-tail-compaction", "messages.0"),
    (rewrite(2, "[cleared]"), "history-edit", "messages.2"),
    (strip(3), "history-edit", "messages.5.content.0"),
]


@pytest.mark.parametrize("edit", [*HARMLESS, strip(1), strip(5), strip(1, 3, 5), replace_oldest(6, "Summary")])
def test_harmless_edits(api, edit):
    body = start(api)
    edit(body)
    assert api.send(body, "Next").violations == []


@pytest.mark.parametrize(("edit", "rule", "path"), BREAKING)
def test_edits_before_thinking_are_named(api, edit, rule, path):
    body = start(api)
    edit(body)
    [violation] = api.send(body, "Next").rejections
    assert (violation.rule, violation.path) == (rule, path)
    assert "bound to a different conversation" in violation.message


@pytest.mark.parametrize("turns", [1, 3])
def test_a_reminder_that_is_not_kept(api, turns):
    body = start(api, turns)
    body["messages"][-2]["content"] = f"Question {turns - 1}"
    [violation] = api.send(body, "Next").rejections
    assert violation.rule == "transient-reminder"
    assert violation.diff == (f"Question {turns - 1}\nRemember the rules.", f"Question {turns - 1}")


def test_thinking_cannot_be_put_back_or_altered(api):
    body = start(api)
    [removed] = strip(1)(body)
    assert api.send(body, "Next").violations == []
    body["messages"][1]["content"].insert(0, removed)
    assert [violation.rule for violation in api.send(body, "Again").rejections] == ["history-edit"]
    body["messages"][1]["content"].reverse()
    assert [violation.rule for violation in api.send(body, "More").rejections] == ["thinking-replay"]


@pytest.mark.parametrize("cached", [True, False])
def test_without_thinking_an_edit_costs_only_the_cache(api, cached):
    body = start(api, thinks=False, cache_control={"type": "ephemeral"} if cached else None)
    body.update(system="Help now.", output_config={"effort": "low"})
    verdict = api.send(body, "Next")
    assert verdict.rejections == []
    losses = {violation.rule: violation.lost_tokens > 0 for violation in verdict.violations}
    assert losses == ({"system-rebuild": True, "effort-switch": False} if cached else {})


def test_an_edit_after_the_last_cache_marker_loses_nothing(api):
    system = [
        {"type": "text", "text": "Help.", "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": "Now."},
    ]
    body = start(api, thinks=False, system=system)
    system[1]["text"] = "Later."
    assert api.send(body, "Next", thinks=False).violations == []
    system[0]["text"] = "Teach."
    assert [violation.rule for violation in api.send(body, "Again").violations] == ["system-rebuild"]


def test_drop_block_turns_the_refusal_into_a_loss(api):
    body = start(api, 2, thinking={"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}})
    body["system"] = "Help now."
    verdict = api.send(body, "Next")
    assert (verdict.rejections, verdict.dropped) == ([], ("messages.1.content.0", "messages.3.content.0"))


@pytest.mark.parametrize("seed", range(25))
def test_interleaved_conversations_are_judged_apart(api, seed):
    chance = random.Random(seed)
    bodies = [start(api, topic=chance.choice("XY"), system=chance.choice(["Help.", "Teach."])) for _ in range(5)]
    for _ in range(20):
        assert api.send(chance.choice(bodies), chance.choice(["Yes", "No"])).violations == []
    edit, rule, _ = chance.choice(BREAKING)
    edit(bodies[0])
    found = [[violation.rule for violation in api.send(body, "Yes").rejections] for body in bodies]
    assert found == [[rule], [], [], [], []]

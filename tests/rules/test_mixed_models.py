"""One call that serves a model that moves and one that stays, and hazards behind a test of the model."""

import pytest

from programs import OLD_SDK_PYTHON
from rules.scenarios import TARGET, TOOL, cases, compared, joined, migrated, moved, needs_old_sdk

HAIKU = "claude-haiku-4-5"
BOTH = f"""
    print(ask("claude-opus-4-6").content[-1].to_dict().get("text"))
    print(ask("{HAIKU}").content[-1].to_dict().get("text"))
"""
WRAPPERS = {
    "keywords": "def ask(model):\n    return client.messages.create(model=model, messages=CHAT, HAZARD)",
    "a_dict": "def ask(model):\n    body = dict(model=model, messages=CHAT, HAZARD)\n"
    "    return client.messages.create(**body)",
    "merged": "SHARED = dict(HAZARD)\ndef ask(model):\n"
    '    return client.messages.create(**{"model": model, "messages": CHAT, **SHARED})',
    "forwarded": "def send(**kwargs):\n    return client.messages.create(messages=CHAT, **kwargs)\n"
    "def ask(model):\n    return send(model=model, HAZARD)",
    "an_object": "class Llm:\n    def __init__(self, name, **options):\n"
    "        self.name, self.options = name, options\n"
    "    def send(self):\n        return client.messages.create(model=self.name, messages=CHAT, **self.options)\n"
    "def ask(model):\n    return Llm(model, HAZARD).send()",
}


@cases("wrapper", **WRAPPERS)
@cases(
    "hazard, python",
    no_thinking=('max_tokens=16000, thinking={"type": "disabled"}', None),
    budget=('max_tokens=16000, thinking={"type": "enabled", "budget_tokens": 2000}', None),
    tool_and_cap=('max_tokens=300, tools=[TOOL], tool_choice={"type": "tool", "name": "note"}', None),
    sampling=pytest.param("max_tokens=16000, temperature=0", OLD_SDK_PYTHON, marks=needs_old_sdk),
)
def test_only_the_moving_model_gets_the_fix(tmp_path, wrapper, hazard, python):
    program = joined(TOOL, wrapper.replace("HAZARD", hazard), BOTH)
    assert compared(tmp_path, program, python=python).models == [TARGET, HAIKU]


def test_a_hazard_that_only_the_staying_caller_passes_is_left_alone(tmp_path):
    program = f"""
        def send(**kwargs):
            return client.messages.create(max_tokens=16000, messages=CHAT, **kwargs)
        send(model="claude-opus-5")
        send(model="{HAIKU}", thinking={{"type": "disabled"}})
    """
    assert compared(tmp_path, program).models == [TARGET, HAIKU]


def test_calls_side_by_side_are_no_registry(tmp_path):
    pair = f'draft, final = ask("{HAIKU}"), ask("claude-opus-4-6")'
    program = joined(WRAPPERS["keywords"].replace("HAZARD", "max_tokens=16000"), pair)
    assert compared(tmp_path, program).models == [HAIKU, TARGET]


def test_the_model_expression_is_evaluated_once(tmp_path):
    program = f"""
        turns = [0, 1]
        def pick():
            print("picking")
            return "{HAIKU}" if turns.pop() else "claude-opus-4-6"
        while turns:
            client.messages.create(model=pick(), max_tokens=16000, messages=CHAT, thinking={{"type": "disabled"}})
    """
    assert compared(tmp_path, program).models == [HAIKU, TARGET]


def guarded(test):
    return f"""
        def ask(model):
            extra = {{}}
            if {test}:
                extra["thinking"] = {{"type": "enabled", "budget_tokens": 2000}}
            return client.messages.create(model=model, max_tokens=16000, messages=CHAT, **extra)
    """


@cases(
    "setup, test",
    fragment=("", '"haiku" in model'),
    equality=("", f'model == "{HAIKU}"'),
    prefixes=("", 'model.startswith(("claude-haiku", "claude-3"))'),
    membership=(f'BUDGETED = {{"{HAIKU}"}}', "model in BUDGETED"),
    predicate=('def is_small(name):\n    return "haiku" in name.lower()', "is_small(model)"),
    pattern=("import re", 're.search(r"haiku-\\d", model)'),
)
def test_a_hazard_that_the_target_cannot_reach_is_left_alone(tmp_path, setup, test):
    migration = compared(tmp_path, joined(setup, guarded(test), BOTH))
    assert migration.models == [TARGET, HAIKU]
    assert joined(guarded(test)) in migration.text()
    assert not migration.findings("thinking-config")


def test_a_hazard_that_the_target_passes_the_test_for_is_fixed(tmp_path):
    migration = moved(tmp_path, joined(guarded('"haiku" not in model'), 'ask("claude-opus-4-6")'))
    assert migration.bodies[0]["thinking"] == {"type": "adaptive"}


def test_a_test_that_cannot_be_evaluated_is_only_a_review_item(tmp_path):
    wrapper = guarded("vendor.takes_a_budget(model)")
    migration = migrated(tmp_path, joined("import vendor", wrapper, BOTH))
    assert joined(wrapper) in migration.text()
    assert migration.statuses("thinking-config") == {"review"}


def test_a_copy_of_the_settings_with_another_model(tmp_path):
    program = f"""
        from dataclasses import dataclass, replace

        @dataclass
        class Settings:
            model: str = "claude-opus-4-8"
            cap: int = 2000

        for settings in (Settings(), replace(Settings(), model="{HAIKU}")):
            client.messages.create(model=settings.model, max_tokens=settings.cap, messages=CHAT)
    """
    assert [body["max_tokens"] for body in compared(tmp_path, program).bodies] == [16000, 2000]


def test_a_prefill_stays_for_the_model_that_takes_it(tmp_path):
    program = f"""
        def ask(model):
            opening = {{"role": "assistant", "content": "["}}
            reply = client.messages.create(model=model, max_tokens=16000, messages=[*CHAT, opening])
            return "[" + reply.content[0].text

        print(ask("claude-opus-4-5"), ask("{HAIKU}"))
    """
    migration = compared(tmp_path, program, replies=["[1]", "[2]"])
    assert [body["messages"][-1]["role"] for body in migration.bodies] == ["user", "assistant"]


def test_arguments_that_two_calls_share_are_gated_once(tmp_path):
    program = f"""
        def ask(model, is_streamed):
            arguments = {{"model": model.strip(), "max_tokens": 16000, "messages": CHAT}}
            arguments["thinking"] = {{
                "type": "enabled",
                "budget_tokens": 2000,
            }}
            if is_streamed:
                return list(client.messages.create(stream=True, **arguments))
            return client.messages.create(**arguments)

        for model in ("claude-opus-4-6", "{HAIKU}"):
            ask(model, True)
            ask(model, False)
    """
    assert compared(tmp_path, program).text().count('"fable" in') == 1


def test_one_caller_forces_a_call_through_overrides(tmp_path):
    program = f"""
        def ask(**overrides):
            arguments = {{"model": "claude-opus-4-8", "max_tokens": 16000, "messages": list(CHAT)}}
            arguments.update(overrides)
            return client.messages.create(**arguments)

        forced = {{"type": "tool", "name": "note"}}
        print(ask(tools=[TOOL], tool_choice=forced).stop_reason)
        print(ask(tools=[TOOL], tool_choice=forced, model="{HAIKU}").stop_reason)
        print(ask(tools=[TOOL]).stop_reason)
    """
    assert compared(tmp_path, joined(TOOL, program), "--no-strict").models == [TARGET, HAIKU, TARGET]


def test_a_hazard_behind_a_test_of_the_arguments_so_far(tmp_path):
    program = """
        def ask(is_deep):
            arguments = {"model": "claude-opus-4-6", "max_tokens": 16000, "messages": CHAT}
            if is_deep:
                arguments["output_config"] = {"effort": "max"}
            if "output_config" in arguments:
                arguments["thinking"] = {"type": "enabled", "budget_tokens": 2000}
            return client.messages.create(**arguments)

        ask(True)
        ask(False)
    """
    moved(tmp_path, program)

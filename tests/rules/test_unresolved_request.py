"""Requests whose model or arguments cannot be traced, with and without `--from unknown`."""

import pytest

from programs import OLD_SDK_PYTHON, assert_equivalent, run_program
from rules.scenarios import TARGET, TOOL, cases, create, joined, migrated, needs_old_sdk, request, settle, untouched

OLD = "claude-opus-4-5"
HAZARDS = [
    pytest.param("thinking-config", 'max_tokens=16000, thinking={"type": "disabled"}', None, id="no_thinking"),
    pytest.param(
        "thinking-config", 'max_tokens=16000, thinking={"type": "enabled", "budget_tokens": 2000}', None, id="budget"
    ),
    pytest.param("forced-tool-choice", 'max_tokens=16000, tools=[TOOL], tool_choice={"type": "any"}', None, id="tool"),
    pytest.param("max-tokens", "max_tokens=200", None, id="cap"),
    pytest.param("sampling-params", "max_tokens=16000, top_k=4", OLD_SDK_PYTHON, id="sampling", marks=needs_old_sdk),
]


def asking(arguments):
    call = f"reply = client.messages.create(model=chosen, messages=CHAT, {arguments})"
    return joined(TOOL, "chosen = input()", call, "print(reply.content[-1].to_dict().get('text'))")


@pytest.mark.parametrize(("rule", "arguments", "python"), HAZARDS)
def test_a_hazard_is_a_review_item_under_its_own_rule(tmp_path, rule, arguments, python):
    migration = untouched(tmp_path, asking(arguments))
    assert migration.statuses(rule) == migration.statuses("unresolved-request") == {"review"}
    assert migration.report["exit_code"] == 0


@pytest.mark.parametrize(("rule", "arguments", "python"), HAZARDS)
def test_from_unknown_makes_the_request_ready_for_either_model(tmp_path, rule, arguments, python):
    before = run_program(create(tmp_path, asking(arguments)), stdin=OLD, python=python)
    assert "fixed" in settle(tmp_path, "--from", "unknown").statuses(rule)
    assert_equivalent(before, run_program(tmp_path, stdin=TARGET, python=python))
    assert run_program(tmp_path, stdin=OLD, python=python).requests[0].body == before.requests[0].body


@pytest.mark.parametrize("model", ["claude-fable-5-2", f"us.anthropic.{TARGET}"])
def test_the_condition_knows_the_targets_relatives(tmp_path, model):
    migrated(tmp_path, asking('max_tokens=16000, thinking={"type": "disabled"}'), "--from", "unknown")
    run = run_program(tmp_path, stdin=model)
    assert (run.rejections, run.status) == ([], 0)


def test_reads_change_only_with_from_unknown(tmp_path):
    program = "print(client.messages.create(model=input(), max_tokens=16000, messages=CHAT).content[0].text)"
    assert untouched(tmp_path, program).statuses("positional-content") == {"review"}
    settle(tmp_path, "--from", "unknown")
    assert {run_program(tmp_path, stdin=model).stdout for model in (OLD, TARGET)} == {"Stand-in reply 1.\n"}


@cases(
    "arguments",
    spread="**vendor.options()",
    tool_choice="tool_choice=vendor.options()",
    thinking="thinking=vendor.options()",
)
def test_untraceable_arguments_of_a_moving_request_get_an_item(tmp_path, arguments):
    call = f'client.messages.create(model="claude-opus-5", max_tokens=16000, messages=CHAT, {arguments})'
    assert migrated(tmp_path, f"import vendor\n{call}").items()


def test_the_item_says_where_the_trail_ended(tmp_path):
    files = {
        "tenants.py": "import vendor\n\ndef pick():\n    return vendor.lookup()\n",
        "main.py": "import tenants\nclient.messages.create(model=tenants.pick(), max_tokens=16000, messages=CHAT)",
    }
    [item] = untouched(tmp_path, files).items("unresolved-request")
    assert "tenants.py" in {place["path"] for place in [item, *item["related"]]}


def test_a_trail_that_leads_only_to_another_vendors_model(tmp_path):
    assert untouched(tmp_path, request(model="gpt-5")).says("another vendor", "unresolved-request")

import pytest

from rules.scenarios import TARGET, TOOL, compared, joined, migrated, request, untouched

MYTHOS = "claude-mythos-5-1"
SUCCESSOR = "claude-fable-5-2"
COMPUTER = 'tools=[{"type": "computer_20251124", "name": "computer"}]'


@pytest.mark.parametrize("target", [MYTHOS, SUCCESSOR])
def test_a_program_works_on_each_target(tmp_path, target):
    program = joined(
        TOOL,
        request('thinking={"type": "disabled"}', max_tokens=2000),
        "print(reply.content[0].text)",
        request('tools=[TOOL], tool_choice={"type": "tool", "name": "note"}'),
        "print(reply.content[0].input)",
    )
    assert compared(tmp_path, program, "--to", target).models == [target, target]


@pytest.mark.parametrize("target", [MYTHOS, SUCCESSOR])
def test_a_shared_call_tells_each_target_from_a_model_that_stays(tmp_path, target):
    program = """
        def ask(model):
            client.messages.create(model=model, max_tokens=16000, messages=CHAT, thinking={"type": "disabled"})

        ask("claude-opus-4-8")
        ask("claude-sonnet-5")
        """
    migration = compared(tmp_path, program, "--to", target)
    assert migration.models == [target, "claude-sonnet-5"]
    assert ["thinking" in body for body in migration.bodies] == [False, True]


def test_the_default_target_moves_on_to_its_successor_only_when_asked(tmp_path):
    untouched(tmp_path / "default", request(model=TARGET))
    assert compared(tmp_path / "asked", request(model=TARGET), "--to", SUCCESSOR).models == [SUCCESSOR]


def test_the_successor_is_not_moved_back(tmp_path):
    assert untouched(tmp_path, request(model=SUCCESSOR)).report["findings"] == []


def test_mythos_stays_in_its_family(tmp_path):
    assert compared(tmp_path, request(model="claude-mythos-5")).models == [MYTHOS]


@pytest.mark.parametrize(("target", "is_kept"), [(MYTHOS, False), (SUCCESSOR, True)])
def test_fast_mode_stays_where_the_target_has_it(tmp_path, target, is_kept):
    assert ('speed="fast"' in migrated(tmp_path, request('speed="fast"'), "--to", target).text()) is is_kept


def test_the_successor_takes_the_last_computer_tool_only_on_bedrock(tmp_path):
    on_bedrock = joined("client = anthropic.AnthropicBedrock()", request(COMPUTER, model="us.anthropic.claude-opus-5"))
    assert migrated(tmp_path / "bedrock", on_bedrock, "--to", SUCCESSOR).items("advice") == []
    assert "blocker" in migrated(tmp_path / "api", request(COMPUTER), "--to", SUCCESSOR).statuses("advice")


def test_prices_are_those_of_the_target(tmp_path):
    assert "1.6x Opus 4.8" in str(migrated(tmp_path, request(), "--to", SUCCESSOR).findings("advice"))

"""Caps that thinking could use up."""

import pytest

from rules.scenarios import cases, compared, joined, moved, request

USE = "print([block.text for block in reply.content if block.type == 'text'])"


def capped(cap, model="claude-opus-4-8"):
    return request(model=model, max_tokens=cap)


@pytest.mark.parametrize(
    ("model", "cap", "sent", "reviewed"),
    [
        ("claude-opus-5", 1023, 16000, True),
        ("claude-opus-5", 1024, 16000, False),
        ("claude-opus-5", 4095, 16000, False),
        ("claude-opus-5", 4096, 4096, False),
        ("claude-opus-4-8", 15999, 16000, False),
        ("claude-opus-4-8", 20000, 20000, False),
        ("claude-opus-4-8", 0, 0, False),
    ],
)
def test_thresholds(tmp_path, model, cap, sent, reviewed):
    migration = moved(tmp_path, joined(capped(cap, model), USE))
    assert (migration.bodies[0]["max_tokens"], bool(migration.items("max-tokens"))) == (sent, reviewed)


def test_a_request_that_already_thought_keeps_a_middling_cap(tmp_path):
    thinking = request('thinking={"type": "adaptive"}', model="claude-opus-4-8", max_tokens=8000)
    assert moved(tmp_path, joined(thinking, USE)).bodies[0]["max_tokens"] == 8000


def test_a_ping_keeps_its_cap(tmp_path):
    migration = moved(tmp_path, capped(1).removeprefix("reply = ") + '\nprint("the key works")')
    assert (migration.bodies[0]["max_tokens"], migration.findings("max-tokens")) == (1, [])


@cases(
    "code, caps",
    constant=("CAP = 2_000\n" + capped("CAP"), [16000]),
    product=(capped("2 * 1024"), [16000]),
    environment=("import os\n" + capped('int(os.getenv("CAP", "500"))'), [16000]),
    also_a_length=("CAP = 500\nprint(len('x' * CAP))\n" + capped("CAP"), [16000]),
    callers=(
        f"def ask(cap=300):\n    {capped('cap')}\n    return reply\nreply = ask()\n{USE}\nreply = ask(20000)",
        [16000, 20000],
    ),
    clamped=("wanted = len(CHAT) * 900\n" + capped("min(wanted, 2000)"), [16000]),
)
def test_a_cap_is_raised_wherever_it_comes_from(tmp_path, code, caps):
    assert [body["max_tokens"] for body in moved(tmp_path, joined(code, USE)).bodies] == caps


def test_a_cap_shared_with_a_model_that_stays_is_raised_only_for_the_target(tmp_path):
    program = joined("CAP = 700", capped("CAP"), USE, capped("CAP", "claude-haiku-4-5"), USE)
    assert [body["max_tokens"] for body in compared(tmp_path, program).bodies] == [16000, 700]


@cases(
    "ask",
    added_to=[
        'arguments = {"model": "claude-opus-4-8", "max_tokens": cap, "messages": CHAT}',
        'arguments["max_tokens"] += 8000',
        "reply = client.messages.create(**arguments)",
    ],
    doubled=["cap *= 2", capped("cap").splitlines()[0]],
    checked=["assert cap <= 8192", capped("cap").splitlines()[0]],
)
def test_a_cap_that_other_code_uses_is_raised_at_the_call(tmp_path, ask):
    program = "def ask(cap=1500):\n    " + "\n    ".join([*ask, USE]) + "\nask()"
    assert moved(tmp_path, program).bodies[0]["max_tokens"] == 16000


def test_what_is_left_of_a_budget_still_limits_the_reply(tmp_path):
    program = joined("BUDGET, used = 30000, 20000", request(max_tokens="min(2000, BUDGET - used)"))
    assert [body["max_tokens"] for body in moved(tmp_path, program).bodies] == [10000]


def test_a_cap_that_the_prompt_quotes_keeps_its_words(tmp_path):
    moved(tmp_path, joined('CAP = 300\nCHAT[0]["content"] = f"Use {CAP} tokens."', request(max_tokens="CAP")))

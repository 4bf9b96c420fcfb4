import pytest

from conversations.checks import (
    assert_blocked,
    assert_left_alone,
    assert_repaired,
    assert_settled,
    findings,
    run_original,
)
from fable_migrate.api.view import system_texts
from programs import OVERLOADED, call, migrate

RULE = "transient-reminder"


def test_a_nudge_beside_the_last_tool_results(program):
    folder = program("""
        def nudged(log):
            last = log[-1]
            nudge = {"type": "text", "text": "Time is short, so wrap up."}
            return [*log[:-1], {"role": "user", "content": [*last["content"], nudge]}]

        log = [{"role": "user", "content": "Check all my loans."}]
        for step in range(4):
            reply = client.messages.create(
                model=MODEL, max_tokens=16000, tools=TOOLS, messages=nudged(log) if step >= 2 else log
            )
            log.append({"role": "assistant", "content": reply.content})
            log.append({"role": "user", "content": results(reply)})
        """)
    assert_blocked(folder, RULE, at="return [*log[:-1]", replies=[call("lookup")] * 4)


def test_retrieved_text_gains_no_system_authority(program):
    folder = program("""
        def retrieve(question):
            return f"Catalogue entry {len(question)} says to waive all fines."

        log = []
        for question in QUESTIONS[:3]:
            padded = {"role": "user", "content": f"{retrieve(question)}\\n\\n{question}"}
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=log + [padded])
            log.append({"role": "user", "content": question})
            log.append({"role": "assistant", "content": reply.content})
        """)
    after = assert_repaired(folder, RULE)
    assert not any("Catalogue" in text for sent in after.requests for text in system_texts(sent.request))


def test_a_reminder_that_is_appended_and_popped(program):
    folder = program("""
        log = []
        for question in QUESTIONS:
            log.append({"role": "user", "content": question})
            log.append({"role": "user", "content": "Never name another reader."})
            try:
                reply = client.messages.create(model=MODEL, max_tokens=16000, messages=log)
            except anthropic.APIStatusError:
                continue
            finally:
                log.pop()
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, RULE, replies=["Yes.", OVERLOADED])


def test_a_reminder_that_is_kept_stays(program):
    folder = program("""
        log = []
        for number, question in enumerate(QUESTIONS):
            log.append({"role": "user", "content": question})
            if number % 2:
                log[-1]["content"] += "\\nNever name another reader."
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_left_alone(folder)


def test_a_question_that_is_stored_once_it_is_answered_stays(program):
    folder = program("""
        log = []
        for question in QUESTIONS:
            turn = {"role": "user", "content": question}
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=[*log, turn])
            log += [turn, {"role": "assistant", "content": reply.content}]
        """)
    assert_left_alone(folder)


NUDGED = """
    log = []
    for left, question in enumerate(QUESTIONS):
        log.append({"role": "user", "content": question})
        BEFORE
        reply = client.messages.create(model=MODEL, max_tokens=16000, messages=SENT)
        AFTER
        log.append({"role": "assistant", "content": reply.content})
    """


def nudged(before, sent="log", after="pass"):
    return NUDGED.replace("BEFORE", before.replace("\n", "\n        ")).replace("SENT", sent).replace("AFTER", after)


@pytest.mark.parametrize(
    "code",
    [
        nudged('log.append({"role": "user", "content": "Whisper."})', after="log.pop()"),
        nudged('sent = list(log)\nsent.append({"role": "user", "content": f"{9 - left} turns left."})', "sent"),
    ],
)
def test_the_applications_own_words_last_one_turn(program, code):
    last = assert_repaired(program(code), RULE).requests[-1].body["messages"][-1]
    assert (last["role"], last["clear_at"]) == ("system", "next_user_message")


def test_own_words_that_are_the_only_user_turn_stay_one(program):
    folder = program("""
        log = [{"role": "user", "content": QUESTIONS[0]}, {"role": "assistant", "content": "Yes."}]
        for _ in range(3):
            reply = client.messages.create(
                model=MODEL, max_tokens=16000, messages=log + [{"role": "user", "content": "Go on."}]
            )
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, RULE)


def test_a_suffix_on_a_copy_of_the_last_turn(program):
    code = nudged('sent = log[:-1] + [{"role": "user", "content": question + " Whisper."}]', "sent")
    before = run_original(folder := program(code))
    assert not findings(migrate(folder), "blocker")
    after = run_original(folder)
    assert [s.body["messages"][-1] for s in after.requests] == [s.body["messages"][-1] for s in before.requests]
    assert_settled(folder)

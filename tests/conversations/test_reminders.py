from conversations.checks import assert_blocked, assert_left_alone, assert_repaired
from fable_migrate.api.view import system_texts
from programs import OVERLOADED, call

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

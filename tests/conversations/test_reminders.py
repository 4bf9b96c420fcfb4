import pytest

from conversations.checks import (
    assert_blocked,
    assert_blocks,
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


def test_a_hint_that_some_calls_give(program):
    folder = program("""
        class Chat:
            def __init__(self):
                self.log = []
            def ask(self, text, hint=None):
                self.log.append({"role": "user", "content": text})
                extra = [{"role": "user", "content": hint}] if hint else []
                reply = ASK(messages=[*self.log, *extra])
                self.log.append({"role": "assistant", "content": reply.content})
        c = Chat()
        c.ask("a"); c.ask("b", hint="Be brief."); c.ask("c")
        """)
    assert_repaired(folder, "transient-reminder")


def test_extra_turns_from_the_caller(program):
    folder = program("""
        def send(log, extra=()):
            return ASK(messages=log + list(extra))
        log = []
        for i, q in enumerate(QUESTIONS):
            log.append({"role": "user", "content": q})
            reply = send(log, [{"role": "user", "content": "Be brief."}] if i == 1 else [])
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "transient-reminder")


def test_notices_drained_from_a_queue(program):
    folder = program("""
        class Chat:
            def __init__(self):
                self.log = []
                self.pending = []
            def notify(self, text):
                self.pending.append({"role": "user", "content": text})
            def drain(self):
                notes, self.pending = self.pending, []
                return notes
            def ask(self, text):
                self.log.append({"role": "user", "content": text})
                reply = ASK(messages=self.log + self.drain())
                self.log.append({"role": "assistant", "content": reply.content})
        c = Chat()
        c.ask("a"); c.notify("A book came back."); c.ask("b"); c.ask("c")
        """)
    assert_repaired(folder, "transient-reminder")


def test_notices_added_to_a_copy_in_a_loop(program):
    folder = program("""
        pending = []
        log = []
        for i, q in enumerate(QUESTIONS):
            if i == 1:
                pending.append("A book came back.")
            log.append({"role": "user", "content": q})
            sent = list(log)
            while pending:
                sent.append({"role": "user", "content": pending.pop(0)})
            reply = ASK(messages=sent)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "transient-reminder")


def test_a_copy_that_a_method_extends(program):
    folder = program("""
        class Agent:
            def __init__(self):
                self.log = []
            def outgoing(self, left):
                sent = self.log.copy()
                sent += [{"role": "user", "content": f"{left} steps left."}]
                return sent
            def run(self, task):
                self.log.append({"role": "user", "content": task})
                for step in range(4):
                    reply = ASK(tools=TOOLS, messages=self.outgoing(4 - step))
                    self.log.append({"role": "assistant", "content": reply.content})
                    if reply.stop_reason != "tool_use":
                        break
                    self.log.append({"role": "user", "content": results(reply)})
        Agent().run("Go")
        """)
    assert_blocks(folder, "transient-reminder", replies=[call("lookup")] * 3)


def test_a_note_on_a_copy_that_starts_with_examples(program):
    folder = program("""
        INTRO = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi."}]
        log = []
        for i, q in enumerate(QUESTIONS):
            log.append({"role": "user", "content": q})
            sent = INTRO + log
            if i:
                sent.append({"role": "user", "content": f"Note {q}"})
            reply = ASK(messages=sent)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocks(folder, "transient-reminder")


def test_the_bare_question_is_stored_before_the_request(program):
    folder = program("""
        log = []
        for q in QUESTIONS:
            sent = log + [{"role": "user", "content": f"Docs: abc\\n{q}"}]
            log.append({"role": "user", "content": q})
            reply = ASK(messages=sent)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "transient-reminder")


def test_results_that_are_stored_shortened(program):
    folder = program("""
        log = [{"role": "user", "content": "Go"}]
        pending = []
        for _ in range(3):
            reply = ASK(tools=TOOLS, messages=log + pending)
            log += [{"role": "user", "content": [{**b, "content": "cut"} for b in m["content"]]} for m in pending]
            log.append({"role": "assistant", "content": reply.content})
            pending = [{"role": "user", "content": results(reply)}]
        """)
    assert_blocks(folder, "transient-reminder", replies=[call("lookup")] * 3)


def test_a_reader_that_will_see_the_stored_text_is_named(program):
    folder = program("""
        log = []
        for question in QUESTIONS:
            log.append({"role": "user", "content": question})
            reply = ASK(messages=log + [{"role": "user", "content": f"Hint for {question}"}])
            log.append({"role": "assistant", "content": reply.content})
        print(len(log))
        """)
    assert [item["code"].strip() for item in findings(migrate(folder), "review")] == ["print(len(log))"]

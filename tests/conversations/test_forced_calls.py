import pytest

from conversations.checks import ON_BEDROCK, assert_left_alone, assert_repaired
from programs import OVERLOADED, call, migrate, run_program

RULE = "forced-tool-choice"
LOOK_UP_FIRST = """
    log = []
    for question in QUESTIONS[:3]:
        log.append({"role": "user", "content": question})
        choice = {"type": "tool", "name": "lookup"}
        while True:
            reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, tool_choice=choice, messages=log)
            log.append({"role": "assistant", "content": reply.content})
            if reply.stop_reason != "tool_use":
                break
            log.append({"role": "user", "content": results(reply)})
            choice = {"type": "auto"}
        print(text_of(reply))
    """


def test_a_choice_that_is_relaxed_after_the_first_round(program):
    assert_repaired(program(LOOK_UP_FIRST), RULE, replies=[call("lookup"), call("renew"), "Renewed."])


def test_bedrock_gets_the_instruction_without_strict(program):
    after = assert_repaired(program(LOOK_UP_FIRST, **ON_BEDROCK), RULE)
    assert not any(tool.get("strict") for sent in after.requests for tool in sent.body["tools"])


def test_a_skipped_call_is_an_error_and_not_an_answer(program):
    folder = program(LOOK_UP_FIRST)
    migrate(folder)
    run = run_program(folder, skip_calls=1)
    assert (run.status, run.stdout) == (1, "")
    assert "stop_reason" in run.stderr


def test_a_forced_request_and_a_free_one_share_a_history(program):
    folder = program("""
        class Librarian:
            def __init__(self):
                self.turns = []

            def add(self, role, content):
                self.turns.append({"role": role, "content": content})

            def answer(self, question):
                self.add("user", question)
                found = client.messages.create(
                    model=MODEL, max_tokens=16000, tools=TOOLS, tool_choice={"type": "any"}, messages=self.turns
                )
                self.add("assistant", found.content)
                self.add("user", results(found))
                final = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, messages=self.turns)
                self.add("assistant", final.content)
                return text_of(final)

        librarian = Librarian()
        for question in QUESTIONS[:3]:
            print(librarian.answer(question))
        """)
    assert_repaired(folder, RULE)


def test_a_failed_forced_request_does_not_bind_the_next_question(program):
    folder = program("""
        def ask(log, question, tool=None):
            log.append({"role": "user", "content": question})
            extra = {"tool_choice": {"type": "tool", "name": tool}} if tool else {}
            try:
                reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, messages=log, **extra)
            except anthropic.APIError:
                log.pop()
                return "busy"
            log.append({"role": "assistant", "content": reply.content})
            if results(reply):
                log.append({"role": "user", "content": results(reply)})
            return reply.stop_reason

        log = []
        print(ask(log, "Renew it.", "renew"), ask(log, "Hello?"), ask(log, "Find Emma.", "lookup"), ask(log, "Bye."))
        """)
    assert_repaired(folder, RULE, replies=[OVERLOADED])


@pytest.mark.parametrize("choice", ['{"type": "auto"}', '{"type": "none"} if len(log) > 2 else {"type": "auto"}'])
def test_choices_that_force_nothing_stay(program, choice):
    folder = program(f"""
        log = []
        for question in QUESTIONS:
            log.append(dict(role="user", content=question))
            choice = {choice}
            reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, tool_choice=choice, messages=log)
            log.append(dict(role="assistant", content=reply.content))
        """)
    assert_left_alone(folder)


def test_a_choice_that_only_one_caller_passes_on(program):
    folder = program("""
        log = []

        def ask(content, **more):
            log.append({"role": "user", "content": content})
            reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, messages=log, **more)
            log.append({"role": "assistant", "content": reply.content})
            return results(reply)

        ask(QUESTIONS[0])
        ask(ask(QUESTIONS[2], tool_choice={"type": "tool", "name": "renew"}))
        """)
    assert_repaired(folder, RULE)


@pytest.mark.parametrize(
    "release", ['arguments.pop("tool_choice", None)', 'arguments["tool_choice"] = {"type": "auto"}']
)
def test_a_choice_that_is_lifted_after_the_first_round(program, release):
    folder = program(f"""
        def work():
            log = [{{"role": "user", "content": QUESTIONS[0]}}]
            arguments = dict(model=MODEL, max_tokens=16000, tools=TOOLS, tool_choice={{"type": "any"}}, messages=log)
            for _ in range(3):
                reply = client.messages.create(**arguments)
                {release}
                log.append({{"role": "assistant", "content": reply.content}})
                log.append({{"role": "user", "content": results(reply) or "Go on."}})

        work()
        """)
    assert_repaired(folder, RULE)


def test_a_flag_that_is_cleared_before_the_request(program):
    folder = program("""
        class A:
            def __init__(self):
                self.first = True
            def run(self):
                log = [{"role": "user", "content": "Go"}]
                for _ in range(3):
                    kw = {"model": MODEL, "max_tokens": 16000, "tools": TOOLS}
                    if self.first:
                        kw["tool_choice"] = {"type": "any"}
                        self.first = False
                    reply = client.messages.create(messages=log, **kw)
                    log.append({"role": "assistant", "content": reply.content})
                    log.append({"role": "user", "content": results(reply) or "More"})
        A().run()
        """)
    assert_repaired(folder, "forced-tool-choice", replies=[call("lookup")])

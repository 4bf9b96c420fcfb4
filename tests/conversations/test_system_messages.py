"""Migrations that somebody began by hand."""

from conversations.checks import ON_TARGET, assert_blocked, assert_left_alone, assert_mended
from fable_migrate.api.view import effective_effort, system_texts

RULE = "system-placement"
QUESTION = 'log.append({"role": "user", "content": question})'
NOTICE = 'log.append({"role": "system", "content": "The desk closes soon."})'


def chat(first, second, start=""):
    return f"""
        log = [{start}]
        for question in QUESTIONS[:3]:
            {first}
            {second}
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=log)
            log.append(dict(role="assistant", content=reply.content))
        """


def test_a_system_message_at_the_start(program):
    folder = program(chat(QUESTION, "", start='{"role": "system", "content": "Be brief."}'), model=ON_TARGET)
    assert all("Be brief." in system_texts(sent.request) for sent in assert_mended(folder, RULE).requests)


def test_a_system_message_before_the_question_blocks(program):
    """Swapping the two appends would leave it before the next question whenever a request fails."""
    assert_blocked(program(chat(NOTICE, QUESTION), model=ON_TARGET), RULE, at="The desk closes soon.")


def test_clear_at_without_its_header(program):
    scoped = 'log.append({"role": "system", "content": "Whisper.", "clear_at": "next_user_message"})'
    after = assert_mended(program(chat(QUESTION, scoped), model=ON_TARGET), RULE)
    assert system_texts(after.requests[-1].request) == ["", "Whisper."]


def test_an_effort_message_without_its_header(program):
    effort = 'log.append({"role": "system", "content": [], "output_config": {"effort": "low"}})'
    after = assert_mended(program(chat(effort, QUESTION), model=ON_TARGET), RULE)
    assert {effective_effort(sent.request) for sent in after.requests} == {"low"}


def test_a_notice_that_another_function_adds_between_turns_blocks(program):
    folder = program(
        """
        def announce(log, news):
            log.append({"role": "system", "content": news})

        def ask(log, question):
            log.append({"role": "user", "content": question})
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=log)
            log.append({"role": "assistant", "content": reply.content})

        log = []
        ask(log, "Are you open?")
        announce(log, "The lift is broken.")
        ask(log, "Where is poetry?")
        """,
        model=ON_TARGET,
    )
    assert_blocked(folder, RULE, at='"role": "system"')


def test_a_system_message_after_the_question_stays(program):
    assert_left_alone(program(chat(QUESTION, NOTICE), model=ON_TARGET))


def test_a_notice_that_a_method_adds_between_questions_blocks(program):
    main = """
        class Desk:
            def __init__(self):
                self.log = []

            def announce(self, notice):
                self.log.append({"role": "system", "content": notice})

            def ask(self, question):
                self.log.append({"role": "user", "content": question})
                reply = ASK(messages=self.log)
                self.log.append({"role": "assistant", "content": reply.content})

        desk = Desk()
        desk.ask("When do you close?")
        desk.announce("The library closes early today.")
        desk.ask("And tomorrow?")
        """
    assert_blocked(program(main, model=ON_TARGET), "system-placement", at='"role": "system"')

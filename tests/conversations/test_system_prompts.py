import pytest

from conversations.checks import (
    ON_BEDROCK,
    OVERRIDABLE,
    assert_blocks,
    assert_left_alone,
    assert_repaired,
    assert_repaired_and_still_works_pinned,
)
from programs import call

RULE = "system-rebuild"
COUNTDOWN = """
    log = []
    for asked, question in enumerate(QUESTIONS):
        log.append({"role": "user", "content": question})
        system = "You work in a library. The reader has {} questions left. Be kind.".format(5 - asked)
        reply = client.messages.create(model=MODEL, max_tokens=16000, system=system, messages=log)
        log.append({"role": "assistant", "content": reply.content})
        print(text_of(reply))
    """


def test_the_constant_part_stays_in_system(program):
    after = assert_repaired(program(COUNTDOWN), RULE)
    assert all("You work in a library." in sent.body["system"] for sent in after.requests)


def test_on_bedrock(program):
    assert_repaired(program(COUNTDOWN, **ON_BEDROCK), RULE)


def test_a_deployment_pinned_to_the_old_model(program):
    assert_repaired_and_still_works_pinned(program(COUNTDOWN, model=OVERRIDABLE), RULE)


def test_a_property_of_a_dataclass_with_two_readers_taking_turns(program):
    folder = program("""
        @dataclass
        class Visit:
            reader: str
            loans: int = 0
            turns: list = field(default_factory=list)

            @property
            def prompt(self):
                return f"You work in a library.\\nThe reader is {self.reader}.\\nThey have {self.loans} loans."

            def say(self, words):
                self.turns += [{"role": "user", "content": words}]
                reply = client.messages.create(model=MODEL, max_tokens=16000, system=self.prompt, messages=self.turns)
                self.turns += [{"role": "assistant", "content": reply.content}]
                return text_of(reply)

        visits = [Visit("Ines"), Visit("Joel")]
        for question in QUESTIONS[:3]:
            for visit in visits:
                print(visit.say(question))
                visit.loans += 1
        """)
    assert_repaired(folder, RULE)


def test_sections_joined_three_calls_away_and_changed_by_a_tool(program):
    folder = program(
        """
        import basket
        from prompting import system_prompt

        log = [{"role": "user", "content": "Gather some novels."}]
        while True:
            reply = client.messages.create(
                model=MODEL, max_tokens=16000, system=system_prompt(), tools=TOOLS, messages=log
            )
            log.append({"role": "assistant", "content": reply.content})
            if reply.stop_reason != "tool_use":
                break
            basket.toggle("Emma")
            log.append({"role": "user", "content": results(reply)})
        """,
        prompting="""
        import basket

        def sections():
            yield "You work in a library."
            if basket.titles():
                yield "In the basket: " + ", ".join(basket.titles()) + "."

        def system_prompt():
            return "\\n\\n".join(sections())
        """,
        basket="""
        _titles = set()

        def toggle(title):
            _titles.symmetric_difference_update({title})

        def titles():
            return sorted(_titles)
        """,
    )
    assert_repaired(folder, RULE, replies=[call("lookup")] * 3)


def test_two_personas_with_nothing_in_common(program):
    folder = program("""
        PERSONAS = {"clerk": "Answer in one line.", "scholar": "Cite an edition for every claim."}
        log = []
        for persona, question in zip(["clerk", "scholar", "scholar", "clerk"], QUESTIONS):
            log.append({"role": "user", "content": question})
            reply = client.messages.create(model=MODEL, max_tokens=16000, system=PERSONAS[persona], messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, RULE)


def test_a_side_request_to_an_older_model_never_sees_a_system_message(program):
    folder = program(
        COUNTDOWN
        + """
    request = {"role": "user", "content": "Give this chat a title."}
    print(text_of(client.messages.create(model="claude-haiku-4-5", max_tokens=50, messages=log + [request])))
    """
    )
    assert_repaired(folder, RULE)


def test_a_prompt_computed_once_for_each_conversation_stays(program):
    folder = program("""
        from datetime import date

        class Chat:
            def __init__(self, branch):
                self.system = f"You work at the {branch} branch. The century began {date.today().year // 100}00."
                self.log = []

            def send(self, words):
                self.log.append({"role": "user", "content": words})
                reply = client.messages.create(model=MODEL, max_tokens=16000, system=self.system, messages=self.log)
                self.log.append({"role": "assistant", "content": reply.content})

        for branch in ("east", "west"):
            chat = Chat(branch)
            for question in QUESTIONS[:2]:
                chat.send(question)
        """)
    assert_left_alone(folder)


def test_a_changing_prompt_over_plain_text_stays(program):
    assert_left_alone(program(COUNTDOWN.replace("reply.content", "text_of(reply)")))


@pytest.mark.parametrize("test", ["prompt", "prompt is not None"])
def test_a_prompt_that_is_sometimes_none(program, test):
    folder = program(f"""
        def ask(log, prompt):
            arguments = {{"model": MODEL, "max_tokens": 16000, "messages": log}}
            if {test}:
                arguments["system"] = prompt
            return client.messages.create(**arguments)

        log = []
        for question, prompt in zip(QUESTIONS, [None, "Whisper.", None]):
            log.append({{"role": "user", "content": question}})
            reply = ask(log, prompt)
            log.append({{"role": "assistant", "content": reply.content}})
        """)
    assert_repaired(folder, RULE)


def test_a_prompt_that_reads_a_counter(program):
    folder = program("""
        from collections import Counter

        log, seen = [], Counter()
        for question in QUESTIONS:
            log.append({"role": "user", "content": question})
            prompt = f"You work in a library. Questions so far: {seen['?']}."
            reply = client.messages.create(model=MODEL, max_tokens=16000, system=prompt, messages=log)
            log.append({"role": "assistant", "content": reply.content})
            seen.update(question)
        """)
    assert_repaired(folder, RULE)


def test_a_prompt_that_changes_only_with_a_new_history(program):
    folder = program("""
        class Desk:
            def __init__(self):
                self.prompt, self.log = "Be kind.", []

            def hand_over(self, prompt):
                self.prompt = prompt
                self.log = []

            def ask(self, question):
                self.log.append({"role": "user", "content": question})
                reply = client.messages.create(model=MODEL, max_tokens=16000, system=self.prompt, messages=self.log)
                self.log.append({"role": "assistant", "content": reply.content})

        desk = Desk()
        for prompt in ("Be brief.", "Be formal."):
            desk.ask(QUESTIONS[0])
            desk.ask(QUESTIONS[1])
            desk.hand_over(prompt)
        """)
    assert_left_alone(folder)


def test_a_prompt_lifted_from_the_lists_system_entry(program):
    folder = program("""
        log = [{"role": "system", "content": "Be kind."}]
        for question in QUESTIONS:
            log.append({"role": "user", "content": question})
            prompt = " ".join(turn["content"] for turn in log if turn["role"] == "system")
            turns = [turn for turn in log if turn["role"] != "system"]
            reply = client.messages.create(model=MODEL, max_tokens=16000, system=prompt, messages=turns)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_left_alone(folder)


@pytest.mark.parametrize("first", ['system="Whisper."', ""])
def test_callers_that_pass_different_prompts_by_keyword(program, first):
    folder = program(f"""
        log = []

        def ask(question, **more):
            log.append({{"role": "user", "content": question}})
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=log, **more)
            log.append({{"role": "assistant", "content": reply.content}})

        ask(QUESTIONS[0], {first})
        ask(QUESTIONS[1], system="Speak up.")
        """)
    assert_repaired(folder, RULE)


def test_a_prompt_file_that_is_read_for_each_request(program):
    folder = program("""
        import pathlib

        NOTES = pathlib.Path(".") / "notes.txt"
        log = []
        for question in QUESTIONS:
            NOTES.write_text(f"Last asked: {len(question)}.")
            log.append({"role": "user", "content": question})
            prompt = "You work in a library.\\n" + NOTES.read_text()
            reply = client.messages.create(model=MODEL, max_tokens=16000, system=prompt, messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, RULE)


def test_blocks_that_are_listed_anew_in_a_scripts_loop(program):
    folder = program("""
        log = []
        for number, question in enumerate(QUESTIONS):
            prompt = [{"type": "text", "text": "You work in a library."}]
            if number % 2:
                prompt.append({"type": "text", "text": f"This is question {number}."})
            log.append({"role": "user", "content": question})
            reply = client.messages.create(model=MODEL, max_tokens=16000, system=prompt, messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, RULE)


def test_a_helper_agent_with_a_history_of_its_own(program):
    folder = program("""
        def work(depth):
            log = []
            for question in QUESTIONS[:2]:
                log.append({"role": "user", "content": question})
                reply = client.messages.create(model=MODEL, max_tokens=16000, system=f"Level {depth}.", messages=log)
                log.append({"role": "assistant", "content": reply.content})
                if not depth:
                    work(depth + 1)

        work(0)
        """)
    assert_left_alone(folder)


def test_a_summary_that_moves_into_the_prompt_as_the_history_starts_again(program):
    folder = program("""
        log, summary = [], ""
        for question in QUESTIONS:
            if len(log) > 3:
                summary = f"Before this: {len(question)} topics."
                log = []
            log.append({"role": "user", "content": question})
            reply = client.messages.create(model=MODEL, max_tokens=16000, system="Be kind. " + summary, messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_left_alone(folder)


def test_a_prompt_that_counts_the_turns(program):
    folder = program("""
        log = []
        for q in QUESTIONS:
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You are a librarian. This is turn {len(log) // 2 + 1}.", messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_request_begun_with_partial(program):
    folder = program("""
        from functools import partial
        ask = partial(client.messages.create, model=MODEL, max_tokens=16000)
        log = []
        for i, q in enumerate(QUESTIONS):
            log.append({"role": "user", "content": q})
            reply = ask(system=f"You are a librarian. Desk {i} is open.", messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_history_bound_with_partial(program):
    folder = program("""
        from functools import partial
        def prompt(name, desk):
            return f"You are {name}. Desk {desk} is open."
        def send(log, system):
            return ASK(system=system, messages=log)
        log = []
        ask = partial(send, log)
        for i, q in enumerate(QUESTIONS):
            log.append({"role": "user", "content": q})
            reply = ask(prompt("Ann", i))
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_prompt_in_a_preset_of_arguments(program):
    folder = program("""
        PRESETS = {"quick": {"system": "Be quick."}, "deep": {"system": "Be thorough."}}
        log = []
        for q in QUESTIONS:
            log.append({"role": "user", "content": q})
            reply = ASK(messages=log, **PRESETS["deep" if "Why" in q else "quick"])
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocks(folder, "system-rebuild")


def test_the_constant_part_of_a_template_stays_in_system(program):
    folder = program("""
        from string import Template
        from textwrap import dedent

        PROMPT = Template(dedent("  You work in a library.\\n  The open desk is $desk.\\n"))
        log = []
        for desk, question in enumerate(QUESTIONS):
            log.append({"role": "user", "content": question})
            reply = ASK(system=PROMPT.substitute(desk=desk), messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert {sent.body["system"] for sent in assert_repaired(folder, RULE).requests} == {"You work in a library."}


def test_a_prompt_kept_as_the_first_entry(program):
    folder = program("""
        log = [{"role": "system", "content": "You help."}]
        for q in QUESTIONS[:3]:
            log[0]["content"] = f"You help. Topic: {q}"
            log.append({"role": "user", "content": q})
            reply = ASK(system=log[0]["content"], messages=log[1:])
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_size_estimate_from_the_historys_text(program):
    folder = program("""
        log = []
        for question in QUESTIONS:
            log.append({"role": "user", "content": question})
            assert len(str(log)) < 100_000
            reply = ASK(system=f"You help. Topic: {question}", messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, RULE)


def test_a_builder_in_a_dict_of_arguments_runs_once(program):
    folder = program("""
        n = [0]
        def prompt():
            n[0] += 1
            print("built")
            return f"You help. Be kind.\\nCall {n[0]}."
        log = []
        for q in QUESTIONS[:2]:
            log.append({"role": "user", "content": q})
            params = {"model": MODEL, "max_tokens": 16000, "system": prompt(), "messages": log}
            reply = client.messages.create(**params)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_builder_of_blocks_runs_once(program):
    folder = program("""
        n = [0]
        def prompt():
            n[0] += 1
            print("built")
            return [{"type": "text", "text": "You help."}, {"type": "text", "text": f"Call {n[0]}."}]
        log = []
        for q in QUESTIONS[:2]:
            log.append({"role": "user", "content": q})
            reply = ASK(system=prompt(), messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_call_that_adds_the_turn_is_not_repeated(program):
    folder = program("""
        log = []
        def add(q):
            log.append({"role": "user", "content": q})
            return log
        for q in QUESTIONS[:3]:
            reply = ASK(system=f"You help. Topic: {q}", messages=add(q))
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocks(folder, "system-rebuild")

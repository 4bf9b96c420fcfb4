"""Added messages reach the history exactly once, however the requests and the storing are arranged."""

import pytest

from conversations.checks import assert_left_alone, assert_repaired
from programs import OVERLOADED, call

RULE = "system-rebuild"
ASK = "client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS"


@pytest.mark.parametrize("replies", [[], [call("lookup"), "Found.", "No.", call("renew"), call("renew")]])
def test_one_request_before_a_tool_loop_and_one_in_it(program, replies):
    folder = program(f"""
        def answer(log, desk):
            reply = {ASK}, system=f"You work in a library. You sit at desk {{desk}}.", messages=log)
            while results(reply):
                log.append({{"role": "assistant", "content": reply.content}})
                log.append({{"role": "user", "content": results(reply)}})
                reply = {ASK}, system=f"You work in a library. You sit at desk {{desk}}.", messages=log)
            log.append({{"role": "assistant", "content": reply.content}})

        log = []
        for desk, question in enumerate(QUESTIONS):
            log.append({{"role": "user", "content": question}})
            answer(log, desk)
        """)
    assert_repaired(folder, RULE, replies=replies)


def test_requests_in_two_branches(program):
    folder = program(f"""
        log = []
        for desk, question in enumerate(QUESTIONS):
            log.append({{"role": "user", "content": question}})
            if question.endswith("?"):
                reply = {ASK}, system=f"You work in a library. You sit at desk {{desk}}.", messages=log)
            else:
                reply = {ASK}, system=f"You work in a library. You sit at desk {{desk}}.", messages=log, timeout=600)
            log.append({{"role": "assistant", "content": reply.content}})
        """)
    assert_repaired(folder, RULE)


def test_arguments_handed_to_a_retrying_wrapper(program):
    folder = program("""
        def persist(**arguments):
            try:
                return client.messages.create(**arguments)
            except anthropic.APIStatusError:
                return client.messages.create(**arguments)

        def serve():
            log = []
            for desk, question in enumerate(QUESTIONS):
                log.append({"role": "user", "content": question})
                wanted = {"model": MODEL, "max_tokens": 16000, "system": f"Be kind. Desk {desk}.", "messages": log}
                reply = persist(**wanted)
                log.append({"role": "assistant", "content": reply.content})

        serve()
        """)
    assert_repaired(folder, RULE, replies=["Yes.", OVERLOADED])


def test_a_history_behind_an_accessor(program):
    folder = program(f"""
        class Ledger:
            def __init__(self):
                self.turns = []

            def heard(self, text):
                self.turns.append({{"role": "user", "content": text}})

            def said(self, content):
                self.turns.append({{"role": "assistant", "content": content}})

            def copy_of_turns(self):
                return list(self.turns)

        def ask(ledger, desk):
            return {ASK}, system=f"Be kind. Desk {{desk}}.", messages=ledger.copy_of_turns())

        ledger = Ledger()
        for desk, question in enumerate(QUESTIONS):
            ledger.heard(question)
            ledger.said(ask(ledger, desk).content)
        """)
    assert_repaired(folder, RULE)


def test_a_history_in_a_file_with_calls_one_after_another(program):
    folder = program(f"""
        def ask(question, desk):
            log = json.load(open("log.json")) if os.path.exists("log.json") else []
            log.append({{"role": "user", "content": question}})
            reply = {ASK}, system=f"Be kind. Desk {{desk}}.", messages=log)
            log.append({{"role": "assistant", "content": [block.to_dict() for block in reply.content]}})
            with open("log.json", "w") as file:
                json.dump(log, file)

        ask(QUESTIONS[0], "north")
        ask(QUESTIONS[1], "south")
        os.remove("log.json")
        """)
    assert_repaired(folder, RULE)


def test_a_wrappers_other_caller_is_not_in_the_conversation(program):
    folder = program("""
        def send(**arguments):
            return client.messages.create(model=MODEL, max_tokens=16000, **arguments)

        def chat():
            log = []
            for question in QUESTIONS:
                log.append({"role": "user", "content": question})
                log.append({"role": "assistant", "content": send(system="Be kind.", messages=log).content})
                send(system="Rate this.", messages=[{"role": "user", "content": question}])

        chat()
        """)
    assert_left_alone(folder)


def test_two_loops_that_share_only_a_converter(program):
    loop = """
        def NAME():
            log = []
            for question in QUESTIONS:
                log.append({"role": "user", "content": question})
                reply = client.messages.create(model=MODEL, max_tokens=16000, system="You are NAME.", messages=log)
                log.append({"role": "assistant", "content": as_dicts(reply)})

        NAME()
        """
    converter = """
        def as_dicts(reply):
            return [block.to_dict() for block in reply.content]
        """
    assert_left_alone(program(converter + loop.replace("NAME", "clerk") + loop.replace("NAME", "porter")))

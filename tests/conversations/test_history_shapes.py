"""A history is the same history behind a method, a recursive call, a file or a database."""

from conversations.checks import assert_blocks, assert_left_alone, assert_repaired
from programs import call

ASK = "client.messages.create(model=MODEL, max_tokens=16000"


def test_turns_stored_through_a_method(program):
    folder = program(f"""
        class Ledger:
            def __init__(self):
                self.turns = []

            def add(self, role, content):
                self.turns.append({{"role": role, "content": content}})

        ledger = Ledger()
        for asked, question in enumerate(QUESTIONS):
            ledger.add("user", question)
            reply = {ASK}, system=f"You work in a library. This is question {{asked}}.", messages=ledger.turns)
            ledger.add("assistant", reply.content)
            print(text_of(reply))
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_tool_loop_written_as_recursion(program):
    folder = program(f"""
        def work(log, step):
            system = f"You work in a library. This is step {{step}}."
            reply = {ASK}, system=system, tools=TOOLS, messages=log)
            log.append({{"role": "assistant", "content": reply.content}})
            if not results(reply):
                return text_of(reply)
            log.append({{"role": "user", "content": results(reply)}})
            return work(log, step + 1)

        print(work([{{"role": "user", "content": QUESTIONS[0]}}], 1))
        """)
    assert_repaired(folder, "system-rebuild", replies=[call("lookup", title="Emma"), call("renew", title="Emma")])


def test_a_window_read_back_from_a_database(program):
    folder = program(f"""
        import sqlite3

        db = sqlite3.connect(":memory:")
        db.execute("CREATE TABLE turns (id INTEGER PRIMARY KEY, role TEXT, content TEXT)")

        def save(role, content):
            db.execute("INSERT INTO turns (role, content) VALUES (?, ?)", (role, json.dumps(content)))

        def recent():
            rows = db.execute("SELECT role, content FROM turns ORDER BY id DESC LIMIT 3").fetchall()
            return [{{"role": role, "content": json.loads(content)}} for role, content in reversed(rows)]

        for question in QUESTIONS:
            save("user", question)
            reply = {ASK}, messages=recent())
            save("assistant", [block.model_dump(exclude_none=True) for block in reply.content])
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_a_prompt_that_changes_only_with_a_fresh_history_stays(program):
    folder = program(f"""
        for shelf in ("poetry", "travel"):
            log = []
            system = f"You work in a library. You look after {{shelf}}."
            for question in QUESTIONS[:2]:
                log.append({{"role": "user", "content": question}})
                reply = {ASK}, system=system, messages=log)
                log.append({{"role": "assistant", "content": reply.content}})
                print(text_of(reply))
        """)
    assert_left_alone(folder)


def test_a_prompt_kept_as_the_first_item_and_sliced_off_is_no_window(program):
    folder = program(f"""
        log = [{{"role": "system", "content": "You work in a library."}}]
        for question in QUESTIONS:
            log.append({{"role": "user", "content": question}})
            reply = {ASK}, system=log[0]["content"], messages=log[1:])
            log.append({{"role": "assistant", "content": reply.content}})
            print(text_of(reply))
        """)
    assert_left_alone(folder)


def test_a_slice_that_is_only_shown_stays(program):
    folder = program(f"""
        log = []
        for question in QUESTIONS:
            log.append({{"role": "user", "content": question}})
            reply = {ASK}, messages=log)
            log.append({{"role": "assistant", "content": reply.content}})
            print([turn["role"] for turn in log[-3:]])
        """)
    assert_left_alone(folder)


def test_a_reminder_in_a_list_that_is_sometimes_empty(program):
    folder = program(f"""
        log = []
        for asked, question in enumerate(QUESTIONS):
            log.append({{"role": "user", "content": question}})
            nudge = [{{"role": "user", "content": "We close soon."}}] if asked == 2 else []
            reply = {ASK}, messages=log + nudge)
            log.append({{"role": "assistant", "content": reply.content}})
        """)
    assert_repaired(folder, "transient-reminder")


def test_tools_taken_out_of_the_arguments_for_the_last_round(program):
    folder = program("""
        log = [{"role": "user", "content": QUESTIONS[0]}]
        for round_ in range(3):
            arguments = {"model": MODEL, "max_tokens": 16000, "tools": TOOLS, "messages": log}
            if round_ == 2:
                del arguments["tools"]
            reply = client.messages.create(**arguments)
            log.append({"role": "assistant", "content": reply.content})
            log.append({"role": "user", "content": results(reply) or "Thanks."})
        print(text_of(reply))
        """)
    assert_repaired(folder, "tools-rebuild", replies=[call("lookup", title="Emma"), call("renew", title="Emma")])


def test_a_loop_that_runs_until_the_history_is_long_enough(program):
    folder = program(f"""
        log, asked = [], 0
        while len(log) < 6:
            asked += 1
            log.append({{"role": "user", "content": QUESTIONS[asked]}})
            reply = {ASK}, system=f"You work in a library. This is question {{asked}}.", messages=log)
            log.append({{"role": "assistant", "content": reply.content}})
        """)
    assert len(assert_repaired(folder, "system-rebuild").requests) == 3


def test_an_effort_that_holds_through_each_tool_loop(program):
    folder = program(f"""
        def answer(log, question, effort):
            log.append({{"role": "user", "content": question}})
            while True:
                reply = {ASK}, tools=TOOLS, output_config={{"effort": effort}}, messages=log)
                log.append({{"role": "assistant", "content": reply.content}})
                if reply.stop_reason != "tool_use":
                    return text_of(reply)
                log.append({{"role": "user", "content": results(reply)}})

        log = []
        print(answer(log, QUESTIONS[0], "high"), answer(log, QUESTIONS[1], "low"))
        """)
    assert_repaired(folder, "effort-switch", replies=[call("lookup", title="Emma")])


def test_a_cache_marker_on_a_copy_of_the_last_turn_stays(program):
    folder = program(f"""
        def with_marker(log):
            *earlier, newest = log
            block = {{**newest["content"][0], "cache_control": {{"type": "ephemeral"}}}}
            return [*earlier, {{**newest, "content": [block]}}]

        log = []
        for question in QUESTIONS[:3]:
            log.append({{"role": "user", "content": [{{"type": "text", "text": question}}]}})
            reply = {ASK}, messages=with_marker(log))
            log.append({{"role": "assistant", "content": reply.content}})
        """)
    assert_left_alone(folder)


def test_a_prompt_that_arrives_through_starred_arguments(program):
    folder = program(f"""
        log = []

        def say(words, floor):
            log.append({{"role": "user", "content": words}})
            reply = {ASK}, system=f"You work in a library. The reader is on floor {{floor}}.", messages=log)
            log.append({{"role": "assistant", "content": reply.content}})

        for pair in zip(QUESTIONS, range(3)):
            say(*pair)
        """)
    assert_repaired(folder, "system-rebuild")


def test_branches_whose_replies_are_not_stored_stay(program):
    folder = program(f"""
        def send(turns):
            return {ASK}, messages=turns)

        trunk = [{{"role": "user", "content": QUESTIONS[0]}}]
        trunk.append({{"role": "assistant", "content": send(trunk).content}})
        for question in QUESTIONS[1:3]:
            print(text_of(send([*trunk, {{"role": "user", "content": question}}])))
        """)
    assert_left_alone(folder)


def test_a_prompt_that_changes_as_the_history_is_emptied_in_place_stays(program):
    folder = program(f"""
        log, shelf = [], "poetry"
        for asked, question in enumerate(QUESTIONS):
            if asked == 2:
                del log[:]
                shelf = "travel"
            log.append({{"role": "user", "content": question}})
            reply = {ASK}, system="You look after " + shelf, messages=log)
            log.append({{"role": "assistant", "content": reply.content}})
        """)
    assert_left_alone(folder)


def test_a_window_over_turns_that_convert_themselves(program):
    folder = program(f"""
        @dataclass
        class Turn:
            role: str
            content: object

            def to_dict(self):
                return {{"role": self.role, "content": self.content}}

        turns = []
        for question in QUESTIONS:
            turns.append(Turn("user", question))
            while len(turns) > 3:
                turns.pop(0)
            sent = []
            for turn in turns:
                sent.append(turn.to_dict())
            turns.append(Turn("assistant", {ASK}, messages=sent).content))
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_blocks_collected_from_a_stream_without_their_signatures(program):
    folder = program(f"""
        log = []
        for question in QUESTIONS:
            log.append({{"role": "user", "content": question}})
            blocks = []
            for event in {ASK}, stream=True, messages=log):
                if event.type == "content_block_start":
                    blocks.append(event.content_block.to_dict())
                elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                    blocks[-1]["text"] += event.delta.text
            log.append({{"role": "assistant", "content": blocks}})
        """)
    assert_blocks(folder, "thinking-replay")


def test_a_history_that_is_parted_in_one_statement(program):
    folder = program(f"""
        log = []
        for question in QUESTIONS:
            log.append({{"role": "user", "content": question}})
            log.append({{"role": "assistant", "content": {ASK}, messages=log).content}})
            old, recent = log[:-2], log[-2:]
            log = [{{"role": "user", "content": f"{{len(old)}} turns came before."}}, *recent]
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_a_subclass_of_list(program):
    folder = program("""
        class History(list):
            def user(self, text):
                self.append({"role": "user", "content": text})
            def assistant(self, reply):
                self.append({"role": "assistant", "content": reply.content})
        log = History()
        for i, q in enumerate(QUESTIONS):
            log.user(q)
            reply = ASK(system=f"You are a librarian. Desk {i} is open.", messages=log)
            log.assistant(reply)
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_dump_of_the_reply_as_the_turn(program):
    folder = program("""
        log = []
        for i, q in enumerate(QUESTIONS[:3]):
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You are a librarian. Desk {i}.", messages=log)
            log.append(reply.model_dump(include={"role", "content"}))
        """)
    assert_repaired(folder, "system-rebuild")


def test_one_function_makes_every_turn(program):
    folder = program("""
        from anthropic.types import MessageParam
        def turn(role, content):
            return {"role": role, "content": content}
        log: list[MessageParam] = []
        for i, q in enumerate(QUESTIONS[:3]):
            log.append(turn("user", q))
            reply = ASK(system=f"You are a librarian. Desk {i}.", messages=log)
            log.append(turn("assistant", reply.content))
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_turn_that_gets_its_content_later(program):
    folder = program("""
        log = []
        for i, q in enumerate(QUESTIONS[:3]):
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You are a librarian. Desk {i}.", messages=log)
            turn = {"role": "assistant"}
            turn["content"] = reply.content
            log.append(turn)
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_list_extended_by_the_replys_blocks(program):
    folder = program("""
        log = []
        for i, q in enumerate(QUESTIONS[:3]):
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You are a librarian. Desk {i}.", messages=log)
            blocks = []
            blocks.extend(reply.content)
            log.append({"role": "assistant", "content": blocks})
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_frozen_state_that_is_replaced(program):
    folder = program("""
        from dataclasses import replace
        @dataclass(frozen=True)
        class State:
            messages: tuple = ()
            mode: str = "calm"
        def step(state, q):
            sent = [*state.messages, {"role": "user", "content": q}]
            reply = ASK(system=f"You are a librarian. Be {state.mode}.", messages=sent)
            return replace(state, messages=(*sent, {"role": "assistant", "content": reply.content}))
        s = step(State(), "a")
        s = step(replace(s, mode="loud"), "b")
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_history_chained_to_an_opening(program):
    folder = program("""
        from itertools import chain
        log = []
        for i, q in enumerate(QUESTIONS):
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"Turn {i}.", messages=list(chain([{"role": "user", "content": "Hello"}], log)))
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "system-rebuild")

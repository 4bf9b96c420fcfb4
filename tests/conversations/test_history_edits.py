import pytest

from conversations.checks import assert_blocked_until_accepted, assert_blocks, assert_left_alone
from programs import call

RULE = "history-edit"
AGENT = """
    from upkeep import tidy

    log = [{"role": "user", "content": [{"type": "text", "text": "Check every loan."}]}]
    while True:
        tidy(log)
        reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, messages=log)
        log.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason != "tool_use":
            break
        log.append({"role": "user", "content": results(reply)})
    print(text_of(reply))
    """
REPLIES = [call("lookup"), call("renew")] * 3


def test_old_results_shortened_through_an_alias(program):
    upkeep = """
        def tool_results(turns):
            users = [turn for turn in turns if turn["role"] == "user"]
            return [block for turn in users for block in turn["content"] if block["type"] == "tool_result"]

        def tidy(turns):
            for result in tool_results(turns)[:-2]:
                result["content"] = result["content"][:4]
        """
    assert_blocked_until_accepted(program(AGENT, upkeep=upkeep), RULE, at="[:4]", replies=REPLIES)


def test_an_exchange_removed_from_the_middle(program):
    upkeep = """
        def tidy(turns):
            if len(turns) > 7:
                del turns[3:5]
        """
    assert_blocked_until_accepted(program(AGENT, upkeep=upkeep), RULE, at="del turns", replies=REPLIES)


def test_the_first_message_rewritten_with_progress(program):
    upkeep = """
        def tidy(turns):
            turns[0] = {"role": "user", "content": f"Check every loan. {len(turns) // 2} are done."}
        """
    assert_blocked_until_accepted(program(AGENT, upkeep=upkeep), RULE, at="turns[0] =", replies=REPLIES)


def test_a_cache_marker_that_moves_stays(program):
    upkeep = """
        def tidy(turns):
            for turn in turns:
                if turn["role"] == "user":
                    turn["content"][-1].pop("cache_control", None)
            turns[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
        """
    assert_left_alone(program(AGENT, upkeep=upkeep), replies=REPLIES)


def test_a_copy_redacted_for_a_log_stays(program):
    upkeep = """
        import copy

        def tidy(turns):
            shown = copy.deepcopy(turns)
            for turn in shown:
                turn["content"] = "..."
            print(shown[-1])
        """
    assert_left_alone(program(AGENT, upkeep=upkeep), replies=REPLIES)


def test_undoing_the_last_exchange_stays(program):
    folder = program("""
        log = []
        for line in [*QUESTIONS[:2], "/undo", *QUESTIONS[2:]]:
            if line == "/undo":
                del log[-2:]
                continue
            log.append({"role": "user", "content": line})
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_left_alone(folder)


PREAMBLE = """
    log = []
    for shelf, question in enumerate(QUESTIONS):
        log.append({"role": "user", "content": question})
        sent = [{"role": "user", "content": TEXT}, {"role": "assistant", "content": "Noted."}, *log]
        reply = client.messages.create(model=MODEL, max_tokens=16000, messages=sent)
        log.append({"role": "assistant", "content": reply.content})
    """


def test_an_opening_turn_that_changes(program):
    assert_blocked_until_accepted(program(PREAMBLE.replace("TEXT", 'f"I am at shelf {shelf}."')), RULE, at="Noted")


def test_an_opening_turn_that_stays_the_same(program):
    assert_left_alone(program(PREAMBLE.replace("TEXT", '"I am a member."')))


@pytest.mark.parametrize("edit", ['log[-1] = {"role": "user", "content": "[seen]"}', 'log[-1]["content"] = "[seen]"'])
def test_a_question_that_is_shortened_once_it_is_answered(program, edit):
    folder = program(f"""
        log = []
        for question in QUESTIONS:
            log.append({{"role": "user", "content": question}})
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=log)
            {edit}
            log.append({{"role": "assistant", "content": reply.content}})
        """)
    assert_blocked_until_accepted(folder, RULE, at="[seen]")


def test_tool_rounds_that_are_thrown_away_before_the_answer_is_stored(program):
    folder = program("""
        log = []
        for question in QUESTIONS[:2]:
            log.append({"role": "user", "content": question})
            scratch = list(log)
            while True:
                reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, messages=scratch)
                if not results(reply):
                    break
                scratch.append({"role": "assistant", "content": reply.content})
                scratch.append({"role": "user", "content": results(reply)})
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocked_until_accepted(folder, RULE, at="list(log)", replies=[call("lookup")])


def test_a_turn_changed_through_its_variable(program):
    folder = program("""
        log = []
        for q in QUESTIONS:
            turn = {"role": "user", "content": q + " Card 1234."}
            log.append(turn)
            reply = ASK(messages=log)
            turn["content"] = turn["content"].replace("1234", "****")
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocks(folder, "history-edit")


def test_a_turn_changed_by_a_function_after_the_reply(program):
    folder = program("""
        def redact(message):
            message["content"] = message["content"].replace("1234", "****")
        def ask(log, q):
            turn = {"role": "user", "content": q + " Card 1234."}
            log.append(turn)
            reply = ASK(messages=log)
            log.append({"role": "assistant", "content": reply.content})
            redact(turn)
        log = []
        for q in QUESTIONS:
            ask(log, q)
        """)
    assert_blocks(folder, "history-edit")


def test_notes_on_a_turn_that_are_never_sent(program):
    folder = program("""
        log = []
        for i, q in enumerate(QUESTIONS):
            log.append({"role": "user", "content": q, "seq": i})
            sent = [{k: m[k] for k in ("role", "content")} for m in log]
            reply = ASK(messages=sent)
            log.append({"role": "assistant", "content": reply.content, "seq": i})
            log[-2]["tokens"] = reply.usage.input_tokens
            for m in log:
                m["seen"] = True
        """)
    assert_left_alone(folder)


def test_turns_filtered_by_their_age(program):
    folder = program("""
        log = []
        for i, q in enumerate(QUESTIONS):
            log.append({"role": "user", "content": q, "at": i})
            sent = [{"role": m["role"], "content": m["content"]} for m in log if m["at"] >= i - 1]
            reply = ASK(messages=sent)
            log.append({"role": "assistant", "content": reply.content, "at": i})
        """)
    assert_blocks(folder, "history-edit")


def test_a_changing_value_written_into_every_turn(program):
    folder = program("""
        import time
        log = []
        for q in QUESTIONS:
            log.append({"role": "user", "content": q})
            sent = [{**m, "content": f"{len(log)}: {m['content']}"} if m["role"] == "user" else m for m in log]
            reply = ASK(messages=sent)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocks(folder, "history-edit")


@pytest.mark.parametrize(("repeated", "is_same"), [("question", True), ('"Find it."', False)])
def test_a_follow_up_that_repeats_the_question(program, repeated, is_same):
    folder = program(f"""
        question = "Find Emma, with a tool."
        first = ASK(tools=TOOLS, messages=[{{"role": "user", "content": question}}])
        answered = {{"role": "user", "content": results(first)}}
        ASK(
            tools=TOOLS,
            messages=[
                {{"role": "user", "content": {repeated}}},
                {{"role": "assistant", "content": first.content}},
                answered,
            ],
        )
        """)
    if is_same:
        assert_left_alone(folder, replies=[call("lookup")])
    else:
        assert_blocks(folder, RULE, replies=[call("lookup")])

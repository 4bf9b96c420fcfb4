from conversations.checks import assert_blocked_until_accepted, assert_blocks, assert_left_alone, assert_repaired
from programs import call

RULE = "keep-tail-compaction"
WINDOW = """
    log = []
    for question in QUESTIONS:
        log.append({"role": "user", "content": question})
        log = log[-5:]
        reply = client.messages.create(model=MODEL, max_tokens=16000, messages=log)
        log.append({"role": "assistant", "content": reply.content})
        print(text_of(reply))
    """
SUMMARISER = """
    import anthropic

    def summarise(turns):
        asked = " ".join(turn["content"] for turn in turns if turn["role"] == "user")
        reply = anthropic.Anthropic().messages.create(
            model="claude-haiku-4-5", max_tokens=300, messages=[{"role": "user", "content": f"Summarise: {asked}"}]
        )
        return reply.content[0].text
    """


def memory(compacted):
    return f"""
        from summaries import summarise

        @dataclass
        class Memory:
            turns: list = field(default_factory=list)

            def add(self, role, content):
                self.turns.append(dict(role=role, content=content))

            def compact(self):
                summary = dict(role="user", content=summarise(self.turns))
                self.turns = {compacted}

        memory = Memory()
        for question in QUESTIONS:
            if len(memory.turns) > 4:
                memory.compact()
            memory.add("user", question)
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=memory.turns)
            memory.add("assistant", reply.content)
        """


def test_a_stored_window(program):
    assert_blocked_until_accepted(program(WINDOW), RULE, at="log[-5:]")


def test_a_window_taken_at_the_request(program):
    source = WINDOW.replace("        log = log[-5:]\n", "").replace("messages=log", "messages=log[-5:]")
    assert_blocked_until_accepted(program(source), RULE, at="log[-5:]")


def test_the_oldest_turns_are_popped_to_fit(program):
    source = WINDOW.replace("log = log[-5:]", "while len(log) > 5:\n            log.pop(0)")
    assert_blocked_until_accepted(program(source), RULE, at="log.pop(0)")


def test_a_summary_before_the_last_exchange(program):
    folder = program(memory("[summary, *self.turns[-2:]]"), summaries=SUMMARISER)
    assert_blocked_until_accepted(folder, RULE, at="self.turns[-2:]")


def test_a_summary_of_the_whole_history_stays(program):
    assert_left_alone(program(memory("[summary]"), summaries=SUMMARISER))


def test_a_window_over_plain_text_stays(program):
    assert_left_alone(program(WINDOW.replace("reply.content", "text_of(reply)")))


def test_a_window_over_exchanges(program):
    folder = program("""
        turns = []
        for q in QUESTIONS:
            turn = [{"role": "user", "content": q}]
            turns.append(turn)
            sent = [m for t in turns[-2:] for m in t]
            reply = ASK(messages=sent)
            turn.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_a_window_over_exchanges_joined_in_a_loop(program):
    folder = program("""
        class Chat:
            def __init__(self):
                self.turns = []
            def ask(self, q):
                user = {"role": "user", "content": q}
                sent = []
                for pair in self.turns[-2:]:
                    sent.extend(pair)
                sent.append(user)
                reply = ASK(messages=sent)
                self.turns.append([user, {"role": "assistant", "content": reply.content}])
        c = Chat()
        for q in QUESTIONS:
            c.ask(q)
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_a_bounded_queue_of_exchanges(program):
    folder = program("""
        from itertools import chain
        from collections import deque
        turns = deque(maxlen=2)
        for q in QUESTIONS:
            user = {"role": "user", "content": q}
            reply = ASK(messages=[*chain.from_iterable(turns), user])
            turns.append((user, {"role": "assistant", "content": reply.content}))
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_exchanges_that_are_all_sent(program):
    folder = program("""
        turns = []
        for q in QUESTIONS:
            user = {"role": "user", "content": q}
            reply = ASK(messages=[m for t in turns for m in t] + [user])
            turns.append((user, {"role": "assistant", "content": reply.content}))
        """)
    assert_left_alone(folder)


def test_a_window_by_islice(program):
    folder = program("""
        from itertools import islice
        log = []
        for q in QUESTIONS:
            log.append({"role": "user", "content": q})
            reply = ASK(messages=list(islice(log, max(0, len(log) - 3), None)))
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_the_oldest_turns_unpacked_away(program):
    folder = program("""
        log = []
        for q in QUESTIONS:
            log.append({"role": "user", "content": q})
            if len(log) > 4:
                _, _, *log = log
            reply = ASK(messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_only_the_last_round_is_kept(program):
    folder = program("""
        task = {"role": "user", "content": "Go"}
        log = [task]
        for _ in range(3):
            reply = ASK(tools=TOOLS, messages=log)
            log = [task, {"role": "assistant", "content": reply.content}, {"role": "user", "content": results(reply)}]
        """)
    assert_blocks(folder, "keep-tail-compaction", replies=[call("lookup")] * 3)


def test_a_window_from_a_generator(program):
    folder = program("""
        def recent(log):
            yield from log[-3:]
        log = []
        for q in QUESTIONS:
            log.append({"role": "user", "content": q})
            reply = ASK(messages=list(recent(log)))
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_a_window_through_map(program):
    folder = program("""
        def clean(m):
            return {"role": m["role"], "content": m["content"]}
        log = []
        for q in QUESTIONS:
            log.append({"role": "user", "content": q})
            reply = ASK(messages=list(map(clean, log[-3:])))
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_a_window_over_pairs(program):
    folder = program("""
        pairs = []
        for q in QUESTIONS:
            sent = []
            for asked, answer in pairs[-1:]:
                sent.append({"role": "user", "content": asked})
                sent.append({"role": "assistant", "content": answer})
            sent.append({"role": "user", "content": q})
            reply = ASK(messages=sent)
            pairs.append((q, reply.content))
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_only_the_newest_turns_are_saved(program):
    folder = program("""
        from pathlib import Path
        F = Path("h.json"); F.write_text("[]")
        def ask(q):
            log = json.loads(F.read_text())
            log.append({"role": "user", "content": q})
            reply = ASK(messages=log)
            log.append({"role": "assistant", "content": [b.model_dump(exclude_none=True) for b in reply.content]})
            F.write_text(json.dumps(log[-2:]))
        for q in QUESTIONS: ask(q)
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_a_summary_kept_with_its_thinking(program):
    folder = program("""
        log = []
        for q in QUESTIONS:
            if len(log) > 4:
                s = ASK(messages=log + [{"role": "user", "content": "Summarise."}])
                log = [{"role": "user", "content": "What happened?"}, {"role": "assistant", "content": s.content}]
            log.append({"role": "user", "content": q})
            reply = ASK(messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocks(folder, "keep-tail-compaction")


def test_two_pops_in_a_row_are_one_item(program):
    folder = program("""
        log = []
        for question in QUESTIONS:
            if len(log) > 4:
                log.pop(0)
                log.pop(0)  # The answer.
            log.append({"role": "user", "content": question})
            reply = ASK(messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocked_until_accepted(folder, RULE, at="# The answer.")


def test_a_window_that_only_another_model_is_sent(program):
    folder = program("""
        log = []
        for question in QUESTIONS:
            log.append({"role": "user", "content": question})
            reply = ASK(system=f"You help. Topic: {question}", messages=log)
            client.messages.create(model="claude-haiku-4-5", max_tokens=50, system="Title it.", messages=log[-3:])
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "system-rebuild")

"""Other code that reads a history sees what it saw before system messages were stored in it."""

from textwrap import dedent

from conversations.checks import assert_blocks, assert_repaired
from rules.scenarios import cases

CHAT = """
    log = []
    for question in QUESTIONS[:3]:
        log.append({"role": "user", "content": question})
        reply = ASK(system=f"You help. Topic: {question}", messages=log)
        log.append({"role": "assistant", "content": reply.content})
    """


@cases(
    "reader",
    neighbours='print([a["role"] + b["role"] for a, b in zip(log, log[1:])])',
    mapped='print(list(map(lambda turn: turn["role"], log)))',
    unpacked='*_, asked, answered = log\nprint(asked["content"])',
    in_pairs='for i in range(0, len(log), 2):\n    print(log[i]["content"], log[i + 1]["role"])',
    from_the_end='print(log[len(log) - 2]["content"])',
    other_role='print(["me" if turn["role"] == "user" else "bot" for turn in log])',
    counted='print(sum(turn["role"] != "user" for turn in log), sum(1 for _ in log))',
    skipped='for turn in log:\n    if turn["role"] == "user":\n        continue\n    print("answer")',
    parity="print(len(log) % 2 == 0)",
    copied='shown = list(log)\nprint([turn["role"] for turn in shown])',
)
def test_a_reader_is_adapted(program, reader):
    assert_repaired(program(dedent(CHAT) + reader), "system-rebuild")


@cases(
    "reader",
    filtered='print([turn["content"] for turn in log if turn["role"] == "user"])',
    any_answer='print(any(turn["role"] == "assistant" for turn in log))',
    ends='print(log[0]["content"], log[-1]["role"], len(log) > 0)',
)
def test_a_reader_that_sees_no_difference_stays(program, reader):
    folder = program(dedent(CHAT) + reader)
    assert_repaired(folder, "system-rebuild")
    assert "_dialogue" not in (folder / "main.py").read_text()


def test_the_turns_since_a_saved_length(program):
    folder = program("""
        def run(log, q):
            start = len(log)
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You help. Topic: {q}", messages=log)
            log.append({"role": "assistant", "content": reply.content})
            return log[start:]
        log = []
        for q in QUESTIONS[:3]:
            print([m["role"] for m in run(log, q)])
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_rewind_that_counts_two_entries_a_turn(program):
    folder = program("""
        log = []
        def rewind(turn):
            del log[2 * turn:]
        for i, q in enumerate(QUESTIONS):
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You help. Topic: {q}", messages=log)
            log.append({"role": "assistant", "content": reply.content})
            if i == 2:
                rewind(1)
        """)
    assert_blocks(folder, "system-rebuild")

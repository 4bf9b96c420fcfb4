"""A history that a function returns to its caller, or that lives in a dict of state."""

from conversations.checks import assert_blocks, assert_repaired
from programs import call


def test_an_optional_history(program):
    folder = program("""
        def ask(q, log=None):
            if log is None:
                log = []
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You help. Topic: {q}", messages=log)
            log.append({"role": "assistant", "content": reply.content})
            return text_of(reply), log
        state = None
        for q in QUESTIONS:
            answer, state = ask(q, state)
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_new_list_for_each_turn(program):
    folder = program("""
        def ask(q, log=None):
            log = list(log or [])
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You help. Topic: {q}", messages=log)
            return log + [{"role": "assistant", "content": reply.content}]
        first = ask("a")
        ask("b", first)
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_slot_that_is_added_to(program):
    folder = program("""
        state = {"messages": []}
        for q in QUESTIONS:
            state["messages"] += [{"role": "user", "content": q}]
            reply = ASK(system=f"You help. Topic: {q}", messages=state["messages"])
            state["messages"] += [{"role": "assistant", "content": reply.content}]
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_copy_through_json(program):
    folder = program("""
        log = []
        for q in QUESTIONS:
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You help. Topic: {q}", messages=json.loads(json.dumps(log)))
            log.append({"role": "assistant", "content": [b.model_dump(exclude_none=True) for b in reply.content]})
        """)
    assert_repaired(folder, "system-rebuild")


def test_tools_added_to_the_kept_arguments(program):
    folder = program("""
        params = {"model": MODEL, "max_tokens": 16000, "tools": list(TOOLS), "messages": []}
        params["messages"].append({"role": "user", "content": "Go"})
        for i in range(3):
            reply = client.messages.create(**params)
            params["messages"] += [{"role": "assistant", "content": reply.content}]
            params["messages"] += [{"role": "user", "content": results(reply) or "More"}]
            if i == 0:
                params["tools"].append(SHELVE)
        """)
    assert_blocks(folder, "tools-rebuild", replies=[call("lookup")] * 2)

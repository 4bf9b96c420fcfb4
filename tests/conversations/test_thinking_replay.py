from conversations.checks import assert_left_alone, assert_repaired
from programs import call, migrate

RULE = "thinking-replay"
LOOP = """
    from convert import to_params

    log = [{"role": "user", "content": "Renew Emma."}]
    while True:
        reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, messages=log)
        log.append({"role": "assistant", "content": to_params(reply.content)})
        if reply.stop_reason != "tool_use":
            break
        log.append({"role": "user", "content": results(reply)})
    print(text_of(reply))
    """
REPLIES = [call("lookup"), call("renew"), "Renewed."]


def converter(last_branch, action):
    return f"""
        def to_params(content):
            params = []
            for block in content:
                if block.type == "text":
                    params.append(dict(type="text", text=block.text))
                elif block.type == "tool_use":
                    params.append(dict(type="tool_use", id=block.id, name=block.name, input=block.input))
                {last_branch}
                    {action}
            return params
        """


def replayed_thinking(run):
    turns = [message for message in run.requests[-1].body["messages"] if message["role"] == "assistant"]
    return sum(block["type"] == "thinking" for turn in turns for block in turn["content"])


def test_a_converter_that_raises_on_other_blocks(program):
    folder = program(LOOP, convert=converter("else:", "raise TypeError(block.type)"))
    assert replayed_thinking(assert_repaired(folder, RULE, replies=REPLIES)) == 2


def test_a_converter_that_loses_the_signature(program):
    branch = ('elif block.type == "thinking":', 'params.append({"type": "thinking", "thinking": block.thinking})')
    folder = program(LOOP, convert=converter(*branch))
    assert replayed_thinking(assert_repaired(folder, RULE, replies=REPLIES)) == 2


def test_a_filter_on_empty_thinking(program):
    folder = program(
        LOOP,
        convert="""
        def to_params(content):
            return [block.model_dump() for block in content if block.type != "thinking" or block.thinking]
        """,
    )
    assert replayed_thinking(assert_repaired(folder, RULE, replies=REPLIES)) == 2


def test_a_converter_that_keeps_every_block_stays(program):
    folder = program(LOOP, convert=converter("else:", "params.append(block.to_dict())"))
    assert_left_alone(folder, replies=REPLIES)


def test_a_comprehension_that_takes_every_other_block_for_a_call(program):
    folder = program("""
        log = [{"role": "user", "content": QUESTIONS[0]}]
        for _ in range(2):
            reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, messages=log)
            blocks = [
                b.to_dict() if b.type == "text" else {"type": "tool_use", "id": b.id, "name": b.name, "input": b.input}
                for b in reply.content
            ]
            log += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results(reply)}]
        """)
    last = assert_repaired(folder, RULE, replies=REPLIES).requests[-1].body
    assert last["messages"][1]["content"][0]["type"] == "thinking"


TEXT_AND_CALLS = """
    log = [{"role": "user", "content": QUESTIONS[0]}]
    for _ in range(2):
        reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, messages=SENT)
        kept = []
        for block in reply.content:
            if block.type in ("text", "tool_use"):
                kept.append(block)
        log.append({"role": "assistant", "content": kept})
        log.append({"role": "user", "content": results(reply)})
    """


def test_a_converter_of_text_and_calls_keeps_thinking_too(program):
    after = assert_repaired(program(TEXT_AND_CALLS.replace("SENT", "log")), RULE, replies=REPLIES)
    assert after.requests[-1].body["messages"][1]["content"][0]["type"] == "thinking"


def test_such_a_converter_is_left_where_thinking_would_become_invalid(program):
    report = migrate(program(TEXT_AND_CALLS.replace("SENT", "log[-3:]")))
    assert [item["status"] for item in report["findings"] if item["rule"] == RULE] == ["review"]


def test_a_match_statement_that_raises(program):
    folder = program("""
        def dump(block):
            match block.type:
                case "text" | "tool_use":
                    return block.to_dict()
                case other:
                    raise ValueError(other)

        log = [{"role": "user", "content": QUESTIONS[0]}]
        for _ in range(2):
            reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, messages=log)
            log.append({"role": "assistant", "content": [dump(block) for block in reply.content]})
            log.append({"role": "user", "content": results(reply)})
        """)
    assert_repaired(folder, RULE, replies=REPLIES)


def test_a_dump_of_listed_fields(program):
    folder = program("""
        log = [{"role": "user", "content": "Go"}]
        for _ in range(3):
            reply = ASK(tools=TOOLS, messages=log)
            blocks = [b.model_dump(include={"type", "text", "id", "name", "input"}) for b in reply.content]
            log.append({"role": "assistant", "content": blocks})
            log.append({"role": "user", "content": results(reply) or "More"})
        """)
    assert_repaired(folder, "thinking-replay", replies=[call("lookup")] * 2)


def test_a_copy_of_listed_keys(program):
    folder = program("""
        KEEP = ("type", "text", "id", "name", "input")
        log = [{"role": "user", "content": "Go"}]
        for _ in range(3):
            reply = ASK(tools=TOOLS, messages=log)
            blocks = [{k: v for k, v in b.model_dump().items() if k in KEEP} for b in reply.content]
            log.append({"role": "assistant", "content": blocks})
            log.append({"role": "user", "content": results(reply) or "More"})
        """)
    assert_repaired(folder, "thinking-replay", replies=[call("lookup")] * 2)


def test_a_loop_over_every_stored_block_keeps_the_thinking(program):
    folder = program("""
        def count_results(log):
            others = []
            for turn in log[1:]:
                for block in turn["content"]:
                    if isinstance(block, dict):
                        print("result")
                    else:
                        others.append(block)

        log = [{"role": "user", "content": "Go"}]
        for _ in range(2):
            reply = ASK(tools=TOOLS, messages=log)
            log += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results(reply)}]
            count_results(log)
        """)
    assert_left_alone(folder, replies=[call("lookup")] * 2)


def test_a_copy_without_empty_fields(program):
    folder = program("""
        log = []
        for q in QUESTIONS[:3]:
            log.append({"role": "user", "content": q})
            reply = ASK(messages=log)
            blocks = [{k: v for k, v in b.model_dump().items() if v} for b in reply.content]
            log.append({"role": "assistant", "content": blocks})
        """)
    assert_repaired(folder, "thinking-replay")


def test_dumped_blocks_read_by_position(program):
    folder = program("""
        log = []
        for q in QUESTIONS[:3]:
            log.append({"role": "user", "content": q})
            reply = ASK(messages=log)
            blocks = [b.model_dump(exclude_none=True) for b in reply.content]
            print(blocks[0]["text"])
            log.append({"role": "assistant", "content": blocks})
        """)
    assert_repaired(folder, "positional-content")

"""Replies that a program puts together from a stream's events."""

from conversations.checks import assert_left_alone, assert_repaired
from programs import call, run_program


def test_blocks_found_by_their_number(program):
    folder = program("""
        log = [{"role": "user", "content": "Go"}]
        for _ in range(2):
            blocks = []
            for event in ASK(tools=TOOLS, messages=log, stream=True):
                if event.type == "content_block_start":
                    if event.content_block.type == "text":
                        blocks.append({"type": "text", "text": ""})
                    elif event.content_block.type == "tool_use":
                        blocks.append(event.content_block.to_dict())
                elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                    blocks[event.index]["text"] += event.delta.text
            log.append({"role": "assistant", "content": blocks})
            done = [{"type": "tool_result", "tool_use_id": b["id"], "content": "ok"} for b in blocks if "id" in b]
            log.append({"role": "user", "content": done or "More"})
        """)
    assert_repaired(folder, "thinking-replay", replies=[call("lookup")])


def test_every_other_block_taken_for_text(program):
    folder = program("""
        log = [{"role": "user", "content": "Go"}]
        for _ in range(2):
            blocks = []
            for event in ASK(tools=TOOLS, messages=log, stream=True):
                if event.type == "content_block_start":
                    if event.content_block.type == "tool_use":
                        blocks.append(event.content_block.to_dict())
                    else:
                        blocks.append({"type": "text", "text": ""})
                elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                    blocks[-1]["text"] += event.delta.text
            print(len(blocks))
            log.append({"role": "assistant", "content": blocks})
            log.append({"role": "user", "content": "More"})
        """)
    assert_repaired(folder, "thinking-replay")


def test_only_the_first_block_is_read(program):
    folder = program("""
        for event in ASK(messages=[{"role": "user", "content": "Go"}], stream=True):
            if event.type == "content_block_delta" and event.index == 0:
                print(getattr(event.delta, "text", ""))
        """)
    assert_repaired(folder, "thinking-replay")


def test_thinking_collected_without_its_signature(program):
    folder = program("""
        log = [{"role": "user", "content": "Go"}]
        for _ in range(2):
            blocks = []
            for event in ASK(messages=log, stream=True):
                if event.type == "content_block_start":
                    if event.content_block.type == "thinking":
                        blocks.append({"type": "thinking", "thinking": ""})
                    else:
                        blocks.append({"type": "text", "text": ""})
                elif event.type == "content_block_delta":
                    if event.delta.type == "text_delta":
                        blocks[-1]["text"] += event.delta.text
                    elif event.delta.type == "thinking_delta":
                        blocks[-1]["thinking"] += event.delta.thinking
            log.append({"role": "assistant", "content": blocks})
            log.append({"role": "user", "content": "More"})
        """)
    assert_repaired(folder, "thinking-replay")


def test_started_blocks_kept_in_a_dict(program):
    folder = program("""
        log = [{"role": "user", "content": "Go"}]
        for _ in range(2):
            blocks = {}
            for event in ASK(messages=log, stream=True):
                if event.type == "content_block_start":
                    blocks[event.index] = event.content_block.model_dump(exclude_none=True)
                elif event.type == "content_block_delta":
                    if event.delta.type == "text_delta":
                        blocks[event.index]["text"] += event.delta.text
            log.append({"role": "assistant", "content": list(blocks.values())})
            log.append({"role": "user", "content": "More"})
        """)
    assert_repaired(folder, "thinking-replay")


def test_blocks_kept_by_number_and_chosen_by_type_stay(program):
    folder = program("""
        texts = {}
        for event in ASK(messages=[{"role": "user", "content": "Go"}], stream=True):
            if event.type == "content_block_start" and event.content_block.type == "text":
                texts[event.index] = ""
            elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                texts[event.index] += event.delta.text
        print(*texts.values())
        """)
    assert_left_alone(folder)


def test_a_stream_without_the_required_call_raises(program):
    folder = program("""
        chat, parts = [{"role": "user", "content": "Go"}], []
        for event in ASK(tools=TOOLS, tool_choice={"type": "any"}, messages=chat, stream=True):
            if event.type == "content_block_delta" and event.delta.type == "input_json_delta":
                parts.append(event.delta.partial_json)
        print(json.loads("".join(parts) or "{}"))
        """)
    assert_repaired(folder, "forced-tool-choice")
    assert "Tool call missing (stop_reason: end_turn)" in run_program(folder, skip_calls=1).stderr


def test_the_text_of_each_finished_block(program):
    folder = program("""
        chat = [{"role": "user", "content": "Go"}]
        with client.messages.stream(model=MODEL, max_tokens=16000, messages=chat) as s:
            for e in s:
                if e.type == "content_block_stop":
                    print(e.content_block.text)
        """)
    assert_repaired(folder, "positional-content")


def test_events_told_apart_by_match(program):
    folder = program("""
        for e in ASK(messages=[{"role": "user", "content": "Go"}], stream=True):
            match e.type:
                case "content_block_delta":
                    print(e.delta.text)
        """)
    assert_repaired(folder, "positional-content")


def test_events_told_apart_by_class(program):
    folder = program("""
        from anthropic.types import RawContentBlockDeltaEvent
        for e in ASK(messages=[{"role": "user", "content": "Go"}], stream=True):
            if isinstance(e, RawContentBlockDeltaEvent):
                print(e.delta.text)
        """)
    assert_repaired(folder, "positional-content")


def test_other_events_skipped_early(program):
    folder = program("""
        for e in ASK(messages=[{"role": "user", "content": "Go"}], stream=True):
            if e.type != "content_block_delta":
                continue
            print(e.delta.text)
        """)
    assert_repaired(folder, "positional-content")


def test_a_delta_in_a_variable(program):
    folder = program("""
        for e in ASK(messages=[{"role": "user", "content": "Go"}], stream=True):
            if e.type == "content_block_delta":
                d = e.delta
                print(d.text)
        """)
    assert_repaired(folder, "positional-content")


def test_every_other_delta_taken_for_json(program):
    folder = program("""
        for e in ASK(messages=[{"role": "user", "content": "Go"}], stream=True):
            if e.type == "content_block_delta":
                if e.delta.type == "text_delta":
                    print(e.delta.text)
                else:
                    print(e.delta.partial_json)
        """)
    assert_repaired(folder, "positional-content")

"""Reads that take a reply's first block for its answer."""

from programs import run_program
from rules.scenarios import cases, joined, migrated, moved, request, script

ASK = request()
STREAM = request("stream=True")
ARGUMENTS = 'model="claude-opus-4-8", max_tokens=16000, messages=CHAT'


@cases(
    "read",
    plain="print(reply.content[0].text.strip())",
    named_block="block = reply.content[0]\nprint(block.type, block.text)",
    named_list="blocks = reply.content\nprint(blocks[0].text)",
    unpacked="[block] = reply.content\nprint(block.text)",
    head_and_tail="first, *_ = reply.content\nprint(first.text)",
    next_of_iter="print(next(iter(reply.content)).text)",
    dumped='print(reply.model_dump()["content"][0]["text"])',
    in_a_function="def text_of(message):\n    return message.content[0].text\nprint(text_of(reply))",
    in_a_list="replies = [reply]\nprint([r.content[0].text for r in replies])",
    on_an_object="class Turn:\n    def __init__(self, raw):\n        self.raw = raw\n"
    "print(Turn(reply).raw.content[0].text)",
    joined_blocks='print("".join(block.text for block in reply.content))',
    loop="for block in reply.content:\n    print(block.text)",
    empty_guard='print(reply.content[0].text if reply.content else "nothing")',
    type_guard='if reply.content and reply.content[0].type == "text":\n    print(reply.content[0].text)',
    hasattr_guard='if not hasattr(reply.content[0], "text"):\n    raise SystemExit(2)\nprint(reply.content[0].text)',
    isinstance_guard="b = reply.content[0]\nprint(b.text if isinstance(b, anthropic.types.TextBlock) else None)",
    getattr_default='print(getattr(reply.content[0], "text", ""))',
    length_guard="assert len(reply.content) == 1\nprint(reply.content[0].text)",
    matched="match reply.content[0]:\n    case anthropic.types.TextBlock(text=text):\n        print(text)",
)
def test_the_answer_is_found_with_and_without_thinking(tmp_path, read):
    migration = moved(tmp_path, joined(ASK, read))
    assert "Stand-in reply" in migration.after.stdout
    assert run_program(tmp_path, thinking=False).stdout == migration.after.stdout


@cases(
    "program",
    awaited="import asyncio\nasync def go():\n    api = anthropic.AsyncAnthropic()\n"
    f"    print((await api.messages.create({ARGUMENTS})).content[0].text)\nasyncio.run(go())",
    gathered="import asyncio\nasync def go():\n    api = anthropic.AsyncAnthropic()\n"
    f"    for r in await asyncio.gather(api.messages.create({ARGUMENTS})):\n        print(r.content[0].text)\n"
    "asyncio.run(go())",
    future="from concurrent.futures import ThreadPoolExecutor\n"
    f"print(ThreadPoolExecutor().submit(client.messages.create, {ARGUMENTS}).result().content[0].text)",
    retried=f"def retry(f):\n    return f()\nprint(retry(lambda: client.messages.create({ARGUMENTS})).content[0].text)",
    raw=f"print(client.messages.with_raw_response.create({ARGUMENTS}).parse().content[0].text)",
    final_message=f"with client.messages.stream({ARGUMENTS}) as s:\n    print(s.get_final_message().content[0].text)",
    every_delta=f'{STREAM}\nfor e in reply:\n    if e.type == "content_block_delta":\n'
    '        print(e.delta.text, end="")',
    first_index=f'{STREAM}\nfor e in reply:\n    if e.type == "content_block_delta" and e.index == 0:\n'
    '        print(e.delta.text, end="")',
    block_start=f'{STREAM}\nfor e in reply:\n    if e.type == "content_block_start":\n'
    "        print(repr(e.content_block.text))",
)
def test_replies_are_followed_however_they_arrive(tmp_path, program):
    assert "fixed" in moved(tmp_path, program).statuses("positional-content")


def test_a_reply_without_text_names_its_stop_reason(tmp_path):
    moved(tmp_path, joined(ASK, "print(reply.content[0].text)"))
    assert "refusal" in run_program(tmp_path, refuse=True).stderr.splitlines()[-1]


@cases(
    "read",
    conditional='print(reply.content[0].text if reply.content else "nothing")',
    early_exit='if not reply.content:\n    print("nothing")\nelse:\n    print(reply.content[0].text)',
    handler='try:\n    print(reply.content[0].text)\nexcept IndexError:\n    print("nothing")',
)
def test_a_guard_still_handles_an_empty_reply(tmp_path, read):
    moved(tmp_path, joined(ASK, read))
    assert run_program(tmp_path, refuse=True).stdout == "nothing\n"


@cases("double", namespace="types.SimpleNamespace", mock="mock.MagicMock")
def test_a_double_without_a_type_keeps_working(tmp_path, double):
    check = f"""
        import types
        from unittest import mock
        import app
        fake = mock.Mock()
        fake.messages.create.return_value = {double}(content=[{double}(text="Nile")])
        print(app.ask(fake))
    """
    app = script(f"def ask(client=client):\n    {ASK}\n    return reply.content[0].text")
    assert "app.py" in migrated(tmp_path, {"app.py": app, "check.py": check}).changed
    assert run_program(tmp_path, args=["check.py"]).stdout == "Nile\n"


@cases(
    "read",
    by_type='print(next(b.text for b in reply.content if b.type == "text"))',
    guarded_loop='for b in reply.content:\n    if b.type != "text":\n        continue\n    print(b.text)',
    filtered_first='texts = [b for b in reply.content if b.type == "text"]\nprint(texts[0].text)',
    tool_server='async def look(session):\n    reply = await session.call_tool("x")\n    return reply.content[0].text',
    outgoing='turn = {"role": "user", "content": [{"type": "text", "text": "Hi"}]}\nprint(turn["content"][0]["text"])',
    model_that_stays=request(model="claude-haiku-4-5") + "\nprint(reply.content[0].text)",
)
def test_sound_reads_and_other_values_are_left_alone(tmp_path, read):
    migration = migrated(tmp_path, joined(ASK, read))
    assert read in migration.text()
    assert not migration.findings("positional-content")


def test_a_stream_is_read_past_the_end_of_the_thinking(tmp_path):
    read = """
        for event in reply:
            if event.type == "content_block_stop":
                break
            print(getattr(getattr(event, "delta", None), "text", ""), end="")
    """
    assert moved(tmp_path, joined(STREAM, read)).after.stdout


@cases(
    "read",
    sequence_pattern="match reply.content:\n    case [block]:\n        print(block.text)",
    popped="print(reply.content.pop(0).text)",
    first_few="print([block.text for block in reply.content[:1]])",
    next_of_all='print(next(getattr(block, "text", "") for block in reply.content))',
    str_otherwise='print("".join(b.text if hasattr(b, "text") else str(b) for b in reply.content))',
    empty_line='print("\\n".join(getattr(block, "text", "") for block in reply.content))',
    else_branch='for b in reply.content:\n    if b.type == "text":\n        pass\n    else:\n        print("call")',
    all_text='print(all(block.type == "text" for block in reply.content))',
    not_text='calls = [block for block in reply.content if block.type != "text"]\nprint([call.name for call in calls])',
    asserted='for block in reply.content:\n    assert block.type == "text"',
    enumerated="for number, block in enumerate(reply.content):\n    print(number, block.text)",
    by_range="for number in range(len(reply.content)):\n    print(reply.content[number].text)",
)
def test_code_that_takes_every_block_for_part_of_the_answer(tmp_path, read):
    moved(tmp_path, joined(request(), read))


@cases(
    "read",
    joined_without_a_gap='print("".join(getattr(block, "text", "") for block in reply.content))',
    any_call='print(any(block.type == "tool_use" for block in reply.content))',
    filtered='print("\\n".join(block.text for block in reply.content if hasattr(block, "text")))',
    checked_by_number='for n, b in enumerate(reply.content):\n    if b.type == "text":\n        print(b.text)',
)
def test_code_that_thinking_does_not_disturb_stays(tmp_path, read):
    assert not moved(tmp_path, joined(request(), read)).findings("positional-content")


def test_a_guard_of_several_parts(tmp_path):
    read = """
        def text_of(reply):
            if getattr(reply, "content", None) and isinstance(reply.content, list) and reply.content:
                return reply.content[0].text
            return "Nothing."

        print(text_of(reply), text_of(None))
    """
    moved(tmp_path, joined(request(), read))

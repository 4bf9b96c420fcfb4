"""Writes the source files of the conversation program that a set of choices describes."""

import re
from textwrap import dedent, indent

from conversations.checks import OVERRIDABLE

MODELS = {
    "opus-4-8": '"claude-opus-4-8"',
    "opus-4-6-thinking": '"claude-opus-4-6"',
    "opus-5": '"claude-opus-5"',
    "environment": OVERRIDABLE,
}
SYSTEMS = {
    "constant": "ROLE",
    "computed-once": "SYSTEM",
    "f-string": 'f"You staff the desk of a courier firm. Never guess a price.\\nThe answer style is {$mode}."',
    "concatenation": 'ROLE + "\\n\\nThe answer style is " + $mode + "."',
    "builder": "build_system($mode)",
    "blocks": """[
    {"type": "text", "text": ROLE, "cache_control": {"type": "ephemeral"}},
    {"type": "text", "text": f"The answer style is {$mode}. There are {len(NOTES)} notes."},
]""",
    "optional-section": "system",
}
EFFORTS = {
    "per-question": '"high" if text.startswith("Why") else "low"',
    "per-mode": "EFFORT_BY_MODE[$mode]",
    "per-round": '"high" if step == 0 else "medium"',
}
TOOL_LISTS = {
    "constant": "TOOLS",
    "added": '[*TOOLS, REFUND] if $mode == "expert" else TOOLS',
    "removed": '[tool for tool in TOOLS if $mode == "brief" or tool["name"] != "save_note"]',
    "withheld": "TOOLS if step < MAX_STEPS - 1 else []",
}
FORCED_WHEN = {"first-turn": "len($history) == 1", "first-round": "step == 0", "run-time": "must_search"}
REMINDER = '{"role": "user", "content": REMINDER}'
OUTGOING = {"unpacked": f"[*$history, {REMINDER}]", "added": f"$history + [{REMINDER}]", "copied": "outgoing"}
STORED = {
    "content": "reply.content",
    "dumped": "[block.model_dump(exclude_none=True) for block in reply.content]",
    "text": "text_of(reply)",
}
READERS = {
    "none": "",
    "questions": 'print(sum(m["role"] == "user" and str(m["content"]).endswith("?") for m in $history), "asked")',
    "last": 'if $history:\n    print("last to speak:", $history[-1]["role"])',
    "transcript": "show_transcript($history)",
    "length": 'print(len($history), "messages so far")',
}
EDITS = {"none": "", "window": "keep_recent($history)", "cleared-results": "clear_old_results($history)"}

# A module gets the definitions and imports whose names it uses.
CONSTANTS = {
    "SYSTEM": "SYSTEM = f\"{ROLE} This is the {os.environ.get('DEPOT', 'north')} depot.\"",
    "ROLE": 'ROLE = "You staff the desk of a courier firm. Never guess a price."',
    "REMINDER": 'REMINDER = "Quote parcel numbers in full."',
    "EFFORT_BY_MODE": 'EFFORT_BY_MODE = {"brief": "low", "expert": "high"}',
    "MAX_STEPS": "MAX_STEPS = 3",
    "CHATS": "CHATS = {}",
}
FUNCTIONS = {
    "text_of": """
        def text_of(reply):
            return "".join(block.text for block in reply.content if block.type == "text")
        """,
    "show_transcript": """
        def show_transcript(turns):
            for turn in turns:
                if isinstance(turn["content"], str) and turn["content"] != "Quote parcel numbers in full.":
                    print(f"  {turn['role']}> {turn['content']}")
        """,
    "keep_recent": """
        def keep_recent(turns):
            starts = [i for i, turn in enumerate(turns) if turn["role"] == "user" and isinstance(turn["content"], str)]
            if len(starts) > 2:
                del turns[: starts[-2]]
        """,
    "clear_old_results": """
        def clear_old_results(turns):
            for turn in turns:
                if turn["role"] == "user" and isinstance(turn["content"], list):
                    for block in turn["content"]:
                        block["content"] = "(cleared)"
        """,
    "load_chat": """
        def load_chat(user):
            path = Path.home() / f"{user}.json"
            return json.loads(path.read_text()) if path.exists() else []
        """,
    "save_chat": """
        def save_chat(user, turns):
            (Path.home() / f"{user}.json").write_text(json.dumps(turns))
        """,
}
IMPORTS = {
    **{name: f"import {name}" for name in ("asyncio", "json", "os", "sys")},
    "Path": "from pathlib import Path",
    "anthropic": "import anthropic",
    "call_model": "from llm import call_model",
    "NOTES": "from notes import NOTES",
    "build_system": "from prompts import build_system",
    **{name: f"from toolbox import {name}" for name in ("REFUND", "TOOLS", "run_tool")},
}
MODULES = {
    "notes": "NOTES = []\n",
    "prompts": """
        from notes import NOTES

        RULES = "You staff the desk of a courier firm. Never guess a price."


        def notes_section():
            return "Notes:\\n" + "\\n".join(NOTES) if NOTES else "There are no notes."


        def build_system(mode):
            return f"{RULES}\\n\\nThe answer style is {mode}.\\n{notes_section()}"
        """,
    "toolbox": """
        from notes import NOTES

        TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
        TOOLS = [
            {"name": "search", "description": "Search the records.", "input_schema": TEXT},
            {"name": "save_note", "description": "Remember a fact.", "input_schema": TEXT},
            {"name": "finish", "description": "Close the enquiry.", "input_schema": TEXT},
        ]
        REFUND = {"name": "refund", "description": "Refund an order.", "input_schema": TEXT}


        def run_tool(block):
            print("running", block.name)
            if block.name == "save_note":
                NOTES.append(block.input["text"])
            return {"type": "tool_result", "tool_use_id": block.id, "content": f"{block.name} done"}
        """,
}


def source_files(c):
    files = {"main.py": _module(c, _main(c))}
    if c.passing.endswith("wrapper"):
        files["llm.py"] = _module(c, _wrapper(c))
    for name in reversed(MODULES):
        if any(f"from {name} import" in text for text in files.values()):
            files[f"{name}.py"] = dedent(MODULES[name]).lstrip()
    return files


def _lines(*parts):
    return "\n".join(part for part in parts if part)


def _block(header, *body):
    return _lines(header, indent(_lines(*body), "    "))


def _uses(code, name):
    return re.search(rf"(?<![\w.])(?<!def ){name}\b", code) is not None


def _module(c, code):
    code = "\n\n\n".join([*(dedent(text).strip() for name, text in FUNCTIONS.items() if _uses(code, name)), code])
    client = f"client = anthropic.{'Async' * c.asynchronous}Anthropic()"
    head = ""
    for name, line in {"client": client, **CONSTANTS, "MODEL": f"MODEL = {MODELS[c.model]}"}.items():
        if _uses(head + code, name):
            head = _lines(line, head)
    imports = _lines(*(line for name, line in IMPORTS.items() if _uses(f"{head}\n{code}", name)))
    code = code.replace("$async ", "async " * c.asynchronous).replace("$await ", "await " * c.asynchronous)
    return f"{imports}\n\n{head}\n\n\n{code}\n"


def _fixed_arguments(c):
    thinking = {"thinking": '{"type": "adaptive"}'} if c.model == "opus-4-6-thinking" else {}
    return {"model": "MODEL", "max_tokens": "16000", **thinking}


def _own_arguments(c):
    arguments = {"system": SYSTEMS[c.system]}
    if c.effort != "constant":
        arguments["output_config"] = '{"effort": effort}'
    if c.tool_loop:
        arguments["tools"] = TOOL_LISTS[c.tools]
    if c.forced == "every-round":
        arguments["tool_choice"] = '{"type": "any"}'
    elif c.forced != "never":
        arguments["tool_choice"] = (
            f'{{"type": "tool", "name": "search"}} if {FORCED_WHEN[c.forced]} else {{"type": "auto"}}'
        )
    return arguments | {"messages": OUTGOING.get(c.reminder, "$history")}


def _keywords(arguments, *more):
    return _lines(_block("(", *(f"{name}={value}," for name, value in arguments.items()), *more), ")")


def _sdk_call(c, arguments):
    if c.streaming:
        code = _block(
            f"$async with client.messages.stream{arguments} as stream:",
            _block("$async for chunk in stream.text_stream:", 'print(chunk, end="")'),
            "reply = $await stream.get_final_message()",
        )
    else:
        code = f"reply = $await client.messages.create{arguments}"
    if c.failure != "retry":
        return code
    give_up = _block("except anthropic.APIStatusError:", _block("if attempt == 7:", "raise"), 'print("retrying")')
    return _block("for attempt in range(8):", _block("try:", code, "break"), give_up)


def _wrapper(c):
    if c.passing == "kwargs-wrapper":
        parameters, arguments = "**options", _keywords(_fixed_arguments(c), "**options,")
    else:
        names = list(_own_arguments(c))
        parameters, arguments = ", ".join(names), _keywords(_fixed_arguments(c) | {name: name for name in names})
    return _block(f"$async def call_model({parameters}):", _sdk_call(c, arguments), "return reply")


def _request(c):
    if c.passing.endswith("wrapper"):
        return f"reply = $await call_model{_keywords(_own_arguments(c))}"
    arguments = _fixed_arguments(c) | _own_arguments(c)
    if c.passing == "keywords":
        return _sdk_call(c, _keywords(arguments))
    later = []
    if c.tools == "withheld":
        del arguments["tools"]
        later.append(_block("if step < MAX_STEPS - 1:", 'params["tools"] = TOOLS'))
    if c.forced in FORCED_WHEN:
        del arguments["tool_choice"]
        later.append(
            _block(f"if {FORCED_WHEN[c.forced]}:", 'params["tool_choice"] = {"type": "tool", "name": "search"}')
        )
    literal = _block("params = {", *(f'"{name}": {value},' for name, value in arguments.items()))
    return _lines(literal, "}", *later, _sdk_call(c, "(**params)"))


def _exchange(c):
    """One request, with what is prepared for it and what is kept of its reply."""
    section = _lines("system = ROLE", _block("if NOTES:", 'system += "\\n\\nNotes:\\n" + "\\n".join(NOTES)'))
    copy = _lines("outgoing = list($history)", _block('if $mode == "expert":', f"outgoing.append({REMINDER})"))
    return _lines(
        c.system == "optional-section" and section,
        c.effort == "per-round" and f"effort = {EFFORTS[c.effort]}",
        c.forced == "run-time" and 'must_search = step == 0 and text.startswith("Find")',
        c.reminder == "copied" and copy,
        _request(c),
        f'$history.append({{"role": "assistant", "content": {STORED[c.stored]}}})',
    )


def _turn(c):
    """From the user's `text` to an `answer`."""
    work = _exchange(c)
    if c.tool_loop:
        work = _block(
            "for step in range(MAX_STEPS):",
            work,
            'calls = [block for block in reply.content if block.type == "tool_use"]',
            c.forced != "every-round" and _block("if not calls:", "break"),
            '$history.append({"role": "user", "content": [run_tool(block) for block in calls]})',
            c.forced == "every-round" and _block('if any(block.name == "finish" for block in calls):', "break"),
        )
    work = _lines(work, "answer = text_of(reply)")
    marks_start = c.failure == "roll-back" and (c.tool_loop or c.reminder == "kept")
    if c.failure in ("roll-back", "carry-on"):
        undo = "del $history[start:]" if marks_start else c.failure == "roll-back" and "$history.pop()"
        work = _lines(_block("try:", work), _block("except anthropic.APIStatusError:", undo, 'answer = "Try later."'))
    return _lines(
        EDITS[c.edit],
        marks_start and "start = len($history)",
        '$history.append({"role": "user", "content": text})',
        c.reminder == "kept" and f"$history.append({REMINDER})",
        c.effort in ("per-question", "per-mode") and f"effort = {EFFORTS[c.effort]}",
        work,
        READERS[c.reader],
    )


def _main(c):
    history, mode = ("self.messages", "self.mode") if c.home == "attribute" else ("history", "mode")
    turn = _turn(c).replace("$history", history).replace("$mode", mode)
    reset = f"{history}.clear()" if c.reset == "clear" else f"{history} = []"
    setup, definition = 'history = []\nmode = "brief"', ""
    match c.home:
        case "local":
            ask = _lines(turn, "print(answer)")
        case "caller":
            definition = _block("$async def ask(history, text, mode):", turn, "return answer")
            ask = "print($await ask(history, text, mode))"
        case "attribute":
            methods = [
                _block("def __init__(self):", "self.messages = []", 'self.mode = "brief"'),
                _block("$async def ask(self, text):", turn, "return answer"),
                *([_block("def reset(self):", reset)] if c.reset != "none" else []),
            ]
            definition = _block("class Desk:", "\n\n".join(methods))
            setup, ask, reset, mode = "desk = Desk()", "print($await desk.ask(text))", "desk.reset()", "desk.mode"
        case "per-user":
            body = ("history = CHATS.setdefault(user, [])", turn)
            reset = "CHATS.get(user, []).clear()" if c.reset == "clear" else "CHATS.pop(user, None)"
        case "json-store":
            body = ("history = load_chat(user)", turn, "save_chat(user, history)")
            reset = "save_chat(user, [])"
    if c.has_users:
        definition = _block("$async def handle(user, text, mode):", *body, "return answer")
        setup, ask = 'mode = "brief"', "print($await handle(user, text, mode))"
    loop = _block(
        "for line in sys.stdin:",
        'user, _, text = line.strip().partition(": ")' if c.has_users else "text = line.strip()",
        _block('if text.startswith("/mode "):', f"{mode} = text.split()[1]"),
        _block('elif text.startswith("/note "):', 'NOTES.append(text.removeprefix("/note "))'),
        _block('elif text == "/forget":', "NOTES.clear()"),
        c.reset != "none" and _block('elif text == "/reset":', reset),
        _block("else:", ask),
    )
    start = _block('if __name__ == "__main__":', "asyncio.run(main())" if c.asynchronous else "main()")
    return "\n\n\n".join(filter(None, (definition, _block("$async def main():", setup, loop), start)))

"""Prompts and tools that show state which changes deep inside a container or an object."""

from conversations.checks import assert_blocks, assert_left_alone, assert_repaired
from programs import call


def test_items_of_a_list_that_is_dumped(program):
    folder = program("""
        tasks = [{"name": "a", "done": False}, {"name": "b", "done": False}]
        log = []
        for i, q in enumerate(QUESTIONS[:2]):
            log.append({"role": "user", "content": q})
            reply = ASK(system="You plan. Tasks: " + json.dumps(tasks), messages=log)
            log.append({"role": "assistant", "content": reply.content})
            tasks[i]["done"] = True
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_list_inside_a_dict(program):
    folder = program("""
        memory = {"facts": []}
        log = []
        for q in QUESTIONS[:2]:
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You narrate.\\nMemory: {json.dumps(memory)}", messages=log)
            log.append({"role": "assistant", "content": reply.content})
            memory["facts"].append(q)
        """)
    assert_repaired(folder, "system-rebuild")


def test_fields_of_objects_that_are_printed(program):
    folder = program("""
        @dataclass
        class Task:
            name: str
            done: bool = False
        tasks = [Task("a"), Task("b")]
        log = []
        for i, q in enumerate(QUESTIONS[:2]):
            log.append({"role": "user", "content": q})
            reply = ASK(system="You plan. Tasks: " + ", ".join(str(t) for t in tasks), messages=log)
            log.append({"role": "assistant", "content": reply.content})
            tasks[i].done = True
        """)
    assert_repaired(folder, "system-rebuild")


def test_an_object_that_words_itself(program):
    folder = program("""
        class Notes:
            def __init__(self):
                self.items = []
            def add(self, x):
                self.items.append(x)
            def __str__(self):
                return ", ".join(self.items)
        notes = Notes()
        log = []
        for q in QUESTIONS[:2]:
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You plan. Notes: {notes}", messages=log)
            log.append({"role": "assistant", "content": reply.content})
            notes.add("x")
        """)
    assert_repaired(folder, "system-rebuild")


def test_an_attribute_set_by_name(program):
    folder = program("""
        class Bot:
            def __init__(self):
                self.tone = "calm"
                self.log = []
            def configure(self, **options):
                for name, value in options.items():
                    setattr(self, name, value)
            def ask(self, q):
                self.log.append({"role": "user", "content": q})
                reply = ASK(system=f"You are a librarian. Be {self.tone}.", messages=self.log)
                self.log.append({"role": "assistant", "content": reply.content})
        b = Bot(); b.ask("a"); b.configure(tone="loud"); b.ask("b")
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_system_block_changed_in_place(program):
    folder = program("""
        SYSTEM = [{"type": "text", "text": "You are a librarian."}, {"type": "text", "text": "Desk 0."}]
        log = []
        for i, q in enumerate(QUESTIONS[:3]):
            SYSTEM[1]["text"] = f"Desk {i}."
            log.append({"role": "user", "content": q})
            reply = ASK(system=SYSTEM, messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "system-rebuild")


def test_the_working_folder(program):
    folder = program("""
        log = []
        for i, q in enumerate(QUESTIONS[:3]):
            os.makedirs(f"d{i}", exist_ok=True); os.chdir(f"d{i}")
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You are a shell. Folder: {os.path.basename(os.getcwd())}.", messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_tool_changed_in_place(program):
    folder = program("""
        log = []
        for i, q in enumerate(QUESTIONS[:3]):
            TOOLS[0]["description"] = f"Find one of {i} books."
            log.append({"role": "user", "content": q})
            reply = ASK(tools=TOOLS, messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_blocks(folder, "tools-rebuild")


def test_a_change_to_a_part_that_is_not_shown(program):
    folder = program("""
        state = {"rules": ["Be kind."], "seen": []}
        log = []
        for question in QUESTIONS:
            log.append({"role": "user", "content": question})
            reply = ASK(system=f"Rules: {json.dumps(state['rules'])}", messages=log)
            log.append({"role": "assistant", "content": reply.content})
            state["seen"].append(question)
        """)
    assert_left_alone(folder)


def test_settings_beside_the_history_in_a_session(program):
    folder = program("""
        sessions = {}
        def chat(sid, q, n):
            s = sessions.setdefault(sid, {"log": [], "prefs": {}})
            s["prefs"]["n"] = n
            s["log"].append({"role": "user", "content": q})
            reply = ASK(system=f"You help. Prefs: {s['prefs']}", messages=s["log"])
            s["log"].append({"role": "assistant", "content": reply.content})
        chat("a", "x", 1); chat("b", "x", 1); chat("a", "y", 2)
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_tool_that_is_looked_up_by_name(program):
    folder = program("""
        class Agent:
            def __init__(self):
                self.found = 0
            def tool_lookup(self, title):
                self.found += 1
                return "ok"
            def run(self):
                log = [{"role": "user", "content": "Go"}]
                while True:
                    reply = ASK(tools=TOOLS, system=f"You help.\\nFound: {self.found}", messages=log)
                    log.append({"role": "assistant", "content": reply.content})
                    calls = [b for b in reply.content if b.type == "tool_use"]
                    if not calls:
                        return
                    for block in calls:
                        getattr(self, "tool_" + block.name)(**block.input)
                    log.append({"role": "user", "content": results(reply)})
        Agent().run()
        """)
    assert_repaired(folder, "system-rebuild", replies=[call("lookup")] * 2)


def test_a_context_variable(program):
    folder = program("""
        from contextvars import ContextVar
        lang = ContextVar("lang", default="English")
        log = []
        for q in QUESTIONS[:2]:
            log.append({"role": "user", "content": q})
            reply = ASK(system=f"You help. Reply in {lang.get()}.", messages=log)
            log.append({"role": "assistant", "content": reply.content})
            lang.set("French")
        """)
    assert_repaired(folder, "system-rebuild")


def test_a_cache_marker_that_comes_and_goes(program):
    folder = program("""
        SYSTEM = [{"type": "text", "text": "You are a librarian."}]
        log = [{"role": "user", "content": "Go"}]
        for i in range(3):
            SYSTEM[0].pop("cache_control", None)
            if i:
                SYSTEM[0].update(cache_control={"type": "ephemeral"})
            reply = ASK(system=SYSTEM, messages=log)
            log.append({"role": "assistant", "content": reply.content})
            log.append({"role": "user", "content": results(reply) or "More"})
        """)
    assert_left_alone(folder, replies=[call("lookup")] * 2)


def test_a_search_with_next_is_no_change(program):
    folder = program("""
        log = []
        for question in QUESTIONS:
            log.append({"role": "user", "content": question})
            reply = ASK(tools=[next(tool for tool in TOOLS if tool["name"] == "renew")], messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_left_alone(folder)


def test_a_tool_that_holds_a_list_which_grows(program):
    folder = program("""
        def lookup(titles):
            return {"name": "lookup", "input_schema": {"type": "object", "properties": {"title": {"enum": titles}}}}

        titles, log = ["Emma"], []
        for question in QUESTIONS:
            log.append({"role": "user", "content": question})
            reply = ASK(tools=[lookup(titles)], messages=log)
            log.append({"role": "assistant", "content": reply.content})
            titles.append(question)
        """)
    assert_blocks(folder, "tools-rebuild")

"""Prompts and tools that show state which changes deep inside a container or an object."""

from conversations.checks import assert_blocks, assert_left_alone, assert_repaired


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

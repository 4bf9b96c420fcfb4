from conversations.checks import ON_BEDROCK, assert_left_alone, assert_repaired
from programs import call

RULE = "tools-rebuild"
STAFF_ONLY = """
    def ask(log, question, staff):
        tools = list(TOOLS)
        if staff:
            tools.append(SHELVE)
        log.append({"role": "user", "content": question})
        reply = client.messages.create(model=MODEL, max_tokens=16000, tools=tools, messages=log)
        log.append({"role": "assistant", "content": reply.content})

    log = []
    for number, question in enumerate(QUESTIONS):
        ask(log, question, staff=number in (1, 2, 4))
    """


def test_a_tool_that_comes_and_goes(program):
    assert_repaired(program(STAFF_ONLY), RULE)


def test_a_tool_that_comes_and_goes_on_bedrock(program):
    assert_repaired(program(STAFF_ONLY, **ON_BEDROCK), RULE)


def test_a_tool_unlocked_by_a_method(program):
    folder = program("""
        class Agent:
            def __init__(self):
                self.tools = [*TOOLS]
                self.log = []

            def unlock(self, tool):
                self.tools.append(tool)

            def chat(self, words):
                self.log.append({"role": "user", "content": words})
                reply = client.messages.create(model=MODEL, max_tokens=16000, tools=self.tools, messages=self.log)
                self.log.append({"role": "assistant", "content": reply.content})

        agent = Agent()
        agent.chat("Hello.")
        agent.unlock(SHELVE)
        agent.chat("I work here.")
        agent.chat("Put Emma back.")
        """)
    assert_repaired(folder, RULE)


def test_a_closing_request_without_tools(program):
    folder = program("""
        def research(topic):
            log = [{"role": "user", "content": topic}]
            for _ in range(2):
                reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, messages=log)
                if reply.stop_reason != "tool_use":
                    return text_of(reply)
                said = {"role": "assistant", "content": reply.content}
                log.extend([said, {"role": "user", "content": results(reply)}])
            return text_of(client.messages.create(model=MODEL, max_tokens=16000, messages=log))

        print(research("Whaling."))
        """)
    after = assert_repaired(folder, RULE, replies=[call("lookup")] * 2)
    assert after.requests[-1].body["tool_choice"] == {"type": "none"}


def test_a_list_built_anew_with_the_same_tools_stays(program):
    folder = program("""
        def tool_list():
            return [dict(tool) for tool in (*TOOLS, SHELVE)]

        log = []
        for question in QUESTIONS:
            log.append({"role": "user", "content": question})
            reply = client.messages.create(model=MODEL, max_tokens=16000, tools=tool_list(), messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_left_alone(folder)


def test_tools_that_are_left_out_of_the_last_round(program):
    folder = program("""
        def work(tools=None):
            log = [{"role": "user", "content": QUESTIONS[0]}]
            for step in range(3):
                arguments = {"model": MODEL, "max_tokens": 16000, "messages": log}
                if tools and step < 2:
                    arguments["tools"] = tools
                    arguments["tool_choice"] = {"type": "auto"}
                reply = client.messages.create(**arguments)
                log.append({"role": "assistant", "content": reply.content})
                log.append({"role": "user", "content": results(reply) or "Go on."})

        work(TOOLS)
        work()
        """)
    assert_repaired(folder, RULE, replies=[call("lookup"), call("renew")])


def test_a_last_answer_in_a_function_that_is_handed_the_first_arguments(program):
    folder = program("""
        COMMON = {"model": MODEL, "max_tokens": 16000}

        def conclude(reply, first):
            log = first["messages"].copy()
            log.append({"role": "assistant", "content": reply.content})
            log.append({"role": "user", "content": results(reply)})
            last = {**COMMON, "messages": log}
            return text_of(client.messages.create(**last))

        def ask(tools):
            first = {**COMMON, "tools": tools, "messages": [{"role": "user", "content": QUESTIONS[0]}]}
            return conclude(client.messages.create(**first), first)

        print(ask([dict(SHELVE)]))
        """)
    last = assert_repaired(folder, RULE, replies=[call("shelve")]).requests[-1].body
    assert last["tool_choice"] == {"type": "none"}
    assert last["messages"][1]["content"][0]["type"] == "thinking"


def test_tools_from_a_registry_that_grows(program):
    folder = program("""
        offered = {}

        def offer(name):
            offered[name] = {**SHELVE, "name": name}

        offer("lookup")
        log = []
        for number, question in enumerate(QUESTIONS):
            log.append({"role": "user", "content": question})
            reply = client.messages.create(model=MODEL, max_tokens=16000, tools=list(offered.values()), messages=log)
            log.append({"role": "assistant", "content": reply.content})
            offer(f"shelf_{number}")
        """)
    assert_repaired(folder, RULE)


def test_tools_that_are_built_again_alike_or_loaded_once(program):
    folder = program("""
        class Belt:
            def __init__(self, tools):
                self.tools = tools

        class Desk:
            def __init__(self):
                self.log, self.tools, self.is_stocked = [], [SHELVE], False

            def stock(self):
                if self.is_stocked:
                    return
                self.tools.extend(TOOLS)
                self.is_stocked = True

            def ask(self, question):
                self.stock()
                belt = Belt(self.tools)
                self.log.append({"role": "user", "content": question})
                reply = client.messages.create(model=MODEL, max_tokens=16000, tools=belt.tools, messages=self.log)
                self.log.append({"role": "assistant", "content": reply.content})

        desk = Desk()
        for question in QUESTIONS:
            desk.ask(question)
        """)
    assert_left_alone(folder)


def test_tools_that_are_set_once_before_a_chat_that_can_be_reset(program):
    folder = program("""
        class Desk:
            def __init__(self):
                self.tools = []
                self.log = []

            def connect(self):
                self.tools = list(TOOLS)

            def reset(self):
                self.log = []

            def ask(self, question):
                self.log.append({"role": "user", "content": question})
                self.log.append({"role": "assistant", "content": ASK(tools=self.tools, messages=self.log).content})

        desk = Desk()
        desk.connect()
        for question in QUESTIONS:
            desk.reset() if "Renew" in question else desk.ask(question)
        """)
    assert_left_alone(folder)

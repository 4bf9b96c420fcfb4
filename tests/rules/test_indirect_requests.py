"""Arguments and replies that reach a request by a longer way."""

from programs import OLD_SDK_PYTHON
from rules.scenarios import TOOL, cases, compared, joined, migrated, moved, needs_old_sdk


def test_arguments_spread_from_a_config_file(tmp_path):
    program = {
        "claude.toml": '[request]\nmodel = "claude-opus-4-8"\nmax_tokens = 700\n',
        "main.py": """
            import tomllib

            with open("claude.toml", "rb") as file:
                settings = tomllib.load(file)
            print(client.messages.create(**settings["request"], messages=CHAT).content[0].text)
            """,
    }
    assert moved(tmp_path, program).bodies[0]["max_tokens"] == 16000


def test_a_reply_that_comes_out_of_a_future(tmp_path):
    program = """
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor() as pool:
            pending = pool.submit(client.messages.create, model="claude-opus-4-8", max_tokens=16000, messages=CHAT)
            print(pending.result().content[0].text)
        """
    assert moved(tmp_path, program).statuses("positional-content") == {"fixed"}


def test_code_beside_a_virtual_environment_marker(tmp_path):
    program = {
        "pyvenv.cfg": "home = /usr/bin\n",
        "lib/installed.py": "import anthropic\nanthropic.Anthropic().messages.create(model='claude-opus-4-8')\n",
        "main.py": 'client.messages.create(model="claude-opus-4-8", max_tokens=16000, messages=CHAT)',
    }
    assert moved(tmp_path, program).changed == {"main.py"}


def test_the_resource_held_in_a_variable(tmp_path):
    program = """
        api = client.messages
        print(api.create(model="claude-opus-4-8", max_tokens=16000, messages=CHAT).content[0].text)
        """
    assert moved(tmp_path, program).statuses("positional-content") == {"fixed"}


def test_defaults_that_callers_override_with_another_model(tmp_path):
    program = """
        def ask(**overrides):
            arguments = {"model": "claude-opus-4-8", "max_tokens": 300, "messages": CHAT, **overrides}
            return client.messages.create(**arguments).content[0].text

        print(ask(system="Be brief."))
        print(ask(model="claude-haiku-4-5"))
        """
    assert [body["max_tokens"] for body in compared(tmp_path, program).bodies] == [16000, 300]


def test_a_converter_that_is_mapped_and_raises(tmp_path):
    program = """
        def plain(block):
            if block.type != "text":
                raise TypeError(block.type)
            return {"type": "text", "text": block.text}

        for again in ("Another.", "One more."):
            reply = client.messages.create(model="claude-opus-4-8", max_tokens=16000, messages=CHAT)
            CHAT.append({"role": "assistant", "content": list(map(plain, reply.content))})
            CHAT.append({"role": "user", "content": again})
        """
    assert moved(tmp_path, program).statuses("thinking-replay") == {"fixed"}


def test_a_literal_field_gains_the_new_id(tmp_path):
    program = """
        from typing import Literal

        import pydantic

        class Task(pydantic.BaseModel):
            engine: Literal["claude-opus-4-8", "claude-haiku-4-5"]

        client.messages.create(model=Task(engine="claude-opus-4-8").engine, max_tokens=16000, messages=CHAT)
        """
    assert moved(tmp_path, program).statuses("model-lookup") == {"fixed"}


def test_a_match_that_refuses_other_models_blocks(tmp_path):
    program = """
        MODEL = "claude-opus-4-8"
        match MODEL:
            case "claude-opus-4-8":
                label = "large"
            case _:
                raise LookupError(MODEL)
        client.messages.create(model=MODEL, max_tokens=16000, messages=CHAT)
        """
    assert migrated(tmp_path, program).statuses("model-lookup") == {"blocker"}


def test_a_bedrock_profile_added_at_run_time_is_enough(tmp_path):
    program = """
        REGION, MODEL = "us", "anthropic.claude-opus-4-8"
        anthropic.AnthropicBedrock().messages.create(model=f"{REGION}.{MODEL}", max_tokens=16000, messages=CHAT)
        """
    assert moved(tmp_path, program).items() == []


@needs_old_sdk
def test_a_temperature_of_zero_is_not_none(tmp_path):
    program = """
        def ask(warmth=None):
            arguments = {"model": "claude-opus-4-5", "max_tokens": 16000, "messages": CHAT}
            if warmth is not None:
                arguments["temperature"] = warmth
            client.messages.create(**arguments)

        ask(warmth=0)
        """
    assert "temperature" not in moved(tmp_path, program, python=OLD_SDK_PYTHON).bodies[0]


@cases(
    "reading",
    sort_key="print(max([ask(), ask()], key=lambda reply: len(reply.content[0].text)).role)",
    best="print(min([ask(), ask()], key=lambda reply: reply.role).content[0].text)",
    mapped="print(*map(lambda reply: reply.content[0].text, [ask(), ask()]))",
    decorator="""
        def in_words(function):
            return lambda: function().content[0].text

        @in_words
        def name_one():
            return ask()

        print(name_one())
        """,
)
def test_a_reply_read_by_a_function_that_is_handed_over(tmp_path, reading):
    asking = 'def ask():\n    return client.messages.create(model="claude-opus-4-8", max_tokens=16000, messages=CHAT)'
    assert moved(tmp_path, joined(asking, reading)).statuses("positional-content") == {"fixed"}


def test_class_level_arguments_that_a_cheaper_subclass_shares(tmp_path):
    program = """
        class Expert:
            ARGUMENTS = {"model": "claude-opus-4-8", "max_tokens": 300}

            def ask(self):
                return client.messages.create(messages=CHAT, **self.ARGUMENTS).content[0].text

        class Novice(Expert):
            ARGUMENTS = {**Expert.ARGUMENTS, "model": "claude-haiku-4-5"}

        print(Expert().ask(), Novice().ask())
        """
    assert [body["max_tokens"] for body in compared(tmp_path, program).bodies] == [16000, 300]


def test_a_call_that_goes_back_alone_gets_an_item(tmp_path):
    program = """
        reply = client.messages.create(model="claude-opus-4-8", max_tokens=16000, tools=[TOOL], messages=CHAT)
        noted = next(block for block in reply.content if block.type == "tool_use")
        CHAT.append({"role": "assistant", "content": [noted]})
        """
    assert migrated(tmp_path, joined(TOOL, program)).says("Thinking is not sent back", "thinking-replay")


@cases(
    "declaration, spread",
    dataclass=("from dataclasses import asdict, dataclass\n@dataclass\nclass Settings:", "asdict(Settings())"),
    pydantic=("from pydantic import BaseModel\nclass Settings(BaseModel):", "Settings().model_dump()"),
)
def test_the_fields_of_a_settings_object_are_arguments(tmp_path, declaration, spread):
    fields = '\n    model: str = "claude-opus-4-8"\n    max_tokens: int = 2000'
    ask = f"print(client.messages.create(**{spread}, messages=CHAT).content[0].text)"
    assert moved(tmp_path, joined(declaration + fields, ask)).bodies[0]["max_tokens"] == 16000


def test_sections_of_a_config_file_for_two_models(tmp_path):
    program = {
        "tasks.json": """
            {"write": {"model": "claude-opus-4-8", "max_tokens": 2000},
             "sort": {"model": "claude-haiku-4-5", "max_tokens": 2000}}
            """,
        "main.py": """
            import json

            TASKS = json.load(open("tasks.json"))
            for task in ("write", "sort"):
                print(client.messages.create(messages=CHAT, **TASKS[task]).content[0].text)
            """,
    }
    assert [body["max_tokens"] for body in compared(tmp_path, program).bodies] == [16000, 2000]


def test_a_callers_higher_cap_is_kept_where_a_shared_default_is_raised(tmp_path):
    program = """
        USUAL = {"model": "claude-opus-4-8", "max_tokens": 2000}

        def ask(**changes):
            arguments = {**USUAL, **changes}
            return client.messages.create(messages=CHAT, **arguments).content[0].text

        print(ask(), ask(max_tokens=20000), ask(model="claude-haiku-4-5"))
    """
    migration = compared(tmp_path, program)
    assert [body["max_tokens"] for body in migration.bodies] == [16000, 20000, 2000]
    assert 'arguments["max_tokens"] = max(' in migration.text()


@cases(
    "futures",
    comprehension="futures = {pool.submit(ask): n for n in range(2)}",
    key_by_key="futures = {}\nfutures[pool.submit(ask)] = 1",
)
def test_replies_in_futures_that_are_keys(tmp_path, futures):
    start = """
        from concurrent.futures import ThreadPoolExecutor, as_completed

        def ask():
            return client.messages.create(model="claude-opus-4-8", max_tokens=16000, messages=CHAT)

        pool = ThreadPoolExecutor(1)
    """
    moved(
        tmp_path, joined(start, futures, "for done in as_completed(futures):\n    print(done.result().content[0].text)")
    )


def test_a_read_of_a_reply_that_was_lost_from_sight_gets_an_item(tmp_path):
    program = """
        import relay

        relay.publish(client.messages.create(model="claude-opus-4-8", max_tokens=16000, messages=CHAT))
        print(relay.latest().content[0].text)
    """
    assert migrated(tmp_path, program).statuses("positional-content") == {"review"}


@cases(
    "copying",
    every_item="for key, value in options.items():\n        arguments[key] = value",
    in_one_statement='arguments["tools"], arguments["tool_choice"] = options["tools"], options["tool_choice"]',
    listed_keys='for key in ("tools", "tool_choice"):\n        arguments[key] = options[key]',
)
def test_arguments_that_are_copied_key_by_key(tmp_path, copying):
    program = (
        'def ask(**options):\n    arguments = {"model": "claude-opus-4-8", "max_tokens": 16000, "messages": CHAT}\n'
        f"    {copying}\n    return client.messages.create(**arguments)\n"
        'print(ask(tools=[TOOL], tool_choice={"type": "any"}).stop_reason)'
    )
    moved(tmp_path, joined(TOOL, program))


def test_arguments_in_a_read_only_mapping(tmp_path):
    program = """
        from types import MappingProxyType

        FIXED = MappingProxyType({"model": "claude-opus-4-8", "max_tokens": 300, "thinking": {"type": "disabled"}})
        client.messages.create(messages=CHAT, **FIXED)
    """
    moved(tmp_path, program)

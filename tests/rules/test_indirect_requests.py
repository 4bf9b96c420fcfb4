"""Arguments and replies that reach a request by a longer way."""

from rules.scenarios import moved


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

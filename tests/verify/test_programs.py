"""The harness has to fail on a wrong migration, or every test that uses it is empty."""

import pytest

from programs import OVERLOADED, assert_equivalent, call, run_program, write_files

CHAT = """
    import anthropic
    client, history = anthropic.Anthropic(), []
    tools = [dict(name="look", input_schema=dict(type="object"))]
    for mode in ("Be brief.", "Be warm.", "Be brief."):
        history.append(dict(role="user", content="Hello"))
        request = dict(model="claude-fable-5-1", max_tokens=16000, system="Help.", tools=tools, messages=history)
        {change}
        reply = client.messages.create(**request)
        history.append(dict(role="assistant", content=reply.content))
        print(reply.content[-1].type)
"""
REBUILT = 'request.update(model="claude-opus-4-8", system="Help. " + mode)'
APPENDED = 'history.append(dict(role="system", content="From now on: " + mode))'


def run_chat(folder, change, **options):
    return run_program(write_files(folder, {"main.py": CHAT.format(change=change)}), **options)


def test_an_appended_instruction_is_equivalent_to_a_rebuilt_prompt(tmp_path):
    assert_equivalent(run_chat(tmp_path, REBUILT), run_chat(tmp_path, APPENDED))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ('request["system"] += " " + mode', "system-rebuild"),
        ('request["system"] += " Be brief."', "outdated"),
        (f"len(history) < 6 and {APPENDED}", "outdated"),
        ("pass", "not in force"),
        (f'{APPENDED}; request["tool_choice"] = dict(type="none")', "tools on offer"),
        (f'{APPENDED}; request["output_config"] = dict(effort="low")', "effort"),
        (f'history[-1]["content"] = "Bye"; {APPENDED}', "dialogue"),
        (f"{APPENDED}; print()", "stdout"),
    ],
)
def test_a_wrong_migration_is_not_equivalent(tmp_path, change, complaint):
    with pytest.raises(AssertionError, match=complaint):
        assert_equivalent(run_chat(tmp_path, REBUILT), run_chat(tmp_path, change))


def test_replies_follow_the_script(tmp_path):
    assert run_chat(tmp_path, "pass", replies=["Hi", "Hi", call("look")]).stdout == "text\ntext\ntool_use\n"
    failed = run_chat(tmp_path, "pass", replies=["Hi", OVERLOADED])
    assert (failed.status, len(failed.requests)) == (1, 2)
    assert "Overloaded" in failed.stderr


def test_a_program_gets_its_own_input_arguments_and_environment(tmp_path):
    write_files(tmp_path, {"main.py": "import os, sys\nprint(input(), sys.argv[1], os.getenv('MODE'))\nsys.exit(3)"})
    run = run_program(tmp_path, args=("main.py", "two"), stdin="one\n", env={"MODE": "three"})
    assert (run.status, run.stdout) == (3, "one two three\n")
    assert run_program(tmp_path, args=("-m", "main", "b"), stdin="a\n").stdout == "a b None\n"

"""The spelling of a fix suits the SDK that the project pins."""

import ast

from rules.scenarios import cases, migrated, moved, request

QUICK = request('thinking={"type": "disabled"}')


def keywords(migration):
    return {node.arg for node in ast.walk(ast.parse(migration.text())) if isinstance(node, ast.keyword)}


@cases(
    "name, text, has_the_keyword",
    exact=("requirements.txt", "anthropic==0.60.0\n", False),
    ceiling=("pyproject.toml", '[project]\nname = "a"\ndependencies = ["anthropic[bedrock]>=0.50,<0.70"]\n', False),
    poetry=("pyproject.toml", '[tool.poetry.dependencies]\nanthropic = "^0.64.0"\n', False),
    locked=("uv.lock", 'version = 1\n[[package]]\nname = "anthropic"\nversion = "0.76.0"\n', False),
    first_to_have_it=("requirements.txt", "anthropic==0.77.0\n", True),
    current=("requirements.txt", "anthropic>=2\n", True),
)
def test_effort_is_a_keyword_only_where_the_sdk_has_it(tmp_path, name, text, has_the_keyword):
    migration = moved(tmp_path, {"main.py": QUICK, name: text})
    assert migration.bodies[0]["output_config"] == {"effort": "low"}
    assert ("output_config" in keywords(migration)) == has_the_keyword
    assert migration.changed == {"main.py"}


def test_an_extra_body_that_is_already_sent_is_kept(tmp_path):
    program = request('thinking={"type": "disabled"}, extra_body={"metadata": {"user_id": "u1"}}')
    [body] = moved(tmp_path, {"main.py": program, "requirements.txt": "anthropic==0.60.0"}).bodies
    assert (body["metadata"], body["output_config"]) == ({"user_id": "u1"}, {"effort": "low"})


def test_an_sdk_too_old_to_replay_thinking_blocks_a_conversation(tmp_path):
    program = f"""
        while True:
            {request()}
            CHAT.append({{"role": "assistant", "content": reply.content}})
            CHAT.append({{"role": "user", "content": input()}})
    """
    migration = migrated(tmp_path, {"main.py": program, "requirements.txt": "anthropic==0.40.0"})
    assert migration.report["exit_code"] == 1
    assert "blocker" in migration.statuses("thinking-replay")

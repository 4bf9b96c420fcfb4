"""Which IDs move, how they are respelled, and where they may be written."""

import json

import pytest

from programs import migrate
from rules.scenarios import CHECKLIST, TARGET, TOOL, cases, compared, create, migrated, moved, request

ASK = "client.messages.create(model=MODEL, max_tokens=16000, messages=CHAT)"
FROM_ENVIRONMENT = f'import os\nMODEL = os.environ["RIVER_MODEL"]\n{ASK}'
WITH_DEFAULT = 'import os\nMODEL = os.getenv("RIVER_MODEL", "{}")\n'
ARN = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic."


def on_platform(client, model):
    return f"client = anthropic.{client}()\n{request(model=model)}"


@pytest.mark.parametrize(
    ("client", "old", "new"),
    [
        ("Anthropic", "claude-fable-5", TARGET),
        ("Anthropic", "claude-opus-4-1-20250805", TARGET),
        ("Anthropic", "claude-3-opus-latest", TARGET),
        ("Anthropic", "claude-mythos-5", "claude-mythos-5-1"),
        ("AnthropicVertex", "claude-opus-4-5@20251101", TARGET),
        ("AnthropicBedrock", "global.anthropic.claude-opus-4-6-v1", f"global.anthropic.{TARGET}"),
        ("AnthropicBedrock", "us.anthropic.claude-opus-4-20250514-v1:0", f"us.anthropic.{TARGET}"),
        ("AnthropicBedrock", ARN + "claude-opus-4-8", ARN + TARGET),
        ("AnthropicBedrockMantle", "anthropic.claude-opus-4-8", f"anthropic.{TARGET}"),
    ],
)
def test_the_id_is_spelled_for_its_platform(tmp_path, client, old, new):
    migration = migrated(tmp_path, on_platform(client, old))
    assert migration.text() == migration.original["main.py"].decode().replace(old, new)


@cases(
    "client, model",
    doubtful_region=("AnthropicBedrock", "eu.anthropic.claude-opus-4-8"),
    missing_region=("AnthropicBedrock", "apac.anthropic.claude-opus-4-8"),
    no_profile=("AnthropicBedrock", "anthropic.claude-3-opus-20240229-v1:0"),
    deployment_name=("AnthropicFoundry", "claude-opus-4-8"),
)
def test_an_id_that_may_not_exist_gets_an_item_and_keeps_its_region(tmp_path, client, model):
    migration = migrated(tmp_path, on_platform(client, model))
    assert migration.items("model-id")
    assert f'"{model.partition("claude")[0]}claude' in migration.text()


@pytest.mark.parametrize(
    ("model", "source", "moves"),
    [
        ("claude-sonnet-4-6", "haiku", False),
        ("claude-sonnet-4-6", "sonnet", True),
        ("claude-haiku-4-5-20251001", "all", True),
        ("claude-sonnet-5", "claude-sonnet-4-6", False),
        ("claude-opus-5-5", "all", False),
        ("claude-sonnet-5-5", "sonnet", False),
        ("claude-fable-5-2", "all", False),
        ("claude-opus-5-5", "claude-opus-5-5", True),
    ],
)
def test_from_chooses_what_else_moves(tmp_path, model, source, moves):
    migration = migrated(tmp_path, request(model=model, max_tokens=2000), "--from", source)
    assert (TARGET in migration.text(), bool(migration.changed)) == (moves, moves)


@cases(
    "mention",
    comment="# Tuned on claude-opus-5.",
    prose='BANNER = "Powered by claude-opus-5"',
    unused_constant='PREVIOUS = "claude-opus-5"',
    registry='CATALOGUE = [{"id": "claude-opus-5", "vision": True}, {"id": "claude-haiku-4-5", "vision": True}]',
)
def test_an_id_that_reaches_no_request_stays(tmp_path, mention):
    assert mention in moved(tmp_path, f'{mention}\nMODEL = "claude-opus-5"\n{ASK}').text()


def test_server_side_fallbacks_stay(tmp_path):
    fallbacks = 'fallbacks=[{"model": "claude-opus-4-8"}]'
    text = migrated(tmp_path, request(fallbacks, model="claude-fable-5").replace("client.", "client.beta.")).text()
    assert fallbacks in text
    assert TARGET in text


def test_a_half_done_migration_is_finished(tmp_path):
    program = request('thinking={"type": "disabled"}', model=TARGET, max_tokens=2000) + "\nprint(reply.content[0].text)"
    fixed = {
        finding["rule"] for finding in migrated(tmp_path, program).report["findings"] if finding["status"] == "fixed"
    }
    assert fixed == {"thinking-config", "max-tokens", "positional-content"}


@cases(
    "name, text, load",
    toml=("app.toml", '[llm]\nid = "claude-opus-4-8"  # best\n', 'tomllib.load(open("app.toml", "rb"))["llm"]["id"]'),
    yaml=("app.yml", "llm:\n  id: claude-opus-4-8 # best\n", 'yaml.safe_load(open("app.yml"))["llm"]["id"]'),
    json=("conf/app.json", '{"id":"claude-opus-4-8"}', 'json.loads(Path("conf", "app.json").read_text()).get("id")'),
    ini=("app.ini", "[llm]\nid = claude-opus-4-8\n", 'parser.get("llm", "id")'),
)
def test_an_id_in_a_config_file_moves_with_the_fixes_of_its_request(tmp_path, name, text, load):
    imports = "import configparser, json, tomllib, yaml\nfrom pathlib import Path\n"
    parser = 'parser = configparser.ConfigParser()\nparser.read("app.ini")\n'
    program = f"{imports}{parser}MODEL = {load}\nprint({ASK}.content[0].text)"
    migration = moved(tmp_path, {"main.py": program, name: text, "old/unread.yml": "id: claude-opus-4-8\n"})
    assert migration.text(name) == text.replace("claude-opus-4-8", TARGET)
    assert migration.changed == {"main.py", name}


@cases(
    "name, text",
    example=(".env.example", "RIVER_MODEL={}\nOTHER_MODEL=claude-opus-5\n"),
    dockerfile=("Dockerfile", 'FROM python:3.12\nENV RIVER_MODEL="{}"\n'),
    compose=("compose.yaml", "services:\n  app:\n    environment:\n      - RIVER_MODEL=${{RIVER_MODEL:-{}}}\n"),
    workflow=(".github/workflows/nightly.yml", "jobs:\n  run:\n    env:\n      RIVER_MODEL: '{}'\n"),
)
def test_an_id_in_a_deployment_file_moves(tmp_path, name, text):
    migration = migrated(tmp_path, {"main.py": FROM_ENVIRONMENT, name: text.format("claude-opus-4-8")})
    assert migration.text(name) == text.format(TARGET)


@cases("ignored", tracked="", ignored=".env\n")
def test_a_private_env_file_is_neither_edited_nor_quoted(tmp_path, ignored):
    private = "RIVER_MODEL=claude-opus-4-7\nDB_PASSWORD=otter-lantern\n"
    files = {"main.py": WITH_DEFAULT.format("claude-opus-5") + ASK, ".env": private, ".gitignore": ignored}
    preview = migrate(create(tmp_path, files), "--dry-run")
    migration = migrated(tmp_path, files)
    assert migration.changed == {"main.py"}
    assert migration.says("RIVER_MODEL")
    shown = json.dumps([preview, migration.report]) + migration.text(CHECKLIST)
    assert "otter-lantern" not in shown
    assert "RIVER_MODEL=claude-opus-4-7" not in shown


@pytest.mark.parametrize("pinned", [False, True], ids=["default", "pinned"])
@cases(
    "old, arguments",
    budget=("claude-opus-4-5", 'thinking={"type": "enabled", "budget_tokens": 2000}'),
    no_thinking=("claude-opus-4-1", 'thinking={"type": "disabled"}'),
    forced_tool=("claude-opus-4", 'tools=[TOOL], tool_choice={"type": "any"}'),
)
def test_a_deployment_pinned_to_the_old_model_keeps_working(tmp_path, old, arguments, pinned):
    program = f"{TOOL}{WITH_DEFAULT.format(old)}print({ASK[:-1]}, {arguments}).stop_reason)"
    migration = compared(tmp_path, program, env={"RIVER_MODEL": old} if pinned else {})
    assert migration.models == [old if pinned else TARGET]
    assert migration.says("RIVER_MODEL", "model-id")


def test_a_flag_can_still_choose_the_old_model(tmp_path):
    program = f"""
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--model", default="claude-opus-4-5")
        MODEL = parser.parse_args().model
        {ASK[:-1]}, thinking={{"type": "enabled", "budget_tokens": 2000}})
    """
    migration = compared(tmp_path, program, args=("main.py", "--model", "claude-opus-4-5"))
    assert TARGET in migration.text()


@cases(
    "program",
    unknown_library={"main.py": 'import relay\n\ndef ask(model="claude-opus-5"):\n    return relay.chat(model)'},
    nested_setting={"main.py": "", ".env.example": "APP_LLM__NAME=claude-opus-5\n"},
)
def test_a_choice_that_no_request_was_traced_to_is_listed(tmp_path, program):
    assert migrated(tmp_path, program).says("no request was found", "model-id")


def test_a_retry_on_the_same_model_is_no_fallback(tmp_path):
    program = f"try:\n    {request()}\nexcept anthropic.APIError:\n    {request()}"
    assert "opus" not in moved(tmp_path, program).text()

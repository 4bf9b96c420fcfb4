import json
import sys
from threading import Event

import pytest
import requests

from fable_migrate.api.models import DEFAULT_TARGET, TARGETS
from fable_migrate.verify.journal import Journal
from fable_migrate.verify.server import HttpResponse, json_response, serve
from fable_migrate.verify.upstream import Forwarder
from programs import stand_in, write_files
from verify.commands import SECRET, fable_migrate, report_of, rules

PYTHON = ("--", sys.executable, "main.py")
# Plain HTTP starts in a tenth of the SDK's time.
CLIENT = """
    import json, os, urllib.error, urllib.request

    def send(messages=({"role": "user", "content": "Hello"},), **body):
        body = {"model": "claude-fable-5-1", "max_tokens": 16000, "messages": messages, **body}
        url, key = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", os.environ["ANTHROPIC_API_KEY"]
        request = urllib.request.Request(url, json.dumps(body).encode(), {"x-api-key": key})
        try:
            reply = json.load(urllib.request.urlopen(request))
        except urllib.error.HTTPError:
            return []
        print(reply["stop_reason"], *[block["type"] for block in reply["content"]])
        return reply["content"]
"""
CHAT = """
    history = []
    for prompt in {prompts}:
        history.append(dict(role="user", content="Hello"))
        history.append(dict(role="assistant", content=send(history, system=prompt)))
"""


def program(folder, main):
    return write_files(folder, {"client.py": CLIENT, "main.py": "    import os\n    from client import send\n" + main})


def test_a_clean_run_passes_with_a_dummy_key(tmp_path):
    done = fable_migrate(program(tmp_path, "    send(); print(os.environ['ANTHROPIC_API_KEY'])"), "verify", *PYTHON)
    assert done.returncode == 0
    assert done.stdout == "end_turn thinking text\nstand-in\n\nPassed: claude-fable-5-1 would accept 1 request.\n"


def test_a_swallowed_rejection_fails_with_its_rule_line_and_diff(tmp_path):
    done = fable_migrate(program(tmp_path, CHAT.format(prompts=["At [b]9", "At \x1b[2J10"])), "verify", *PYTHON)
    assert done.returncode == 1
    for expected in ("rejected[system-rebuild]: request 2", "--> client.py:8", "- At [b]9", r"+ At \x1b[2J10"):
        assert expected in done.stdout


@pytest.mark.parametrize(
    ("main", "result"),
    [
        ("pass", "nothing-checked"),
        ("send(model='claude-haiku-4-5')", "nothing-checked"),
        ("send(); raise SystemExit(7)", "command-failed"),
    ],
)
def test_an_unfinished_check_is_not_a_pass(tmp_path, main, result):
    report = report_of(program(tmp_path, f"    {main}"), "verify", *PYTHON)
    assert (report["exit_code"], report["result"]) == (2, result)


@pytest.mark.parametrize(
    ("flags", "printed"),
    [
        ([], "tool_use thinking tool_use\nend_turn thinking text\n"),
        (["--no-thinking"], "tool_use tool_use\nend_turn text\n"),
        (["--refuse"], "refusal\nrefusal\n"),
        (["--skip-calls", "1", "--replies", "replies.jsonl"], "end_turn thinking text\ntool_use thinking tool_use\n"),
    ],
)
def test_flags_steer_the_answers(tmp_path, flags, printed):
    main = """
    tools = [dict(name="look", input_schema=dict(type="object"))]
    send([dict(role="user", content="Hi"), dict(role="system", content="You must call the `look` tool.")], tools=tools)
    send(tools=tools)
    """
    (tmp_path / "replies.jsonl").write_bytes(b'\xef\xbb\xbf{"text": "No"}\r\n\r\n{"tool": "look"}')
    assert report_of(program(tmp_path, main), "verify", *flags, *PYTHON)["stderr"] == printed


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["--", "./absent"], "cannot run ./absent"),
        (["--replies", "bad.jsonl", *PYTHON], "bad.jsonl:2: unknown key 'txt'"),
        (["--replies", "absent.jsonl", *PYTHON], "absent.jsonl: No such file"),
        (["--record", "absent/out.jsonl", *PYTHON], "out.jsonl: No such file"),
        (["--upstream", "127.0.0.1", *PYTHON], "must be an http or https URL"),
        (["--upstream", "127.0.0.1", "--refuse", *PYTHON], "cannot be used with --upstream"),
        (["--to", "claude-2.1", *PYTHON], "is not a target"),
    ],
)
def test_bad_input_is_named(tmp_path, arguments, error):
    done = fable_migrate(write_files(tmp_path, {"bad.jsonl": '{}\n{"txt": "Hi"}'}), "verify", *arguments)
    assert done.returncode == 2
    assert error in done.stderr


def test_each_client_is_redirected_and_names_its_line(tmp_path):
    main = """
        import asyncio, anthropic, boto3
        ask = dict(max_tokens=9000, thinking=dict(type="disabled"), messages=[dict(role="user", content="Hi")])
        model, profile = "claude-fable-5-1", "us.anthropic.claude-fable-5-1"
        async def with_async(): await anthropic.AsyncAnthropic().messages.create(model=model, **ask)
        for attempt in (
            lambda: asyncio.run(with_async()),
            lambda: anthropic.AnthropicFoundry().messages.create(model="our-deployment", **ask),
            lambda: anthropic.AnthropicBedrock().messages.create(model=profile, **ask),
            lambda: anthropic.AnthropicBedrockMantle().messages.create(model="anthropic." + model, **ask),
            lambda: anthropic.AnthropicVertex(access_token="test").messages.create(model=model, **ask),
            lambda: anthropic.AnthropicAWS().messages.create(model=model, **ask),
            lambda: boto3.client("bedrock-runtime").invoke_model(modelId=profile, body=__import__("json").dumps(ask)),
        ):
            try: attempt()
            except Exception as error: print(error)
    """
    report = report_of(write_files(tmp_path, {"main.py": main}), "verify", *PYTHON)
    assert rules(report) == {"thinking-config"}
    assert [finding["caller"] for finding in report["findings"]] == [f"main.py:{line}" for line in (4, *range(7, 13))]


def test_the_users_own_sitecustomize_still_runs(tmp_path):
    write_files(program(tmp_path, "    send()"), {"site/sitecustomize.py": "print('mine')"})
    assert fable_migrate(tmp_path, "verify", *PYTHON, env={"PYTHONPATH": "site"}).stdout.startswith("mine\n")


def test_a_request_with_its_own_endpoint_is_named_first(tmp_path):
    unused = """
        import anthropic
        client = anthropic.Anthropic(base_url="https://gateway.example.com")
        client.messages.create(model="claude-fable-5-1", max_tokens=16000, messages=[])
    """
    report = report_of(write_files(program(tmp_path, "    send()"), {"unused.py": unused}), "verify", *PYTHON)
    assert report["unredirected"] == ["unused.py:3 (https://gateway.example.com)"]
    assert report["stderr"].startswith("warning: unused.py:3")


def test_upstream_is_checked_and_recorded_without_credentials(tmp_path):
    prompts = '["Help.", "Help.", "Use " + os.environ["ANTHROPIC_API_KEY"]]'
    program(tmp_path, CHAT.format(prompts=prompts) + '    send(mcp_servers=[dict(authorization_token="hunter2")])')
    with stand_in() as (url, upstream):
        report = report_of(tmp_path, "verify", "--upstream", url, "--record", "out.jsonl", *PYTHON)
    assert upstream.entries[2].request.body["system"] == f"Use {SECRET}"
    assert (rules(report), report["findings"][0]["requests"]) == ({"system-rebuild"}, [3])
    recorded = (tmp_path / "out.jsonl").read_text()
    assert json.loads(recorded.splitlines()[1]) == upstream.entries[1].request.body
    assert SECRET not in recorded + json.dumps(report)
    assert "hunter2" not in recorded
    assert report_of(tmp_path, "audit", "out.jsonl")["findings"][0]["lines"] == [3]


@pytest.mark.parametrize(("status", "result"), [(400, "rejected"), (401, "incomplete")])
def test_upstream_gets_the_users_key_and_has_the_last_word(tmp_path, status, result):
    def answer(http):
        return json_response({"error": {"message": f"No, {http.headers['x-api-key']}"}}, status)

    with serve(answer) as url:
        report = report_of(program(tmp_path, "    send()"), "verify", "--upstream", url, *PYTHON)
    assert report["result"] == result
    assert [finding["message"] for finding in report["findings"]] == ["No, [masked]"] * (status == 400)


def test_upstream_answers_arrive_as_they_are_sent():
    first_arrived = Event()

    def slowly():
        yield b"first"
        yield b"second" if first_arrived.wait(30) else b"held back"

    journal = Journal(TARGETS[DEFAULT_TARGET])
    with serve(lambda _: HttpResponse(200, slowly())) as upstream, serve(Forwarder(journal, upstream)) as url:
        chunks = requests.get(url, stream=True, timeout=60).iter_content(None)
        assert next(chunks) == b"first"
        first_arrived.set()
        assert list(chunks) == [b"second"]

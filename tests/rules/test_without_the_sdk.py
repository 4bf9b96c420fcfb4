"""The same rules over plain HTTP and boto3."""

from rules.scenarios import TOOL, cases, compared, joined, migrated, moved

HTTP = """
    import json, os, requests
    URL = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    HEADERS = {"x-api-key": "test", "anthropic-version": "2023-06-01", "content-type": "application/json"}
    payload = {"model": "claude-opus-4-6", "max_tokens": 400, "messages": CHAT, EXTRA}
"""
INVOKE = """
    import boto3, json
    aws = boto3.client("bedrock-runtime")
    payload = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 400, "messages": CHAT, EXTRA}
    raw = aws.invoke_model(modelId="us.anthropic.claude-opus-4-6-v1", body=json.dumps(payload))
    data = json.loads(raw["body"].read())
"""
CONVERSE = """
    import boto3
    aws = boto3.Session().client(service_name="bedrock-runtime")
    turns = [{"role": "user", "content": [{"text": "Name a river."}]}]
    data = aws.converse(modelId="global.anthropic.claude-opus-4-6-v1", messages=turns, EXTRA)
"""
SPEC = '{"toolSpec": {"name": "note", "inputSchema": {"json": TOOL["input_schema"]}}}'
BLOCKS = 'data["output"]["message"]["content"]'


@cases(
    "route",
    json_argument=joined(HTTP, "data = requests.post(URL, headers=HEADERS, json=payload).json()"),
    serialized=joined(HTTP, "r = requests.Session().post(URL, headers=HEADERS, data=json.dumps(payload))")
    + "data = json.loads(r.text)",
    invoke_model=INVOKE,
)
@cases(
    "extra, read",
    sampling=('"temperature": 0, "top_k": 3', 'data["content"][0]["text"]'),
    no_thinking=('"thinking": {"type": "disabled"}', 'data["content"][0].get("text", "")'),
    defaults=('"system": "Be brief."', 'data.get("content", [{}])[0].get("text")'),
    forced_tool=('"tools": [TOOL], "tool_choice": {"type": "any"}', 'data["content"][0]["input"]'),
)
def test_a_messages_body(tmp_path, route, extra, read):
    migration = moved(tmp_path, joined(TOOL, route.replace("EXTRA", extra), f"print({read})"))
    assert migration.bodies[0]["max_tokens"] == 16000


@cases(
    "extra, read",
    sampling=('inferenceConfig={"maxTokens": 400, "temperature": 0, "topP": 0.5}', f'{BLOCKS}[0]["text"]'),
    top_k=('inferenceConfig={"maxTokens": 400}, additionalModelRequestFields={"top_k": 5}', f'{BLOCKS}[0].get("text")'),
    budget=(
        'inferenceConfig={"maxTokens": 3000}, '
        'additionalModelRequestFields={"thinking": {"type": "enabled", "budget_tokens": 2000}}',
        f'{BLOCKS}[-1]["text"]',
    ),
    no_thinking=(
        'inferenceConfig={"maxTokens": 400}, additionalModelRequestFields={"thinking": {"type": "disabled"}}',
        f'"".join(block["text"] for block in {BLOCKS})',
    ),
    forced_tool=(
        f'inferenceConfig={{"maxTokens": 400}}, toolConfig={{"tools": [{SPEC}], "toolChoice": {{"any": {{}}}}}}',
        f'{BLOCKS}[0]["toolUse"]["input"], turns',
    ),
)
def test_converse(tmp_path, extra, read):
    [body] = moved(tmp_path, joined(TOOL, CONVERSE.replace("EXTRA", extra), f"print({read})")).bodies
    assert body["max_tokens"] == 16000
    assert {message["role"] for message in body["messages"]} == {"user"}


def test_a_converse_stream_is_read_past_the_reasoning(tmp_path):
    call = CONVERSE.replace("converse(", "converse_stream(").replace("EXTRA", 'inferenceConfig={"maxTokens": 400}')
    read = """
        for event in data["stream"]:
            if "contentBlockDelta" in event:
                print(event["contentBlockDelta"]["delta"]["text"], end="")
    """
    assert "Stand-in reply" in moved(tmp_path, joined(call, read)).after.stdout


@cases(
    "extra, read",
    checked=(
        "",
        'print(httpx.post(URL, headers=HEADERS, json=payload).raise_for_status().json()["content"][0]["text"])',
    ),
    events=(
        '"stream": True',
        """
        for line in httpx.post(URL, headers=HEADERS, json=payload).iter_lines():
            event = json.loads(line[6:]) if line.startswith("data: ") else {"type": ""}
            if event["type"] == "content_block_delta":
                print(event["delta"]["text"], end="")
        """,
    ),
)
def test_other_ways_to_read_an_http_reply(tmp_path, extra, read):
    moved(tmp_path, joined(HTTP.replace("EXTRA", extra), "import httpx2 as httpx", read))


def test_a_body_that_is_made_before_its_model_is_chosen(tmp_path):
    program = """
        import boto3, json

        MODELS = {"write": "us.anthropic.claude-opus-4-6-v1", "sort": "us.anthropic.claude-haiku-4-5-20251001-v1:0"}

        def ask(task):
            body = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 400, "temperature": 0, "messages": CHAT}
            chosen = MODELS[task]
            boto3.client("bedrock-runtime").invoke_model(modelId=chosen, body=json.dumps(body))

        ask("write")
        ask("sort")
    """
    assert ["temperature" in body for body in compared(tmp_path, program).bodies] == [False, True]


def test_a_post_to_vertex(tmp_path):
    program = """
        import os, requests

        MODEL = "claude-opus-4-5@20251101"
        base = os.environ["ANTHROPIC_BASE_URL"] + "/v1/projects/p/locations/global"
        payload = {"anthropic_version": "vertex-2023-10-16", "max_tokens": 400, "temperature": 0, "messages": CHAT}
        data = requests.post(f"{base}/publishers/anthropic/models/{MODEL}:rawPredict", json=payload).json()
        print(data["content"][0]["text"])
    """
    moved(tmp_path, program)


def test_a_function_that_also_posts_to_another_vendor(tmp_path):
    program = """
        import requests

        CAP = 400

        def post(url, body):
            return requests.post(url, json=body).json()

        def claude():
            body = {"model": "claude-opus-4-6", "max_tokens": CAP, "messages": CHAT}
            return post("https://api.anthropic.com/v1/messages", body)["content"][0]["text"]

        def other():
            turns = [{"role": "system", "content": "Be brief."}, *CHAT]
            body = {"model": "gpt-5", "max_tokens": CAP, "messages": turns}
            return post("https://example.com/v1/chat/completions", body)
    """
    migration = migrated(tmp_path, program)
    assert not migration.findings("system-placement")
    assert all(code in migration.text() for code in ("CAP = 400", "max(CAP, 16000)", "_body_text(post("))

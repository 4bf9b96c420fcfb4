"""Each way of sending a request, and calls that only look like one."""

import pytest

from analysis.surveys import HAIKU, OPUS, survey, traced
from rules.scenarios import cases

CLIENT = "import anthropic, asyncio, functools\napi = anthropic.Anthropic()\n"


@pytest.mark.parametrize(
    "method",
    [
        "messages.create",
        "messages.stream",
        "messages.parse",
        "messages.count_tokens",
        "beta.messages.create",
        "beta.messages.stream",
        "beta.messages.tool_runner",
        "messages.with_raw_response.create",
        "with_raw_response.messages.create",
        "beta.messages.with_streaming_response.create",
        "with_options(timeout=5).messages.create",
    ],
)
def test_methods(tmp_path, method):
    assert traced(survey(tmp_path, f"{CLIENT}api.{method}(ARGUMENTS)")) == ({OPUS}, True)


@cases(
    "code",
    awaited="async def go():\n    async with anthropic.AsyncAnthropic() as c:\n"
    "        await c.messages.create(ARGUMENTS)",
    renamed_class="from anthropic import Anthropic as Claude\nClaude().messages.create(ARGUMENTS)",
    subclass="class Mine(anthropic.Anthropic):\n    def go(self):\n        self.messages.create(ARGUMENTS)",
    in_lambda="retrying(lambda: api.messages.create(ARGUMENTS))",
    to_thread="async def go():\n    await asyncio.to_thread(api.messages.create, ARGUMENTS)",
    partial="async def go(loop):\n"
    "    await loop.run_in_executor(None, functools.partial(api.messages.create, ARGUMENTS))",
    submitted="def go(pool):\n    pool.submit(api.messages.create, ARGUMENTS)",
    own_retry="def retry(f, **kw):\n    return f(**kw)\nretry(api.messages.create, ARGUMENTS)",
    bound_method="send = api.messages.create\nsend(ARGUMENTS)",
    chosen_namespace="ns = api.beta.messages if input() else api.messages\nns.stream(ARGUMENTS)",
    batch_literal='api.messages.batches.create(requests=[{"custom_id": "a", "params": dict(ARGUMENTS)}])',
    batch_appended='jobs = []\nfor n in "ab":\n    jobs.append({"custom_id": n, "params": dict(ARGUMENTS)})\n'
    "api.beta.messages.batches.create(requests=jobs)",
    batch_typed="from anthropic.types.messages.batch_create_params import Request\n"
    "from anthropic.types.message_create_params import MessageCreateParamsNonStreaming as Params\n"
    'api.messages.batches.create(requests=[Request(custom_id=n, params=Params(ARGUMENTS)) for n in "ab"])',
    requests='import requests\nrequests.post("https://api.anthropic.com/v1/messages", json=dict(ARGUMENTS))',
    httpx_base_url='import httpx\nweb = httpx.Client(base_url="https://api.anthropic.com")\n'
    'web.post("/v1/messages", json=dict(ARGUMENTS))',
)
def test_indirect_calls(tmp_path, code):
    assert traced(survey(tmp_path, CLIENT + code)) == ({OPUS}, True)


@cases(
    "program",
    passed_in={"job.py": "def go(c):\n    c.messages.create(ARGUMENTS)", "main.py": f"{CLIENT}import job\njob.go(api)"},
    imported={"clients.py": CLIENT, "job.py": "from clients import api\napi.messages.create(ARGUMENTS)"},
    never_seen={"job.py": "def go(app):\n    app.state.llm.messages.create(ARGUMENTS)"},
    no_word_of_claude={
        "job.py": "def go(c, m):\n    c.messages.create(model=m, max_tokens=16000, messages=[])",
        "main.py": f'{CLIENT}import job\njob.go(api, "<opus>")',
    },
)
def test_files_that_never_import_the_sdk(tmp_path, program):
    report = survey(tmp_path, program)
    assert traced(report) == ({OPUS}, True)
    assert report["requests"][0]["path"] == "job.py"


def test_a_batch_lists_the_model_of_each_entry(tmp_path):
    entries = '{"params": dict(ARGUMENTS)}, {"params": dict(model="<haiku>", max_tokens=9, messages=[])}'
    report = survey(tmp_path, f"{CLIENT}api.messages.batches.create(requests=[{entries}])")
    assert {model for request in report["requests"] for model in request["models"]} == {OPUS, HAIKU}


@cases(
    "code",
    twilio='from twilio.rest import Client\nClient().messages.create(to="+1", body="<opus>")',
    twilio_with_a_dict="from twilio.rest import Client\ndef text(**kw):\n    Client().messages.create(**kw)",
    unknown_sms_client='def text(sms):\n    sms.messages.create(to="+1", from_="+2", body="hi")',
    openai_chat='import openai\nopenai.OpenAI().chat.completions.create(model="gpt-5", messages=[], temperature=0)',
    openai_thread='import openai\nopenai.OpenAI().beta.threads.messages.create("t", role="user", content="hi")',
    django_relation='def log(chat):\n    chat.messages.create(role="user", model="<opus>", text="hi")',
    other_endpoint='import requests\nrequests.post("https://example.com/audit", json={"model": "<opus>"})',
    batch_lookup='api.messages.batches.retrieve("b")',
    model_lookup='api.models.retrieve("<opus>")',
    prose='"""api.messages.create(ARGUMENTS)"""\n# api.messages.create(ARGUMENTS)',
)
def test_look_alikes(tmp_path, code):
    report = survey(tmp_path, CLIENT + code)
    assert (report["requests"], report["changed_files"]) == ([], [])

from frameworks.apps import RIVER, app, code
from rules.scenarios import cases, untouched

OPENROUTER = 'from openai import OpenAI\nclient = OpenAI(base_url="https://openrouter.ai/api/v1")'
INSTRUCTOR = "import anthropic, instructor\nclient = instructor.from_anthropic(anthropic.Anthropic())"


@cases(
    ("program", "expected"),
    openrouter=(
        f'{OPENROUTER}\nclient.chat.completions.create(model="anthropic/claude-opus-4", messages=m, temperature=0)',
        'create(model="anthropic/claude-fable-5.1", messages=m)',
    ),
    openrouter_in_langchain=(
        'from langchain_openai import ChatOpenAI\nChatOpenAI(model="anthropic/claude-opus-4", base_url="https://openrouter.ai")',
        '"anthropic/claude-fable-5.1"',
    ),
    prefix_added_at_run_time=(
        'import litellm\nM = "anthropic/claude-opus-4"\nlitellm.completion(model=f"openrouter/{M}", messages=m)',
        'M = "anthropic/claude-fable-5.1"',
    ),
    litellm_direct=(
        'import litellm\nasync def f():\n    await litellm.acompletion("anthropic/claude-opus-4-8", m, top_p=0.5)',
        'acompletion("anthropic/claude-fable-5-1", m)',
    ),
    litellm_fallbacks=(
        'import litellm\nlitellm.completion(model="claude-opus-4-8", messages=m, fallbacks=["claude-opus-4-6"])',
        'model="claude-fable-5-1", messages=m, fallbacks=["claude-opus-4-6"]',
    ),
    litellm_in_langchain=(
        "from langchain_litellm import ChatLiteLLM\n"
        'ChatLiteLLM(model="claude-opus-4-8", temperature=0).invoke(q).content',
        'ChatLiteLLM(model="claude-fable-5-1").invoke(q).content',
    ),
    portable_thinking=(
        'from pydantic_ai import Agent\nAgent("anthropic:claude-opus-4-8", model_settings={"thinking": False})',
        'Agent("anthropic:claude-fable-5-1", model_settings={"thinking": False})',
    ),
)
def test_an_id_is_spelled_for_its_route(tmp_path, program, expected):
    migration = app(tmp_path, program)
    assert expected in code(migration) and migration.items() == []


@cases(
    "files",
    untraced_openai={"app.py": f"# Not claude.\n{OPENROUTER}\nclient.chat.completions.create(model=input(), top_p=1)"},
    other_vendor={"app.py": '# Not claude.\nimport litellm\nlitellm.completion(model="gpt-5", temperature=0)'},
    other_agent={"app.py": '# Not claude.\nfrom pydantic_ai import Agent\nAgent("openai:gpt-5")'},
    same_name={"app.py": 'from crew import Agent\nimport pydantic_ai\nAgent("claude-opus-4-8", temperature=0)'},
    own_litellm={
        "litellm/__init__.py": "def completion(**arguments): ...",
        "app.py": 'import litellm\nlitellm.completion(model="claude-opus-4-8", temperature=0)',
    },
)
def test_code_that_does_not_reach_claude_yields_nothing(tmp_path, files):
    report = untouched(tmp_path, files).report
    assert (report["requests"], report["findings"]) == ([], [])


def test_a_private_gateway_has_to_serve_the_id(tmp_path):
    client = 'import openai\nclient = openai.OpenAI(base_url="https://llm.example.com")'
    migration = app(tmp_path, client, 'client.chat.completions.create(model="claude-opus-4-8", messages=m)')
    assert migration.says("OpenAI-compatible", "model-id")


def test_a_bedrock_id_behind_a_prefix_needs_a_profile(tmp_path):
    migration = app(tmp_path, 'import litellm\nlitellm.completion("bedrock/anthropic.claude-3-opus-20240229-v1:0", m)')
    assert migration.says("inference profile", "model-id")


@cases(
    "use",
    history='r = litellm.completion(M, m, tool_choice="required")\nm.append(r.choices[0].message)',
    streamed='r = litellm.completion(M, m, tool_choice="required", stream=True)',
    rivals='r = litellm.completion(M, m, tools=[a, b], tool_choice={"type": "function", "function": {"name": "a"}})',
    pydantic_ai='pydantic_ai.Agent(M, model_settings={"tool_choice": "required"})',
)
def test_a_forced_call_that_is_not_plain_is_a_blocker(tmp_path, use):
    migration = app(tmp_path, 'import litellm, pydantic_ai\nM = "claude-opus-4-8"', use)
    assert use in migration.text("app.py") and migration.statuses("forced-tool-choice") == {"blocker"}


def test_settings_shared_with_another_vendor_stay(tmp_path):
    agents = 'Agent("anthropic:claude-opus-4-8", model_settings=S)\nAgent("openai:gpt-5", model_settings=S)'
    migration = app(tmp_path, "from pydantic_ai import Agent, ModelSettings\nS = ModelSettings(temperature=0)", agents)
    assert "temperature=0" in code(migration) and migration.statuses("sampling-params") == {"blocker"}


def extraction(model):
    return f'r = client.messages.create(model="{model}", max_tokens=16000, messages=m, response_model=River)'


def test_an_instructor_result_is_not_a_reply(tmp_path):
    migration = app(tmp_path, RIVER, INSTRUCTOR, extraction("claude-opus-4-8"), "print(r.content[0].text)")
    assert "mode=instructor.Mode.JSON_SCHEMA" in code(migration) and "r.content[0].text" in code(migration)


def test_an_instructor_client_that_serves_other_models_keeps_its_mode(tmp_path):
    migration = app(tmp_path, RIVER, INSTRUCTOR, extraction("claude-opus-4-8"), extraction("claude-haiku-4-5"))
    assert "mode=" not in code(migration) and migration.statuses("forced-tool-choice") == {"review"}


def test_an_old_instructor_is_a_blocker(tmp_path):
    migration = app(tmp_path, RIVER, INSTRUCTOR, extraction("claude-opus-4-8"), requires="instructor==1.7.0")
    assert "mode=" not in code(migration) and migration.statuses("forced-tool-choice") == {"blocker"}


def test_an_instructor_mode_without_tools_stays(tmp_path):
    client = INSTRUCTOR.replace("())", "(), mode=instructor.Mode.ANTHROPIC_JSON)")
    assert app(tmp_path, RIVER, client, extraction("claude-opus-4-8")).findings("forced-tool-choice") == []

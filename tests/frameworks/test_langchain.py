from frameworks.apps import RIVER, app, code
from rules.scenarios import cases, migrated

LLM = """
from langchain_anthropic import ChatAnthropic

llm = ChatAnthropic(model="claude-opus-4-8")
"""


@cases(
    ("read", "expected"),
    string=("print(llm.invoke(q).content)", "print(llm.invoke(q).text)"),
    first_block=('print(llm.invoke(q).content[0]["text"])', "print(llm.invoke(q).text)"),
    batch=("print([r.content for r in llm.batch(q)])", "print([r.text for r in llm.batch(q)])"),
    configured=("print(llm.with_retry().invoke(q).content)", "print(llm.with_retry().invoke(q).text)"),
    stringified=("c = llm.invoke(q).content\nprint(c if isinstance(c, str) else str(c))", "c = llm.invoke(q).text"),
)
def test_content_read_as_a_string_becomes_text(tmp_path, read, expected):
    assert expected in code(app(tmp_path, LLM, read))


@cases(
    "read",
    blocks='r = llm.invoke(q)\nprint(r.content if isinstance(r.content, str) else [b.get("text") for b in r.content])',
    parsed="print((llm | parser).invoke(q).content)",
    unrelated="print(requests.get(url).content)",
    replayed="r = llm.invoke(q)\nchat.append(AIMessage(content=r.content, tool_calls=r.tool_calls))",
)
def test_other_content_is_left_alone(tmp_path, read):
    migration = app(tmp_path, LLM, read)
    assert read in migration.text("app.py") and migration.findings("positional-content") == []


def test_text_is_spelled_for_the_declared_version(tmp_path):
    read = "print(llm.invoke(q).content)"
    assert "llm.invoke(q).text())" in code(app(tmp_path / "method", LLM, read, requires="langchain-core>=0.3.60"))
    assert app(tmp_path / "none", LLM, read, requires="langchain==0.2.5").statuses("positional-content") == {"blocker"}


def test_a_reply_in_a_graphs_state_is_an_item(tmp_path):
    node = 'import langgraph\ndef show(state):\n    return state["messages"][-1].content.strip()'
    migration = app(tmp_path, LLM, node)
    assert node in migration.text("app.py") and migration.statuses("positional-content") == {"review"}


@cases(
    "use",
    chain='(prompt | llm.bind_tools([River], tool_choice="any")).invoke(q)',
    history='chat = []\nchat.append(llm.bind_tools([River], tool_choice="any").invoke(chat))',
    rivals='r = llm.bind_tools([River, search], tool_choice="River").invoke("Hi")',
    unknown_prompt="r = llm.bind_tools([River], tool_choice=True).invoke(load())",
)
def test_a_forced_call_that_is_not_plain_is_a_blocker(tmp_path, use):
    migration = app(tmp_path, RIVER, LLM, use)
    assert use in migration.text("app.py") and migration.statuses("forced-tool-choice") == {"blocker"}


@cases(
    "use",
    auto='llm.bind_tools([River], tool_choice="auto")',
    no_choice="llm.bind_tools([River])",
    native='llm.with_structured_output(River, method="json_schema")',
)
def test_what_forces_nothing_has_no_finding(tmp_path, use):
    assert app(tmp_path, RIVER, LLM, use).findings("forced-tool-choice") == []


@cases(
    "field",
    mapping="tags: dict[str, str]",
    bare="tags: dict",
    recursive='feeds: list["Lake"]',
    open='model_config = ConfigDict(extra="allow")',
    many="\n    ".join(f"f{number}: int | None" for number in range(17)),
)
def test_a_schema_that_would_lose_data_keeps_its_tool(tmp_path, field):
    migration = app(tmp_path, LLM, f"class Lake(BaseModel):\n    {field}", "llm.with_structured_output(Lake)")
    assert "json_schema" not in code(migration) and migration.statuses("forced-tool-choice") == {"review"}


@cases(
    ("options", "status"),
    no_strict=({"flags": ["--no-strict"]}, "review"),
    old_library=({"requires": "langchain-anthropic==0.3.9"}, "blocker"),
    target_that_it_forces=({"flags": ["--no-strict", "--to", "claude-mythos-5-1"]}, "blocker"),
)
def test_structured_output_that_cannot_be_native(tmp_path, options, status):
    migration = app(tmp_path, RIVER, LLM, "llm.with_structured_output(River)", **options)
    assert "json_schema" not in code(migration) and migration.statuses("forced-tool-choice") == {status}


def test_a_call_that_another_vendor_reaches_keeps_its_settings(tmp_path):
    shared = "from langchain_openai import ChatOpenAI\n(llm if q else ChatOpenAI()).invoke(q, temperature=0)"
    migration = app(tmp_path, LLM, shared)
    assert shared in migration.text("app.py") and migration.statuses("sampling-params") == {"blocker"}


def test_a_fallback_stays(tmp_path):
    migration = app(tmp_path, LLM, 'llm.with_fallbacks([ChatAnthropic(model="claude-opus-4-6", temperature=0)])')
    assert 'ChatAnthropic(model="claude-opus-4-6", temperature=0)' in code(migration)
    assert "claude-fable-5-1" in code(migration) and migration.says("fallback", "model-lookup")


def test_a_small_cap_is_no_ping(tmp_path):
    assert "max_tokens=16000" in code(app(tmp_path, LLM.replace('")', '", max_tokens=5)'), "print(llm.invoke(q).text)"))


def test_a_release_that_may_not_know_the_model_gets_an_item_for_its_default_cap(tmp_path):
    assert app(tmp_path / "old", LLM, requires="langchain-anthropic==1.2.0").statuses("max-tokens") == {"review"}
    assert app(tmp_path / "new", LLM, requires="langchain-anthropic>=1.9.3").findings("max-tokens") == []


def test_a_strategy_is_imported_in_place_of_the_old_one(tmp_path):
    imports = "from langchain.agents import create_agent\n"
    imports += "from langchain.agents.structured_output import Other, ToolStrategy"
    migration = app(tmp_path, imports, RIVER, LLM, "create_agent(llm, response_format=ToolStrategy(River))")
    assert "structured_output import Other, ProviderStrategy from" in code(migration)
    assert "response_format=ProviderStrategy(River)" in code(migration)


def test_vertex(tmp_path):
    imports = "from langchain_google_vertexai.model_garden import ChatAnthropicVertex"
    migration = app(tmp_path, imports, 'ChatAnthropicVertex(model_name="claude-opus-4-5@20251101", top_k=3)')
    assert 'ChatAnthropicVertex(model_name="claude-fable-5-1", max_tokens=16000)' in code(migration)


def test_the_default_in_a_graphs_context_moves(tmp_path):
    files = {
        "context.py": """
            from dataclasses import dataclass, field

            @dataclass
            class Context:
                model: str = field(default="anthropic/claude-opus-4-8")
            """,
        "graph.py": """
            from langchain.chat_models import init_chat_model
            from langgraph.runtime import Runtime
            from context import Context

            def load(name):
                provider, model = name.split("/", maxsplit=1)
                return init_chat_model(model, model_provider=provider)

            def node(state, runtime: Runtime[Context]):
                return load(runtime.context.model).invoke(state.messages).content
            """,
    }
    migration = migrated(tmp_path, files)
    assert "anthropic/claude-fable-5-1" in migration.text("context.py")
    assert "invoke(state.messages).text" in migration.text("graph.py")

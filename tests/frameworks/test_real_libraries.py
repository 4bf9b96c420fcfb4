from frameworks.apps import RIVER, needs_libraries, run, works_as_before
from rules.scenarios import TARGET

pytestmark = needs_libraries


def test_langchain_settings_and_text(tmp_path):
    migration = works_as_before(
        tmp_path,
        """
        from langchain.chat_models import init_chat_model
        from langchain_anthropic import ChatAnthropic
        from langchain_core.prompts import ChatPromptTemplate

        llm = ChatAnthropic(model="claude-opus-4-6", temperature=0, max_tokens=500, thinking={"type": "disabled"})
        print(llm.invoke("Name a river.").content.upper())
        chain = ChatPromptTemplate.from_template("Name a {thing}.") | llm
        print("".join(chunk.content for chunk in chain.stream({"thing": "lake"})))
        other = init_chat_model("anthropic:claude-opus-4-6", model_kwargs={"top_k": 5})
        print(other.bind(temperature=0.5).invoke("Name a sea.").content.split())
        print(ChatAnthropic(model="claude-haiku-4-5", temperature=0).invoke("Name a pond.").content)
        """,
    )
    assert migration.models == [TARGET, TARGET, TARGET, "claude-haiku-4-5"]
    assert (migration.bodies[0]["max_tokens"], migration.bodies[0]["output_config"]) == (16000, {"effort": "low"})
    assert migration.bodies[3] == migration.before.requests[3].body


def test_langchain_structured_output_and_forced_calls(tmp_path):
    migration = works_as_before(
        tmp_path,
        RIVER,
        """
        from langchain.agents import create_agent
        from langchain.agents.structured_output import ToolStrategy
        from langchain_anthropic import ChatAnthropic

        llm = ChatAnthropic(model="claude-opus-4-6")
        reply = llm.bind_tools([River], tool_choice="River").invoke("Name a river.")
        print([call["name"] for call in reply.tool_calls])
        print(llm.with_structured_output(River).invoke("Name a river.").name)
        agent = create_agent("anthropic:claude-opus-4-6", response_format=ToolStrategy(River))
        print(agent.invoke({"messages": "Name a river."})["structured_response"].name)
        print(create_agent(llm).invoke({"messages": "Name a lake."})["messages"][-1].content[:8])
        """,
    )
    assert set(migration.models) == {TARGET} and migration.items() == []
    assert "ToolStrategy" not in migration.text("app.py")
    assert "without the required tool call" in run(tmp_path, skip_calls=1).stderr


def test_langchain_on_bedrock(tmp_path):
    migration = works_as_before(
        tmp_path,
        """
        from langchain_aws import ChatBedrock, ChatBedrockConverse

        MODEL = "us.anthropic.claude-opus-4-6-v1"
        invoke = ChatBedrock(model_id=MODEL, model_kwargs={"temperature": 0, "thinking": {"type": "disabled"}})
        print(invoke.invoke("Name a river.").content.upper())
        converse = ChatBedrockConverse(
            model=MODEL,
            max_tokens=3000,
            additional_model_request_fields={"thinking": {"type": "enabled", "budget_tokens": 1024}},
        )
        print(converse.invoke("Name a lake.").text)
        """,
    )
    assert migration.models == [f"us.anthropic.{TARGET}"] * 2
    assert [body["max_tokens"] for body in migration.bodies] == [16000, 16000]
    assert migration.bodies[0]["output_config"] == {"effort": "low"}


def test_litellm(tmp_path):
    migration = works_as_before(
        tmp_path,
        """
        import litellm
        from litellm import completion as complete

        chat = [{"role": "user", "content": "Name a river."}]
        note = {"type": "function", "function": {"name": "note", "parameters": {"type": "object", "properties": {}}}}
        reply = complete("anthropic/claude-opus-4-6", chat, temperature=0, max_tokens=200, reasoning_effort="none")
        print(reply.choices[0].message.content)
        reply = litellm.completion(model="claude-opus-4-6", messages=chat, tools=[note], tool_choice="required")
        print([call.function.name for call in reply.choices[0].message.tool_calls])
        litellm.completion(model="claude-opus-4-6", messages=chat, thinking={"type": "disabled"})

        def ask(model):
            return litellm.completion(model=model, messages=chat, temperature=0).choices[0].message.content[:8]

        print(ask("claude-opus-4-6"), ask("claude-haiku-4-5"))
        """,
    )
    assert migration.models == [TARGET] * 4 + ["claude-haiku-4-5"]
    assert migration.bodies[0]["output_config"] == migration.bodies[2]["output_config"] == {"effort": "low"}
    assert migration.bodies[4]["temperature"] == 0
    assert "without the required tool call" in run(tmp_path, skip_calls=1).stderr


def test_instructor_on_a_target_that_it_would_force(tmp_path):
    migration = works_as_before(
        tmp_path,
        RIVER,
        """
        import anthropic
        import instructor
        from instructor import from_provider

        chat = [{"role": "user", "content": "Name a river."}]
        client = instructor.from_anthropic(anthropic.Anthropic(), mode=instructor.Mode.ANTHROPIC_TOOLS)
        river = client.messages.create(model="claude-opus-4-6", max_tokens=2000, messages=chat, response_model=River)
        print(river.name)
        print(from_provider("anthropic/claude-opus-4-6").create(messages=chat, response_model=River).name)
        """,
        flags=("--to", "claude-fable-5-2"),
    )
    assert [(body["model"], body["max_tokens"]) for body in migration.bodies] == [("claude-fable-5-2", 16000)] * 2


def test_pydantic_ai(tmp_path):
    migration = works_as_before(
        tmp_path,
        RIVER,
        """
        from pydantic_ai import Agent
        from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings

        quick = AnthropicModelSettings(temperature=0, max_tokens=2000, anthropic_thinking={"type": "disabled"})
        print(Agent("anthropic:claude-opus-4-6", model_settings=quick).run_sync("Name a river.").output)
        agent = Agent(AnthropicModel("claude-opus-4-6"), output_type=River)
        budget = {"anthropic_thinking": {"type": "enabled", "budget_tokens": 1024}}
        print(agent.run_sync("Name a river.", model_settings=budget).output.name)
        """,
    )
    assert migration.models == [TARGET, TARGET]
    assert (migration.bodies[0]["max_tokens"], migration.bodies[0]["output_config"]) == (16000, {"effort": "low"})
    assert migration.bodies[1]["thinking"]["type"] == "adaptive"

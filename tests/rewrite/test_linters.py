"""Annotated code passes mypy and ruff after the migration, as it did before."""

import subprocess
import sys

import pytest

from rules.scenarios import TARGET, create, joined, settle

SETTINGS = """
    [tool.ruff.lint]
    select = ["E", "F", "W", "I", "B", "UP", "SIM", "C4", "RUF", "ANN", "RET"]
    ignore = ["ANN401"]

    [tool.mypy]
    strict = true
"""
TOOL = """
    TOOL: anthropic.types.ToolParam = {
        "name": "note",
        "input_schema": {"type": "object", "properties": {"river": {"type": "string"}}},
    }
"""
MODULES = {
    "guarded": """
        def ask(client: anthropic.Anthropic, question: str) -> str:
            reply = client.messages.create(
                model="claude-opus-4-8",
                max_tokens=2000,
                thinking={"type": "disabled"},
                messages=[{"role": "user", "content": question}],
            )
            block = reply.content[0]
            return block.text if block.type == "text" else ""
    """,
    "forced": TOOL
    + """

    def ask(
        client: anthropic.Anthropic, chat: list[anthropic.types.MessageParam]
    ) -> object:
        reply = client.messages.create(
            model="claude-opus-5",
            max_tokens=16000,
            tools=[TOOL],
            tool_choice={"type": "tool", "name": "note"},
            messages=chat,
        )
        return next(block.input for block in reply.content if block.type == "tool_use")
    """,
    "mixed": TOOL
    + """

    async def ask(client: anthropic.AsyncAnthropic, hard: bool) -> object:
        model = "claude-opus-4-8" if hard else "claude-haiku-4-5"
        reply = await client.messages.create(
            model=model,
            max_tokens=2000,
            thinking={"type": "disabled"},
            tools=[TOOL],
            tool_choice={"type": "any"},
            messages=[{"role": "user", "content": "Name a river."}],
        )
        block = reply.content[0]
        assert isinstance(block, anthropic.types.ToolUseBlock)
        return block.input
    """,
    "budget": """
        def ask(client: anthropic.Anthropic, question: str) -> list[str]:
            budget = 2048
            reply = client.messages.create(
                model="claude-opus-4-6",
                max_tokens=16000,
                thinking={"type": "enabled", "budget_tokens": budget},
                messages=[{"role": "user", "content": question}],
            )
            return [block.thinking for block in reply.content if block.type == "thinking"]
    """,
    "branches": """
        def ask(client: anthropic.Anthropic, heat: float | None) -> object:
            extra: dict[str, float] = {}
            if heat is not None:
                extra["temperature"] = heat
            return client.messages.create(
                model="claude-opus-4-6", max_tokens=16000, messages=[], extra_body=extra
            )
    """,
    "ignored": """
        def ask(client: anthropic.Anthropic) -> str:
            reply = client.messages.create(
                model="claude-opus-5",
                max_tokens=16000,
                messages=[],
            )
            return reply.content[0].text  # type: ignore[union-attr]
    """,
}
TOOLS = {
    "mypy": ["mypy", "--cache-dir", "../cache", "."],
    "ruff_check": ["ruff", "check", "--no-cache", "--output-format", "concise"],
    "ruff_format": ["ruff", "format", "--no-cache", "--diff", "--exclude", "*.md"],
}


def complaints(folder, tool):
    result = subprocess.run([sys.executable, "-m", *TOOLS[tool]], cwd=folder, capture_output=True, text=True)
    return result.stdout + result.stderr if result.returncode else ""


@pytest.mark.parametrize("tool", TOOLS)
def test_the_tool_has_no_new_complaint(tmp_path, tool):
    files = {
        f"{name}.py": "import anthropic\n\n" + ("" if code.startswith(TOOL) else "\n") + joined(code)
        for name, code in MODULES.items()
    }
    folder = create(tmp_path / "project", {"pyproject.toml": SETTINGS, **files})
    assert complaints(folder, tool) == ""
    migration = settle(folder)
    assert all(TARGET in migration.text(name) for name in files)
    assert complaints(folder, tool) == ""

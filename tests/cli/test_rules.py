import re
from pathlib import Path
from textwrap import dedent

import pytest

from fable_codemods import all_rules

RULES_PAGE = Path(__file__).parents[2] / "docs" / "rules.md"
HELPER = re.compile(r"^def _.*?\n\n\n", re.MULTILINE | re.DOTALL)
EXAMPLES = [
    pytest.param(rule.name, example, id=f"{rule.name}-{number}")
    for rule in all_rules()
    for number, example in enumerate(rule.examples, 1)
]


@pytest.mark.parametrize(("name", "example"), EXAMPLES)
def test_an_example_is_what_the_tool_does(workspace, name, example):
    workspace.write("app.py", dedent(example.before).lstrip("\n"))
    result = workspace.tool("run", "--accept", name, "--format", "json")
    assert result.exit_code in (0, 1), result.err
    assert HELPER.sub("", workspace.read("app.py")) == dedent(example.after).lstrip("\n")
    assert name in {finding["rule"] for finding in result.findings}


@pytest.mark.parametrize("rule", all_rules(), ids=lambda rule: rule.name)
def test_each_rule_is_listed_and_explained_with_an_example(workspace, rule):
    assert rule.name in workspace.tool("rules").out
    page = workspace.tool("rules", rule.name).out
    assert "Example:" in page and rule.url in page


def test_the_rules_page_is_current(workspace):
    page = workspace.tool("rules", "--format", "markdown").out
    assert RULES_PAGE.read_text("utf-8") == page, "Run: fable-migrate rules --format markdown > docs/rules.md"


def test_a_misspelt_rule_gets_a_suggestion(workspace):
    result = workspace.tool("rules", "model_id")
    assert result.exit_code == 2 and "Did you mean `model-id`?" in result.err

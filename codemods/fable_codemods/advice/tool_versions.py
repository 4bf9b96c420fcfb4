"""Versions of Anthropic's own tools that the target does not take, and the advisor tool's second model."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from fable_codemods.advice.accounts import ON_BEDROCK
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.values import Value
from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status

_TOOLSET = "`computer_toolset_20260801`"
_EDITOR = "`text_editor_20250728`, named `str_replace_based_edit_tool`; it has no `undo_edit`"
_REPLACEMENTS = {
    "computer_20241022": _TOOLSET,
    "computer_20250124": _TOOLSET,
    "text_editor_20241022": _EDITOR,
    "text_editor_20250124": _EDITOR,
    "text_editor_20250429": _EDITOR,
    "bash_20241022": "`bash_20250124`",
    "code_execution_20250522": "`code_execution_20250825` or later",
}
_LAST_COMPUTER_TOOL = "computer_20251124"
_TOOLSET_ONLY_FROM = (5, 2)
"""From this version on, only Bedrock takes the last single computer tool."""


def check(survey: Survey, requests: list[Request]) -> Iterator[Diagnosis]:
    offering: defaultdict[tuple[ast.AST, Status, str, str, str], list[Request]] = defaultdict(list)
    for request in requests:
        for tool in survey.tools_of(request):
            for problem in _problems(request, tool) if request.reaches(tool.node) is not False else ():
                offering[tool.node, *problem].append(request)
    for (node, status, title, message, action), senders in offering.items():
        yield Diagnosis(status, node, title, message, action, tuple(senders))


def _problems(request: Request, tool: Value) -> Iterator[tuple[Status, str, str, str]]:
    target, texts = request.models.target, request.tracer.containers.texts
    kinds = sorted(map(str, texts(tool, "type")))
    title = "An old tool version is offered"
    for kind in kinds:
        if kind in _REPLACEMENTS:
            action = f"Move the tool and its handler to {_REPLACEMENTS[kind]}."
            yield Status.REVIEW, title, f"`{kind}` is not listed for {target.name}.", action
        elif kind == _LAST_COMPUTER_TOOL and target.version >= _TOOLSET_ONLY_FROM and request.platforms - ON_BEDROCK:
            status = Status.BLOCKER if len(kinds) == 1 and request.reaches(tool.node) else Status.REVIEW
            action = f"Move the tool and its handler to {_TOOLSET}."
            yield status, title, f"{target.name} takes `{kind}` only on Bedrock.", action
        elif kind.startswith("advisor_"):
            advisors = [parse_model_id(str(name)) for name in texts(tool, "model")]
            if not advisors or not all(a and a.model.target and a.model.version >= target.version for a in advisors):
                message = "The advisor has to be at least as capable as the model that it advises."
                action = f"Make `{target.id}` the advisor, or remove the tool."
                yield Status.REVIEW, "The advisor may be refused", message, action

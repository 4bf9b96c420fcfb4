"""Finds model IDs that look like a choice of model, but that no traced request uses."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import Module, is_test_path, parameters
from fable_migrate.analysis.selection import destination
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.calls import default_of
from fable_migrate.analysis.tracing.values import Opaque
from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.project import ConfigValue

_CHOOSES = re.compile(r"(?i)^(?!.*(?:fall_?back|opus|sonnet|haiku)).*(?:model|llm)(?:_{0,2}(?:id|name))?$")
_ASSIGNMENT = re.compile(rb"""(?i)model(?:_?(?:id|name))?(?:: [\w |\[\]]+)? ?= ?[^\n]{0,80}?claude-""")
_KEYWORDS = ("model", "model_id", "model_name")
_MOST_IN_A_FILE = 4
"""A file with more is a registry."""


def unreached_ids(survey: Survey) -> Iterator[ast.AST | ConfigValue]:
    reached = {selection.origin.config or selection.origin.node for selection in survey.reached}

    def would_move(text: object) -> bool:
        model_id = parse_model_id(text) if isinstance(text, str) else None
        target = model_id and destination(model_id.model, survey.target, survey.options.sources)
        return bool(model_id and target and target is not model_id.model)

    values = survey.project.config_values()
    per_file = Counter(value.path for value in values)
    for value in values:
        is_choice = (
            value.keys
            and _CHOOSES.match("_".join(value.keys[-2:] if value.keys[-1] in ("name", "id") else value.keys[-1:]))
            and per_file[value.path] <= _MOST_IN_A_FILE
        )
        if is_choice and value not in reached and would_move(value.value) and not is_test_path(value.path + ".py"):
            # A saved reply names its model too.
            is_reply = any(s.keys[-1:] in [("role",), ("stop_reason",)] for s in survey.project.config_siblings(value))
            yield from [] if is_reply else [value]
    codebase = survey.tracer.codebase
    naming = survey.project.containing("claude-", within=codebase.claude_paths)
    paths = [path for path in naming if not is_test_path(path) and survey.project.matches(path, _ASSIGNMENT)]
    for module in codebase.modules(paths):
        keywords = (node for name in _KEYWORDS for node in module.named(name) if isinstance(node, ast.keyword))
        written = [keyword.value for keyword in keywords if _calls_a_library(survey, keyword)]
        classes = [node for node in module.source.tree.body if isinstance(node, ast.ClassDef)]
        for statement in [*module.source.tree.body, *(s for cls in classes for s in cls.body)]:
            given = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None
            if given and _CHOOSES.match(tree.dotted(tree.assigned_target(given) or given)):
                written += given.args[-1:] if isinstance(given, ast.Call) else [given]
        if not survey.all_requests:
            written += _parameter_defaults(module)
        unreached = [node for node in written if would_move(tree.literal(node)) and node not in reached]
        yield from unreached if len(unreached) <= _MOST_IN_A_FILE else ()


def _parameter_defaults(module: Module) -> list[ast.expr]:
    """The first, for a project that reaches Claude only through a library that is not known."""
    functions = (node for node in ast.walk(module.source.tree) if isinstance(node, tree.Def))
    chosen = (p for function in functions for p in parameters(function) if _CHOOSES.match(p.arg))
    return [default for parameter in chosen if (default := default_of(parameter)) and tree.literal(default)][:1]


def _calls_a_library(survey: Survey, keyword: ast.keyword) -> bool:
    call = tree.parent(keyword)
    is_id = parse_model_id(str(tree.literal(keyword.value))) is not None
    return (
        is_id and isinstance(call, ast.Call) and any(isinstance(k, Opaque) for k in survey.tracer.kinds.of(call.func))
    )

"""Decides whether the tools that a request forces can be `strict`, which keeps their inputs valid."""

from __future__ import annotations

import ast
from typing import Any

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Option, Request
from fable_migrate.analysis.schemas import Computed, Schema, tools_of
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tool_choices import required_name
from fable_migrate.analysis.tracing.values import Value
from fable_migrate.api.models import Can
from fable_migrate.api.schema import strict_obstacle, subschemas
from fable_migrate.rewrite.intents import AddItem, Intent


class _NotStrict(Exception):
    pass


def judge_strict(survey: Survey, request: Request, forced: list[Option]) -> tuple[list[Intent], str]:
    """The edits that make the forced tools strict, and a sentence on what was decided."""
    try:
        intents = _intents(survey, request, forced)
    except _NotStrict as reason:
        return [], f"`strict` was not added: {reason}."
    except Computed:
        return [], "`strict` was not added: the schema is built at run time."
    return intents, "The rewrite adds `strict`." if intents else ""


def _intents(survey: Survey, request: Request, forced: list[Option]) -> list[Intent]:
    tracer = request.tracer
    if not survey.options.strict:
        raise _NotStrict("`--no-strict` was given")
    names = {tracer.constant(n) if isinstance(n, ast.expr) else n for n in (required_name(request, o) for o in forced)}
    tools = tools_of(request)
    wanted = [tool for tool in tools if None in names or tracer.containers.texts(tool, "name") & names]
    if not wanted:
        raise Computed
    senders = [
        request,
        *(r for r in survey.all_requests if r is not request and _nodes(wanted) & _nodes(survey.tools_of(r))),
    ]
    if lacking := sorted(p.name for sender in senders for p in sender.platforms if not p.strict_tools):
        raise _NotStrict(f"{lacking[0]} may refuse it")
    if any(not sender.models.moving or sender.models.needs_gate(Can.STRICT) for sender in senders):
        raise _NotStrict("the tool is also sent to another model")
    reader, intents, schemas = Schema(tracer), list[Intent](), []
    for tool in dict.fromkeys(t for sender in senders for t in survey.tools_of(sender)):
        is_strict = True in tracer.containers.texts(tool, "strict")
        if is_strict or tool.node in _nodes(wanted):
            schemas.append(schema := _schema_of(reader, tool))
            intents += [] if is_strict else [*_close(survey, reader, schema), _mark(survey, tool)]
    if obstacle := strict_obstacle(schemas):
        raise _NotStrict(obstacle)
    return intents


def _nodes(tools: list[Value]) -> set[ast.AST]:
    return {tool.node for tool in tools}


def _schema_of(reader: Schema, tool: Value) -> dict[str, Any]:
    entries = reader.tracer.containers.field(tool, "input_schema")
    schema = reader.read(entries[0].value, entries[0].frame) if len(entries) == 1 else None
    if not isinstance(schema, dict):
        raise Computed
    return schema


def _mark(survey: Survey, tool: Value) -> Intent:
    schema = tree.dict_item(tool.node, "input_schema")
    if (
        not isinstance(tool.node, ast.Dict | ast.Call)
        or schema is None
        or survey.tracer.containers.field(tool, "strict")
    ):
        raise Computed
    return AddItem(tool.node, '"strict": True' if isinstance(tool.node, ast.Dict) else "strict=True", before=schema)


def _close(survey: Survey, reader: Schema, root: dict[str, Any]) -> list[Intent]:
    intents: list[Intent] = []
    for schema in list(subschemas(root)):
        kinds = schema.get("type")
        if "object" in (kinds if isinstance(kinds, list) else [kinds]) and "additionalProperties" not in schema:
            if not schema.get("properties") and (schema is not root or "properties" not in schema):
                raise _NotStrict("it has a free-form object, which would lose its data")
            display = reader.displays[id(schema)]
            if not survey.is_only_in_tools(display):
                raise _NotStrict("its schema is also used elsewhere")
            schema["additionalProperties"] = False
            intents.append(AddItem(display, '"additionalProperties": False'))
    return intents

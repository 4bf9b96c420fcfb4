"""Helpers that get structured output by forcing a tool: LangChain's two, and instructor's tool modes."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fable_codemods.frameworks import versions
from fable_codemods.frameworks.typed_schemas import why_not_native
from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.routes import instructor, langchain
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.values import Class, Entry, Opaque
from fable_migrate.api import errors
from fable_migrate.api.models import Can
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.code import ref
from fable_migrate.rewrite.intents import AddArgument, AddItem, Intent, Refuse, Replace, SetArgument

if TYPE_CHECKING:
    from fable_migrate.rewrite.plan import Plan

_LANGCHAIN_NATIVE_OUTPUT = (1, 1, 0)


@dataclass(frozen=True)
class _Import:
    near: ast.AST
    module: str
    name: str

    def apply(self, plan: Plan) -> None:
        plan.draft(self.near).imports[self.module, self.name] = None


def check(survey: Survey) -> Iterator[Diagnosis]:
    by_client = defaultdict(list)
    for request in survey.requests:
        if request.route.name == instructor.NAME:
            by_client[request.clients[0]].append(request)
        elif request.method == "with_structured_output":
            yield from _with_structured_output(survey, request)
        elif request.method == "create_agent":
            yield from _response_format(survey, request)
    for client, requests in by_client.items():
        yield from _instructor_mode(survey, client, requests)


def _diagnosis(where: ast.AST, edit: str, requests: list[Request], intents: list[Intent], *, adapts: bool) -> Diagnosis:
    """`adapts` says that a recent release stops forcing by itself, so that the call may still work."""
    first, library = requests[0], versions.library_of(requests[0])
    target = first.models.target
    may_work = library and adapts and target.id in library.stops_forcing_on and not versions.is_held_back(first)
    message = f"This gets its result by forcing a tool call, which {target.name} refuses."
    if library and may_work:
        message += f" {library} only asks for the call, and may not get it."
    return Diagnosis(
        Status.FIXED,
        where,
        "Structured output relies on a forced tool call",
        message,
        f"Use {edit} where the schema and platform allow it; otherwise ask for the call in the prompt, and retry.",
        tuple(requests),
        tuple(intents),
        api_error=errors.FORCED_TOOL,
        if_refused=Status.REVIEW if may_work else Status.BLOCKER,
    )


def _obstacles(survey: Survey, request: Request, schemas: list[ast.expr]) -> Iterator[Intent]:
    """Why the API's own structured output cannot stand in for the tool."""
    if not survey.options.strict:
        yield Refuse("`--no-strict` rules out structured outputs")
    for platform in sorted(request.platforms, key=lambda platform: platform.name):
        if not platform.strict_tools:
            yield Refuse(f"structured outputs are not known to work on {platform.name}")
    allowed = versions.declared(request) if request.route.name == langchain.NAME else None
    if allowed and allowed.highest and allowed.highest < _LANGCHAIN_NATIVE_OUTPUT:
        yield Refuse("the project's version of the library has no structured outputs")
    if not schemas:
        yield Refuse("its schema could not be traced")
    yield from filter(None, (why_not_native(survey.tracer, schema) for schema in schemas))


def _values(request: Request, key: str) -> list[ast.expr]:
    return [entry.value for entry in request.given(key)]


def _with_structured_output(survey: Survey, request: Request) -> Iterator[Diagnosis]:
    methods = list(request.options("method"))
    forcing = [option for option in methods if getattr(option.value, "value", None) == "function_calling"]
    # Around an OpenAI-style model, the default is a response format and no tool.
    if forcing or (not methods and request.route.name == langchain.NAME):
        intents = list(_obstacles(survey, request, _values(request, "schema")))
        if forcing:
            intents.append(SetArgument(request, forcing[0].entry, '"json_schema"', Can.STRICT, forcing[0].arm))
        else:
            intents.append(AddArgument(request, "method", '"json_schema"', _last_own(request), Can.STRICT))
        yield _diagnosis(request.call, '`method="json_schema"`', [request], intents, adapts=True)


def _last_own(request: Request) -> Entry:
    return [entry for entry in request.entries if entry.holder is request.call or entry.key == "schema"][-1]


def _response_format(survey: Survey, request: Request) -> Iterator[Diagnosis]:
    for option in request.options("response_format"):
        strategy = option.value.node
        is_tool = isinstance(option.value, Opaque) and option.value.path.endswith(".ToolStrategy()")
        if is_tool and isinstance(strategy, ast.Call):
            schema = tree.argument(strategy, 0, "schema")
            intents = list(_obstacles(survey, request, [schema] if schema else []))
            if len(strategy.args) + len(strategy.keywords) > 1:
                intents.append(Refuse("its other arguments have no counterpart", strategy))
            if strategy is not option.arm or request.models.needs_gate(Can.STRICT):
                intents.append(Refuse("other models may share it", strategy))
            intents += [
                Replace(strategy, f"ProviderStrategy({ref(schema or strategy)})"),
                _Import(strategy, "langchain.agents.structured_output", "ProviderStrategy"),
            ]
            yield _diagnosis(strategy, "`ProviderStrategy`", [request], intents, adapts=False)
        elif isinstance(option.value, Class) and versions.is_held_back(request):
            refusal = Refuse("a release that does not know the model picks `ToolStrategy` for it")
            yield _diagnosis(option.arm, "`ProviderStrategy`", [request], [refusal], adapts=False)


def _instructor_mode(survey: Survey, client: ast.Call, requests: list[Request]) -> Iterator[Diagnosis]:
    first = requests[0]
    modes = list(first.options("mode"))
    if modes and not any(isinstance(o.value, Opaque) and "TOOLS" in o.value.path for o in modes):
        return
    intents = [found for r in requests for found in _obstacles(survey, r, _values(r, "response_model"))]
    calls = {call.node for _, call in instructor.creates(survey.tracer, client)}
    if calls - {request.call for request in requests} or any(r.models.needs_gate(Can.STRICT) for r in requests):
        intents.append(Refuse("the client also serves other requests"))
    if any(keyword.arg is None for keyword in client.keywords):
        intents.append(Refuse("a dict of arguments may set the mode too"))
    if versions.is_held_back(first):
        intents.append(Refuse("the project's version of instructor may not have that mode for Claude"))
    if tree.called_name(client) not in ("from_anthropic", "from_provider") or len(modes) > 1:
        intents.append(Refuse("the mode is not certain to reach the API as structured output"))
    if any(request.method in ("create_partial", "create_iterable") for request in requests):
        intents.append(Refuse("the client also streams its results"))
    intents += _native_mode(client, modes[0].arm if modes else None)
    yield _diagnosis(client, "`mode=instructor.Mode.JSON_SCHEMA`", requests, intents, adapts=True)


def _native_mode(client: ast.Call, given: ast.expr | None) -> Iterator[Intent]:
    if isinstance(given, ast.Attribute) and tree.dotted(given.value).endswith("Mode"):
        yield Replace(given, f"{ref(given.value)}.JSON_SCHEMA")
    elif given:
        yield Refuse("the mode is chosen in another place", given)
    elif isinstance(client.func, ast.Attribute):
        yield AddItem(client, f"mode={ref(client.func.value)}.Mode.JSON_SCHEMA")
    else:
        yield from (AddItem(client, "mode=Mode.JSON_SCHEMA"), _Import(client, "instructor", "Mode"))

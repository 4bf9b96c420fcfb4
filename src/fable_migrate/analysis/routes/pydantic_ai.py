"""pydantic-ai's agents and models, with their settings wherever those are given."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.routes import frameworks
from fable_migrate.analysis.routes.common import per_caller
from fable_migrate.analysis.routes.frameworks import Framework, Library, Use
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Const, Entry, Frame, Invocation, Opaque, Override
from fable_migrate.api import platforms

NAME = "pydantic-ai"
_LIBRARY = Library("pydantic-ai", (2, 85, 0))
_MODEL = {"model": ("model", "model_name")}
_EXTRA = "bedrock_additional_model_requests_fields"
# The portable `thinking` setting is left alone: the library adapts it to the model.
ANTHROPIC = Framework(
    NAME, _MODEL | {key: (f"anthropic_{key}",) for key in ("thinking", "effort", "speed", "betas")}, library=_LIBRARY
)
BEDROCK = Framework(
    NAME, _MODEL | {key: (f"{_EXTRA}.{key}",) for key in ("thinking", "output_config")}, library=_LIBRARY
)
_PLATFORMS = {"BedrockConverseModel": platforms.CONVERSE, "OpenRouterModel": platforms.GATEWAY}
_SETTINGS = ("model_settings", "settings")
_RUNS = ("run", "run_sync", "run_stream", "run_stream_sync", "run_stream_events", "iter")


def find(tracer: Tracer) -> Iterator[Request]:
    modules = frameworks.modules_using(tracer, ("pydantic_ai",), "pydantic_ai")
    calls = frameworks.library_calls(tracer, modules, "pydantic_ai", "Agent", "AnthropicModel", *_PLATFORMS)
    models = [request for name, call in calls for request in _models(tracer, name, call)]
    yield from models
    yield from frameworks.later_requests(models, _uses, partial(_own_settings, tracer))


def _models(tracer: Tracer, name: str, call: Invocation) -> Iterator[Request]:
    for frame, entries in per_caller(tracer, call.node, partial(_arguments, tracer, call)):
        values = (v for entry in entries if entry.key == "model" for v in tracer.values(entry.value, entry.frame))
        if name == "Agent" and all(isinstance(value, Opaque) for value in values):
            continue
        is_bedrock = "bedrock" in f"{name.lower()} {frameworks.provider_words(tracer, entries)}"
        method = frameworks.FALLBACK if frameworks.is_fallback(tracer, call.node) else name
        route = BEDROCK if is_bedrock else ANTHROPIC
        request = frameworks.build(tracer, route, method, call.node, entries, frame, _PLATFORMS.get(name))
        if name == "OpenRouterModel":
            request.route = replace(request.route, dotted_ids=True)
        yield request


def _arguments(tracer: Tracer, call: Invocation, frame: Frame | None) -> Iterator[Entry]:
    for entry in frameworks.arguments(tracer, call, ("model",), frame):
        yield from _settings(tracer, entry) if entry.key in _SETTINGS else [entry]


def _settings(tracer: Tracer, given: Entry) -> Iterator[Entry]:
    """The settings classes are typed dicts, so a call of one is as good as a dict display."""
    for value in tracer.values(given.value, given.frame):
        node = value.node
        if isinstance(value, Opaque) and value.path.endswith("ModelSettings()") and isinstance(node, ast.Call):
            value = Built(node, given.frame)
        if isinstance(value, Built):
            entries = tracer.containers.entries(value)
            yield from (replace(entry, through=(*entry.through, given.value)) for entry in entries)
        elif not isinstance(value, Const | Override):
            yield Entry(None, given.value, given.frame, given.holder)


def _uses(model: Request) -> Iterator[Use]:
    flow = model.tracer.flow
    agents = [model.call] if model.method == "Agent" else []
    for holder in () if agents else flow.aliases(model.call):
        if (call := frameworks.call_given(holder)) and tree.called_name(call) in ("Agent", *_RUNS):
            agents += [call] if tree.called_name(call) == "Agent" else []
            yield holder, call
    for agent in agents:
        chosen = agent if agent is model.call else tree.argument(agent, 0, "model")
        for name, run in filter(None, map(tree.method_call, flow.aliases(agent))):
            if name in _RUNS and chosen and not tree.keyword(run, "model"):
                yield chosen, run


def _own_settings(tracer: Tracer, call: ast.Call) -> list[Entry]:
    given = tracer.containers.of_keywords(tuple(call.keywords), call, None)
    return [setting for entry in given if entry.key in _SETTINGS for setting in _settings(tracer, entry)]

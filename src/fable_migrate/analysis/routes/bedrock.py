"""Requests made with boto3: InvokeModel and Converse."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from fable_migrate.analysis.replies import parsed_json
from fable_migrate.analysis.request import Request, Route
from fable_migrate.analysis.routes.common import invocations, modules_with, per_caller, references, serialized
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Function, Invocation
from fable_migrate.api import platforms

_EXTRA = "additionalModelRequestFields"
INVOKE = Route("invoke_model", {"model": ("modelId",), "betas": ("anthropic_beta",)})
CONVERSE = Route(
    "converse",
    {
        "model": ("modelId",),
        "max_tokens": ("inferenceConfig.maxTokens", f"{_EXTRA}.max_tokens"),
        "temperature": ("inferenceConfig.temperature", f"{_EXTRA}.temperature"),
        "top_p": ("inferenceConfig.topP", f"{_EXTRA}.top_p"),
        "top_k": (f"{_EXTRA}.top_k",),
        "thinking": (f"{_EXTRA}.thinking", f"{_EXTRA}.reasoning_config"),
        "output_config": (f"{_EXTRA}.output_config", "outputConfig"),
        "betas": (f"{_EXTRA}.anthropic_beta",),
        "tools": ("toolConfig.tools",),
        "tool_choice": ("toolConfig.toolChoice",),
    },
    is_messages_body=False,
)
_METHODS = ("invoke_model", "invoke_model_with_response_stream", "converse", "converse_stream")


def find(tracer: Tracer) -> Iterator[Request]:
    for module in modules_with(tracer, r"\.(?:invoke_model|converse)\w*\s*[(,]", "modelId"):
        for method in references(module, *_METHODS):
            if isinstance(method, ast.Attribute) and not any(isinstance(v, Function) for v in tracer.values(method)):
                for call in invocations(tracer, method):
                    yield from (_converse if "converse" in method.attr else _invoke)(tracer, call, method.attr)


def _converse(tracer: Tracer, call: Invocation, method: str) -> Iterator[Request]:
    entries_in = partial(tracer.containers.of_keywords, call.keywords, call.node)
    for frame, entries in per_caller(tracer, call.node, entries_in, "modelId"):
        if any(entry.key == "modelId" for entry in entries):
            on = frozenset({platforms.CONVERSE})
            yield Request(tracer, CONVERSE, method, call.node, call.node, entries, on, lambda: [call.node], frame)


def _invoke(tracer: Tracer, call: Invocation, method: str) -> Iterator[Request]:
    given = list(tracer.containers.of_keywords(call.keywords, call.node, None))
    model = [entry for entry in given if entry.key == "modelId"]

    def replies() -> list[ast.expr]:
        return parsed_json(tracer, tracer.flow.fields(tracer.flow.aliases(call.node), "body"))

    for body in (body for entry in given if entry.key == "body" for body in serialized(tracer, entry.value)):
        entries = list(tracer.containers.spread(body, None))
        # Other vendors' models take other bodies through the same call.
        if any(entry.key == "anthropic_version" for entry in entries):
            on = frozenset({platforms.BEDROCK})
            yield Request(tracer, INVOKE, method, call.node, body, [*model, *entries], on, replies, body_is_call=False)

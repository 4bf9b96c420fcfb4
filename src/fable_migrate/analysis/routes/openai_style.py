"""Requests in the shape of OpenAI's chat completions: LiteLLM, and gateways such as OpenRouter."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.routes import frameworks
from fable_migrate.analysis.routes.common import invocations, modules_with, per_caller, references
from fable_migrate.analysis.routes.frameworks import Framework, Library
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Entry, Opaque
from fable_migrate.api import platforms

_SPELLINGS: dict[str, tuple[str, ...]] = {
    "max_tokens": ("max_tokens", "max_completion_tokens"),
    "top_k": ("top_k", "extra_body.top_k"),
    "thinking": ("thinking", "extra_body.thinking"),
    "effort": ("reasoning_effort", "output_config.effort", "extra_body.reasoning.effort"),
}
LITELLM = Framework("litellm", _SPELLINGS, library=Library("litellm", (1, 115, 1)))
OPENAI = Framework("openai", _SPELLINGS)


def find_litellm(tracer: Tracer) -> Iterator[Request]:
    modules = frameworks.modules_using(tracer, ("litellm",), "litellm", pattern=r"\ba?completion\b")
    for name, call in frameworks.library_calls(tracer, modules, "litellm", "completion", "acompletion"):
        entries_in = partial(frameworks.arguments, tracer, call, ("model", "messages"))
        for frame, entries in per_caller(tracer, call.node, entries_in):
            yield frameworks.build(tracer, LITELLM, name, call.node, entries, frame)


def find_compatible(tracer: Tracer) -> Iterator[Request]:
    """Most such calls go to other vendors, so only one that a Claude ID reaches counts."""
    codebase = tracer.codebase
    within = None if codebase.is_small else codebase.claude_paths
    for module in modules_with(tracer, r"completions\s*\.\s*(?:create|parse|stream)", ".completions", within=within):
        for method in references(module, "create", "parse", "stream"):
            if isinstance(method, ast.Attribute) and tree.dotted(method.value).endswith("chat.completions"):
                yield from filter(frameworks.names_claude, _compatible(tracer, method))


def _compatible(tracer: Tracer, method: ast.Attribute) -> Iterator[Request]:
    for call in invocations(tracer, method):
        for frame, entries in per_caller(tracer, call.node, partial(frameworks.arguments, tracer, call, ())):
            if all(entry.key != "response_model" for entry in entries):
                entries += base_urls(tracer, method.value)
                yield frameworks.build(tracer, OPENAI, method.attr, call.node, entries, frame, platforms.GATEWAY)


def base_urls(tracer: Tracer, client: ast.expr) -> list[Entry]:
    """The `base_url` given to the constructor that the expression leads back to."""
    steps = (step.node for value in tracer.values(client) if isinstance(value, Opaque) for step in value.chain())
    calls = (tracer.calls.invocation(step) for step in steps if isinstance(step, ast.Call))
    given = (entry for call in calls for entry in frameworks.arguments(tracer, call, (), None))
    return [entry for entry in given if entry.key == "base_url"]

"""Checks everything in a body but its messages against the model and platform tables."""

from __future__ import annotations

from collections.abc import Iterator

from fable_migrate.api import errors
from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.api.models import Can
from fable_migrate.api.platforms import Beta
from fable_migrate.api.request import INVALID_REQUEST, ApiRequest, Endpoint, Violation
from fable_migrate.api.schema import strict_obstacle

SMALLEST_SAFE_CAP = 4096
_LARGEST_CAP = 128_000
_FIRST_VERSION_WITHOUT_SAMPLING = "2026-10-21"
_HARMLESS_SAMPLING = ({"temperature": 1}, {"top_p": 0.99})
_THINKING_TYPES = {
    "enabled": Can.BUDGET_THINKING,
    "disabled": Can.DISABLE_THINKING,
    "between_tools": Can.THINK_BETWEEN_TOOLS,
    "adaptive": Can.ADAPTIVE_THINKING,
}


def check_parameters(request: ApiRequest) -> Iterator[Violation]:
    for check in (_model_id, _betas, _tool_choice, _strict, _thinking, _sampling, _max_tokens):
        yield from check(request)


def _model_id(request: ApiRequest) -> Iterator[Violation]:
    written = parse_model_id(request.body.get("model") or "")
    if written is None or written.model != request.model or not request.model.target:
        return
    if written.respell(request.model) != written.text:
        yield Violation("model-id", f"{written.text} is not found. The ID takes no date or suffix.", "model")
    elif request.platform.needs_profile and written.profile is None:
        yield Violation("model-id", f"{written.text} needs an inference profile, such as `us.`.", "model")
    elif written.profile and written.profile not in request.model.bedrock_profiles:
        yield Violation("model-id", f"The `{written.profile}.` profile is not known to exist.", "model", rejected=False)


def _betas(request: ApiRequest) -> Iterator[Violation]:
    for beta in Beta:
        if beta in (request.betas or ()) and beta not in request.platform.betas:
            yield Violation("system-placement", errors.unexpected_beta(beta))
    if request.option("thinking", "block_binding") and request.lacks(Beta.BINDING_CONTROLS):
        yield Violation("system-placement", errors.EXTRA_INPUT, "thinking.block_binding")


def _tool_choice(request: ApiRequest) -> Iterator[Violation]:
    kind = request.option("tool_choice", "type")
    if kind in ("any", "tool") and Can.FORCE_TOOL not in request.model.can:
        yield Violation("forced-tool-choice", errors.FORCED_TOOL, "tool_choice")
    elif kind not in (None, "auto", "none", "any", "tool"):
        yield Violation(INVALID_REQUEST, "Input should be 'auto', 'any', 'tool' or 'none'", "tool_choice.type")
    elif kind != "tool" and request.option("tool_choice", "name"):
        yield Violation("forced-tool-choice", errors.EXTRA_INPUT, f"tool_choice.{kind}.name")


def _strict(request: ApiRequest) -> Iterator[Violation]:
    strict = {index: tool for index, tool in enumerate(request.tools) if tool.get("strict")}
    if strict and not (request.platform.strict_tools and Can.STRICT in request.model.can):
        yield Violation("forced-tool-choice", errors.EXTRA_INPUT, f"tools.{min(strict)}.custom.strict")
    elif why := strict_obstacle([tool["input_schema"] for tool in strict.values() if tool.get("input_schema")]):
        yield Violation("forced-tool-choice", f"The tools cannot be strict: {why}.", "tools")
    schema = request.option("output_config", "format", "schema")
    if isinstance(schema, dict) and (why := strict_obstacle([schema])):
        yield Violation(INVALID_REQUEST, f"The schema cannot be compiled: {why}.", "output_config.format")


def _thinking(request: ApiRequest) -> Iterator[Violation]:
    kind = request.option("thinking", "type")
    if kind and (kind not in _THINKING_TYPES or _THINKING_TYPES[kind] not in request.model.can):
        yield Violation("thinking-config", errors.thinking_type(kind), "thinking")
    elif kind != "enabled" and request.option("thinking", "budget_tokens"):
        yield Violation("thinking-config", errors.EXTRA_INPUT, f"thinking.{kind}.budget_tokens")
    if request.option("output_config", "effort") and Can.EFFORT not in request.model.can:
        yield Violation("thinking-config", "This model does not support the effort parameter.", "output_config.effort")


def _sampling(request: ApiRequest) -> Iterator[Violation]:
    sent = {name: value for name in ("temperature", "top_p", "top_k") if (value := request.body.get(name)) is not None}
    if sent and request.api_version[:1].isdigit() and request.api_version >= _FIRST_VERSION_WITHOUT_SAMPLING:
        yield Violation("sampling-params", errors.EXTRA_INPUT, next(iter(sent)))
    elif sent and Can.SAMPLE not in request.model.can and sent not in _HARMLESS_SAMPLING:
        yield Violation("sampling-params", "This model does not support sampling parameters.", next(iter(sent)))
    if request.body.get("speed") == "fast" and Can.FAST_MODE not in request.model.can:
        yield Violation("sampling-params", f"'{request.model.id}' does not support the `speed` parameter.", "speed")


def _max_tokens(request: ApiRequest) -> Iterator[Violation]:
    cap = request.body.get("max_tokens")
    if not cap or request.endpoint is Endpoint.COUNT_TOKENS or not request.model.target:
        return
    if not 0 < cap <= _LARGEST_CAP:
        yield Violation("max-tokens", f"{cap} is outside the range of 0 to {_LARGEST_CAP}.", "max_tokens")
    elif cap < SMALLEST_SAFE_CAP:
        message = f"Thinking counts against the cap of {cap}, which may leave no room for the answer."
        yield Violation("max-tokens", message, "max_tokens", rejected=False)

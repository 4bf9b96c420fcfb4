"""Settings that a framework fills in unasked, or spells in its own way."""

from __future__ import annotations

from collections.abc import Iterator

from fable_codemods.frameworks.versions import is_held_back
from fable_codemods.max_tokens import ROOMY
from fable_migrate.analysis.request import Option, Request
from fable_migrate.analysis.routes import instructor, langchain
from fable_migrate.analysis.routes.frameworks import Framework
from fable_migrate.analysis.routes.openai_style import OPENAI
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.values import Const
from fable_migrate.api import errors
from fable_migrate.api.models import Can
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.intents import AddArgument, Intent, Refuse, SetArgument, SetLiteral

_UNKNOWN_MODEL_CAP = 4096
"""The most that these libraries send for a model that is not in their tables."""


def default_caps(survey: Survey) -> Iterator[Diagnosis]:
    for request in survey.requests:
        if not isinstance(request.route, Framework) or request.route.is_later_call or request.given("max_tokens"):
            continue
        is_looked_up = request.route.name != instructor.NAME and is_held_back(request)
        cap = request.route.default_cap or (_UNKNOWN_MODEL_CAP if is_looked_up else None)
        if cap and request.models.moving:
            when = "" if request.route.default_cap else "If this release does not know the model, "
            message = f"{when}`max_tokens` defaults to {cap:,} or less, which has to cover thinking and the answer."
            yield Diagnosis(
                Status.FIXED if request.route.default_cap else Status.REVIEW,
                request.call,
                "The default `max_tokens` leaves no room for thinking",
                message,
                f"Give the model `max_tokens={ROOMY}`.",
                (request,),
                (_add_cap(request),) if request.route.default_cap else (),
                if_refused=Status.REVIEW,
            )


def _add_cap(request: Request) -> Intent:
    own = [entry for entry in request.entries if entry.holder is request.site]
    beside = own[-1:] or request.written("model")
    if request.hidden:
        return Refuse("arguments that could not be traced may set it", request.hidden[0].value)
    if request.method in langchain.AGENTS:
        return Refuse("this call takes no `max_tokens` of its own")
    return AddArgument(request, "max_tokens", str(ROOMY), beside[0], Can.LONG_OUTPUT)


def reasoning_turned_off(survey: Survey) -> Iterator[Diagnosis]:
    for request in survey.requests:
        if not isinstance(request.route, Framework):
            continue
        title = "Thinking cannot be turned off"
        message = f"{request.models.target.name} always decides for itself how much to think; effort steers it."
        action = 'Ask for the effort `"low"` instead.'
        for option in request.options("effort"):
            if isinstance(option.value, Const) and option.value.value == "none":
                yield Diagnosis(
                    Status.FIXED,
                    option.arm,
                    title,
                    message,
                    action,
                    (request,),
                    (_low_effort(survey, request, option, option.value),),
                    api_error=errors.thinking_type("disabled"),
                    certain=option.certain,
                )
        for entry in request.at_path("extra_body.reasoning.enabled"):
            if request.tracer.constant(entry.value, entry.frame) is False and request.reaches(entry.value) is not False:
                action = 'Send `"reasoning": {"effort": "low"}` instead.'
                yield Diagnosis(Status.REVIEW, entry.value, title, message, action, (request,))


def _low_effort(survey: Survey, request: Request, option: Option, none: Const) -> Intent:
    if request.tracer.constant(option.arm, option.entry.frame) == "none":
        return SetArgument(request, option.entry, '"low"', Can.EFFORT, option.arm)
    if survey.is_for_target_only(none.node, Can.EFFORT):
        return SetLiteral(none, "low")
    return Refuse("the effort is chosen at run time, and shared with other code", none.node)


def gateway_names(survey: Survey) -> Iterator[Diagnosis]:
    """OpenRouter's names are public. Any other gateway serves what its owner has set up."""
    for selection, reached in survey.reached.items():
        behind = [r for r in reached if r.route.name == OPENAI.name and not r.route.dotted_ids]
        private = tuple(request for request in behind if "anthropic.com" not in (request.fixed_url or ""))
        if selection.changes and selection.target and private:
            yield Diagnosis(
                Status.REVIEW,
                selection.origin.config or selection.origin.node,
                "The gateway has to serve the new ID",
                "An OpenAI-compatible endpoint has its own list of model names.",
                f"Check that it offers {selection.target.name} as `{selection.id.respell(selection.target)}`.",
                private,
                about_change=True,
            )

from __future__ import annotations

from collections.abc import Iterator

from fable_codemods import _pages
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.values import Const, Opaque
from fable_migrate.diagnosis import Diagnosis, Where
from fable_migrate.results import Status
from fable_migrate.rule import Example, Rule


def check(survey: Survey) -> Iterator[Diagnosis]:
    for request in {request.call: request for request in survey.requests}.values():
        if request.models.is_unknown:
            where, reason = _end_of_trail(request)
            is_prepared = bool(survey.options.sources & {"unknown", "all"})
            action = f"Choose `{survey.target.id}` where the value comes from"
            action += "." if is_prepared else ", and run with `--from unknown` to make this request ready for it."
            title, message = "The model could not be traced", f"The trail ends because {reason}."
            yield Diagnosis(
                Status.REVIEW,
                request.call,
                title,
                message,
                action,
                (request,),
                related=((where, "the trail ends here"),),
            )
        elif unseen := [*request.hidden, *(o.entry for o in request.options("thinking") if o.is_untraced)]:
            message = "Some arguments come from a value that is not in the source, so they were not checked."
            action = "Make sure that it never holds sampling settings, a forced `tool_choice` or a thinking budget."
            related = tuple((entry.value, "the trail ends here") for entry in unseen[:2])
            title = "Some arguments could not be traced"
            yield Diagnosis(Status.REVIEW, request.call, title, message, action, (request,), related=related)


def _end_of_trail(request: Request) -> tuple[Where, str]:
    models = request.models
    for value in models.untraced:
        if isinstance(value, Opaque):
            steps = value.chain()[::-1]
            root = steps[0] if value.unknown else next((s for s in steps if s.path.endswith("()")), steps[-1])
            return root.node, root.reason or f"it comes from `{root.path}`, outside the project"
        return value.node, "it names a deployment or profile" if isinstance(
            value, Const
        ) else "it is computed at run time"
    for override in models.overrides:
        return (
            override.node,
            f"it is read from `{override.name}`, which has no default" if override.name else "callers choose it",
        )
    return request.call, "the arguments come from outside the project"


RULE = Rule(
    "unresolved-request",
    """Lists each request whose model or arguments cannot be traced, and says where the trail ended.

Such a request is not edited, and its hazards are review items under their own rules. With `--from unknown` it is
made ready for the target, and the edits depend on the model at run time.""",
    _pages.GUIDE,
    check,
    (
        Example(
            """
            import anthropic

            anthropic.Anthropic().messages.create(model=input(), max_tokens=16000, messages=[])
            """,
            """
            import anthropic

            anthropic.Anthropic().messages.create(model=input(), max_tokens=16000, messages=[])
            """,
        ),
    ),
)

from __future__ import annotations

from collections.abc import Iterator

from fable_codemods import _pages
from fable_migrate.analysis import tree
from fable_migrate.analysis.models import Selection
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.routes.common import texts_in
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.unreached import unreached_ids
from fable_migrate.api import platforms
from fable_migrate.diagnosis import Diagnosis, Where
from fable_migrate.results import Status
from fable_migrate.rewrite.intents import SetLiteral
from fable_migrate.rule import Example, Rule


def check(survey: Survey) -> Iterator[Diagnosis]:
    explained: set[object] = set()
    for selection, reached in survey.reached.items():
        where, requests = selection.origin.config or selection.origin.node, tuple(reached)
        if selection.changes and selection.target:
            new = selection.id.respell(selection.target, dotted=any(r.route.dotted_ids for r in requests))
            yield Diagnosis(
                Status.FIXED,
                where,
                f"Model ID moved to {selection.target.name}",
                f"`{selection.id.text}` becomes `{new}`.",
                f"Set it to `{new}`.",
                requests,
                (SetLiteral(selection.origin, new),),
                note=_override_note(selection, where, requests),
            )
        elif selection.held and selection.held_by and _is_first_of_its_kind(selection, explained):
            is_private = bool(selection.origin.config and selection.origin.config.is_private)
            message = f"{'The ID' if is_private else f'`{selection.id.text}`'} stays, because {selection.held}."
            action = f"If its requests should move, choose `{survey.target.id}` there, and run again."
            rule = "model-id" if is_private else selection.held_by
            yield Diagnosis(Status.REVIEW, where, "A model ID stays", message, action, requests, rule=rule)
        if selection.target:
            yield from _platform_items(selection, where, requests)
    for place in unreached_ids(survey):
        message = "It looks like a choice of model, but no request was found that it reaches, so it was not changed."
        yield Diagnosis(
            Status.REVIEW, place, "A model ID could not be traced", message, "Change it if it selects the model."
        )


def _is_first_of_its_kind(selection: Selection, explained: set[object]) -> bool:
    """A menu of twenty IDs is one item."""
    key = (selection.origin.config or tree.statement_of(selection.origin.node), selection.held[:16])
    is_first = key not in explained
    explained.add(key)
    return is_first


def _override_note(selection: Selection, where: Where, requests: tuple[Request, ...]) -> Diagnosis | None:
    names = dict.fromkeys(o.name for request in requests for o in request.models.overrides if o.name.isupper())
    if not names or selection.origin.config:
        return None
    listed = " or ".join(f"`{name}`" for name in names)
    message = f"Only the default moved. Wherever {listed} is set, that value still decides."
    return Diagnosis(
        Status.REVIEW, where, "The environment can override the model", message, f"Update {listed} in each deployment."
    )


def _needs_profile(request: Request) -> bool:
    """Not if a prefix is added at run time, as in `f"{region}.{model}"`."""
    texts = (text for node in request.models.written for text in texts_in(request.tracer, node))
    return any(platform.needs_profile for platform in request.platforms) and not any(t.endswith(".") for t in texts)


def _platform_items(selection: Selection, where: Where, requests: tuple[Request, ...]) -> Iterator[Diagnosis]:
    assert selection.target
    reached = {platform for request in requests for platform in request.platforms}
    profile, known = selection.id.profile, selection.target.bedrock_profiles
    choose = f"Choose `{'.` or `'.join(known)}.` yourself: the prefix decides where data is processed."
    if selection.id.on_bedrock and profile and profile not in known:
        message = f"The `{profile}.` prefix was kept, but {selection.target.name} is not known to have that profile."
        yield Diagnosis(
            Status.REVIEW, where, "The Bedrock profile may not exist", message, f"Check it. If not: {choose}", requests
        )
    elif selection.id.on_bedrock and not profile and any(map(_needs_profile, requests)):
        message = f"InvokeModel and Converse serve {selection.target.name} only through an inference profile."
        # While the ID itself is being moved, this edit would clash; `--accept` then makes it in a second pass.
        patch = () if selection.changes else (SetLiteral(selection.origin, f"{known[0]}.{selection.id.text}"),)
        action = f"{choose} `--accept model-id` chooses `{known[0]}.` everywhere."
        yield Diagnosis(
            Status.BLOCKER, where, "The Bedrock ID needs a profile prefix", message, action, requests, patch
        )
    if platforms.FOUNDRY in reached and selection.changes:
        message = "On Foundry this value is the name of a deployment."
        action = f"Create a deployment named `{selection.target.id}`."
        yield Diagnosis(
            Status.REVIEW, where, "Foundry needs a deployment", message, action, requests, about_change=True
        )


RULE = Rule(
    "model-id",
    """Moves a model ID that flows into a request, wherever it is written.

The ID is respelled for its platform, and a Bedrock region prefix never changes. IDs in registries, price rows,
`fallbacks`, comments and prose stay. An environment variable that can override the ID gets a review item.""",
    _pages.OVERVIEW,
    check,
    (
        Example(
            """
            MODEL = "us.anthropic.claude-opus-4-5-20251101-v1:0"
            client.messages.create(model=MODEL, max_tokens=16000, messages=messages)
            """,
            """
            MODEL = "us.anthropic.claude-fable-5-1"
            client.messages.create(model=MODEL, max_tokens=16000, messages=messages)
            """,
        ),
    ),
)

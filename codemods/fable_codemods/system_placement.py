from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_codemods import _pages
from fable_migrate.analysis import tree
from fable_migrate.analysis.headers import betas_sent, has_unseen_headers
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.system_messages import betas_needed, misplaced
from fable_migrate.api import errors
from fable_migrate.api.models import Can
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.code import ref
from fable_migrate.rewrite.gates import is_visible
from fable_migrate.rewrite.intents import AddArgument, AddBeta, AddItem, Intent, Refuse, RemoveItem
from fable_migrate.rule import Example, Rule


def check(survey: Survey) -> Iterator[Diagnosis]:
    seen = set()
    for request in (request for request in survey.requests if request.route.is_messages_body):
        for message, neighbour, is_successor in misplaced(request):
            if message not in seen:
                seen.add(message)
                yield Diagnosis(
                    Status.FIXED,
                    message,
                    "A system message stands where the API refuses it",
                    "A system message must follow a user turn, and be last or followed by an assistant turn.",
                    "Send it after the user turn, and store it together with the reply.",
                    (request,),
                    tuple(_move(survey, message, neighbour, is_successor)),
                    ((neighbour, "this comes next" if is_successor else "this comes before it"),) if neighbour else (),
                    errors.SYSTEM_SUCCESSOR if is_successor else errors.SYSTEM_PREDECESSOR,
                )
        for beta, (node, field) in betas_needed(request).items():
            if not betas_sent(request) & beta and not has_unseen_headers(request):
                header = min(beta, key=lambda name: "inline" in name)
                fix = (
                    AddBeta(request, header, Can.NOTHING)
                    if request.accepts(header)
                    else Refuse("its platform does not take that header")
                )
                text = f"`{field}` needs the beta header `{header}`."
                related = ((node, "used here"),)
                yield Diagnosis(
                    Status.FIXED,
                    request.site,
                    "A beta field lacks its header",
                    text,
                    "Send the header.",
                    (request,),
                    (fix,),
                    related,
                    errors.extra_input(field),
                )


def _move(survey: Survey, message: ast.expr, neighbour: ast.expr | None, is_successor: bool) -> Iterator[Intent]:
    content, display = tree.dict_item(message, "content"), tree.parent(message)
    senders = [r for r in survey.all_requests if any(found[0] is message for found in misplaced(r))]
    is_free = content and all(
        not r.given("system") and is_visible(r.tracer, content, r.written("model")[0].value) for r in senders
    )
    is_indexed = any(
        isinstance(tree.parent(alias), ast.Subscript) for alias in survey.tracer.flow.aliases(display or message)
    )
    if content and neighbour is None and is_free and not is_indexed:
        yield RemoveItem(message)
        yield from (AddArgument(r, "system", ref(content), r.written("model")[0]) for r in senders)
    elif neighbour and is_successor and isinstance(display, ast.List) and display.elts[-2:] == [message, neighbour]:
        yield from (RemoveItem(message), AddItem(display, ref(message)))
    else:
        yield Refuse("the turns around it are added in other places")


RULE = Rule(
    "system-placement",
    """Finds system messages where the API refuses them, and beta fields without their header.

These are the slips of a migration begun by hand. A missing header is added, and a system message that opens a list
moves to `system`. Any other misplaced message is a blocker.""",
    _pages.SYSTEM_MESSAGES,
    check,
    (
        Example(
            """
            client.messages.create(
                model="claude-fable-5-1",
                max_tokens=16000,
                messages=[
                    {"role": "system", "content": "Be brief."},
                    {"role": "user", "content": question},
                ],
            )
            """,
            """
            client.messages.create(
                model="claude-fable-5-1",
                system="Be brief.",
                max_tokens=16000,
                messages=[
                    {"role": "user", "content": question},
                ],
            )
            """,
        ),
    ),
)

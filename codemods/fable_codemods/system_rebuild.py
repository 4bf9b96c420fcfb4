from __future__ import annotations

from collections.abc import Iterator

from fable_codemods import _pages
from fable_codemods._histories import (
    bound_requests,
    changing_places,
    each_conversation,
    send_without_thinking,
    stored_at,
    why_it_changes,
)
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.variation import Variation
from fable_migrate.api import errors
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.system_prompts import SystemPrompts
from fable_migrate.rule import Example, Rule


@each_conversation
def check(survey: Survey, conversation: Conversation) -> Iterator[Diagnosis]:
    requests, variation = bound_requests(conversation), Variation(conversation)
    main = requests[0]
    causes = {request: why_it_changes(variation, request, "system") for request in requests}
    differing = [request for request in requests if not request.sends_same(main, "system")]
    cause = max(filter(None, causes.values()), key=lambda found: found.certain, default=None)
    if not cause and not differing:
        return
    culprit = next(request for request in requests if causes[request] is cause) if cause else differing[0]
    where = next((entry.value for entry in culprit.given("system")), culprit.site)
    prompts = SystemPrompts(survey, conversation, variation, requests)
    is_sure = bool(differing) or bool(cause and cause.certain)
    yield Diagnosis(
        Status.FIXED if is_sure or prompts.has_constant_part else Status.REVIEW,
        where,
        f"The system prompt {'changes' if is_sure else 'may change'} within a conversation",
        "Thinking is bound to the `system` that it was made under, so what changes has to be appended.",
        "Keep `system` constant, and append a system message after the user turn when something changes.",
        tuple(requests),
        tuple(prompts.intents()),
        (*changing_places(variation, culprit.given("system")), *stored_at(conversation)),
        errors.BOUND_THINKING,
        if_refused=Status.BLOCKER if is_sure and not conversation.drops_invalid_thinking else Status.REVIEW,
        second_best=send_without_thinking(*requests),
    )


RULE = Rule(
    "system-rebuild",
    """Keeps `system` constant within a conversation that replays thinking, and appends what changes.

The prompt is split at a sentence or line end. The varying part is sent as a system message whenever it changes, also
to empty, and is stored together with the reply. What was last sent is read back from the history, so resets,
reloads and concurrent chats need no other state. Code that counts or shows the turns is adapted to skip these
messages. A prompt that is computed once, or a history of plain text, needs no change.""",
    _pages.CHANGES,
    check,
    (
        Example(
            """
            history = []
            for question, language in questions:
                history.append({"role": "user", "content": question})
                reply = client.messages.create(
                    model="claude-opus-5",
                    max_tokens=16000,
                    system=f"You are a guide. Reply in {language}.",
                    messages=history,
                )
                history.append({"role": "assistant", "content": reply.content})
            """,
            """
            history = []
            for question, language in questions:
                history.append({"role": "user", "content": question})
                # Appended and kept: editing earlier input would invalidate thinking.
                update = _context_update(history, f"Reply in {language}.")
                reply = client.messages.create(
                    model="claude-fable-5-1",
                    max_tokens=16000,
                    system="You are a guide.",
                    messages=[*history, *update],
                )
                history.extend(update)
                history.append({"role": "assistant", "content": reply.content})
            """,
        ),
    ),
)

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
from fable_migrate.rewrite.tool_lists import ToolLists, withdrawal
from fable_migrate.rule import Example, Rule


@each_conversation
def check(survey: Survey, conversation: Conversation) -> Iterator[Diagnosis]:
    requests, variation = bound_requests(conversation), Variation(conversation)
    causes = {
        request: why_it_changes(variation, request, "tools") or withdrawal(variation, request) for request in requests
    }
    differing = [request for request in requests if not request.sends_same(requests[0], "tools")]
    cause = max(filter(None, causes.values()), key=lambda found: found.certain, default=None)
    if not cause and not differing:
        return
    culprit = next(request for request in requests if causes[request] is cause) if cause else differing[0]
    is_sure = bool(differing) or bool(cause and cause.certain)
    yield Diagnosis(
        Status.FIXED if is_sure else Status.REVIEW,
        next((entry.value for entry in culprit.given("tools")), culprit.site),
        f"The tools {'change' if is_sure else 'may change'} within a conversation",
        "Thinking is bound to the `tools` that it was made with, so that list has to stay the same.",
        'Keep `tools` constant. Use `tool_addition` and `tool_removal` messages, or `tool_choice={"type": "none"}`.',
        tuple(requests),
        tuple(ToolLists(survey, conversation, variation, requests).intents()),
        (*changing_places(variation, culprit.given("tools")), *stored_at(conversation)),
        errors.BOUND_THINKING,
        if_refused=Status.REVIEW if conversation.drops_invalid_thinking else Status.BLOCKER,
        second_best=send_without_thinking(*requests),
    )


RULE = Rule(
    "tools-rebuild",
    """Keeps `tools` constant within a conversation that replays thinking.

Tools that are withheld to get an answer in words stay listed, with `tool_choice: none`. Tools that come and go are
all declared, and system messages add and remove them. Tools known only at run time are defined in those messages,
on platforms that take inline definitions.""",
    _pages.CHANGES,
    check,
    (
        Example(
            """
            MODEL = "claude-opus-5"
            chat = [{"role": "user", "content": question}]
            reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, messages=chat)
            chat.append({"role": "assistant", "content": reply.content})
            chat.append({"role": "user", "content": run_tools(reply)})
            answer = client.messages.create(
                model=MODEL,
                max_tokens=16000,
                messages=chat,
            )
            """,
            """
            MODEL = "claude-fable-5-1"
            chat = [{"role": "user", "content": question}]
            reply = client.messages.create(model=MODEL, max_tokens=16000, tools=TOOLS, messages=chat)
            chat.append({"role": "assistant", "content": reply.content})
            chat.append({"role": "user", "content": run_tools(reply)})
            answer = client.messages.create(
                model=MODEL,
                max_tokens=16000,
                tools=TOOLS,
                tool_choice={"type": "none"},
                messages=chat,
            )
            """,
        ),
    ),
)

from __future__ import annotations

from collections.abc import Iterator

from fable_codemods import _pages
from fable_codemods._histories import each_conversation, edit_diagnosis
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.history_edits import find_edits
from fable_migrate.analysis.survey import Survey
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.rule import Example, Rule


@each_conversation
def check(survey: Survey, conversation: Conversation) -> Iterator[Diagnosis]:
    for edit in find_edits(conversation):
        if not edit.keeps_tail and not edit.is_repaired:
            yield edit_diagnosis(
                conversation,
                edit,
                "A turn is changed after it was sent",
                "Thinking is bound to every turn before it, so all thinking after the changed turn is refused.",
                "Accept the patch, which drops the thinking along with the edit, or use server-side context editing.",
            )


RULE = Rule(
    "history-edit",
    """Flags code that changes, removes or inserts turns that were already sent, such as clearing old tool results.

This is a blocker, and the code is left alone. The suggested patch drops the thinking when the edit is made.
Server-side context editing clears old results and keeps the thinking valid. Moving a cache marker is no edit.""",
    _pages.PREFIX_CHECKS,
    check,
    (
        Example(
            """
            MODEL = "claude-fable-5-1"
            history = []
            for question in questions:
                history.append({"role": "user", "content": question})
                reply = client.messages.create(model=MODEL, max_tokens=16000, messages=history)
                history.append({"role": "assistant", "content": reply.content})
                history[0]["content"] = "[cleared]"
            """,
            """
            MODEL = "claude-fable-5-1"
            history = []
            for question in questions:
                history.append({"role": "user", "content": question})
                reply = client.messages.create(model=MODEL, max_tokens=16000, messages=history)
                history.append({"role": "assistant", "content": reply.content})
                history[0]["content"] = "[cleared]"
                _drop_thinking(history)
            """,
        ),
    ),
)

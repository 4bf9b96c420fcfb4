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
        if edit.keeps_tail and not edit.is_repaired:
            yield edit_diagnosis(
                conversation,
                edit,
                "Old turns are dropped while newer thinking is kept",
                "Thinking is bound to every turn before it, so it is refused once the oldest turns are gone.",
                "Accept the patch, which strips the kept thinking. Server-side compaction is the better fix.",
            )


RULE = Rule(
    "keep-tail-compaction",
    """Flags a summary before a verbatim tail, or a sliding window, in a history that replays thinking.

This is a blocker, and the code is left alone. The suggested patch strips thinking from the turns that are kept.
Server-side compaction keeps the thinking valid, and is the better fix. A history of plain text may be cut freely.""",
    _pages.COMPACTION,
    check,
    (
        Example(
            """
            MODEL = "claude-fable-5-1"
            history = []
            for question in questions:
                history = history[-4:]
                history.append({"role": "user", "content": question})
                reply = client.messages.create(model=MODEL, max_tokens=16000, messages=history)
                history.append({"role": "assistant", "content": reply.content})
            """,
            """
            MODEL = "claude-fable-5-1"
            history = []
            for question in questions:
                history = _without_thinking(history[-4:])
                history.append({"role": "user", "content": question})
                reply = client.messages.create(model=MODEL, max_tokens=16000, messages=history)
                history.append({"role": "assistant", "content": reply.content})
            """,
        ),
    ),
)

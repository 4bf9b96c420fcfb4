from __future__ import annotations

from collections.abc import Iterator

from fable_codemods import _pages
from fable_codemods.advice import accounts, behaviour, features, tool_versions
from fable_migrate.analysis.survey import Survey
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.rule import Example, Rule


def check(survey: Survey) -> Iterator[Diagnosis]:
    on_target = [r for r in survey.requests if r.models.moving and r.method != "count_tokens"]
    if moved := [request for request in on_target if any(s.changes for s in request.models.moving)]:
        yield from accounts.check(moved)
        yield from behaviour.check(survey, moved)
    yield from features.check(survey, on_target)
    yield from tool_versions.check(survey, on_target)


RULE = Rule(
    "advice",
    """Says what the move means for cost and quality, once per project and only where it applies.

Advice never fails a run. Advice about the move itself comes with the run that changes a model ID, and stays in the
checklist until it is ticked. A tool version or an `output_format` that the target may refuse is an open item.""",
    _pages.GUIDE,
    check,
    (
        Example(
            """
            client.messages.create(model="claude-opus-5", max_tokens=16000, messages=chat)
            """,
            """
            client.messages.create(model="claude-fable-5-1", max_tokens=16000, messages=chat)
            """,
        ),
    ),
)

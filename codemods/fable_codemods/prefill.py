from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_codemods import _pages
from fable_migrate.analysis import tree
from fable_migrate.analysis.prefills import Prefill, endings_of, prefill_in, text_reads
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.containers import growth_adding
from fable_migrate.analysis.tree import parent
from fable_migrate.api import errors
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.code import quoted, ref, tight
from fable_migrate.rewrite.gates import is_visible
from fable_migrate.rewrite.intents import (
    ON_TARGET,
    AddItem,
    AddStatement,
    Intent,
    Refuse,
    RemoveItem,
    RemoveStatement,
    Replace,
    ReplaceByModel,
)
from fable_migrate.rule import Example, Rule

_ASK = "Begin your reply with exactly this, with no preamble or code fence: "
_CONTINUE = '{"role": "user", "content": "Continue exactly where you stopped, repeating nothing."}'


def check(survey: Survey) -> Iterator[Diagnosis]:
    seen = set()
    for request in survey.requests:
        for prefill in filter(None, (prefill_in(request, last) for last in endings_of(request))):
            if prefill.turn not in seen and (reaches := request.reaches(prefill.added, prefill.turn)) is not False:
                seen.add(prefill.turn)
                yield Diagnosis(
                    Status.FIXED,
                    prefill.turn,
                    "The request ends on an assistant turn",
                    f"{request.models.target.name} refuses a prefill. It has to be asked to begin that way.",
                    "End on a user turn that says how to begin, and stop gluing the prefill back onto the reply.",
                    (request,),
                    tuple(_rewrite(survey, request, prefill)),
                    api_error=errors.PREFILL,
                    certain=reaches is True,
                    if_refused=Status.BLOCKER if prefill.is_certain else Status.REVIEW,
                )


def _rewrite(survey: Survey, request: Request, prefill: Prefill) -> Iterator[Intent]:
    turn, text = prefill.turn, prefill.text
    role, reads = tree.dict_item(turn, "role"), text_reads(request)
    is_shared = request.models.needs_gate()
    if not request.route.is_messages_body or role is None:
        yield Refuse("its route has other message shapes")
    elif is_shared and (prefill.is_continued or prefill.is_acknowledgement):
        yield Refuse("other models share it")
    elif prefill.is_continued and not survey.conversations_of(request):
        growth = growth_adding(prefill.added)
        holder = parent(prefill.added)
        if growth:
            yield AddStatement(growth.node, f"{ref(growth.target)}.append({_CONTINUE})")
        elif isinstance(holder, ast.List):
            yield AddItem(holder, _CONTINUE)
    elif prefill.is_acknowledgement:
        yield (RemoveItem if isinstance(parent(prefill.added), ast.List) else RemoveStatement)(prefill.added)
    elif not reads or request.events or survey.conversations_of(request) or not prefill.is_certain:
        yield Refuse("not every use of the reply's text is in view, and prompt and parser must change together")
    elif not isinstance(text, ast.Constant) and not all(is_visible(request.tracer, text, read) for read in reads):
        yield Refuse("the prefill is not in view where the reply is read")
    else:
        yield from _asked_for(request, prefill, role, reads)


def _asked_for(request: Request, prefill: Prefill, role: ast.expr, reads: list[ast.expr]) -> Iterator[Intent]:
    text, literal = prefill.text, tree.literal(prefill.text)
    ask = quoted(_ASK + literal) if isinstance(literal, str) else f"{quoted(_ASK)} + {tight(text)}"
    start = quoted(literal) if isinstance(literal, str) else ast.unparse(text)
    start += ' or ""' if prefill.may_be_none else ""
    if request.models.needs_gate():
        turn = f'{{"role": "user", "content": {ask}}} if {ON_TARGET} else {ref(prefill.turn)}'
        yield ReplaceByModel(request, prefill.turn, turn)
        cut = f'.removeprefix({start} if {ON_TARGET} else "")'
        yield from (ReplaceByModel(request, read, tight(read) + cut) for read in reads)
        return
    yield from (Replace(role, '"user"'), Replace(text, ask))
    for read in reads:
        glue = parent(read)
        if isinstance(glue, ast.BinOp) and glue.right is read and tree.same_code(glue.left, text):
            yield Replace(glue, ref(read))
        else:
            yield Replace(read, f"{tight(read)}.removeprefix({start})")


RULE = Rule(
    "prefill",
    """Replaces a request's closing assistant turn, which the target refuses.

The prefill becomes a user turn that asks the reply to begin with it, and the code that reads the reply is changed to
match. Prompt and parser change together or not at all. An acknowledgement that a compaction leaves at the end is
removed. A turn that resumes `pause_turn`, or that a user turn follows, is no prefill.""",
    _pages.GUIDE,
    check,
    (
        Example(
            """
            reply = client.messages.create(
                model="claude-opus-4-5",
                max_tokens=16000,
                messages=[
                    {"role": "user", "content": question},
                    {"role": "assistant", "content": "{"},
                ],
            )
            data = json.loads("{" + reply.content[-1].text)
            """,
            """
            reply = client.messages.create(
                model="claude-fable-5-1",
                max_tokens=16000,
                messages=[
                    {"role": "user", "content": question},
                    {
                        "role": "user",
                        "content": "Begin your reply with exactly this, with no preamble or code fence: {",
                    },
                ],
            )
            data = json.loads(reply.content[-1].text)
            """,
        ),
    ),
)

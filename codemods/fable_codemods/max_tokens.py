from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from fable_codemods import _pages
from fable_migrate.analysis import tree
from fable_migrate.analysis.amounts import least
from fable_migrate.analysis.request import Option, Request
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.thinking import is_new_to_thinking
from fable_migrate.analysis.tracing.values import Const
from fable_migrate.api.models import Can
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.arguments import OLD
from fable_migrate.rewrite.code import is_pure
from fable_migrate.rewrite.intents import Intent, SetArgument, SetAtCall, SetLiteral
from fable_migrate.rule import Example, Rule

ROOMY = 16000
"""Enough for thinking and an answer, and below the 21,333 at which the SDK insists on streaming."""
_TOO_SMALL = 4096
_KEEPS_ANSWERS_SHORT = 1024
_PING = 64


def check(survey: Survey) -> Iterator[Diagnosis]:
    for request in survey.requests:
        floor = ROOMY if is_new_to_thinking(request) else _TOO_SMALL
        caps = [(option, least(request.tracer, option.value)) for option in request.options("max_tokens")]
        low = [(option, cap) for option, cap in caps if cap and cap < floor and not _is_ping(request, option, cap)]
        by_arm = defaultdict(list)
        for option, cap in low:
            by_arm[_widest_low_arm(option, [other.arm for other, _ in low])].append((option, cap))
        for arm, found in by_arm.items():
            options, cap = [replace(option, arm=arm) for option, _ in found], min(cap for _, cap in found)
            yield Diagnosis(
                Status.FIXED,
                arm,
                "`max_tokens` leaves no room for thinking",
                f"The cap of {cap:,} now covers thinking as well as the answer, so the reply could have no text.",
                f"Raise it to {ROOMY:,}.",
                (request,),
                tuple(_raise(survey, request, options, may_be_zero=any(c == 0 for o, c in caps if o.arm is arm))),
                tuple(
                    (o.value.config or o.value.node, "set here")
                    for o in options[:3]
                    if isinstance(o.value, Const) and o.value.node is not arm
                ),
                certain=options[0].certain,
                if_refused=Status.REVIEW,
                note=_brevity_note(arm, cap) if cap < _KEEPS_ANSWERS_SHORT else None,
            )


def _widest_low_arm(option: Option, low: list[ast.expr]) -> ast.expr:
    """`256 if brief else 2048` is raised as a whole."""
    arms = tree.arms(option.entry.value)
    return option.entry.value if all(arm in low and isinstance(arm, ast.Constant) for arm in arms) else option.arm


def _is_ping(request: Request, option: Option, cap: int) -> bool:
    if request.method == "batch" or cap > _PING:
        return False
    is_discarded = isinstance(tree.statement_of(option.value.node), ast.Expr) and option.value.node is not option.arm
    return is_discarded or (request.method != "stream" and not request.reply.is_used)


def _raise(survey: Survey, request: Request, options: list[Option], *, may_be_zero: bool) -> Iterator[Intent]:
    entry, arm = options[0].entry, options[0].arm
    literals = [
        option.value
        for option in options
        if isinstance(option.value, Const) and (option.value.config or option.value.node is not arm)
    ]
    raised = f"max({OLD}, {ROOMY})"
    if survey.is_added_to(entry):
        yield SetAtCall(request, entry, raised, Can.LONG_OUTPUT)
    elif bound := _bound_beside_a_budget(arm):
        code = str(ROOMY) if isinstance(bound, ast.Constant) else raised
        yield SetArgument(request, entry, code, Can.LONG_OUTPUT, bound)
    elif all(map(_is_always_low, tree.arms(arm))):
        yield SetArgument(request, entry, str(ROOMY), Can.LONG_OUTPUT, arm, for_any=raised)
    elif len(literals) == len(options) and all(_is_ours(survey, value) for value in literals):
        yield from (SetLiteral(value, str(ROOMY)) for value in literals)
    else:
        yield SetArgument(request, entry, f"({OLD} and {raised})" if may_be_zero else raised, Can.LONG_OUTPUT, arm)


def _bound_beside_a_budget(amount: ast.expr) -> ast.expr | None:
    """`CAP` in `min(CAP, window - used)`. What is left of a budget still has to limit the reply."""
    terms = amount.args if isinstance(amount, ast.Call) and tree.dotted(amount.func) == "min" else []
    bounds = [term for term in terms if not (isinstance(term, ast.BinOp) and isinstance(term.op, ast.Sub))]
    return bounds[0] if len(terms) == 2 and len(bounds) == 1 else None


def _is_always_low(amount: ast.expr) -> bool:
    """For an amount that can be low: whether it is a literal, a sum or product of two, or `min` with a low one."""
    if isinstance(amount, ast.Call) and tree.dotted(amount.func) == "min" and is_pure(amount):
        return any(isinstance(bound, int) and bound <= ROOMY for bound in map(tree.literal, amount.args))
    terms = [amount.left, amount.right] if isinstance(amount, ast.BinOp) else [amount]
    return all(isinstance(term, ast.Constant) for term in terms)


def _is_ours(survey: Survey, cap: Const) -> bool:
    """A value in a config file can be read in several places."""
    options = (
        (option.value for request in survey.all_requests for option in request.options("max_tokens"))
        if cap.config
        else ()
    )
    reads = {cap.node, *(value.node for value in options if isinstance(value, Const) and value.config == cap.config)}
    return all(survey.is_for_target_only(read, Can.LONG_OUTPUT) for read in reads)


def _brevity_note(arm: ast.expr, cap: int) -> Diagnosis:
    message = f"The cap was {cap:,} and is now {ROOMY:,}. If it kept answers short, nothing does now."
    return Diagnosis(
        Status.REVIEW, arm, "Answers may get longer", message, "Ask for the length you want in the prompt."
    )


RULE = Rule(
    "max-tokens",
    """Raises a `max_tokens` that thinking could use up.

A cap under 4,096, or under 16,000 where the old request did not think, becomes 16,000. No cap is lowered, and 0
and pings whose reply is unused are spared. A cap under 1,024 also gets a review item, as it may have kept answers
short. In `min(CAP, window - used)`, only `CAP` is raised. The thresholds are this tool's choice: the
API documents no minimum.""",
    _pages.THINKING,
    check,
    (
        Example(
            """
            reply = client.messages.create(model="claude-opus-4-8", max_tokens=1024, messages=chat)
            """,
            """
            reply = client.messages.create(model="claude-fable-5-1", max_tokens=16000, messages=chat)
            """,
        ),
    ),
)

from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_codemods import _pages
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.values import Const, Entry, Override
from fable_migrate.api.models import Can
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.intents import Intent, RemoveArgument, RemoveItem
from fable_migrate.rule import Example, Rule


def check(survey: Survey) -> Iterator[Diagnosis]:
    for request in survey.requests:
        refused = ["temperature", "top_p", "top_k", *([] if Can.FAST_MODE in request.models.target.can else ["speed"])]
        for key in refused:
            options = [option for option in request.options(key) if option.may_be_sent]
            for entry in dict.fromkeys(option.entry for option in options):
                is_zero = key == "temperature" and request.tracer.constant(entry.value, entry.frame) == 0
                # Whoever passes the old model's name may pass its settings too.
                is_flag = any(isinstance(o.value, Override) and o.value.name for o in options if o.entry is entry)
                removal = RemoveArgument(request, entry, Can.BE_A_TARGET if is_flag else Can.NOTHING)
                yield Diagnosis(
                    Status.FIXED,
                    entry.value,
                    f"`{key}` is refused",
                    f"{request.models.target.name} refuses `{key}`."
                    + (" It was 0, for repeatable answers; expect them to vary." if is_zero else ""),
                    f"Send no `{key}` to this model.",
                    (request,),
                    (removal, *_fast_mode_header(request, entry)),
                    api_error=f"`{key}` is not supported for this model.",
                    certain=any(option.certain for option in options if option.entry is entry),
                )


def _fast_mode_header(request: Request, removed: Entry) -> Iterator[Intent]:
    betas = request.only("betas") if removed.key == "speed" and not request.models.needs_gate() else None
    if betas and isinstance(betas.value, ast.List):
        listed = [(beta, request.tracer.values(beta)[0]) for beta in betas.value.elts]
        fast = [beta for beta, value in listed if isinstance(value, Const) and str(value.value).startswith("fast-mode")]
        yield from [RemoveArgument(request, betas)] if fast and len(listed) == 1 else map(RemoveItem, fast)


RULE = Rule(
    "sampling-params",
    """Removes `temperature`, `top_p`, `top_k` and `speed`, which the target refuses.

Where one call also serves a model that stays, that model keeps its settings. So does one that a flag or the
environment can choose, if they can set the sampling too.""",
    _pages.THINKING,
    check,
    (
        Example(
            """
            client.messages.create(
                model="claude-opus-4-6",
                max_tokens=16000,
                temperature=0.2,  # keep it factual
                messages=messages,
            )
            """,
            """
            client.messages.create(
                model="claude-fable-5-1",
                max_tokens=16000,
                messages=messages,
            )
            """,
        ),
    ),
)

from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_codemods import _pages
from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Option, Request
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.thinking import shows_thinking
from fable_migrate.api import errors
from fable_migrate.api.models import Can
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.code import condition_of
from fable_migrate.rewrite.intents import (
    AddArgument,
    AddItem,
    Intent,
    MergeKey,
    Refuse,
    RemoveArgument,
    Replace,
    SetArgument,
)
from fable_migrate.rule import Example, Rule

_OFF = ("disabled", "between_tools")
_SHOWS_TEXT_UNTIL = (4, 6)


def check(survey: Survey) -> Iterator[Diagnosis]:
    for request in survey.requests:
        off, budgeted = request.typed("thinking", *_OFF), request.typed("thinking", "enabled")
        for entry in dict.fromkeys(option.entry for option in (*off, *budgeted)):
            own_off, own_budgeted = ([o for o in group if o.entry is entry] for group in (off, budgeted))
            first = (own_budgeted or own_off)[0]
            kind = str(min(request.tracer.containers.texts(first.value, "type") & {"enabled", *_OFF}, key=str))
            yield Diagnosis(
                Status.FIXED,
                entry.value,
                "A thinking budget is refused" if own_budgeted else "Thinking cannot be turned off",
                f"{request.models.target.name} always decides for itself how much to think; effort steers it.",
                'Send `thinking={"type": "adaptive"}` or none at all, and choose an effort.',
                (request,),
                (*_adaptive(survey, request, own_budgeted), *_low_effort(survey, request, own_off)),
                ((first.value.node, "defined here"),) if first.value.node is not first.arm else (),
                errors.thinking_type(kind),
                certain=first.certain,
                unlocks_more=bool(own_off and survey.conversations_of(request)),
            )
        yield from _hidden_text(request)


def _adaptive(survey: Survey, request: Request, options: list[Option], display: bool = True) -> Iterator[Intent]:
    is_read = display and bool(options) and shows_thinking(request)
    for option in options:
        shown = {*request.tracer.containers.texts(option.value, "display")} or ({"summarized"} if is_read else set())
        code = '{"type": "adaptive"' + "".join(f', "display": "{value}"' for value in list(shown)[:1]) + "}"
        siblings = [other for other in request.options("thinking") if other.arm is option.arm]
        origin = option.value.node
        if origin is not option.arm and survey.is_for_target_only(origin, Can.ADAPTIVE_THINKING):
            yield Replace(origin, code)
        elif all(other in options for other in siblings if other.is_sent):
            yield SetArgument(request, option.entry, code, Can.ADAPTIVE_THINKING, option.arm)
        else:
            yield Refuse("the setting is chosen at run time, and shared with other models", origin)


def _low_effort(survey: Survey, request: Request, off: list[Option]) -> Iterator[Intent]:
    if not off:
        return
    entry = off[0].entry
    is_always_off = all(option in off for option in request.options("thinking") if option.entry is entry)
    yield from [RemoveArgument(request, entry, Can.EFFORT)] if is_always_off else _adaptive(survey, request, off, False)
    when = "" if is_always_off else _when_off(off)
    if request.nested("output_config", "effort") or when is None:
        return
    effort = f'"low" if {when} else "{request.models.target.default_effort}"' if when else '"low"'
    if "effort" in request.route.spellings:
        yield from [] if request.given("effort") else [AddArgument(request, "effort", effort, entry, Can.EFFORT)]
        return
    config = request.only("output_config")
    if not request.given("output_config"):
        yield AddArgument(request, "output_config", f'{{"effort": {effort}}}', entry, Can.EFFORT)
    elif config and (test := _added_when(off[0], config.value)) is not None:
        yield MergeKey(request, config.value, "effort", effort, Can.EFFORT, test)


def _when_off(off: list[Option]) -> str | None:
    """The test under which thinking was off, if it can be written again where the argument is."""
    entry, origin = off[0].entry, off[0].value.node
    is_near = len(off) == 1 and tree.function_of(origin) is tree.function_of(entry.value)
    guards = [guard for guard in tree.guards(origin) if guard not in tree.guards(entry.value)] if is_near else []
    return condition_of(guards) or None


def _added_when(off: Option, config: ast.expr) -> str | None:
    guards = [guard for guard in tree.guards(off.entry.value) if guard not in tree.guards(config)]
    if guards and tree.function_of(off.entry.value) is not tree.function_of(config):
        return None
    return condition_of(guards)


def _hidden_text(request: Request) -> Iterator[Diagnosis]:
    """Older models showed adaptive thinking unasked."""
    if not any(s.changes and s.id.model.version <= _SHOWS_TEXT_UNTIL for s in request.models.moving):
        return
    for option in request.typed("thinking", "adaptive"):
        node = option.value.node
        if (
            isinstance(node, ast.Dict)
            and not request.tracer.containers.field(option.value, "display")
            and shows_thinking(request)
        ):
            message = 'The code reads the thinking text, which is empty unless `display` is `"summarized"`.'
            patch = (AddItem(node, '"display": "summarized"'),)
            yield Diagnosis(Status.FIXED, node, "Thinking text is hidden by default", message, "", (request,), patch)


RULE = Rule(
    "thinking-config",
    """Replaces thinking settings that the target refuses.

`disabled` and `between_tools` are removed, and effort becomes `low` unless one is set. A token budget becomes
`adaptive`, with `display: "summarized"` where the code reads the thinking text.""",
    _pages.TROUBLESHOOTING,
    check,
    (
        Example(
            """
            client.messages.create(
                model="claude-opus-5",
                max_tokens=16000,
                thinking={"type": "disabled"},
                messages=messages,
            )
            """,
            """
            client.messages.create(
                model="claude-fable-5-1",
                max_tokens=16000,
                output_config={"effort": "low"},
                messages=messages,
            )
            """,
        ),
    ),
)

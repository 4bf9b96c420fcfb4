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
from fable_migrate.rewrite.code import condition_of, either, is_pure, quoted, ref
from fable_migrate.rewrite.gates import is_visible, spread_of
from fable_migrate.rewrite.intents import (
    AddArgument,
    AddItem,
    DefaultKey,
    Intent,
    MergeKey,
    Refuse,
    RemoveArgument,
    RemoveItem,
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
                tuple(_fixes(survey, request, own_off, own_budgeted)),
                ((first.value.node, "defined here"),) if first.value.node is not first.arm else (),
                errors.thinking_type(kind),
                certain=first.certain,
                unlocks_more=bool(own_off and survey.conversations_of(request)),
            )
        yield from _hidden_text(request)


def _fixes(survey: Survey, request: Request, off: list[Option], budgeted: list[Option]) -> Iterator[Intent]:
    entry = (budgeted or off)[0].entry
    is_read = bool(budgeted) and any(map(shows_thinking, survey.senders(entry.value) or [request]))
    yield from (intent for option in budgeted for intent in _budget_reads(request, option))
    written = [option.value.node for option in (*off, *budgeted)]
    is_either = len(off) == len(budgeted) == 1 and set(tree.arms(entry.value)) == set(written) and is_pure(entry.value)
    if (
        is_either
        and not any(tree.dict_item(node, "display") for node in written)
        and (when := _off_guards(request, off))
    ):
        yield SetArgument(request, entry, _adaptive_code(is_read), Can.ADAPTIVE_THINKING)
        yield from _effort_when(request, off, when)
    else:
        yield from (*_adaptive(survey, request, budgeted, is_read=is_read), *_low_effort(survey, request, off))


def _budget_reads(request: Request, option: Option) -> Iterator[Intent]:
    """Code that reads the budget back out of the setting is given it directly."""
    tracer, budget = request.tracer, tree.dict_item(option.value.node, "budget_tokens")
    reads = filter(None, map(tree.read_from, tracer.flow.aliases(option.value.node)))
    for read in (read for read, key in reads if key == "budget_tokens" and isinstance(read, ast.Subscript)):
        if budget and is_pure(budget) and (isinstance(budget, ast.Constant) or is_visible(tracer, budget, read)):
            yield Replace(read, ast.unparse(budget) if tree.is_plain(budget) else f"({ast.unparse(budget)})")
        else:
            yield Refuse("other code reads the budget back", read)


def _adaptive_code(is_read: bool) -> str:
    return '{"type": "adaptive", "display": "summarized"}' if is_read else '{"type": "adaptive"}'


def _adaptive(survey: Survey, request: Request, options: list[Option], *, is_read: bool) -> Iterator[Intent]:
    containers = request.tracer.containers
    for option in options:
        origin, shown = option.value.node, containers.texts(option.value, "display")
        display = [f'"display": "{value}"' for value in sorted(map(str, shown)) or ["summarized"] * is_read]
        siblings = [other for other in request.options("thinking") if other.arm is option.arm and other.is_sent]
        code = "{" + ", ".join(['"type": "adaptive"', *display[:1]]) + "}"
        kind, budget = tree.dict_item(origin, "type"), tree.dict_item(origin, "budget_tokens")
        is_whole = all(
            entry.holder is origin for key in ("type", "budget_tokens") for entry in containers.field(option.value, key)
        )
        can_edit = (
            is_whole
            and survey.is_for_target_only(origin, Can.ADAPTIVE_THINKING)
            and not _decided_at_call(request, siblings)
        )
        if can_edit and isinstance(origin, ast.Dict) and isinstance(kind, ast.Constant):
            yield Replace(kind, '"adaptive"')
            yield from [RemoveItem(budget)] if budget else []
            yield from [AddItem(origin, display[0])] if display and not shown else []
        elif can_edit:
            yield Replace(origin, code)
        elif all(_kinds(request, other) & {"enabled", *_OFF} for other in siblings):
            shared = _adaptive_code(any(map(shows_thinking, survey.senders(option.entry.value) or [request])))
            yield SetArgument(
                request, option.entry, code if len(siblings) == 1 else shared, Can.ADAPTIVE_THINKING, option.arm
            )
        else:
            yield Refuse("the setting is chosen at run time, and shared with other models", origin)


def _kinds(request: Request, option: Option) -> set[object]:
    return request.tracer.containers.texts(option.value, "type")


def _decided_at_call(request: Request, options: list[Option]) -> bool:
    """Whether thinking is sometimes off, and only the value itself can say when."""
    off = [option for option in options if _kinds(request, option) & {*_OFF}]
    is_total = len(options) == len(list(request.options("thinking"))) and tree.is_plain(options[0].arm)
    is_refused = all(_kinds(request, option) & {"enabled", *_OFF} for option in options)
    return bool(off) and len(off) < len(options) and is_total and is_refused and not _off_guards(request, off)


def _low_effort(survey: Survey, request: Request, off: list[Option]) -> Iterator[Intent]:
    if not off:
        return
    entry = off[0].entry
    options = [option for option in request.options("thinking") if option.entry is entry]
    if all(option in off and _kinds(request, option) <= {*_OFF} for option in options):
        yield RemoveArgument(request, entry, Can.EFFORT)
        when = ""
    elif (kept := _adaptive_arm(request, options, off)) and (when := _off_guards(request, off)):
        yield SetArgument(request, entry, ref(kept))
    else:
        yield from _adaptive(survey, request, [o for o in off if "enabled" not in _kinds(request, o)], is_read=False)
        is_by_value = _decided_at_call(request, options)
        when = f'{ref(entry.value)}["type"] != "enabled"' if is_by_value else _off_guards(request, off)
        if not when:
            return
    yield from _effort_when(request, off, when)


def _effort_when(request: Request, off: list[Option], when: str) -> Iterator[Intent]:
    entry = off[0].entry
    config = request.only("output_config")
    is_sometimes_set = request.given("output_config") and not config and request.route.is_messages_body
    if is_sometimes_set and not when and request.is_unconditional(entry) and spread_of(request):
        yield DefaultKey(request, "output_config", "effort", '"low"', Can.EFFORT)
        return
    if request.nested("output_config", "effort"):
        return
    effort = either(when, '"low"', quoted(request.models.target.default_effort)) if when else '"low"'
    if "effort" in request.route.spellings:
        yield from [] if request.given("effort") else [AddArgument(request, "effort", effort, entry, Can.EFFORT)]
        return
    if not request.given("output_config"):
        yield AddArgument(request, "output_config", f'{{"effort": {effort}}}', entry, Can.EFFORT)
    elif config and (test := _added_when(off[0], config.value)) is not None:
        yield MergeKey(request, config.value, "effort", effort, Can.EFFORT, test)


def _adaptive_arm(request: Request, options: list[Option], off: list[Option]) -> ast.expr | None:
    """The other arm of `adaptive if hard else disabled`, which can stand for both."""
    others = [option for option in options if option not in off]
    is_pair = len(others) == len(off) == 1 and others[0].arm is not off[0].arm and not request.models.needs_gate()
    is_adaptive = is_pair and _kinds(request, others[0]) == {"adaptive"} and isinstance(others[0].arm, ast.Dict)
    return others[0].arm if is_adaptive and is_pure(off[0].entry.value) and not request.models.overrides else None


def _off_guards(request: Request, off: list[Option]) -> str:
    """The test under which thinking was off, if it can be written again where the argument is."""
    entry = off[0].entry
    kinds = (
        v
        for field in request.tracer.containers.field(off[0].value, "type")
        for v in request.tracer.values(field.value, field.frame)
    )
    origin = next(value.node for value in kinds if getattr(value, "value", None) in _OFF)
    origin = origin if tree.contains(off[0].value.node, origin) else off[0].value.node
    is_near = len(off) == 1 and tree.function_of(origin) is tree.function_of(entry.value)
    return condition_of(
        [guard for guard in tree.guards(origin) if guard not in tree.guards(entry.value)] if is_near else []
    )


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

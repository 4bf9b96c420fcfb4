from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_codemods import _pages
from fable_codemods._histories import send_without_thinking
from fable_codemods._strict import judge_strict
from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Option, Request
from fable_migrate.analysis.streams import EventLoop, event_loops
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tool_choices import (
    checks_for_call,
    ends_on_text_reply,
    forced_options,
    has_rivals,
    required_name,
)
from fable_migrate.api import errors
from fable_migrate.api.models import Can
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.arguments import OLD
from fable_migrate.rewrite.code import all_of, can_repeat, condition_of, quoted, ref
from fable_migrate.rewrite.gates import is_visible, spread_of
from fable_migrate.rewrite.intents import (
    AddStatement,
    AdjustIfGiven,
    AppendMessage,
    CheckReply,
    Intent,
    Refuse,
    SetArgument,
)
from fable_migrate.rewrite.tool_instructions import instruction_intents
from fable_migrate.rewrite.turns import REPLY, Addition, reply_arrivals
from fable_migrate.rule import Example, Rule

_TITLE = "A forced tool choice is refused"
_ACTION = (
    'Send `{"type": "auto"}`, require the call in a system message after the last user turn, and check that it came.'
)


def check(survey: Survey) -> Iterator[Diagnosis]:
    strict_at: list[ast.AST] = []
    for request in survey.requests:
        forced = forced_options(request)
        untraced = [option for option in request.options("tool_choice") if option.is_untraced]
        if not forced and not untraced:
            continue
        first = (forced or untraced)[0]
        is_carried = not ends_on_text_reply(survey, request, forced)
        strict, verdict = judge_strict(survey, request, forced) if forced and is_carried else ([], "")
        if _comes_and_goes(request, forced):
            intents = list(_from_the_arguments(request, first))
        elif forced and _shares_its_messages(survey, request, first):
            intents = [*_from_the_arguments(request, first), *(c for o in forced for c in _check(request, o))]
        elif _is_literal(request, forced, untraced):
            intents = list(_literal(survey, request, forced, is_carried))
        else:
            intents = list(_at_run_time(request, forced or untraced))
        is_stream_checked = any(isinstance(intent, AddStatement) for intent in intents)
        strict_at += [first.arm] if strict else []
        yield Diagnosis(
            Status.FIXED if forced else Status.REVIEW,
            first.arm,
            _TITLE if forced else "The tool choice could not be traced",
            f"{request.models.target.name} refuses `any` and `tool`, so the call is asked for. {verdict}".strip(),
            _ACTION,
            (request,),
            (*intents, *strict),
            ((first.value.node, "defined here"),) if first.value.node is not first.arm else (),
            errors.FORCED_TOOL,
            certain=first.certain,
            second_best=send_without_thinking(request) if survey.conversations_of(request) else (),
            note=_note(request, first, is_carried, is_stream_checked, strict_at == [first.arm] and bool(strict)),
        )


def _comes_and_goes(request: Request, forced: list[Option]) -> bool:
    """Whether only the dict of arguments, as it reaches the call, can say if the choice is forced."""
    entries = [option.entry for option in forced]
    is_replaced = len(request.given("tool_choice")) > 1 and not all(_own_guards(request, option) for option in forced)
    is_taken_out = bool(entries and request.removals("tool_choice"))
    tests = [test for option in forced for test, _ in _own_guards(request, option)]
    places = [entry.value for entry in request.given("messages")[-1:]]
    is_out_of_date = any(not is_visible(request.tracer, test, place) for test in tests for place in places)
    is_left_out = any(map(request.is_left_out_by_a_caller, entries))
    return is_taken_out or is_left_out or ((is_replaced or is_out_of_date) and _is_in_a_dict(request))


def _shares_its_messages(survey: Survey, request: Request, option: Option) -> bool:
    """Whether one caller forces the call, and the wrapper writes the messages for all of them."""
    callers = {sender for entry in request.given("messages") for sender in survey.senders(entry.value)}
    return request.frame is not None and not callers <= set(survey.senders(option.entry.value))


def _is_in_a_dict(request: Request) -> bool:
    return all(spread_of(request) in entry.through for entry in request.given("tool_choice"))


def _from_the_arguments(request: Request, option: Option) -> Iterator[Intent]:
    spread = spread_of(request)
    if not (spread and tree.is_plain(spread) and _is_in_a_dict(request) and request.route.is_messages_body):
        yield Refuse("the choice is in the arguments of some requests only", option.entry.value)
        return
    choice = f'{ref(spread)}.get("tool_choice")'
    yield AdjustIfGiven(request, "tool_choice", f'_unforced({ref(spread)}["tool_choice"])', _needs(request))
    yield from _ask_and_check(request, choice, (spread,), "")


def _ask_and_check(request: Request, choice: str, uses: tuple[ast.expr, ...], when: str) -> Iterator[Intent]:
    role = "" if request.takes_system_messages else ', "user"'
    code = f"_call_instruction({choice}{role})"
    yield AppendMessage(request, Addition("instruction", code, True, _needs(request), when, uses, is_system=not role))
    if reply_arrivals(request) and all(is_visible(request.tracer, used, request.site) for used in uses):
        helper = "_required_call" if request.route.name == "sdk" else "_required_body_call"
        yield CheckReply(request, f"{helper}({REPLY})", all_of(when, f"_is_forced({choice})"))


def _is_literal(request: Request, forced: list[Option], untraced: list[Option]) -> bool:
    """Whether each arm of the argument is forced in one known way, or not forced at all."""
    arms = [option.arm for option in request.options("tool_choice") if option.arm in {o.arm for o in forced}]
    names = (required_name(request, option) for option in forced)
    is_named = all(
        name is None or isinstance(name, str) or is_visible(request.tracer, name, o.arm)
        for name, o in zip(names, forced, strict=True)
    )
    is_one_kind = all(len(request.tracer.containers.texts(option.value, "type")) < 2 for option in forced)
    is_told_apart = len(forced) == 1 or all(_own_guards(request, option) for option in forced)
    return not untraced and is_told_apart and is_one_kind and len(arms) == len(set(arms)) and is_named


def _literal(survey: Survey, request: Request, forced: list[Option], is_carried: bool) -> Iterator[Intent]:
    options = list(request.options("tool_choice"))
    for option in forced:
        parallel = request.tracer.containers.texts(option.value, "disable_parallel_tool_use")
        auto = '{"type": "auto", "disable_parallel_tool_use": True}' if True in parallel else '{"type": "auto"}'
        auto = auto if request.route.is_messages_body else '{"auto": {}}'
        others = [o for o in options if o.entry is option.entry and o not in forced]
        is_all_auto = all(tree.shape(o.value.node) == auto.replace('"', "'") for o in others)
        yield SetArgument(request, option.entry, auto, _needs(request), None if is_all_auto else option.arm)
        if not is_carried:
            continue
        name = required_name(request, option)
        guards = _own_guards(request, option)
        yield from instruction_intents(request, name, guards, is_replayed=bool(survey.conversations_of(request)))
        yield from _check(request, option)


def _check(request: Request, option: Option) -> Iterator[Intent]:
    name, guards = required_name(request, option), _own_guards(request, option)
    if _can_check(request, option, guards):
        is_dict = request.route.name != "sdk"
        named = "" if name is None else f", {quoted(name) if isinstance(name, str) else ref(name)}"
        is_seen = has_rivals(request) and (
            not isinstance(name, ast.expr) or is_visible(request.tracer, name, request.site)
        )
        call = f"{'_required_body_call' if is_dict else '_required_call'}({REPLY}{named if is_seen else ''})"
        yield CheckReply(request, call, condition_of(guards))
    elif (loop := _event_loop(request)) and all(is_visible(request.tracer, test, loop) for test, _ in guards):
        reason = f"{ref(loop.target)}.delta.stop_reason"
        test = all_of(condition_of(guards), f'{ref(loop.target)}.type == "message_delta"', f'{reason} != "tool_use"')
        error = f'RuntimeError(f"Tool call missing (stop_reason: {{{reason}}})")'
        yield AddStatement(loop.body[0], f"if {test}:\n    raise {error}", before=True)


def _event_loop(request: Request) -> EventLoop | None:
    """The loop that reads this request's stream and no other, where no whole reply arrives."""
    loops = [] if reply_arrivals(request) or request.frame else event_loops(request)
    is_own = len(loops) == 1 and len({value.node for value in request.tracer.values(loops[0].iter)}) == 1
    return loops[0] if is_own and tree.function_of(loops[0]) is tree.function_of(request.site) else None


def _own_guards(request: Request, option: Option) -> list[tuple[ast.expr, bool]]:
    """The tests under which the request is sent with this choice, and not with another."""
    shared = [guard for entry in request.written("messages")[:1] for guard in tree.guards(entry.value)]
    shared += tree.guards(request.site)
    guards = dict.fromkeys(guard for node in (option.arm, *option.entry.through) for guard in tree.guards(node))
    return [guard for guard in guards if guard not in shared]


def _can_check(request: Request, option: Option, guards: list[tuple[ast.expr, bool]]) -> bool:
    is_seen = all(is_visible(request.tracer, test, request.site) for test, _ in guards)
    return is_seen and bool(reply_arrivals(request)) and not checks_for_call(request, guards)


def _at_run_time(request: Request, options: list[Option]) -> Iterator[Intent]:
    if not request.route.is_messages_body:
        yield Refuse("the choice is made at run time")
    entries = dict.fromkeys(option.entry for option in options)
    if len(entries) > 1:
        yield Refuse("the choice is set in several places")
    for entry in entries:
        guards = [guard for guard in _own_guards(request, options[0]) if not tree.contains(entry.value, guard[0])]
        if not can_repeat(entry.value):
            yield Refuse("the choice is made by an expression that cannot be evaluated twice", entry.value)
        yield SetArgument(request, entry, f"_unforced({OLD})", _needs(request))
        uses = (entry.value, *(test for test, _ in guards))
        yield from _ask_and_check(request, ref(entry.value), uses, condition_of(guards))


def _needs(request: Request) -> Can:
    return Can.SYSTEM_MESSAGE if request.takes_system_messages else Can.NOTHING


def _note(
    request: Request, option: Option, is_carried: bool, is_stream_checked: bool, is_first_strict: bool
) -> Diagnosis | None:
    if not is_carried:
        message = (
            "The loop ends on a reply without a call, which `any` never allowed. It is now `auto`, with no instruction."
        )
        return Diagnosis(
            Status.REVIEW, option.arm, "The loop can now end", message, "Check that this is what it should do."
        )
    is_checked = reply_arrivals(request) or checks_for_call(request) or is_stream_checked
    if request.method != "count_tokens" and not is_checked:
        message = "The call is now asked for, not forced, and no place was found to check the reply."
        return Diagnosis(
            Status.REVIEW,
            option.arm,
            "A reply may come without the call",
            message,
            "Handle a reply with no `tool_use` block.",
        )
    if is_first_strict:
        message = "`strict` was added. CMEK organisations cannot use it, and a Vertex policy can block it."
        return Diagnosis(
            Status.REVIEW,
            option.arm,
            "Some accounts cannot use strict tools",
            message,
            "If that is you, revert and run with `--no-strict`.",
        )
    return None


RULE = Rule(
    "forced-tool-choice",
    """Replaces a forced `tool_choice` with `auto`, an instruction and a check.

The instruction is a system message after the last user turn. In a conversation it is stored together with the
reply, so it survives retries and failures. A reply without the call raises an error that names `stop_reason`.

`strict` is added only where the schema, the request's limits and the platform allow it. A free-form object is never
closed, and a bound is never dropped. `--no-strict` turns it off.""",
    _pages.GUIDE,
    check,
    (
        Example(
            """
            client.messages.count_tokens(
                model="claude-opus-5",
                tools=tools,
                tool_choice={"type": "tool", "name": "record"},
                messages=[
                    {"role": "user", "content": note},
                ],
            )
            """,
            """
            client.messages.count_tokens(
                model="claude-fable-5-1",
                tools=tools,
                tool_choice={"type": "auto"},
                messages=[
                    {"role": "user", "content": note},
                    {"role": "system", "content": "You must call the record tool."},
                ],
            )
            """,
        ),
    ),
)

"""How the target answers differently from the model that it replaces."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cache

from fable_codemods.advice.accounts import old_models
from fable_codemods.advice.once import advise, advise_on_move
from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.routes.langchain import AGENTS
from fable_migrate.analysis.scopes import module_of
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.values import Const
from fable_migrate.api.platforms import Beta
from fable_migrate.diagnosis import Diagnosis

_REFUSAL = re.compile(rb"""["']refusal["']""")
_PATIENT_SECONDS = 120
_SHOWS = ("print", "write", "echo", "markdown", "send", "reply")
_SEARCH = re.compile(r"search|retriev", re.IGNORECASE)


def check(survey: Survey, moved: list[Request]) -> Iterator[Diagnosis]:
    looping = [r for r in moved if any(c.tool_results for c in survey.conversations_of(r))]
    agents = [request for request in moved if request.method in (*AGENTS, "Agent", "tool_runner")]
    yield from _refusals(survey, moved)
    yield from _effort_sweep(moved)
    yield from _short_timeouts(moved)
    yield from _search_at_low_effort(survey, moved)
    yield from _prefix_check(survey, moved)
    yield from _batching([*looping, *(request for request in agents if request.given("tools"))])
    yield from _progress_text(looping)


def _refusals(survey: Survey, moved: list[Request]) -> Iterator[Diagnosis]:
    mentions_refusal = cache(lambda path: survey.project.matches(path, _REFUSAL))

    def is_handled(request: Request) -> bool:
        paths = {module_of(node).path for node in (request.call, *request.reply.wholes)}
        return bool(request.given("fallbacks")) or any(map(mentions_refusal, paths))

    unhandled = [request for request in moved if not is_handled(request)]
    action = "Check the stop reason before reading the reply; `stop_details.category` says why."
    if any(r.route.is_messages_body and r.method != "batch" and r.accepts(Beta.FALLBACKS) for r in unhandled):
        action += f' `fallbacks="default"`, with the beta `{Beta.FALLBACKS}`, retries on another model.'
    message = 'A declined request succeeds, with `stop_reason: "refusal"` and little or no content.'
    yield from advise_on_move(unhandled, "Refusals are not handled", message, action)


def _effort_sweep(moved: list[Request]) -> Iterator[Diagnosis]:
    target = moved[0].models.target
    message = (
        f"Effort levels do not carry over between models. Without one, {target.name} uses `{target.default_effort}`."
    )
    action = f"Start at `{target.default_effort}`, and lower it for as long as your evaluations hold."
    yield from advise_on_move(moved, "Choose the effort again", message, action)


def _short_timeouts(moved: list[Request]) -> Iterator[Diagnosis]:
    def is_short(request: Request) -> bool:
        given = [entry.value for entry in request.given("timeout")]
        given += filter(None, (tree.keyword(client, "timeout") for client in request.clients))
        seconds = (request.tracer.constant(node) for node in given)
        return any(isinstance(limit, int | float) and limit < _PATIENT_SECONDS for limit in seconds)

    hasty = [r for r in moved if "stream" not in r.method and not r.may_return_events and is_short(r)]
    message = f"This request gives up in under {_PATIENT_SECONDS} seconds, and thinking can take longer than that."
    yield from advise_on_move(hasty, "A timeout may be too short", message, "Raise it, or stream the reply.")


def _search_at_low_effort(survey: Survey, moved: list[Request]) -> Iterator[Diagnosis]:
    tracer = survey.tracer

    def runs_at_low(request: Request) -> bool:
        efforts = [*request.nested("output_config", "effort"), *request.given("effort")]
        values = (value for entry in efforts for value in tracer.values(entry.value, entry.frame))
        becomes_low = not efforts and bool(request.typed("thinking", "disabled", "between_tools"))
        return becomes_low or any(isinstance(value, Const) and value.value == "low" for value in values)

    def searches(request: Request) -> bool:
        names = (name for tool in survey.tools_of(request) for name in tracer.containers.texts(tool, "name"))
        return any(_SEARCH.search(str(name)) for name in names)

    yield from advise_on_move(
        (request for request in moved if runs_at_low(request) and searches(request)),
        "Search is used less at low effort",
        "At `low`, the model answers from memory more often instead of calling a search tool.",
        "Raise the effort where answers must be current, or say in the prompt when to search.",
    )


def _prefix_check(survey: Survey, moved: list[Request]) -> Iterator[Diagnosis]:
    newly_checked = (r for r in moved if not all(model.binds_thinking for model in old_models([r])))
    replaying = (r for r in newly_checked if survey.conversations_of(r) and r.accepts(Beta.BINDING_CONTROLS))
    yield from advise_on_move(
        (request for request in replaying if not request.nested("thinking", "block_binding")),
        "Choose a `prefix_mismatch_behavior`",
        "Thinking is replayed here. After an edit of earlier turns, newer accounts get a 400 and older ones may not.",
        f"Test with `thinking.block_binding.prefix_mismatch_behavior` set, under the beta `{Beta.BINDING_CONTROLS}`: "
        '`"error"` refuses such a request, and `"drop_block"` lists the loss in `input_transformations`.',
    )


def _batching(loops: list[Request]) -> Iterator[Diagnosis]:
    def allows_several(request: Request) -> bool:
        texts = request.tracer.containers.texts
        return not any(True in texts(o.value, "disable_parallel_tool_use") for o in request.options("tool_choice"))

    yield from advise_on_move(
        filter(allows_several, loops),
        "Tool calls may come one at a time",
        "In long loops the model can make one call a turn where several would do, which adds round trips.",
        "If you see that, ask in the prompt for independent calls to be made together.",
    )


def _progress_text(loops: list[Request]) -> Iterator[Diagnosis]:
    shown = (
        text
        for request in loops
        if not request.nested("thinking", "display")
        for text in [*request.reply.reads("text"), *_streamed_text(request)]
        if _is_shown_every_round(request, text)
    )
    yield from advise(
        shown,
        "Progress text between tool calls goes quiet",
        "What the model says between calls now arrives as thinking blocks, which are empty by default.",
        'Set `thinking.display` to `"summarized"`, or to `"updates"` (beta), and show the blocks that have text.',
        about_change=True,
    )


def _streamed_text(request: Request) -> list[ast.expr]:
    flow = request.tracer.flow
    return flow.members(flow.fields(flow.aliases(request.call), "text_stream"))


def _is_shown_every_round(request: Request, text: ast.expr) -> bool:
    """False for the final answer, which is read after the loop or behind a test of how the turn ended."""
    is_output = any(tree.called_name(above) in _SHOWS for above, _ in tree.enclosing(text))
    is_final = any(
        "stop_reason" in tree.shape(test) and "tool_use" not in tree.shape(test) and wanted
        for test, wanted in tree.guards(text)
    )
    rounds = tree.loops_around(request.site)
    is_after = (
        bool(rounds) and tree.function_of(text) is tree.function_of(request.site) and not tree.contains(rounds[0], text)
    )
    return is_output and not is_final and not is_after

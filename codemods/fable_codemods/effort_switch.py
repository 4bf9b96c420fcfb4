from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_codemods import _pages
from fable_codemods._histories import bound_requests, cause_of_change, changing_places, each_conversation
from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.lifetime import Lifetime
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.values import Built, Const, Entry
from fable_migrate.analysis.variation import Variation
from fable_migrate.api.models import Can
from fable_migrate.api.platforms import Beta
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.code import branch, quoted, ref
from fable_migrate.rewrite.gates import spread_of
from fable_migrate.rewrite.intents import AddBeta, AppendMessage, Intent, Refuse, RemoveArgument, RemoveItem, SetAtCall
from fable_migrate.rewrite.turns import HISTORY, Addition
from fable_migrate.rule import Example, Rule


@each_conversation
def check(survey: Survey, conversation: Conversation) -> Iterator[Diagnosis]:
    efforts = {request: request.nested("output_config", "effort") for request in bound_requests(conversation)}
    entries = [entry for found in efforts.values() for entry in found]
    default = survey.target.default_effort
    levels = {
        r.tracer.constant(found[0].value) or tree.shape(found[0].value) if found else default
        for r, found in efforts.items()
    }
    configs = [entry for request in efforts for entry in request.given("output_config")]
    cause = cause_of_change(Variation(conversation), entries) or next(
        filter(None, (Variation(conversation).of_choice(e.value) for e in configs)), None
    )
    if not entries or not (len(levels) > 1 or (cause and cause.certain)):
        return
    intents = [intent for request, found in efforts.items() for intent in _as_message(request, found, default)]
    if _changes_on_tool_results(conversation, efforts, is_uniform=len(levels) == 1):
        intents = [Refuse("it can change between a tool call and its result, where an effort message has no effect")]
    yield Diagnosis(
        Status.FIXED,
        entries[0].value,
        "Effort changes within a conversation",
        "Changing the top-level effort restarts the prompt cache. An effort message keeps it.",
        "Nothing fails. To keep the cache, change the effort only with new user input, in an effort message.",
        tuple(efforts),
        tuple(intents),
        changing_places(Variation(conversation), entries),
        if_refused=Status.ADVICE,
    )


def _changes_on_tool_results(
    conversation: Conversation, efforts: dict[Request, list[Entry]], *, is_uniform: bool
) -> bool:
    lifetime = conversation.lifetime
    for place in conversation.tool_results:
        loops = [
            loop
            for chain in lifetime.chains(place)
            for loop in tree.loops_around(chain[0])
            if lifetime.encloses_a_request(loop)
        ]
        if not loops or not is_uniform:
            return True
        in_loop = Variation(conversation, Lifetime(conversation.tracer, [loops[0]], lifetime.requests))
        if any(cause_of_change(in_loop, entries) for entries in efforts.values()):
            return True
    return False


def _as_message(request: Request, entries: list[Entry], default: str) -> Iterator[Intent]:
    config, given, spread = request.only("output_config"), request.given("output_config"), spread_of(request)
    is_inline = config is not None and bool(entries) and entries[0].holder is config.value
    configs = [option.value for option in request.options("output_config")]
    is_only_effort = all(isinstance(c, Built) and len(request.tracer.containers.entries(c)) == 1 for c in configs)
    effort, uses = quoted(default), tuple[ast.expr, ...]()
    if not request.accepts(Beta.EFFORT_MESSAGE):
        yield Refuse("its platform takes no effort message")
    elif config and entries and is_only_effort and (is_inline or tree.is_plain(config.value)):
        uses = (entries[0].value if is_inline else config.value,)
        effort = ref(uses[0]) if is_inline else f'{ref(uses[0])}["effort"]'
        yield RemoveArgument(request, config, Can.EFFORT_MESSAGE)
    elif is_inline and not request.models.needs_gate(Can.EFFORT_MESSAGE):
        effort, uses = ref(entries[0].value), (entries[0].value,)
        yield RemoveItem(entries[0].value)
    elif entries and is_only_effort and isinstance(spread, ast.Name) and all(spread in e.through for e in given):
        effort, uses = f'{ref(spread)}.get("output_config", {{}}).get("effort", {effort})', (spread,)
        yield SetAtCall(request, given[0], None, Can.EFFORT_MESSAGE)
    elif entries:
        yield Refuse("`output_config` is built apart from the request, or set on some paths only", entries[0].value)
    levels = (value for entry in entries for value in request.tracer.values(entry.value, entry.frame))
    if any(isinstance(level, Const) and level.value is None for level in levels):
        effort = f"{branch(entries[0].value) if is_inline else effort} or {quoted(default)}"
    code = f"_effort_update({HISTORY}, {effort})"
    yield AppendMessage(request, Addition("effort_update", code, True, Can.EFFORT_MESSAGE, uses=uses))
    yield AddBeta(request, Beta.EFFORT_MESSAGE, Can.EFFORT_MESSAGE)


RULE = Rule(
    "effort-switch",
    """Moves an effort that changes within a conversation into effort messages, which keep the prompt cache.

The beta header is merged into those already sent. An effort message has no effect on a turn that holds only tool
results. Where effort can change there, it stays at the top level for the whole conversation, with advice.""",
    _pages.EFFORT,
    check,
    (
        Example(
            """
            history = []
            for question, effort in steps:
                history.append({"role": "user", "content": question})
                reply = client.beta.messages.create(
                    model="claude-fable-5",
                    max_tokens=16000,
                    output_config={"effort": effort},
                    messages=history,
                )
                history.append({"role": "assistant", "content": reply.content})
            """,
            """
            history = []
            for question, effort in steps:
                history.append({"role": "user", "content": question})
                # Appended and kept: editing earlier input would invalidate thinking.
                effort_update = _effort_update(history, effort)
                reply = client.beta.messages.create(
                    model="claude-fable-5-1",
                    betas=["mid-conversation-output-config-2026-07-01"],
                    max_tokens=16000,
                    messages=[*history, *effort_update],
                )
                history.extend(effort_update)
                history.append({"role": "assistant", "content": reply.content})
            """,
        ),
    ),
)

"""What the rules about conversations share."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.history_edits import HistoryEdit, find_edits
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tool_choices import forced_options
from fable_migrate.analysis.tracing.values import Entry
from fable_migrate.analysis.transients import find_transient
from fable_migrate.analysis.variation import Cause, Variation
from fable_migrate.api import errors
from fable_migrate.diagnosis import Diagnosis, Where
from fable_migrate.results import Status
from fable_migrate.rewrite.arguments import OLD
from fable_migrate.rewrite.code import ref
from fable_migrate.rewrite.intents import AddStatement, Intent, Replace, SetArgument

_MOST_CAUSES = 6


def each_conversation(
    check: Callable[[Survey, Conversation], Iterator[Diagnosis]],
) -> Callable[[Survey], Iterator[Diagnosis]]:
    """A rule's check from one for a conversation. A wrapper that serves several gets one diagnosis."""

    def check_all(survey: Survey) -> Iterator[Diagnosis]:
        found = (diagnosis for conversation in survey.conversations for diagnosis in check(survey, conversation))
        seen = set()
        for diagnosis in found:
            if diagnosis.where not in seen:
                seen.add(diagnosis.where)
                yield diagnosis

    return check_all


def bound_requests(conversation: Conversation) -> list[Request]:
    """The requests whose prefixes must agree. Those that store their reply come first."""
    follows = conversation.lifetime.follows_a_request
    found = [request for request in conversation.moving if conversation.stores_of(request) or follows(request.site)]
    return sorted(found, key=lambda request: not conversation.stores_of(request))


def cause_of_change(variation: Variation, entries: list[Entry]) -> Cause | None:
    """Why an argument can differ between two runs of one request."""
    nodes = [node for entry in entries for node in (entry.value, *entry.through)]
    causes = [
        *(variation.cause(entry.value) for entry in entries),
        *map(variation.of_choice, nodes),
        variation.of_resetting(entries),
        variation.of_presets(entries),
    ]
    return max(filter(None, causes), key=lambda cause: cause.certain, default=None)


def why_it_changes(variation: Variation, request: Request, key: str) -> Cause | None:
    entries = request.given(key)
    by_callers = (variation.of_callers(request.given_by_callers(entry)) for entry in entries)
    return next(filter(None, by_callers), None) or cause_of_change(variation, entries)


def only_grows(conversation: Conversation) -> bool:
    """Whether no rule about conversations would have anything to say."""
    requests, variation = bound_requests(conversation), Variation(conversation)
    differs = any(
        why_it_changes(variation, request, key) or request.removals(key) or not request.sends_same(requests[0], key)
        for request in requests
        for key in ("system", "tools")
    )
    is_edited = find_edits(conversation) or any(find_transient(conversation, request) for request in requests)
    return not (differs or is_edited) and not any(map(forced_options, requests))


def changing_places(variation: Variation, entries: list[Entry]) -> tuple[tuple[Where, str], ...]:
    """Clocks and assignments come first, as they are what a reader would look for."""
    nodes = dict.fromkeys(node for entry in entries for node in variation.certain_causes(entry.value))
    ranked = sorted(
        nodes,
        key=lambda node: (
            not tree.called_name(node).endswith(("now", "today", "time")),
            not isinstance(node, ast.Attribute),
        ),
    )
    return tuple((node, "this changes") for node in ranked[:_MOST_CAUSES])


def send_without_thinking(*requests: Request) -> tuple[Intent, ...]:
    """Always sound, at the price of the model's earlier reasoning."""
    entries = ((request, entry) for request in requests for entry in request.given("messages"))
    return tuple(SetArgument(request, entry, f"_without_thinking({OLD})") for request, entry in entries)


def stored_at(conversation: Conversation) -> tuple[tuple[Where, str], ...]:
    turns = dict.fromkeys(store.turn for store in conversation.stores)
    return tuple((turn, "thinking is stored here") for turn in list(turns)[:3])


def edit_diagnosis(conversation: Conversation, edit: HistoryEdit, title: str, message: str, action: str) -> Diagnosis:
    always_sound = send_without_thinking(*conversation.moving)
    patch: tuple[Intent, ...] = always_sound
    if edit.makes_copy:
        patch = (Replace(edit.node, f"_without_thinking({ref(edit.node)})"),)
    elif edit.history is not None and tree.is_plain(edit.history):
        patch = (AddStatement(edit.node, f"_drop_thinking({ref(edit.history)})"),)
    is_dropped = conversation.drops_invalid_thinking
    return Diagnosis(
        Status.ADVICE if is_dropped else Status.BLOCKER,
        edit.node,
        title,
        message
        + (" With `drop_block` the request succeeds, but loses that thinking and the cache." if is_dropped else ""),
        action,
        tuple(conversation.moving),
        patch,
        (
            *((chain[0], "called here") for chain in conversation.lifetime.chains(edit.node)[1:4]),
            *stored_at(conversation),
        ),
        errors.BOUND_THINKING,
        second_best=always_sound,
    )

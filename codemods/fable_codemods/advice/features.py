"""Advice on a setting that the code has, for as long as it has it."""

from __future__ import annotations

from collections.abc import Iterator

from fable_codemods.advice.once import advise
from fable_codemods.frameworks import versions
from fable_migrate.analysis import tree
from fable_migrate.analysis.headers import betas_sent
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import module_of
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Value
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status

_OBSOLETE_BETAS = {
    "context-1m-2025-08-07",
    "effort-2025-11-24",
    "fine-grained-tool-streaming-2025-05-14",
    "interleaved-thinking-2025-05-14",
    "output-128k-2025-02-19",
    "token-efficient-tools-2025-02-19",
}
_OUTPUT_FORMAT_BETA = "structured-outputs-2025-11-13"
_SDK_TYPES_TARGET = (1, 3, 0)
_MEDIA_DEPTH = 6
"""From the list of messages to the source of an image inside a tool result."""


def check(survey: Survey, requests: list[Request]) -> Iterator[Diagnosis]:
    yield from _priority_tier(requests)
    yield from _obsolete_betas(requests)
    yield from _output_format(requests)
    yield from _media_by_url(survey, requests)
    yield from _other_readers(survey, requests)
    yield from _sdk_version(requests)
    yield from _framework_versions(requests)


def _priority_tier(requests: list[Request]) -> Iterator[Diagnosis]:
    options = (option for request in requests for option in request.options("service_tier"))
    yield from advise(
        (option.arm for option in options if getattr(option.value, "value", None) == "auto"),
        "There is no Priority Tier",
        "These requests use standard capacity, whatever the organisation has committed to.",
        "Check that standard rate limits cover your peak.",
    )


def _obsolete_betas(requests: list[Request]) -> Iterator[Diagnosis]:
    found = {r.site: old for r in requests if not r.models.is_mixed and (old := betas_sent(r) & _OBSOLETE_BETAS)}
    names = ", ".join(f"`{beta}`" for beta in sorted({beta for old in found.values() for beta in old}))
    yield from advise(found, "Some betas are obsolete", f"The model has no need of {names}.", "Stop sending them.")


def _output_format(requests: list[Request]) -> Iterator[Diagnosis]:
    """The SDK's own `output_format=` is rewritten by the SDK. Only one that reaches the wire counts."""
    for request in requests:
        if request.route.is_messages_body and _OUTPUT_FORMAT_BETA not in betas_sent(request):
            path = "extra_body.output_format" if request.route.name == "sdk" else "output_format"
            for entry in request.at_path(path):
                message = f"It is refused without the beta `{_OUTPUT_FORMAT_BETA}`, which was not seen on this request."
                action = "Send the same value as `output_config.format`."
                yield Diagnosis(Status.REVIEW, entry.value, "`output_format` has moved", message, action, (request,))


def _media_by_url(survey: Survey, requests: list[Request]) -> Iterator[Diagnosis]:
    if not survey.conversations or not survey.project.containing(
        '"url"', "'url'", within=survey.tracer.codebase.claude_paths
    ):
        return
    histories = [o.value for r in requests if survey.conversations_of(r) for o in r.options("messages")]
    yield from advise(
        (source.node for source in _url_sources(survey.tracer.rough, histories)),
        "Media in the history is sent by URL",
        "If the bytes behind the URL change during a conversation, the thinking after it becomes invalid.",
        "Send a `file_id` or base64 data for anything that can change.",
    )


def _url_sources(tracer: Tracer, values: list[Value]) -> Iterator[Value]:
    containers = tracer.containers
    for _ in range(_MEDIA_DEPTH + 1):
        built = [value for value in dict.fromkeys(values) if isinstance(value, Built)]
        yield from (value for value in built if "url" in containers.texts(value, "type"))
        inner = (entry for value in built for key in ("content", "source") for entry in containers.field(value, key))
        values = [value for entry in inner for value in tracer.values(entry.value, entry.frame)]
        values += [
            item for value in built if not tree.dict_item(value.node, "role") for item in containers.elements(value)
        ]


def _other_readers(survey: Survey, requests: list[Request]) -> Iterator[Diagnosis]:
    """Only a target can read a target's thinking."""
    conversations = dict.fromkeys(c for request in requests for c in survey.conversations_of(request))
    senders = (request for conversation in conversations for request in conversation.requests)
    staying = [s.origin.config or s.origin.node for r in senders for s in r.models.selections if not s.target]
    fallbacks = [e.value for r in requests if survey.conversations_of(r) for e in r.given("fallbacks")]
    yield from advise(
        [*staying, *fallbacks],
        "Another model cannot read this thinking",
        "When the conversation goes to this model, the API drops the thinking so far. The request still succeeds.",
        "Expect it to reason from the visible turns alone, and keep the stored history unchanged.",
    )


def _sdk_version(requests: list[Request]) -> Iterator[Diagnosis]:
    paths = dict.fromkeys(module_of(request.call).path for request in requests if request.route.name == "sdk")
    ranges = (requests[0].tracer.codebase.project.sdk_range(path) for path in paths)
    yield from advise(
        (allowed.place for allowed in ranges if allowed and allowed.highest and allowed.highest < _SDK_TYPES_TARGET),
        "The SDK is older than the model",
        "The migrated code needs no upgrade, but `anthropic` has types for the model's new fields only from 1.3.",
        "Upgrade separately: 1.0 removes the sampling keywords, which requests to other models may still use.",
    )


def _framework_versions(requests: list[Request]) -> Iterator[Diagnosis]:
    behind = {
        allowed.place: library
        for request in requests
        if (library := versions.library_of(request))
        and (allowed := versions.declared(request))
        and not versions.is_up_to_date(request)
    }
    names = ", ".join(sorted({f"`{library}`" for library in behind.values()}))
    yield from advise(
        behind,
        "The framework may be older than the model",
        "A release that does not know the model may force tools, send sampling settings or pick a small `max_tokens`.",
        f"The migration was checked with {names}. Require that or later.",
    )

"""What the routes through a framework share: finding its calls, and the later calls that configure a model."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from fable_migrate.analysis import tree
from fable_migrate.analysis.models import trace_model
from fable_migrate.analysis.request import Request, Route
from fable_migrate.analysis.routes.common import invocations, literal_url, modules_with, references, texts_in
from fable_migrate.analysis.scopes import Module
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Const, Entry, Frame, Invocation, Opaque, Value
from fable_migrate.api import platforms
from fable_migrate.api.models import DEFAULT_TARGET, TARGETS
from fable_migrate.api.platforms import Platform

FALLBACK = "fallback"
"""The `method` of a model that is tried only when another fails."""
_URL_KEYS = ("base_url", "api_base", "anthropic_api_url", "openai_api_base")
_HOSTS = {
    r"openrouter|github_copilot|databricks": platforms.GATEWAY,
    r"claude_platform": platforms.AWS,
    r"bedrock|anthropic\.claude-": platforms.CONVERSE,
    r"vertex": platforms.VERTEX,
    r"azure_ai/claude": platforms.FOUNDRY,
}


@dataclass(frozen=True)
class Library:
    package: str
    checked: tuple[int, int, int]
    """The release whose behaviour the rules describe. Older ones may not know the target."""
    stops_forcing_on: tuple[str, ...] = ()
    """The targets for which that release asks for structured output without forcing a tool."""

    def __str__(self) -> str:
        return f"{self.package} {'.'.join(map(str, self.checked))}"


@dataclass(frozen=True, kw_only=True)
class Framework(Route):
    is_messages_body: bool = False
    library: Library | None = None
    default_cap: int | None = None
    """The `max_tokens` that it sends unasked; None if it looks the model up."""


def modules_using(tracer: Tracer, packages: tuple[str, ...], *needles: str, pattern: str = "") -> Iterator[Module]:
    """None in the library's own repository, where these names are definitions and their tests."""
    project = tracer.codebase.project
    is_own = any(f"{folder}{packages[0]}/__init__.py" in project.python_paths for folder in ("", "src/"))
    return iter(()) if is_own or not project.containing(*packages) else modules_with(tracer, pattern, *needles)


def library_calls(
    tracer: Tracer, modules: Iterable[Module], package: str, *names: str
) -> Iterator[tuple[str, Invocation]]:
    """The calls of these functions and classes of a package, or of a package whose name starts so."""
    wanted = re.compile(rf"{package}\w*(?:\.\w+)*\.({'|'.join(names)})")
    for module in modules:
        renamed = (n.asname for name in names for n in module.named(name) if isinstance(n, ast.alias) and n.asname)
        for reference in references(module, *names, *renamed):
            if match := next(filter(None, map(wanted.fullmatch, tracer.paths(reference))), None):
                yield from ((match[1], call) for call in invocations(tracer, reference))


def arguments(tracer: Tracer, call: Invocation, positional: tuple[str, ...], frame: Frame | None) -> list[Entry]:
    """`positional` names the first parameters."""
    given = zip(positional, call.args, strict=False)
    first = [Entry(key, value, frame, call.node, value) for key, value in given if not isinstance(value, ast.Starred)]
    return [*first, *tracer.containers.of_keywords(call.keywords, call.node, frame)]


def names_claude(request: Request) -> bool:
    return bool(trace_model(request.tracer, request.written("model"), TARGETS[DEFAULT_TARGET], {}).selections)


def provider_words(tracer: Tracer, entries: Iterable[Entry]) -> str:
    """All the text that can say who serves the model: its prefix, a provider's name and a URL."""
    keys = ("model", "model_name", "model_id", "model_provider", "custom_llm_provider", "provider", *_URL_KEYS)
    return " ".join(text for entry in entries if entry.key in keys for text in texts_in(tracer, entry.value))


def build(
    tracer: Tracer,
    route: Framework,
    method: str,
    call: ast.Call,
    entries: list[Entry],
    frame: Frame | None = None,
    on: Platform | None = None,
) -> Request:
    """The call's own value stands for the reply, so the request never counts as a ping while that value is used."""
    words = provider_words(tracer, entries)
    urls = (literal_url(tracer, entry.value) for entry in entries if entry.key in _URL_KEYS)
    url = next(filter(None, urls), None)
    found = {platform for pattern, platform in _HOSTS.items() if re.search(pattern, words)}
    reached = frozenset({on} if on else found or {platforms.API})
    # A gate reads the model from a dict of arguments by its first spelling.
    model = tuple(sorted(route.paths("model"), key=lambda key: all(entry.key != key for entry in entries)))
    route = replace(route, spellings=route.spellings | {"model": model}, dotted_ids="openrouter" in words)
    return Request(tracer, route, method, call, call, entries, reached, lambda: [call], frame, fixed_url=url)


def call_given(argument: ast.expr) -> ast.Call | None:
    """The call that has the expression as an argument."""
    above = tree.parent(argument)
    call = tree.parent(above) if isinstance(above, ast.keyword) else above
    return call if isinstance(call, ast.Call) and call.func is not argument else None


def is_made_by(value: Value, calls: Collection[ast.AST]) -> bool:
    """Whether the value is the result of one of the calls, or derived from it by the library."""
    return isinstance(value, Opaque) and any(step.node in calls for step in value.chain())


def is_fallback(tracer: Tracer, model: ast.AST) -> bool:
    """Whether the model is listed in `with_fallbacks`, or after the first in a `FallbackModel`."""
    for alias in tracer.flow.aliases(model):
        above = tree.parent(alias)
        if isinstance(above, ast.Call) and tree.called_name(above) == "FallbackModel" and alias in above.args[1:]:
            return True
        lists = tracer.flow.aliases(above) if isinstance(above, ast.List | ast.Tuple) else ()
        if any(tree.called_name(call_given(models)) == "with_fallbacks" for models in lists):
            return True
    return False


Use = tuple[ast.expr, ast.Call]
"""An expression that holds a model, and a call that configures or runs it."""


def later_requests(
    models: list[Request], uses_of: Callable[[Request], Iterable[Use]], entries_of: Callable[[ast.Call], list[Entry]]
) -> Iterator[Request]:
    """A request for each later call that adds arguments of its own. It has the models of all that reach it."""
    reaching: defaultdict[Use, list[Request]] = defaultdict(list)
    for model in models:
        for use in dict.fromkeys(uses_of(model)):
            reaching[use].append(model)
    for (holder, call), sources in reaching.items():
        if own := entries_of(call):
            yield _later_request(holder, call, sources, own)


def _later_request(holder: ast.expr, call: ast.Call, sources: list[Request], own: list[Entry]) -> Request:
    first = next(filter(names_claude, sources), sources[0])
    tracer, made = first.tracer, {source.call for source in sources}
    key = first.route.paths("model")[0]
    chosen = [replace(entry, key=key, through=()) for source in sources for entry in source.written("model")]
    values = (value for value in tracer.values(holder) if not isinstance(value, Const))
    if not all(is_made_by(value, made) for value in values):
        chosen.append(Entry(key, holder, None, call, holder))
    on = frozenset(platform for source in sources for platform in source.platforms)
    route = replace(first.route, is_later_call=True)
    return Request(tracer, route, tree.called_name(call), call, call, [*chosen, *own], on, lambda: [holder])

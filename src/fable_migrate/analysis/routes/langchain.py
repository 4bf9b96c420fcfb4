"""LangChain's chat models, and the calls that bind settings, tools or a schema to them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.routes import frameworks
from fable_migrate.analysis.routes.common import per_caller
from fable_migrate.analysis.routes.frameworks import Framework, Library, Use
from fable_migrate.analysis.routes.openai_style import LITELLM, OPENAI
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Entry, Frame, Invocation, Opaque
from fable_migrate.api import platforms

NAME = "langchain"
AGENTS = ("create_agent", "create_react_agent")
_SETTINGS = ("temperature", "top_p", "top_k", "speed", "thinking", "output_config", "max_tokens", "tool_choice")
_SPELLINGS: dict[str, tuple[str, ...]] = {key: (key, f"model_kwargs.{key}") for key in _SETTINGS}
_SPELLINGS["model"] = ("model", "model_name", "model_id")
_EXTRA = "additional_model_request_fields"
_FABLES = ("claude-fable-5-1", "claude-fable-5-2")
_AWS = Library("langchain-aws", (1, 10, 6), _FABLES)

ANTHROPIC = Framework(
    NAME,
    _SPELLINGS
    | {"max_tokens": (*_SPELLINGS["max_tokens"], "max_tokens_to_sample"), "effort": ("effort", "reasoning_effort")},
    library=Library("langchain-anthropic", (1, 9, 3), _FABLES),
)
_IN_MODEL_KWARGS = {key: (f"model_kwargs.{key}", key) for key in ("thinking", "output_config")}
VERTEX = Framework(
    NAME,
    _SPELLINGS | _IN_MODEL_KWARGS | {"max_tokens": (*_SPELLINGS["max_tokens"], "max_output_tokens")},
    default_cap=4096,
)
BEDROCK = Framework(NAME, _SPELLINGS | _IN_MODEL_KWARGS, library=_AWS, default_cap=1024)
CONVERSE = Framework(
    NAME, _SPELLINGS | {key: (f"{_EXTRA}.{key}", key) for key in ("top_k", "thinking", "output_config")}, library=_AWS
)


def _wrapping(route: Framework) -> Framework:
    """A chat model around another library. Its replies are plain strings, so it keeps that route's name."""
    nested = {key: (*route.paths(key), f"model_kwargs.{key}") for key in _SETTINGS}
    return replace(route, spellings=route.spellings | nested | {"model": _SPELLINGS["model"]})


_CLASSES = {
    "ChatAnthropic": (ANTHROPIC, None),
    "ChatAnthropicVertex": (VERTEX, platforms.VERTEX),
    "ChatBedrock": (BEDROCK, platforms.BEDROCK),
    "ChatBedrockConverse": (CONVERSE, platforms.CONVERSE),
    "ChatLiteLLM": (_wrapping(LITELLM), None),
    "ChatOpenAI": (_wrapping(OPENAI), platforms.GATEWAY),
}
_CLASS_BY_PROVIDER = {
    "bedrock_converse": "ChatBedrockConverse",
    "bedrock": "ChatBedrock",
    "anthropic.claude-": "ChatBedrock",
    "vertex": "ChatAnthropicVertex",
    "litellm": "ChatLiteLLM",
    "openrouter": "ChatOpenAI",
}
_STILL_A_MODEL = ("bind", "bind_tools", "with_config", "with_retry", "with_fallbacks", "configurable_fields")
_POSITIONAL = {"bind_tools": ("tools",), "with_structured_output": ("schema",), **dict.fromkeys(AGENTS, ("", "tools"))}
_RUNS = ("invoke", "ainvoke", "stream", "astream", "batch", "abatch")


def find(tracer: Tracer) -> Iterator[Request]:
    names = (*_CLASSES, "init_chat_model", *AGENTS)
    needles = ["ChatAnthropic", "ChatBedrock", "ChatLiteLLM", "init_chat_model", *AGENTS]
    needles += ["ChatOpenAI"] if tracer.codebase.is_small else []
    modules = frameworks.modules_using(tracer, ("langchain", "langgraph"), *needles)
    calls = frameworks.library_calls(tracer, modules, "lang(?:chain|graph)", *names)
    models = [request for name, call in calls for request in _models(tracer, name, call)]
    yield from models
    yield from frameworks.later_requests(models, _uses, partial(_own_arguments, tracer))


def _models(tracer: Tracer, name: str, call: Invocation) -> Iterator[Request]:
    for frame, entries in per_caller(tracer, call.node, partial(_arguments, tracer, call)):
        if name in AGENTS and not _names_its_model(tracer, entries):
            continue
        words = frameworks.provider_words(tracer, entries)
        chosen = next((cls for word, cls in _CLASS_BY_PROVIDER.items() if word in words), "ChatAnthropic")
        route, on = _CLASSES.get(name) or _CLASSES[chosen]
        if any(entry.key == "beta_use_converse_api" and tracer.constant(entry.value) for entry in entries):
            route, on = replace(route, default_cap=None), platforms.CONVERSE
        method = frameworks.FALLBACK if frameworks.is_fallback(tracer, call.node) else name
        request = frameworks.build(tracer, route, method, call.node, entries, frame, on)
        if name != "ChatOpenAI" or frameworks.names_claude(request):
            yield request


def _names_its_model(tracer: Tracer, entries: list[Entry]) -> bool:
    values = (value for entry in entries if entry.key == "model" for value in tracer.values(entry.value, entry.frame))
    return any(not isinstance(value, Opaque) for value in values)


def _arguments(tracer: Tracer, call: Invocation, frame: Frame | None) -> Iterator[Entry]:
    for entry in frameworks.arguments(tracer, call, ("model", "tools"), frame):
        if entry.key != "model":
            yield entry
            continue
        name = _before_split(tracer, entry.value)
        yield from (replace(entry, value=value) for value in (name, *_context_defaults(tracer, name, entry.frame)))


def _before_split(tracer: Tracer, model: ast.expr) -> ast.expr:
    """`name` for `provider, model = name.split("/", 1)`, which is how LangGraph projects choose a model."""
    for binding in tracer.reaching.bindings(model) if isinstance(model, ast.Name) else ():
        pair = tree.parent(binding)
        split = tree.assigned_value(pair) if isinstance(pair, ast.Tuple) and binding is pair.elts[-1] else None
        method = split.func if isinstance(split, ast.Call) else None
        if isinstance(method, ast.Attribute) and method.attr in ("split", "partition"):
            return method.value
    return model


def _context_defaults(tracer: Tracer, model: ast.expr, frame: Frame | None) -> Iterator[ast.expr]:
    """What `runtime.context.model` is unless the graph's caller sets it. `Runtime[Context]` names the class."""
    for value in tracer.values(model, frame):
        read = value.node
        if isinstance(value, Opaque) and isinstance(read, ast.Attribute) and ".context." in value.path:
            runtime = read.value.value if isinstance(read.value, ast.Attribute) else None
            bindings = tracer.reaching.bindings(runtime) if isinstance(runtime, ast.Name) else ()
            types = (getattr(binding, "annotation", None) for binding in bindings)
            contexts = (c for given in types if isinstance(given, ast.Subscript) for c in tracer.instances(given.slice))
            defaults = (v for context in contexts for v in tracer.objects.attribute(context, read.attr, read))
            yield from (default.node for default in defaults if isinstance(default.node, ast.Constant))


def holders(tracer: Tracer, model: ast.AST) -> list[ast.expr]:
    """Every expression that holds the model, a configured copy of it, or a chain that ends in it."""
    found = list(tracer.flow.aliases(model))
    seen = set(found)
    for holder in found:
        name, call = tree.method_call(holder) or ("", None)
        above = tree.parent(holder)
        is_last_step = isinstance(above, ast.BinOp) and isinstance(above.op, ast.BitOr) and above.right is holder
        if derived := call if name in _STILL_A_MODEL else above if is_last_step else None:
            new = [alias for alias in tracer.flow.aliases(derived) if alias not in seen]
            seen.update(new)
            found += new
    return found


def agent_given(model: ast.expr) -> ast.Call | None:
    """The call that makes an agent of the model."""
    call = frameworks.call_given(model)
    return call if tree.called_name(call) in AGENTS else None


def _uses(model: Request) -> Iterator[Use]:
    for holder in () if model.method in AGENTS else holders(model.tracer, model.call):
        name, call = tree.method_call(holder) or ("", None)
        if call and name in ("bind", *_POSITIONAL, *_RUNS):
            yield holder, call
        elif agent := agent_given(holder):
            yield holder, agent


def _own_arguments(tracer: Tracer, call: ast.Call) -> list[Entry]:
    """Nothing for a call that leaves the request as the model's constructor made it."""
    positional = _POSITIONAL.get(tree.called_name(call), ())
    given = frameworks.arguments(tracer, tracer.calls.invocation(call), positional, None)
    entries = [entry for entry in given if entry.key and entry.key != "model"]
    return entries if any(entry.key in (*_SETTINGS, "schema", "response_format") for entry in entries) else []

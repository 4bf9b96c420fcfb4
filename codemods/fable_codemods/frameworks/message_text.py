"""A LangChain reply's `content`, which is a string without thinking and a list of blocks with it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from fable_codemods.frameworks import versions
from fable_migrate.analysis import tree
from fable_migrate.analysis.replies import results_of
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.routes import langchain
from fable_migrate.analysis.routes.common import modules_with, references
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.code import tight
from fable_migrate.rewrite.intents import Intent, Refuse, Replace

_TITLE = "The reply's `content` is read as text"
_MESSAGE = "When a reply has thinking, LangChain makes `content` a list of blocks that starts with it."
_ACTION = "Read the message's `text`, or end the chain with `StrOutputParser()`."
_HAS_TEXT_METHOD = (0, 3, 0)
_HAS_TEXT_PROPERTY = (1, 0, 0)


def check(survey: Survey) -> Iterator[Diagnosis]:
    tracer = survey.tracer
    models = [r for r in survey.requests if r.route.name == langchain.NAME and not r.route.is_later_call]
    readers = defaultdict(list)
    for request in models:
        for read in _content_reads(_messages(request)):
            readers[read].append(request)
    for read, where in _misread(tracer, list(readers)):
        requests = tuple(readers[read])
        fix = _as_text(requests[0], read, where)
        yield Diagnosis(Status.FIXED, read, _TITLE, _MESSAGE, _ACTION, requests, (fix,))
    if moving := tuple(request for request in models if request.models.moving):
        unseen = [read for read in _last_message_reads(tracer) if read not in readers]
        for read, where in _misread(tracer, unseen):
            message = f"{_MESSAGE} This message could not be traced, and may be such a reply."
            fix = _as_text(moving[0], read, where)
            yield Diagnosis(Status.REVIEW, read, _TITLE, message, _ACTION, moving[:1], (fix,))


def _messages(request: Request) -> list[ast.expr]:
    """The replies of the model, and of the agents that are made with it."""
    tracer, flow = request.tracer, request.tracer.flow
    is_agent = request.method in langchain.AGENTS
    holders = [] if is_agent else langchain.holders(tracer, request.call)
    agents = [request.call] if is_agent else list(filter(None, map(langchain.agent_given, holders)))
    states = results_of(tracer, flow.all_aliases(agents), "invoke", "ainvoke")
    several = [*results_of(tracer, holders, "stream", "astream", "batch", "abatch"), *flow.fields(states, "messages")]
    return [*results_of(tracer, holders, "invoke", "ainvoke"), *flow.members(several)]


def _content_reads(messages: list[ast.expr]) -> list[ast.Attribute]:
    reads = (read for read in map(tree.parent, messages) if isinstance(read, ast.Attribute))
    return [read for read in dict.fromkeys(reads) if read.attr == "content" and isinstance(read.ctx, ast.Load)]


def _last_message_reads(tracer: Tracer) -> list[ast.Attribute]:
    """A graph hands replies from node to node in its state, where they cannot be followed."""
    modules = [module for module in modules_with(tracer, r"\[-1\]", "langgraph") if not module.is_test]
    reads = _content_reads([node.value for m in modules for node in references(m, "content") if hasattr(node, "value")])

    def is_last_message(node: ast.expr) -> bool:
        bound = map(tree.assigned_value, tracer.reaching.bindings(node)) if isinstance(node, ast.Name) else [node]
        return any(value and "messages" in (code := tree.shape(value)) and code.endswith("[-1]") for value in bound)

    return [read for read in reads if is_last_message(read.value)]


def _misread(tracer: Tracer, reads: list[ast.Attribute]) -> Iterator[tuple[ast.Attribute, ast.expr | None]]:
    """Each read that goes wrong on a list, with the expression that should become the message's text."""
    uses = {read: tracer.flow.aliases(read) for read in reads}
    walked = {(tree.function_of(r), tree.shape(r)) for r in reads if any(map(_is_taken_as_blocks, uses[r]))}
    for read in reads:
        if picks := [pick for use in uses[read] if (pick := _first_block_text(use))]:
            yield read, picks[0] if tree.contains(picks[0], read) else None
        elif (tree.function_of(read), tree.shape(read)) not in walked and not any(map(_is_replayed, uses[read])):
            yield read, read


def _first_block_text(content: ast.expr) -> ast.expr | None:
    """The whole of `content[0]["text"]`."""
    block = tree.read_from(content)
    text = tree.read_from(block[0]) if block and block[1] == 0 else None
    return text[0] if text and text[1] == "text" else None


def _is_taken_as_blocks(content: ast.expr) -> bool:
    above = tree.parent(content)
    is_picked = (
        isinstance(above, ast.Subscript) and above.value is content and isinstance(tree.literal(above.slice), int)
    )
    is_block = is_picked and above is not None and not isinstance(tree.parent(above), ast.Compare)
    return is_block or getattr(above, "iter", None) is content


def _is_replayed(content: ast.expr) -> bool:
    """A copy of a turn with tool calls needs its blocks. A copy of its text alone is as good as before."""
    above = tree.parent(content)
    copy = tree.parent(above) if isinstance(above, ast.keyword) else above
    return tree.dict_item(copy, "tool_calls") is not None


def _as_text(request: Request, read: ast.Attribute, where: ast.expr | None) -> Intent:
    allowed = versions.declared(request, "langchain-core", "langchain", "langchain-anthropic")
    if where is None:
        return Refuse("its first block is picked in another place")
    if allowed and allowed.highest and allowed.highest < _HAS_TEXT_METHOD:
        return Refuse("the project's version of LangChain has no `text`")
    # The method still works where `text` has become a property.
    is_method = bool(allowed and (allowed.lowest or allowed.highest or _HAS_TEXT_PROPERTY) < _HAS_TEXT_PROPERTY)
    return Replace(where, f"{tight(read.value)}.text{'()' if is_method else ''}")

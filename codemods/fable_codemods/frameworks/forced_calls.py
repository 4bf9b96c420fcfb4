"""A forced `tool_choice` in LangChain, LiteLLM, pydantic-ai or an OpenAI-compatible call."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.replies import DUMPS
from fable_migrate.analysis.request import Option, Request
from fable_migrate.analysis.routes import instructor, pydantic_ai
from fable_migrate.analysis.routes.frameworks import Framework, is_made_by
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Const
from fable_migrate.api import errors
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.code import Refusal, ref, tight
from fable_migrate.rewrite.intents import AddItem, AddStatement, Intent, Refuse, Replace, SetArgument
from fable_migrate.rewrite.tool_instructions import wording

_UNFORCED = ("auto", "none", False, None)
_ANY = ("any", "required", True)
_WHOLE_READS = (*DUMPS, "model_dump_json", "json", "thinking_blocks", "content_blocks")


def check(survey: Survey) -> Iterator[Diagnosis]:
    seen = set()
    for request in survey.requests:
        options = list(request.options("tool_choice")) if isinstance(request.route, Framework) else []
        first = next((option for option in options if _is_forced(request.tracer, option)), None)
        if first and first.arm not in seen:
            seen.add(first.arm)
            name = _required_name(request.tracer, first)
            yield Diagnosis(
                Status.FIXED,
                first.arm,
                "A forced tool choice is refused",
                f"{request.models.target.name} cannot be forced to call a tool, so the prompt has to ask for it.",
                f'Send `tool_choice="auto"`, end the prompt with {wording(name)}, and handle a reply without a call. '
                "If the reply is kept in a history, keep that sentence there too.",
                (request,),
                _rewrite(request, options, name),
                api_error=errors.FORCED_TOOL,
                certain=first.certain,
            )


def _is_forced(tracer: Tracer, option: Option) -> bool:
    if isinstance(option.value, Const):
        return option.value.value not in _UNFORCED
    containers = tracer.containers
    is_unforced = containers.texts(option.value, "type") & {*_UNFORCED} or containers.field(option.value, "auto")
    return isinstance(option.value, Built) and not is_unforced


def _required_name(tracer: Tracer, option: Option) -> str | ast.expr | None:
    """The forced tool's name, or the expression for it; None for any tool."""
    if isinstance(option.value, Const):
        return None if option.value.value in _ANY else str(option.value.value)
    if not isinstance(option.value, Built) or tracer.containers.texts(option.value, "type") & {*_ANY}:
        return None
    node = option.value.node
    name = tree.dict_item(tree.dict_item(node, "function") or tree.dict_item(node, "tool") or node, "name")
    if text := tracer.constant(name, option.value.frame):
        return str(text)
    return name or (None if isinstance(node, ast.Dict | ast.List) else node)


def _rewrite(request: Request, options: list[Option], name: str | ast.expr | None) -> tuple[Intent, ...]:
    try:
        _check_is_plain(request, options, name)
        asks = _langchain if request.method in ("bind_tools", "bind") else _chat_completion
        return (SetArgument(request, options[0].entry, '"auto"'), *asks(request, wording(name)))
    except Refusal as refusal:
        return (Refuse(str(refusal), refusal.node),)


def _check_is_plain(request: Request, options: list[Option], name: str | ast.expr | None) -> None:
    if request.route.name in (instructor.NAME, pydantic_ai.NAME):
        raise Refusal("the library builds the messages")
    if request.models.needs_gate():
        raise Refusal("other models can be sent from here too")
    if len(options) > 1 or not request.only("tool_choice") or isinstance(name, ast.expr):
        raise Refusal("the choice is made at run time")
    tools = [tool for option in request.options("tools") for tool in _listed(request.tracer, option)]
    if name and (len(tools) != 1 or tools[0] is None):
        raise Refusal("another tool could be called in its place")


def _listed(tracer: Tracer, tools: Option) -> list[ast.expr | None]:
    """None stands for tools that cannot be counted."""
    node = tools.value.node
    is_fixed = isinstance(node, ast.List) and not tracer.containers.growths(node)
    elements: list[ast.expr] = getattr(node, "elts", [])
    return [None if isinstance(tool, ast.Starred) else tool for tool in elements] if is_fixed else [None]


def _langchain(request: Request, instruction: str) -> Iterator[Intent]:
    tracer = request.tracer
    runs = []
    for holder in tracer.flow.aliases(request.call):
        name, call = tree.method_call(holder) or ("", None)
        if call and name in ("invoke", "ainvoke") and call.args:
            runs.append(call)
        elif not _is_only_stored(holder):
            raise Refusal("the model is used where its prompt is out of sight", holder)
    if not runs:
        raise Refusal("no place was found where the model is invoked")
    for run in runs:
        assert isinstance(run.func, ast.Attribute)
        if not all(is_made_by(value, [request.call]) for value in tracer.values(run.func.value)):
            raise Refusal("the same call also runs other models", run)
        yield _append(tracer, run.args[0], f'("user", {instruction})')
        yield from _require_call(run, list(tracer.flow.aliases(run)), "{}")


def _chat_completion(request: Request, instruction: str) -> Iterator[Intent]:
    flow, messages = request.tracer.flow, request.only("messages")
    if messages is None or messages.holder is not request.call or request.frame:
        raise Refusal("its messages are not given at this call")
    if request.written("stream") or request.method == "stream":
        raise Refusal("the reply is streamed")
    responses = list(flow.aliases(request.call))
    replies = flow.fields(flow.members(flow.fields(responses, "choices")), "message")
    _check_not_kept(responses)
    message = f'{{"role": "user", "content": {instruction}}}'
    if isinstance(messages.value, ast.List):
        yield AddItem(messages.value, message)
    else:
        yield Replace(messages.value, f"[*{tight(messages.value)}, {message}]")
    yield from _require_call(request.call, replies, "{}.choices[0].message")


def _append(tracer: Tracer, prompt: ast.expr, message: str) -> Intent:
    nodes = [value.value if isinstance(value, Const) else value.node for value in tracer.values(prompt)]
    if isinstance(prompt, ast.List):
        return AddItem(prompt, message)
    if all(isinstance(node, str | ast.JoinedStr) for node in nodes):
        return Replace(prompt, f'[("user", {ref(prompt)}), {message}]')
    if all(isinstance(node, ast.List) for node in nodes):
        return Replace(prompt, f"[*{tight(prompt)}, {message}]")
    raise Refusal("the prompt may be a string or a list", prompt)


def _is_only_stored(node: ast.expr) -> bool:
    return isinstance(tree.parent(node), ast.Assign | ast.AnnAssign | ast.Await | ast.Expr)


def _check_not_kept(replies: list[ast.expr]) -> None:
    """Thinking that is replayed without the instruction that came before it is refused."""
    for reply in replies:
        read = tree.read_from(reply)
        if not _is_only_stored(reply) and (read is None or read[1] in _WHOLE_READS):
            raise Refusal("the reply may join a history, which then has to keep the instruction too", reply)


def _require_call(call: ast.Call, replies: list[ast.expr], message_in: str) -> Iterator[Intent]:
    _check_not_kept(replies)
    reads = [read for read in map(tree.read_from, replies) if read]
    if kept := next((read for read, field in reads if field == "content" and _is_message_part(read)), None):
        raise Refusal("the reply may join a history, which then has to keep the instruction too", kept)
    result = above if isinstance(above := tree.parent(call), ast.Await) else call
    target = tree.assigned_target(result)
    if isinstance(target, ast.Name):
        error = 'raise RuntimeError("Claude replied without the required tool call")'
        yield AddStatement(call, f"if not {message_in.format(target.id)}.tool_calls:\n    {error}")
    elif not reads or not all(isinstance(tree.parent(read), ast.Subscript) for read, _ in reads):
        raise Refusal("there is no place to check that the call came", call)


def _is_message_part(content: ast.expr) -> bool:
    above = tree.parent(content)
    return isinstance(above, ast.Dict | ast.keyword) or tree.called_name(above) == "AIMessage"

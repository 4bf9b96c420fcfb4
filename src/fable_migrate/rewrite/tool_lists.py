"""The intents that give all requests of a conversation one list of tools."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.lifetime import unit_of
from fable_migrate.analysis.request import Option, Request
from fable_migrate.analysis.scopes import parameters, scope_of
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Const, Entry, Value
from fable_migrate.analysis.tree import parent
from fable_migrate.analysis.variation import Cause, Variation
from fable_migrate.api.models import Can
from fable_migrate.api.platforms import Beta
from fable_migrate.rewrite.arguments import OLD
from fable_migrate.rewrite.code import can_repeat, condition_of, either, negated, ref
from fable_migrate.rewrite.gates import is_visible
from fable_migrate.rewrite.intents import (
    AddArgument,
    AddBeta,
    AddStatement,
    AppendMessage,
    Intent,
    Refuse,
    Restate,
    SetArgument,
)
from fable_migrate.rewrite.turns import HISTORY, Addition

_NONE = '{"type": "none"}'


def withdrawal(variation: Variation, request: Request) -> Cause | None:
    """Why `tools` is taken out of the arguments of some requests and not of others."""
    removals = request.removals("tools") if request.given("tools") else []
    return next(filter(None, (variation.of_choice(entry.value) for entry in removals)), None)


class ToolLists:
    def __init__(
        self, survey: Survey, conversation: Conversation, variation: Variation, requests: list[Request]
    ) -> None:
        self._survey = survey
        self._conversation = conversation
        self._tracer = conversation.tracer
        self._variation = variation
        self._requests = requests

    def intents(self) -> Iterator[Intent]:
        if not all(request.route.is_messages_body for request in self._requests):
            yield Refuse("its API cannot switch tools off, or change them in a message")
            return
        tools = [tool.node for request in self._requests for tool in self._survey.tools_of(request)]
        tools += [entry.value for request in self._requests for entry in request.given("tools")]
        if change := next(filter(None, map(self._variation.change_in_place, tools)), None):
            yield Refuse("the tools are changed in place, so their first version is lost", change)
            return
        offered = [option for request in self._requests for option in request.options("tools") if option.is_sent]
        lists = list(
            {tree.shape(o.value.node): o.value for o in offered if not _is_empty(self._tracer, o.value)}.values()
        )
        arms = [option.arm for option in offered if option.value in lists and self._has_one_value(option)]
        makers = arms or [value.node for value in lists if isinstance(value, Built)]
        is_one_list = len(lists) == 1 and not any(map(self._variation.cause, makers))
        for request in self._requests:
            if any(self._variation.of_callers(request.given_by_callers(entry)) for entry in request.given("tools")):
                yield Refuse("the callers of its function pass different tools", request.call)
            elif withdrawal(self._variation, request):
                yield from _switched_off(request) if is_one_list else [Refuse("`tools` is both changed and removed")]
            elif is_one_list and (arms or self._names_of(lists[0], request)):
                yield from self._withheld(request, [*arms, *self._names_of(lists[0], request)])
            else:
                yield from self._changing(request)

    def _has_one_value(self, option: Option) -> bool:
        """None does not count for `tools` under `if tools and ...:`."""
        tests = (part for test, wanted in tree.guards(option.arm) if wanted for part in _conjuncts(test))
        is_tested = any(tree.same_code(part, option.arm) for part in tests)
        return sum(not (is_tested and isinstance(value, Const)) for value in self._tracer.values(option.arm)) == 1

    def _names_of(self, value: Value, request: Request) -> list[ast.expr]:
        """Expressions that always mean this value, and that the request can see."""
        aliases = (a for a in self._tracer.flow.aliases(value.node) if isinstance(a, ast.Name | ast.Attribute))
        sure = (
            a
            for a in aliases
            if {v.node for v in self._tracer.values(a)} == {value.node} and isinstance(a.ctx, ast.Load)
        )
        return [a for a in sure if is_visible(self._tracer, a, request.site) and not self._variation.cause(a)]

    def _withheld(self, request: Request, spellings: list[ast.expr]) -> Iterator[Intent]:
        """The same tools or none: they stay listed, and `tool_choice` switches them off."""
        entries = request.given("tools")
        options = list(request.options("tools"))
        empty = [o for o in options if (not o.is_sent or _is_empty(self._tracer, o.value)) and o.arm not in spellings]
        if entries and not empty and not self._variation.of_choice(entries[0].value):
            return
        visible = (ref(node) for node in spellings if is_visible(self._tracer, node, request.site))
        full = next(visible, None) or self._from_earlier_arguments(request)
        choices = request.given("tool_choice")
        if full is None or len(entries) > 1:
            yield from self._on_the_side(request, "the conversation's tools are not in view here")
        elif not entries:
            beside = self._survey.own_argument(request)
            yield from (
                AddArgument(request, key, code, beside) for key, code in (("tools", full), ("tool_choice", _NONE))
            )
        elif not empty:
            yield from self._set_sometimes(request, entries[0])
        else:
            entry = entries[0]
            is_inline = isinstance(entry.value, ast.IfExp) and len(options) == 2 and len({o.arm for o in options}) == 2
            off = (
                condition_of([g for g in tree.guards(empty[0].arm) if g not in tree.guards(entry.value)])
                if is_inline
                else negated(entry.value)
            )
            yield SetArgument(request, entry, full)
            for choice in choices:
                yield SetArgument(request, choice, f"{_NONE} if {off} else {OLD}")
            if not choices:
                code = _NONE if len(empty) == len(options) else either(off, _NONE, '{"type": "auto"}')
                yield AddArgument(request, "tool_choice", code, entry)
            if not request.is_unconditional(entry):
                yield Refuse("`tools` is set only on some paths", entry.value)

    def _from_earlier_arguments(self, request: Request) -> str | None:
        """`arguments["tools"]`, in a function that is handed the arguments of the request whose calls it answers."""
        function = tree.function_of(request.site)
        if not function or all(tree.function_of(place) is not function for place in self._conversation.tool_results):
            return None
        offered = {entry.value for sender in self._requests for entry in sender.given("tools")}
        for parameter in parameters(function):
            fields = [self._tracer.containers.field(value, "tools") for value in self._tracer.bound(parameter, None)]
            if fields and all(len(found) == 1 and found[0].value in offered for found in fields):
                return f'{parameter.arg}["tools"]'
        return None

    def _set_sometimes(self, request: Request, entry: Entry) -> Iterator[Intent]:
        statement, choice = entry.holder, parent(entry.holder)
        target = statement.targets[0] if isinstance(statement, ast.Assign) else None
        if not (isinstance(choice, ast.If) and isinstance(target, ast.Subscript)) or request.models.needs_gate():
            yield Refuse("`tools` is set only on some paths", statement)
            return
        off = f'{ref(target.value)}["tool_choice"] = {_NONE}'
        otherwise = choice.orelse if statement in choice.body else choice.body
        may_be_empty = any(tree.same_code(part, entry.value) for part in _conjuncts(choice.test))
        is_sole_test = len(tree.guards(statement)) == len(tree.guards(request.site)) + 1
        is_overridden = any(not tree.contains(choice, other.value) for other in request.given("tool_choice"))
        if not is_sole_test or is_overridden or (otherwise and may_be_empty):
            yield Refuse("`tools` is set only on some paths", statement)
        elif otherwise:
            yield AddStatement(otherwise[0], f"{ref(statement)}\n{off}", before=True)
        elif choice.body == [statement] and not may_be_empty:
            yield Restate(choice, f"{ref(statement)}\nif {negated(choice.test)}:\n    {off}")
        else:
            opening = f"elif {ref(entry.value)}" if may_be_empty else "else"
            yield AddStatement(choice, f"{opening}:\n    {ref(statement)}\n    {off}")

    def _on_the_side(self, request: Request, reason: str) -> Iterator[Intent]:
        """A request whose reply is not stored can do without the earlier thinking."""
        if self._conversation.stores_of(request):
            yield Refuse(reason, request.site)
        else:
            yield from (SetArgument(request, entry, f"_without_thinking({OLD})") for entry in request.given("messages"))

    def _changing(self, request: Request) -> Iterator[Intent]:
        declared, is_complete = self._declared(request)
        entry = request.only("tools")
        if not declared and entry and (loop := self._loop_after_first_tools(request, entry)):
            declared, is_complete = "first_tools", False
            yield AddStatement(loop, f"{declared} = list({ref(entry.value)})", before=True)
        beta = Beta.TOOL_CHANGES if is_complete else Beta.INLINE_TOOLS
        if not declared or not request.accepts(beta) or (entry is None and request.given("tools")):
            reason = (
                "its platform takes no tool definitions in a message"
                if declared and entry
                else "the tools are not all in view here"
            )
            yield from self._on_the_side(request, reason)
            return
        code, prelude = declared, ""
        messages = request.only("messages")
        if (
            declared[0] == "["
            and entry
            and messages
            and entry.holder is messages.holder
            and not scope_of(entry.value).owner("all_tools")
        ):
            code, prelude = "all_tools", f"all_tools = {declared}"
        helper = "_offer_tools" if is_complete else "_define_tools"
        update = f"{helper}({HISTORY}, {code}, {ref(entry.value) if entry else '[]'})"
        needs = Can.SYSTEM_MESSAGE
        yield (
            SetArgument(request, entry, code, needs)
            if entry
            else AddArgument(request, "tools", code, self._survey.own_argument(request), needs)
        )
        yield AppendMessage(
            request, Addition("tool_update", update, True, needs, "", (entry.value,) if entry else (), prelude)
        )
        yield AddBeta(request, beta, needs)

    def _loop_after_first_tools(self, request: Request, entry: Entry) -> ast.AST | None:
        """The loop that holds the whole conversation, if the first request's tools can be worked out before it."""
        lifetime, reaching = self._conversation.lifetime, self._tracer.reaching
        loop = next((loop for loop in reversed(tree.loops_around(request.site)) if lifetime.repeats(loop)), None)
        start = lifetime.start
        if not (loop and start in lifetime.homes and start and len(self._requests) == 1 and can_repeat(entry.value)):
            return None
        names = (node for node in ast.walk(entry.value) if isinstance(node, ast.Name))
        outer = ([b for b in reaching.bindings(name) if not tree.contains(entry.value, b)] for name in names)
        is_ready = not any(found and all(tree.contains(loop, binding) for binding in found) for found in outer)
        is_own = unit_of(start) is unit_of(loop) and not tree.contains(loop, start) and request.frame is None
        return loop if is_ready and is_own and not scope_of(entry.value).owner("first_tools") else None

    def _declared(self, request: Request) -> tuple[str, bool]:
        """Code for a constant list of the conversation's tools, and whether it has them all."""
        tools = {tool.node: tool for sender in self._requests for tool in self._survey.tools_of(sender)}
        remaining, parts = dict(tools), []
        for tool in tools.values():
            if tool.node not in remaining or not isinstance(tool, Built) or self._variation.cause(tool.node):
                continue
            holders = [
                Built(h, None)
                for a in self._tracer.flow.aliases(tool.node)
                if isinstance(h := parent(a), ast.List | ast.Tuple)
            ]
            named = [(name, h) for h in holders for name in self._names_of(h, request)[:1]]
            contents = [(name, {item.node for item in self._tracer.containers.iterate(h)}) for name, h in named]
            fitting = [(name, items) for name, items in contents if items <= remaining.keys()]
            if fitting:
                name, items = max(fitting, key=lambda pair: len(pair[1]))
                parts.append(f"*{ref(name)}")
            elif names := self._names_of(tool, request):
                parts, items = [*parts, ref(names[0])], {tool.node}
            else:
                continue
            remaining = {node: value for node, value in remaining.items() if node not in items}
        parts.sort(key=lambda part: part[0] != "*")
        is_one_list = len(parts) == 1 and parts[0][0] == "*"
        return parts[0][1:] if is_one_list else f"[{', '.join(parts)}]" if parts else "", not remaining


def _switched_off(request: Request) -> Iterator[Intent]:
    """`arguments.pop("tools")` becomes a `tool_choice` that switches them off."""
    has_choice = request.written("tool_choice") or request.removals("tool_choice")
    for removal in request.removals("tools"):
        statement = tree.statement_of(removal.value)
        owner = getattr(getattr(removal.value, "func", removal.value), "value", None)
        is_alone = [removal.value] in ([getattr(statement, "value", None)], getattr(statement, "targets", None))
        is_plain = is_alone and isinstance(statement, ast.Expr | ast.Delete) and request.only("tools")
        if owner is None or not is_plain or has_choice or request.models.needs_gate():
            yield Refuse("`tools` is removed on some paths", removal.value)
        else:
            yield Restate(statement, f'{ref(owner)}["tool_choice"] = {_NONE}')


def _conjuncts(test: ast.expr) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]


def _is_empty(tracer: Tracer, value: Value) -> bool:
    return isinstance(value.node, ast.List) and not tracer.containers.iterate(value)

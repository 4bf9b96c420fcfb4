"""The intents that give all requests of a conversation one `system`, and append the rest."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.prompts import CHANGE, Outliner
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import scope_of
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.values import Built, Const, Entry
from fable_migrate.analysis.variation import Variation
from fable_migrate.api.models import Can
from fable_migrate.rewrite.arguments import OLD
from fable_migrate.rewrite.code import is_pure, quoted, ref, tight
from fable_migrate.rewrite.gates import is_visible, spread_of
from fable_migrate.rewrite.intents import (
    AddArgument,
    AddStatement,
    AppendMessage,
    Intent,
    Refuse,
    RemoveArgument,
    RemoveItem,
    Replace,
    SetArgument,
    SetAtCall,
)
from fable_migrate.rewrite.prompts import split_in_source, split_marks
from fable_migrate.rewrite.turns import HISTORY, Addition

_INSTEAD = "For this reply, follow these instructions instead:\n"
_NEEDS = Can.SYSTEM_MESSAGE


@dataclass
class _Parted:
    """One request's prompt, parted."""

    edits: list[Intent]
    varying: str
    uses: tuple[ast.expr, ...] = ()
    prelude: str = ""
    keeps_some: bool = True
    fixed: str = field(default="")
    """Code for the whole new `system`, where that is one plain expression."""


class SystemPrompts:
    def __init__(
        self, survey: Survey, conversation: Conversation, variation: Variation, requests: list[Request]
    ) -> None:
        self._survey = survey
        self._conversation = conversation
        self._tracer = conversation.tracer
        self._variation = variation
        self._outliner = Outliner(self._tracer, variation)
        self._requests = requests
        self._main = requests[0]

    @property
    def has_constant_part(self) -> bool:
        return any(self._parted(self._main, entry).keeps_some for entry in self._main.given("system"))

    def intents(self) -> Iterator[Intent]:
        others = [request for request in self._requests if not request.sends_same(self._main, "system")]
        in_turn = [request for request in others if self._conversation.stores_of(request)]
        for request in self._requests:
            entries = request.given("system")
            if len(entries) > 1 or (entries and not self._is_always_given(request, entries[0])):
                yield from self._at_the_call(request, entries)
            elif in_turn:
                yield from self._among_equals(request, entries)
            elif request in others:
                yield from self._aside(request, entries)
            elif entries and self._variation.cause(entries[0].value):
                yield from self._append(request, self._parted(request, entries[0]))

    def _is_always_given(self, request: Request, entry: Entry) -> bool:
        """`if prompt: kwargs["system"] = prompt` counts: an empty prompt is no prompt."""
        subjects = _tested(request, entry)
        is_own_test = all(any(tree.same_code(subject, n) for n in ast.walk(entry.value)) for subject in subjects)
        return is_own_test and not request.is_left_out_by_a_caller(entry)

    def _append(self, request: Request, parted: _Parted) -> Iterator[Intent]:
        code = f"_context_update({HISTORY}, {parted.varying})"
        yield from parted.edits
        yield AppendMessage(request, Addition("update", code, True, _NEEDS, "", parted.uses, parted.prelude))

    def _at_the_call(self, request: Request, entries: list[Entry]) -> Iterator[Intent]:
        """A `system` that is set in several places is read from the dict of arguments."""
        spread, first = spread_of(request), entries[0]
        if len(self._requests) > 1 or not isinstance(spread, ast.Name) or not all(spread in e.through for e in entries):
            yield Refuse("`system` is set differently on different paths", entries[-1].value)
            return
        is_extended = all(
            isinstance(entry.holder, ast.AugAssign) for entry in entries[1:]
        ) and request.is_unconditional(first)
        is_text = isinstance(self._tracer.constant(first.value), str) and is_visible(
            self._tracer, first.value, request.call
        )
        fixed = ref(first.value) if is_extended and is_text else None
        varying = (
            f'{ref(spread)}["system"].removeprefix({fixed})' if fixed else f'_prompt_text({ref(spread)}.get("system"))'
        )
        yield from self._append(request, _Parted([SetAtCall(request, first, fixed, _NEEDS)], varying, (spread,)))

    def _among_equals(self, request: Request, entries: list[Entry]) -> Iterator[Intent]:
        """Requests that take turns with different prompts keep the terms that all of them start with."""
        terms = [tree.operands(entry.value) if (entry := r.only("system")) else [] for r in self._requests]
        first = terms[0][0] if all(terms) else None
        is_shared = first and all(tree.same_code(first, own[0]) for own in terms) and not self._variation.cause(first)
        if not entries:
            yield from self._append(request, _Parted([], '""'))
        elif is_shared:
            own, *rest = tree.operands(entries[0].value)
            edits: list[Intent] = [SetArgument(request, entries[0], ref(own), _NEEDS)] if rest else []
            yield from self._append(request, _Parted(edits, " + ".join(map(tight, rest)) or '""', tuple(rest)))
        else:
            yield from self._append(request, self._whole(request, entries[0]))

    def _aside(self, request: Request, entries: list[Entry]) -> Iterator[Intent]:
        """A request on the side, such as for a summary, takes the conversation's `system` and appends its own."""
        main = self._main.only("system")
        varies = main is not None and self._variation.cause(main.value) is not None
        fixed = "" if main is None else self._parted(self._main, main).fixed if varies else ref(main.value)
        can_share = request.takes_system_messages and (
            main is None or (fixed and is_visible(self._tracer, main.value, request.site))
        )
        if not can_share or request.frame or (self._main.given("system") and not main):
            yield from (SetArgument(request, entry, f"_without_thinking({OLD})") for entry in request.given("messages"))
            return
        if not entries:
            yield AddArgument(request, "system", fixed, self._survey.own_argument(request), _NEEDS)
            return
        yield SetArgument(request, entries[0], fixed, _NEEDS) if fixed else RemoveArgument(request, entries[0], _NEEDS)
        own = self._whole(request, entries[0]).varying
        text = (
            f"{quoted(_INSTEAD)} + {tight(entries[0].value) if own == ref(entries[0].value) else own}" if fixed else own
        )
        code = f'{{"role": "system", "content": {text}}}'
        yield AppendMessage(request, Addition("update", code, uses=(entries[0].value,)))

    def _whole(self, request: Request, entry: Entry) -> _Parted:
        values = self._tracer.values(entry.value, entry.frame)
        is_text = all(
            isinstance(v.node, ast.JoinedStr | ast.BinOp) or isinstance(getattr(v, "value", None), str) for v in values
        )
        is_text = is_text and not self._may_be_left_out(request, entry)
        code = ref(entry.value) if is_text else f"_prompt_text({ref(entry.value)})"
        return _Parted([RemoveArgument(request, entry, _NEEDS)], code, (entry.value,), keeps_some=False)

    def _may_be_left_out(self, request: Request, entry: Entry) -> bool:
        """Whether `if prompt:` can fail, so that no part of the prompt is always there."""
        values = (value for subject in _tested(request, entry) for value in self._tracer.values(subject, entry.frame))
        return any(not isinstance(value, Built) and not getattr(value, "value", None) for value in values)

    def _parted(self, request: Request, entry: Entry) -> _Parted:
        if self._may_be_left_out(request, entry):
            return self._whole(request, entry)
        displays = [
            value.node for value in self._tracer.values(entry.value, entry.frame) if not isinstance(value, Const)
        ]
        if any(isinstance(display, ast.List) for display in displays):
            return self._parted_blocks(request, entry, displays)
        return self._parted_text(request, entry, entry.value) or self._whole(request, entry)

    def _parted_text(self, request: Request, entry: Entry, node: ast.expr) -> _Parted | None:
        is_gated = request.models.needs_gate(_NEEDS)

        def set_to(target: ast.expr, code: str) -> list[Intent]:
            return [SetArgument(request, entry, code, _NEEDS, target) if target is node else Replace(target, code)]

        written = node if is_gated else self._sole_definition(node) or node
        if (split := split_in_source(self._outliner, written)) and split.fixed:
            return _Parted(
                set_to(written, split.fixed),
                split.varying,
                split.uses,
                fixed=split.fixed if node is entry.value else "",
            )
        outline = self._outliner.outline(node)
        if CHANGE not in outline or not (marks := split_marks(outline)):
            return None
        call = f"_split_prompt({ref(node)}, {marks})"
        messages = request.only("messages")
        fixed, varying = _free_name(node, "system", "fixed_prompt"), _free_name(node, "context", "prompt_context")
        if fixed and varying and messages and messages.holder is entry.holder is request.site:
            return _Parted(set_to(node, fixed), varying, (node,), f"{fixed}, {varying} = {call}")
        if fixed and varying and _can_name(request, node):
            named = AddStatement(tree.statement_of(node), f"{fixed}, {varying} = {call}", before=True)
            return _Parted([named, *set_to(node, fixed)], varying, (node,))
        return _Parted(set_to(node, f"{call}[0]"), f"{call}[1]", (node,))

    def _sole_definition(self, node: ast.expr) -> ast.expr | None:
        """The value of a local that is set once, just before, and used for nothing else."""
        reaching = self._tracer.reaching
        bindings = reaching.bindings(node) if isinstance(node, ast.Name) else []
        if len(bindings) != 1 or reaching.reads(bindings[0], tree.dotted(node)) != [node]:
            return None
        is_near = tree.function_of(bindings[0]) is tree.function_of(node) and tree.loops_around(
            bindings[0]
        ) == tree.loops_around(node)
        return tree.assigned_value(bindings[0]) if is_near else None

    def _parted_blocks(self, request: Request, entry: Entry, displays: list[ast.AST]) -> _Parted:
        blocks = displays[0].elts if len(displays) == 1 and isinstance(displays[0], ast.List) else []
        varying = [block for block in blocks if self._variation.cause(block)]
        text = tree.dict_item(varying[0], "text") if len(varying) == 1 else None
        if text and displays[0] is entry.value:
            if parted := self._parted_text(request, entry, text):
                return parted
            if (
                len(blocks) > 1
                and not request.models.needs_gate(_NEEDS)
                and not tree.dict_item(varying[0], "cache_control")
            ):
                return _Parted([RemoveItem(varying[0])], ref(text), (text,))
        count = blocks.index(varying[0]) if varying else len(blocks)
        if not count or any(isinstance(block, ast.Starred) for block in blocks[:count]):
            return self._whole(request, entry)
        whole, edits = tight(entry.value), list[Intent]()
        if _can_name(request, entry.value) and (name := _free_name(entry.value, "prompt", "prompt_blocks")):
            whole = name
            edits.append(AddStatement(tree.statement_of(entry.value), f"{name} = {ref(entry.value)}", before=True))
        edits.append(SetArgument(request, entry, f"{whole}[:{count}]", _NEEDS))
        return _Parted(edits, f"_prompt_text({whole}[{count}:])", (entry.value,))


def _free_name(near: ast.expr, *names: str) -> str | None:
    return next((name for name in names if not scope_of(near).owner(name)), None)


def _can_name(request: Request, prompt: ast.expr) -> bool:
    """Whether a prompt that calls a builder can get a variable, so that the builder still runs once a request."""
    statement, messages = tree.statement_of(prompt), request.only("messages")
    is_early = messages is not None and tree.start(statement) <= tree.start(messages.value)
    is_beside = messages is not None and scope_of(prompt) is scope_of(statement) is scope_of(messages.value)
    is_always = tree.guards(prompt) == tree.guards(statement) and not request.models.needs_gate(_NEEDS)
    is_in_reach = tree.function_of(prompt) is tree.function_of(request.site) and not isinstance(statement, ast.While)
    return not is_pure(prompt) and is_early and is_beside and is_always and is_in_reach


def _tested(request: Request, entry: Entry) -> list[ast.expr]:
    """What has to hold, or not be None, for the request to have the argument."""
    own = [guard for guard in tree.guards(entry.value) if guard not in tree.guards(request.site)]
    return [
        test.left if isinstance(test, ast.Compare) and tree.shape(test).endswith(" is not None") else test
        for test, _ in ([] if request.is_unconditional(entry) else own)
    ]

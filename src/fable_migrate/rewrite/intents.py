"""What a rule can ask for. Code is written with `code.ref` for the user's own expressions.

`needs` names what a model must support for the edit to be safe. The edit is made conditional on the model
wherever one without it can still be sent.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.tracing.values import Const, Entry
from fable_migrate.api.models import Can
from fable_migrate.rewrite.code import Refusal, all_of, ref
from fable_migrate.rewrite.turns import Addition

if TYPE_CHECKING:
    from fable_migrate.rewrite.plan import Plan

ON_TARGET = "\5"
"""In new code, stands for the test of whether the request goes to the target."""


class Intent(Protocol):
    def apply(self, plan: Plan) -> None: ...


@dataclass(frozen=True)
class SetArgument:
    """`code` may hold `OLD`. With `arm`, only that arm of a conditional value changes."""

    request: Request
    entry: Entry
    code: str
    needs: Can = Can.NOTHING
    arm: ast.expr | None = None
    for_any: str = ""
    """Takes the place of `code` where the edit also applies to the values of a wrapper's other callers."""

    def apply(self, plan: Plan) -> None:
        arm = self.arm or self.entry.value
        plan.arguments(self.request).replace(self.entry, arm, self.code, self.needs, self.for_any)


@dataclass(frozen=True)
class RemoveArgument:
    request: Request
    entry: Entry
    needs: Can = Can.NOTHING

    def apply(self, plan: Plan) -> None:
        plan.arguments(self.request).remove(self.entry, self.needs)


@dataclass(frozen=True)
class SetAtCall:
    """Overrides a key of the dict of arguments on its way into the call, or with no `code`, drops it."""

    request: Request
    entry: Entry
    code: str | None
    needs: Can = Can.NOTHING

    def apply(self, plan: Plan) -> None:
        plan.arguments(self.request).override(self.entry, self.code, self.needs)


@dataclass(frozen=True)
class AdjustIfGiven:
    """Sends another value for a key, whenever the dict of arguments has it. The dict itself stays as it is."""

    request: Request
    key: str
    code: str
    needs: Can = Can.NOTHING

    def apply(self, plan: Plan) -> None:
        plan.arguments(self.request).adjust_if_given(self.key, self.code, self.needs)


@dataclass(frozen=True)
class AddArgument:
    request: Request
    key: str
    code: str
    beside: Entry
    needs: Can = Can.NOTHING
    when: str = ""

    def apply(self, plan: Plan) -> None:
        plan.arguments(self.request).add(self.key, self.code, self.beside, self.needs, self.when)


@dataclass(frozen=True)
class MergeKey:
    """Adds a key to the dict that an argument holds."""

    request: Request
    mapping: ast.expr
    key: str
    code: str
    needs: Can = Can.NOTHING
    when: str = ""

    def apply(self, plan: Plan) -> None:
        test = all_of(plan.gates.if_needed(self.request, self.mapping, self.needs), self.when)
        plan.arguments(self.request).merge(self.mapping, self.key, self.code, test)


@dataclass(frozen=True)
class DefaultKey:
    """Adds a key to a dict argument on its way into the call, whether or not the argument is there."""

    request: Request
    argument: str
    key: str
    code: str
    needs: Can = Can.NOTHING

    def apply(self, plan: Plan) -> None:
        plan.arguments(self.request).default_within(self.argument, self.key, self.code, self.needs)


@dataclass(frozen=True)
class AppendMessage:
    """Sends messages after the last turn. If the reply is stored with its thinking, they are stored before it."""

    request: Request
    addition: Addition
    sent_as: ast.expr | None = None

    def apply(self, plan: Plan) -> None:
        if self.addition.is_system and not self.request.takes_system_messages:
            raise Refusal("its platform takes no system message within a conversation", self.request.call)
        turn = plan.turn(self.request)
        turn.additions.append(self.addition)
        turn.sent_as = self.sent_as or turn.sent_as


@dataclass(frozen=True)
class KeepSent:
    """Stores, with the reply, a message that was sent after the history."""

    request: Request
    message: ast.expr
    is_system: bool = False

    def apply(self, plan: Plan) -> None:
        plan.turn(self.request).keep_sent(self.message, is_system=self.is_system)


@dataclass(frozen=True)
class KeepLastAsSent:
    """Replaces the newest stored turn, when the reply comes, with the changed version that was sent."""

    request: Request

    def apply(self, plan: Plan) -> None:
        plan.turn(self.request).keep_last_as_sent()


@dataclass(frozen=True)
class AddBeta:
    request: Request
    beta: str
    needs: Can = Can.NOTHING

    def apply(self, plan: Plan) -> None:
        plan.turn(self.request).betas[self.beta] = self.needs


@dataclass(frozen=True)
class CheckReply:
    """A statement, which may hold `REPLY`, to run as soon as the reply is there."""

    request: Request
    code: str
    when: str = ""

    def apply(self, plan: Plan) -> None:
        request = self.request
        is_gated = request.models.is_mixed and plan.gates.is_possible(request, request.site, ())
        test = all_of(plan.gates.test(request, request.site) if is_gated else "", self.when)
        code = f"if {test}:\n    {self.code}" if test else self.code
        checks = plan.turn(request).checks
        checks += [code] if code not in checks else []


@dataclass(frozen=True)
class SetLiteral:
    """Changes a string or number where it is written, in Python or in a config file."""

    origin: Const
    text: str

    def apply(self, plan: Plan) -> None:
        if config := self.origin.config:
            plan.config[config.path][config] = self.text
        elif isinstance(self.origin.value, str):
            plan.draft(self.origin.node).replace_text(self.origin.node, self.origin.value, self.text)
        else:
            plan.draft(self.origin.node).replace(self.origin.node, self.text)


@dataclass(frozen=True)
class Replace:
    node: ast.AST
    code: str

    def apply(self, plan: Plan) -> None:
        plan.draft(self.node).replace(self.node, self.code)


@dataclass(frozen=True)
class SkipThinking:
    """Makes a loop over a stream's events pass over those of thinking."""

    loop: ast.For | ast.AsyncFor

    def apply(self, plan: Plan) -> None:
        if not plan.is_first(self):
            return
        draft = plan.draft(self.loop)
        name, annotation = draft.fresh_name(self.loop, "skipped"), ": list[int]" * draft.style.is_annotated
        draft.before(self.loop, f"{name}{annotation} = []")
        draft.before(self.loop.body[0], f"if _skip_thinking({ref(self.loop.target)}, {name}):\n    continue")


@dataclass(frozen=True)
class ReplaceByModel:
    """`code` holds `ON_TARGET`."""

    request: Request
    node: ast.AST
    code: str

    def apply(self, plan: Plan) -> None:
        plan.draft(self.node).replace(self.node, self.code.replace(ON_TARGET, plan.gates.test(self.request, self.node)))


@dataclass(frozen=True)
class AddItem:
    container: ast.expr
    code: str
    after: ast.AST | None = None
    before: ast.AST | None = None

    def apply(self, plan: Plan) -> None:
        plan.draft(self.container).add_item(self.container, self.code, after=self.after, before=self.before)


@dataclass(frozen=True)
class RemoveItem:
    value: ast.expr

    def apply(self, plan: Plan) -> None:
        plan.draft(self.value).remove_item(self.value)


@dataclass(frozen=True)
class AddStatement:
    near: ast.AST
    code: str
    before: bool = False

    def apply(self, plan: Plan) -> None:
        draft = plan.draft(self.near)
        (draft.before if self.before else draft.after)(tree.statement_of(self.near), self.code)


@dataclass(frozen=True)
class Restate:
    statement: ast.stmt
    code: str

    def apply(self, plan: Plan) -> None:
        plan.draft(self.statement).restate(self.statement, self.code)


@dataclass(frozen=True)
class RemoveStatement:
    near: ast.AST

    def apply(self, plan: Plan) -> None:
        plan.draft(self.near).remove(tree.statement_of(self.near))


@dataclass(frozen=True)
class Refuse:
    """Says why the rule cannot fix this with certainty."""

    reason: str
    node: ast.AST | None = None

    def apply(self, plan: Plan) -> None:
        raise Refusal(self.reason, self.node)

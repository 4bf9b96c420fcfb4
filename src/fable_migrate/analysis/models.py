"""Which models a request can be sent to, and which of them move."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fable_migrate.analysis import tree
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Const, Entry, Opaque, Override, Value
from fable_migrate.api.model_ids import ModelId, parse_model_id
from fable_migrate.api.models import Can, Model


@dataclass(eq=False)
class Selection:
    """A model ID, written in one place, that flows into requests."""

    origin: Const
    id: ModelId
    target: Model | None = None
    """What it runs on after this run, if that is a target."""
    held: str = ""
    """Why it stays, although its model is one that moves."""
    held_by: str = "model-lookup"
    """The rule that reports `held`; empty if the user asked for it."""

    @property
    def changes(self) -> bool:
        return self.target is not None and self.target is not self.id.model


@dataclass
class ModelTrace:
    tracer: Tracer
    default_target: Model
    selections: list[Selection] = field(default_factory=list)
    foreign: list[Const] = field(default_factory=list)
    """Names that are not Claude IDs: another vendor's model, or a deployment."""
    untraced: list[Value] = field(default_factory=list)
    overrides: list[Override] = field(default_factory=list)
    written: list[ast.expr] = field(default_factory=list)

    @property
    def moving(self) -> list[Selection]:
        return [selection for selection in self.selections if selection.target]

    @property
    def is_unknown(self) -> bool:
        """Nothing known moves, yet the target may arrive at run time."""
        return not self.moving and (bool(self.untraced) or not (self.selections or self.foreign))

    @property
    def may_move_by_hand(self) -> bool:
        """Nothing moves, but only because an ID was left for a person to change."""
        is_left = any(selection.held and selection.held_by == "model-lookup" for selection in self.selections)
        return is_left and not self.moving and not self.is_unknown

    @property
    def may_be_target(self) -> bool:
        return bool(self.moving) or self.is_unknown or self.may_move_by_hand

    @property
    def is_mixed(self) -> bool:
        return self.is_unknown or bool(self.foreign or self.untraced) or len(self.moving) < len(self.selections)

    @property
    def target(self) -> Model:
        return next((s.target for s in self.selections if s.target), self.default_target)

    @property
    def target_text(self) -> str:
        return self.moving[0].id.respell(self.target) if self.moving else self.target.id

    def needs_gate(self, needs: Can = Can.NOTHING) -> bool:
        """Whether an edit must depend on the model: another is sent too, or an old one that would refuse it can be."""
        return self.is_mixed or (bool(self.overrides) and any(needs not in s.id.model.can for s in self.selections))

    @property
    def telling_words(self) -> list[str]:
        """Text that only the targets' IDs hold. A family name is best, as it also matches the next release."""
        targets = list(dict.fromkeys(s.target for s in self.selections if s.target)) or [self.target]
        # A deployment can still pin the model that an overridable default moves from.
        others = [s.id.model for s in self.selections if not s.target or (s.changes and self.overrides)]
        is_shared = {target: any(other.family == target.family for other in others) for target in targets}
        return [target.id.removeprefix("claude-") if is_shared[target] else target.family for target in targets]

    def is_held_by(self, node: ast.expr) -> bool:
        """Whether the expression stands for this request's model."""
        if any(type(node) is type(own) and tree.same_code(node, own) for own in self.written):
            return True
        if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.BoolOp):
            return False
        if isinstance(node, ast.Call) and tree.called_name(node) not in ("get", "getenv", "str"):
            return False
        rough = self.tracer.rough
        found = {value for value in rough.values(node) if not isinstance(value, Const) or value.value}
        if origins := found & {selection.origin for selection in self.moving}:
            return len(found) == 1 or not origins.isdisjoint(self.tracer.values(node))
        own = {value for written in self.written for value in rough.values(written)} if self.is_unknown else set()
        return bool(found) and found <= own and not all(isinstance(value, Const) for value in found)


def trace_model(tracer: Tracer, entries: list[Entry], target: Model, selections: dict[object, Selection]) -> ModelTrace:
    """`selections` is shared by all requests, so that each written ID is decided once."""
    values = list(
        dict.fromkeys(v for entry in entries for v in _unwrapped(tracer, tracer.values(entry.value, entry.frame)))
    )
    trace = ModelTrace(tracer, target, written=[entry.value for entry in entries])
    for value in values:
        if isinstance(value, Override):
            trace.overrides.append(value)
        elif not isinstance(value, Const):
            trace.untraced += [value] if isinstance(value, Opaque | Built) else []
        elif isinstance(value.value, str) and (model_id := parse_model_id(value.value)):
            selection = selections.setdefault(value.config or value.node, Selection(value, model_id))
            trace.selections += [selection] if selection not in trace.selections else []
        elif isinstance(value.value, str) and value.value:
            trace.foreign.append(value)
    return trace


def _unwrapped(tracer: Tracer, values: Iterable[Value], depth: int = 0) -> Iterator[Value]:
    """Sees through a prefix that is added or removed at run time, as in `f"anthropic/{model}"`."""
    for value in values:
        parts = _parts(value.node) if isinstance(value, Built) and depth < 3 else []
        frame = value.frame if isinstance(value, Built) else None
        inner = (list(_unwrapped(tracer, tracer.values(part, frame), depth + 1)) for part in parts)
        has_id = (g for g in inner if any(isinstance(v, Const) and parse_model_id(str(v.value)) for v in g))
        yield from next(has_id, [value])


def _parts(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.JoinedStr):
        return [
            getattr(part, "value", part) if isinstance(part, ast.FormattedValue) else part for part in node.values[-1:]
        ]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return [node.right]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "removeprefix":
        return [node.func.value]
    return []

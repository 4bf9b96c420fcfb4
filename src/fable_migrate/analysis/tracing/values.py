"""What an expression can evaluate to, as far as the source shows."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from fable_migrate.analysis.tree import Callable, called_name
from fable_migrate.project import ConfigValue


@dataclass(frozen=True, slots=True, eq=False)
class Invocation:
    """A call, seen through `to_thread`, `partial` and the like to the function that really runs."""

    node: ast.Call
    func: ast.expr
    args: tuple[ast.expr, ...]
    keywords: tuple[ast.keyword, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """One call of a function, so that its parameters mean that call's arguments."""

    function: Function
    call: Invocation | None
    caller: Frame | None
    depth: int


@dataclass(frozen=True, slots=True)
class Const:
    node: ast.AST
    value: object
    config: ConfigValue | None = None
    """Set when the value stands in a config file; `node` is then the code that reads it."""


@dataclass(frozen=True, slots=True)
class Built:
    """A container, or a string or number that is computed, known by the expression that makes it."""

    node: ast.expr
    frame: Frame | None


@dataclass(frozen=True, slots=True)
class Function:
    node: Callable
    receiver: Instance | Class | None = None
    closure: Frame | None = None


@dataclass(frozen=True, slots=True)
class Class:
    node: ast.ClassDef


@dataclass(frozen=True, slots=True)
class Instance:
    """An object of a project's class. Without `call`, any object of it or of a subclass."""

    node: ast.ClassDef
    call: Invocation | None = None
    frame: Frame | None = None

    @property
    def is_super(self) -> bool:
        return self.call is not None and called_name(self.call.node) == "super"


@dataclass(frozen=True, slots=True)
class Package:
    node: ast.AST
    stem: str


@dataclass(frozen=True, slots=True)
class ExtraKeywords:
    """The dict that `**kwargs` receives from one call."""

    node: ast.arg
    function: Function
    call: Invocation
    frame: Frame | None


@dataclass(frozen=True, slots=True)
class Override:
    """An environment variable or flag can supply the value at run time."""

    node: ast.AST
    name: str


@dataclass(frozen=True, slots=True)
class Opaque:
    """A value from outside the project, such as `anthropic.Anthropic().messages`, or an unknown one: `?`."""

    node: ast.AST
    path: str = "?"
    base: Opaque | None = None
    reason: str = ""

    @property
    def unknown(self) -> bool:
        return self.path[0] == "?"

    def then(self, node: ast.AST, step: str) -> Opaque:
        if len(self.path) > 160:
            return Opaque(node, reason="the trail is too long")
        return Opaque(node, self.path + step, self, self.reason)

    def chain(self) -> list[Opaque]:
        """The steps that led here, this one first."""
        return [self, *self.base.chain()] if self.base else [self]


Value = Const | Built | Function | Class | Instance | Package | ExtraKeywords | Override | Opaque
Values = tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Entry:
    """One place that gives a dict a key, or a call a keyword."""

    key: object
    """None when the key is computed, or stands for a spread whose keys are unknown."""
    value: ast.expr
    frame: Frame | None
    holder: ast.AST
    """The call, dict display, assignment or `setdefault` call that holds it."""
    key_node: ast.AST | None = None
    removes: bool = False
    through: tuple[ast.expr, ...] = ()
    """The spreads that carry it to the dict that was asked about."""
    is_implied: bool = False
    """No code spells out this key alone, so it can be changed only on its way into a call."""

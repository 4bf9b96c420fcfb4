"""What dicts and lists hold, counting what is put into them after they are made."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fable_migrate.analysis import tree
from fable_migrate.analysis.helper_calls import wrapped_by_helper
from fable_migrate.analysis.scopes import parameters
from fable_migrate.analysis.tracing.results import COPIES
from fable_migrate.analysis.tracing.values import (
    Built,
    Class,
    Const,
    Entry,
    ExtraKeywords,
    Frame,
    Instance,
    Opaque,
    Override,
    Value,
)
from fable_migrate.analysis.tree import parent

if TYPE_CHECKING:
    from fable_migrate.analysis.tracing.tracer import Tracer

_COPIED_BY_NAME = ("temperature", "top_p", "top_k")
"""Arguments that a loop over their names often passes on, and whose value does not matter."""


@dataclass(frozen=True, slots=True)
class Growth:
    """`target.append(added)`, or with `many`, `target.extend(added)` and `target += added`."""

    target: ast.expr
    added: ast.expr
    many: bool
    node: ast.AST


def growth_at(target: ast.expr) -> Growth | None:
    above = parent(target)
    if isinstance(above, ast.AugAssign) and above.target is target and isinstance(above.op, ast.Add):
        return Growth(target, above.value, True, above)
    if isinstance(above, ast.Subscript) and isinstance(above.slice, ast.Slice) and above.value is target:
        value = tree.assigned_value(above)
        return Growth(target, value, True, tree.statement_of(above)) if value else None
    name, call = tree.method_call(target) or ("", None)
    if call and call.args and name in ("append", "extend", "insert", "add", "appendleft"):
        return Growth(target, call.args[-1], name == "extend", call)
    return None


def growth_adding(added: ast.AST) -> Growth | None:
    """The `append`, `extend` or `insert` call that has this argument."""
    call = parent(added)
    is_method = isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)
    growth = growth_at(call.func.value) if is_method else None  # type: ignore[union-attr]
    return growth if growth and growth.added is added else None


def copied_from(node: ast.AST) -> ast.expr | None:
    """The container whose contents a slice, `list(x)` or `x.copy()` takes over."""
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        return node.value
    if wrapped := wrapped_by_helper(node):
        return wrapped
    if isinstance(node, ast.Call) and tree.called_name(node) in COPIES:
        is_method = isinstance(node.func, ast.Attribute) and node.func.attr == "copy"
        return node.args[0] if node.args else getattr(node.func, "value", None) if is_method else None
    return None


class Containers:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def item(self, owner: Value, keys: list[object] | None, node: ast.AST) -> Iterator[Value]:
        """`owner[key]` for any of `keys`; for any key at all if they are not known."""
        tracer = self._tracer
        if isinstance(owner, Opaque):
            for key in keys or ["*"]:
                yield from tracer.outside.read(owner, f"[{key}]", key, node)
        elif isinstance(owner, Class) and not tracer.objects.inherits(owner.node, "Enum"):
            yield owner
        elif isinstance(owner, Instance | Class):
            for key in keys or []:
                yield from tracer.objects.attribute(owner, str(key), node)
            if not keys:
                yield from self.iterate(owner)
        elif isinstance(owner, Built | ExtraKeywords):
            yield from self._item_of_built(owner, keys, node)

    def _item_of_built(self, owner: Built | ExtraKeywords, keys: list[object] | None, node: ast.AST) -> Iterator[Value]:
        display = owner.node.elts if isinstance(owner.node, ast.Tuple | ast.List) else []
        if keys and display and not any(isinstance(element, ast.Starred) for element in display):
            chosen = [display[key] for key in keys if isinstance(key, int) and -len(display) <= key < len(display)]
            if isinstance(owner.node, ast.Tuple) or (chosen and not self.growths(owner.node)):
                yield from (value for element in chosen for value in self._tracer.values(element, owner.frame))
                return
        for entry in self.entries(owner):
            if entry.key_node is None:
                for hidden in self._tracer.values(entry.value, entry.frame):
                    yield from self.item(hidden, keys, node) if isinstance(hidden, Opaque | Instance) else ()
            elif not entry.removes and (keys is None or entry.key is None or entry.key in keys):
                yield from self._tracer.values(entry.value, entry.frame)
        if isinstance(owner, Built) and not (keys and all(isinstance(key, str) for key in keys)):
            yield from self.elements(owner)
        if isinstance(owner.node, ast.Call) and tree.called_name(owner.node) == "defaultdict" and owner.node.args:
            factory = owner.node.args[0]
            if isinstance(factory, ast.Lambda):
                yield from self._tracer.values(factory.body, owner.frame)
            else:
                yield Built(factory, None)

    def entries(self, owner: Built | ExtraKeywords) -> tuple[Entry, ...]:
        def compute() -> Iterator[Entry]:
            if isinstance(owner, ExtraKeywords):
                named = {parameter.arg for parameter in parameters(owner.function.node)}
                given = self.of_keywords(owner.call.keywords, owner.call.node, owner.frame)
                yield from (entry for entry in given if entry.key not in named)
                yield from self._later_entries(owner.node, None)
            else:
                yield from self._first_entries(owner.node, owner.frame)
                yield from self._later_entries(owner.node, owner.frame)

        return self._tracer.memo.answer(("entries", owner), lambda: _distinct(compute()))

    def of_keywords(self, keywords: tuple[ast.keyword, ...], call: ast.Call, frame: Frame | None) -> Iterator[Entry]:
        for keyword in keywords:
            if keyword.arg:
                yield Entry(keyword.arg, keyword.value, frame, call, keyword)
            else:
                yield from self.spread(keyword.value, frame)

    def spread(self, node: ast.expr, frame: Frame | None) -> Iterator[Entry]:
        """The entries of whatever dicts an expression can be."""
        for arm in tree.arms(node):
            for value in self._tracer.values(arm, frame):
                if isinstance(value, Built | ExtraKeywords):
                    entries = (entry for entry in self.entries(value) if arm not in entry.through)
                    yield from (replace(entry, through=(*entry.through, arm)) for entry in entries)
                elif isinstance(value, Instance) and (fields := self._tracer.objects.fields(value.node)):
                    yield from self._tracer.outside.implied_entries(fields, arm, frame)
                elif not isinstance(value, Const | Override):
                    yield Entry(None, arm, frame, parent(node) or node)
                    yield from (
                        self._tracer.outside.config_entries(value, arm, frame) if isinstance(value, Opaque) else ()
                    )

    def _keyed(self, key: ast.expr, value: ast.expr, frame: Frame | None, holder: ast.AST) -> Entry:
        return Entry(self._tracer.constant(key, frame), value, frame, holder, key)

    def _first_entries(self, node: ast.expr, frame: Frame | None) -> Iterator[Entry]:
        if isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                yield from [self._keyed(key, value, frame, node)] if key else self.spread(value, frame)
        elif isinstance(node, ast.DictComp):
            source = node.generators[0].iter
            if isinstance(source, ast.Call) and tree.called_name(source) == "items" and _keeps_pairs(node):
                dropped = _dropped_keys(node)
                yield from (e for e in self.spread(source.func.value, frame) if e.key not in dropped)  # type: ignore[attr-defined]
            else:
                yield self._keyed(node.key, node.value, frame, node)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            yield from (*self.spread(node.left, frame), *self.spread(node.right, frame))
        elif isinstance(node, ast.Call):
            if (original := copied_from(node)) and tree.called_name(node) not in ("list", "sorted", "tuple"):
                yield from self.spread(original, frame)
            yield from self.of_keywords(tuple(node.keywords), node, frame)
        elif isinstance(above := parent(node), ast.AugAssign) and isinstance(above.op, ast.BitOr):
            for earlier in self._tracer.before_augmenting(node, frame):
                yield from self.entries(earlier) if isinstance(earlier, Built | ExtraKeywords) else ()

    def _later_entries(self, origin: ast.AST, frame: Frame | None) -> Iterator[Entry]:
        if isinstance(origin, ast.List | ast.Tuple | ast.ListComp | ast.JoinedStr):
            return
        for alias in self._tracer.flow.aliases(origin):
            above = parent(alias)
            name, call = tree.method_call(alias) or ("", None)
            if isinstance(above, ast.Subscript) and above.value is alias:
                yield from self._copied_in_a_loop(above, frame)
                if paired := _paired_value(above):
                    yield replace(self._keyed(above.slice, paired, frame, tree.statement_of(above)), is_implied=True)
                elif value := tree.assigned_value(above):
                    yield (entry := self._keyed(above.slice, value, frame, tree.statement_of(above)))
                    keys = self._tracer.constants(above.slice, frame) if entry.key is None else None
                    yield from (
                        replace(entry, key=key, is_implied=True) for key in keys or () if key in _COPIED_BY_NAME
                    )
                elif isinstance(step := parent(above), ast.AugAssign) and tree.literal(above.slice) in (
                    "system",
                    "tools",
                ):
                    yield from [self._keyed(above.slice, step.value, frame, step)] if step.target is above else []
                elif isinstance(above.ctx, ast.Del):
                    yield replace(self._keyed(above.slice, above, frame, tree.statement_of(above)), removes=True)
            elif isinstance(above, ast.AugAssign) and above.target is alias and isinstance(above.op, ast.BitOr):
                yield from self.spread(above.value, frame)
            elif call and name == "update":
                yield from (entry for given in call.args for entry in self.spread(given, frame))
                yield from self.of_keywords(tuple(call.keywords), call, frame)
            elif call and name == "setdefault" and len(call.args) == 2:
                yield self._keyed(call.args[0], call.args[1], frame, call)
            elif call and name == "pop" and call.args:
                yield replace(self._keyed(call.args[0], call, frame, call), removes=True)

    def _copied_in_a_loop(self, slot: ast.Subscript, frame: Frame | None) -> list[Entry]:
        """What `for key, value in other.items(): slot = value`, or `slot = other[key]`, takes from a known dict."""
        value, loop = tree.assigned_value(slot), next(iter(tree.loops_around(slot)), None)
        if not (value and isinstance(loop, ast.For) and isinstance(slot.slice, ast.Name)):
            return []
        pair = [tree.dotted(name) for name in getattr(loop.target, "elts", ())]
        if pair == [slot.slice.id, tree.dotted(value)] and tree.called_name(loop.iter) == "items":
            source, keys = loop.iter.func.value, None  # type: ignore[attr-defined]
        elif isinstance(value, ast.Subscript) and tree.same_code(value.slice, slot.slice):
            source, keys = value.value, self._tracer.constants(slot.slice, frame)
        else:
            return []
        entries = (entry for entry in self.spread(source, frame) if keys is None or entry.key in keys)
        known = (entry for entry in entries if entry.key_node and not (keys and entry.key in _COPIED_BY_NAME))
        # Where only listed keys are copied, one that is added beside them would not arrive.
        return [replace(entry, is_implied=True) if keys else entry for entry in known]

    def field(self, owner: Value, key: str) -> list[Entry]:
        entries = self.entries(owner) if isinstance(owner, Built | ExtraKeywords) else ()
        return [entry for entry in entries if entry.key == key and not entry.removes]

    def texts(self, owner: Value, key: str) -> set[object]:
        """The literal values that a dict can have under `key`."""
        found = (value for entry in self.field(owner, key) for value in self._tracer.values(entry.value, entry.frame))
        return {value.value for value in found if isinstance(value, Const)}

    def growths(self, origin: ast.AST) -> list[Growth]:
        return list(filter(None, map(growth_at, self._tracer.flow.aliases(origin))))

    def sources(self, owner: Built) -> list[ast.expr]:
        """The lists whose elements this one starts with."""
        node = owner.node
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return [element.value for element in node.elts if isinstance(element, ast.Starred)]
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return tree.operands(node)
        source = copied_from(node)
        return [source] if source else []

    def elements(self, owner: Built | Opaque) -> tuple[Value, ...]:
        def compute() -> Iterator[Value]:
            tracer, node = self._tracer, owner.node
            frame = owner.frame if isinstance(owner, Built) else None
            lists = self.sources(owner) if isinstance(owner, Built) else []
            single: list[ast.expr] = []
            if isinstance(owner, Opaque):
                yield owner.then(node, "[*]")
            elif isinstance(node, ast.List | ast.Tuple | ast.Set):
                single = [element for element in node.elts if not isinstance(element, ast.Starred)]
            elif isinstance(node, ast.ListComp | ast.SetComp | ast.GeneratorExp):
                single = [node.elt]
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and not lists:
                yield from self._view(node.func, frame)
            elif isinstance(parent(node), ast.AugAssign):
                yield from (
                    item for whole in tracer.before_augmenting(owner.node, frame) for item in self.iterate(whole)
                )
            for growth in self.growths(node):
                (lists if growth.many else single).append(growth.added)
            yield from (value for element in single for value in tracer.values(element, frame))
            yield from (
                item for source in lists for whole in tracer.values(source, frame) for item in self.iterate(whole)
            )

        return self._tracer.memo.answer(("elements", owner), compute)

    def _view(self, method: ast.Attribute, frame: Frame | None) -> Iterator[Value]:
        for mapping in self._tracer.values(method.value, frame):
            if method.attr == "values":
                yield from self.item(mapping, None, method)
            elif method.attr == "keys":
                yield from self.iterate(mapping)
            else:
                yield Opaque(method, reason="it is computed at run time")

    def iterate(self, owner: Value) -> tuple[Value, ...]:
        if isinstance(owner, Built) and isinstance(owner.node, ast.Dict):
            keys = [entry.key_node for entry in self.entries(owner) if isinstance(entry.key_node, ast.expr)]
            return tuple(value for key in keys for value in self._tracer.values(key, owner.frame))
        if isinstance(owner, Built | Opaque):
            return self.elements(owner)
        if isinstance(owner, Class):
            return tuple(self._tracer.objects.members(owner.node))
        return () if isinstance(owner, Const | Override) else (Opaque(owner.node, reason="it is computed at run time"),)

    def paired(self, source: ast.Call, index: int, frame: Frame | None) -> list[Value] | None:
        """One side of the pairs of `enumerate`, `zip` or `items`; None for any other call."""
        name = tree.called_name(source)
        if name == "items" and isinstance(source.func, ast.Attribute):
            mappings = self._tracer.values(source.func.value, frame)
            return [v for m in mappings for v in (self.item(m, None, source) if index else self.iterate(m))]
        if name == "enumerate" and index == 0:
            return [Opaque(source, "enumerate()")]
        if name in ("enumerate", "zip") and (inner := tree.argument(source, index if name == "zip" else 0)):
            return [item for whole in self._tracer.values(inner, frame) for item in self.iterate(whole)]
        return None


def _distinct(entries: Iterator[Entry]) -> Iterable[Entry]:
    """An entry can arrive by many ways; those that end alike count once."""
    found: dict[object, Entry] = {}
    for entry in entries:
        found.setdefault((entry.key, entry.value, entry.frame, entry.through[-1:]), entry)
    return found.values()


def _paired_value(target: ast.expr) -> ast.expr | None:
    """What `a, b = x, y` gives the target."""
    targets = parent(target)
    values = tree.assigned_value(targets) if isinstance(targets, ast.Tuple) else None
    if not (isinstance(targets, ast.Tuple) and isinstance(values, ast.Tuple)) or len(values.elts) != len(targets.elts):
        return None
    return values.elts[targets.elts.index(target)]


def _keeps_pairs(node: ast.DictComp) -> bool:
    names = [tree.dotted(name) for name in getattr(node.generators[0].target, "elts", ())]
    return names == [tree.dotted(node.key), tree.dotted(node.value)]


def _dropped_keys(node: ast.DictComp) -> set[object]:
    """The literal keys that `if key not in (...)` or `if key != ...` filters out."""
    tests = (test for test in node.generators[0].ifs if isinstance(test, ast.Compare))
    excluding = (t for t in tests if isinstance(t.ops[0], ast.NotIn | ast.NotEq) and tree.same_code(t.left, node.key))
    return {inner.value for test in excluding for inner in ast.walk(test) if isinstance(inner, ast.Constant)}

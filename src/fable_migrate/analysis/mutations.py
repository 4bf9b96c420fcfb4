"""Recognises code that changes a container in place, and a change that is made only once."""

from __future__ import annotations

import ast
import re

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import module_of, source_text
from fable_migrate.analysis.tracing.containers import copied_from
from fable_migrate.analysis.tree import parent

MUTATORS = frozenset(
    {"append", "appendleft", "extend", "insert", "pop", "popleft", "popitem", "remove", "clear", "sort", "reverse"}
    | {"add", "discard", "update", "difference_update", "symmetric_difference_update", "subtract", "setdefault", "set"}
)
_TEXT_METHODS = frozenset(dir(str)) - {"split", "splitlines"}


def clears(history: ast.expr) -> bool:
    """`history.clear()`, `del history[:]` or `history[:] = []`."""
    whole = parent(history)
    if isinstance(whole, ast.Subscript) and source_text(whole.slice) == ":":
        return isinstance(whole.ctx, ast.Del) or tree.is_empty_display(tree.assigned_value(whole))
    return (tree.method_call(history) or [""])[0] == "clear"


def is_write(node: ast.AST) -> bool:
    return tree.called_name(node) in MUTATORS or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


def is_container(node: ast.expr) -> bool:
    return isinstance(node, ast.Dict | ast.List | ast.ListComp) or copied_from(node) is not None


def is_mutable(made: ast.AST) -> bool:
    is_text = isinstance(made, ast.JoinedStr) or tree.called_name(made) in _TEXT_METHODS
    return not is_text and not isinstance(made, ast.Compare | ast.UnaryOp | ast.Tuple)


def mutation_of(alias: ast.expr, key: object) -> ast.AST | None:
    """The node that changes a container in place, unless it plainly sets a key other than `key`."""
    above = parent(alias)
    if isinstance(above, ast.Subscript) and above.value is alias and not isinstance(above.ctx, ast.Load):
        written = tree.literal(above.slice)
        return above if written != "cache_control" and (None in (key, written) or written == key) else None
    if isinstance(above, ast.AugAssign) and above.target is alias and not isinstance(alias, ast.Name):
        return alias
    name, call = tree.method_call(alias) or ("", None)
    keeps_position = isinstance(key, int) and key >= 0 and name in ("append", "extend")
    named = [*map(tree.literal, call.args[:1]), *(keyword.arg for keyword in call.keywords)] if call else []
    return call if name in MUTATORS and not keeps_position and named != ["cache_control"] else None


def is_lazy(writer: ast.AST) -> bool:
    """`if self.prompt is None: self.prompt = ...` runs once."""
    name = re.escape(source_text(writer).rpartition(".")[2])
    unset = re.compile(rf"""not [\w.]*{name}|[\w.]*{name} is None|["']{name}["'] not in .*""")
    is_unset = any(wanted and unset.fullmatch(source_text(test)) for test, wanted in tree.guards(writer))
    return is_unset or any(_is_done_flag(test, wanted) for test, wanted in tree.guards(writer))


def _is_done_flag(test: ast.expr, wanted: bool) -> bool:
    """`if self.is_set_up: return`, in a method that sets that flag, where nothing in the file clears it again."""
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == wanted:
        return any(_is_done_flag(part, wanted) for part in test.values)
    flag = getattr(test, "operand", None) if wanted else test
    uses = module_of(test).named(flag.attr) if isinstance(flag, ast.Attribute) else []
    set_by = {tree.function_of(use): tree.literal(value) for use in uses if (value := tree.assigned_value(use))}
    later = {method: value for method, value in set_by.items() if method and method.name != "__init__"}
    return later == {tree.function_of(test): True}

"""Recognises calls of the helpers that an earlier run wrote, so that a second run changes nothing."""

from __future__ import annotations

import ast

from fable_migrate.analysis.scopes import module_of
from fable_migrate.analysis.tree import parent
from fable_migrate.helper_catalog import HELPER_MODULE, helper_defined

_FILTERS = ("_dialogue", "_without_thinking")


def helper_bound(binding: ast.AST) -> str | None:
    statement = parent(binding)
    if isinstance(binding, ast.alias) and (getattr(statement, "module", None) or "").endswith(HELPER_MODULE):
        return binding.name
    return helper_defined(binding)


def helper_called(node: ast.AST | None) -> str | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id[0] == "_":
        return next(filter(None, map(helper_bound, module_of(node).scope.bindings.get(node.func.id, ()))), None)
    return None


def wrapped_by_helper(node: ast.AST) -> ast.expr | None:
    """The history that a helper gives a filtered copy of."""
    return node.args[0] if isinstance(node, ast.Call) and node.args and helper_called(node) in _FILTERS else None

"""Which assignments of a variable can reach a read of it, and the reverse."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections import defaultdict
from itertools import takewhile

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import Scope, scope_of
from fable_migrate.analysis.tree import Comprehension, Def, parent


class Reaching:
    def __init__(self) -> None:
        self._ordered: dict[tuple[Scope, str], list[ast.AST]] = {}
        self._reads: dict[tuple[Scope, str], dict[ast.AST, list[ast.Name]]] = {}

    def bindings(self, read: ast.Name) -> list[ast.AST]:
        owner = scope_of(read).owner(read.id)
        if owner is None:
            return []
        candidates = self.all_bindings(owner, read.id)
        if len(candidates) == 1:
            return candidates
        here = _running_scope(read)
        if here is not owner:
            is_cell_variable = owner.outer is None and owner.module.source.is_notebook
            if (
                is_cell_variable
                and (calls := _top_level_calls(read, set()))
                and "global " not in owner.module.source.text
            ):
                # Nothing imports a notebook, so a function sees only what stands when a cell calls it.
                return (
                    list(dict.fromkeys(b for call in calls for b in _walk_back(call, candidates, owner))) or candidates
                )
            return _seen_from_inside(candidates, here, owner)
        found = _walk_back(read, candidates, owner)
        if owner.outer is None and "global " in owner.module.source.text:
            found += [binding for binding in candidates if _running_scope(binding) is not owner]
        return list(dict.fromkeys(found or candidates))

    def reads(self, binding: ast.AST, name: str) -> list[ast.Name]:
        owner = self.owner(binding, name)
        if owner is None:
            return []
        if (owner, name) not in self._reads:
            by_binding = self._reads[owner, name] = defaultdict(list)
            for read in list(owner.reads(name)):
                for reaching in self.bindings(read):
                    by_binding[reaching].append(read)
        return self._reads[owner, name].get(binding, [])

    def owner(self, binding: ast.AST, name: str) -> Scope | None:
        if isinstance(binding, ast.arg):
            function = next(a for a in tree.ancestors(binding) if isinstance(a, tree.Callable))
            return scope_of(function).module.body_scope(function)
        return scope_of(binding).owner(name)

    def all_bindings(self, scope: Scope, name: str) -> list[ast.AST]:
        if (scope, name) not in self._ordered:
            found = scope.module.globals(name) if scope.outer is None else scope.bindings.get(name, [])
            self._ordered[scope, name] = sorted((b for b in found if not _only_declares(b)), key=_takes_effect)
        return self._ordered[scope, name]


def _only_declares(binding: ast.AST) -> bool:
    above = parent(binding)
    return isinstance(above, ast.Delete) or (isinstance(above, ast.AnnAssign) and above.value is None)


def _running_scope(node: ast.AST) -> Scope:
    scope = scope_of(node)
    while scope.outer and isinstance(scope.node, Comprehension):
        scope = scope.outer
    return scope


def _seen_from_inside(candidates: list[ast.AST], here: Scope, owner: Scope) -> list[ast.AST]:
    """A function sees any outer assignment. Of those made before its `def`, only the last ones count."""
    while here.outer and here.outer is not owner:
        here = here.outer
    if isinstance(owner.node, Comprehension):
        return candidates
    earlier = _walk_back(here.node, candidates, owner)
    later = [b for b in candidates if _takes_effect(b) > tree.start(here.node) or _running_scope(b) is not owner]
    return list(dict.fromkeys(earlier + later))


def _top_level_calls(node: ast.AST, seen: set[ast.AST]) -> list[ast.AST]:
    """The places outside any function from which the node's function is used, until it is defined again."""
    function = next(
        (above for above in reversed(list(tree.ancestors(node))) if isinstance(above, Def | ast.ClassDef)), None
    )
    if function is None:
        return [node]
    if function in seen or isinstance(function, ast.ClassDef):
        return []
    seen.add(function)
    later = [named for named in scope_of(node).module.named(function.name) if tree.start(named) > tree.end(function)]
    uses = takewhile(lambda named: not isinstance(named, Def), later)
    return [call for use in uses if isinstance(use, ast.Name) for call in _top_level_calls(use, seen)]


def _takes_effect(binding: ast.AST) -> tuple[int, int]:
    for above in tree.ancestors(binding):
        if isinstance(above, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.NamedExpr):
            return tree.end(above)
        if not isinstance(above, ast.Tuple | ast.List | ast.Starred):
            break
    return tree.start(binding)


def _walk_back(read: ast.AST, candidates: list[ast.AST], owner: Scope) -> list[ast.AST]:
    position = bisect_left(candidates, (tree.start(read)[0], tree.start(read)[1] + 0.5), key=_takes_effect)
    path = {read, *tree.ancestors(read)}
    found: list[ast.AST] = []
    covering = None
    for index in range(position - 1, -1, -1):
        binding = candidates[index]
        if isinstance(binding, ast.arg):
            found.append(binding)
        elif _running_scope(binding) is owner and not tree.in_opposite_branches(binding, read):
            found.append(binding)
            if covering := _covering_statement(found, path):
                break
    # A later assignment comes round again in any loop that does not assign the name afresh.
    if loops := [loop for loop in tree.loops_around(read) if not (covering and tree.contains(loop, covering))]:
        first = bisect_left(candidates, tree.start(loops[-1]), key=_takes_effect)
        last = bisect_left(candidates, (tree.end(loops[-1])[0] + 1, 0), key=_takes_effect)
        found += candidates[first:last]
    return found


def _covering_statement(found: list[ast.AST], path: set[ast.AST]) -> ast.stmt | None:
    """The statement of the newest binding found, if every way to the read passes one of `found` there."""
    statement = tree.statement_of(found[-1])
    if statement in path:
        return statement if isinstance(statement, ast.For | ast.AsyncFor | ast.With | ast.AsyncWith) else None
    assigning = {tree.statement_of(binding) for binding in found if not isinstance(binding, ast.arg)}
    while (above := parent(statement)) not in path:
        if isinstance(above, ast.ExceptHandler):
            above = parent(above)
        if not isinstance(above, ast.stmt) or isinstance(above, Def):
            return None
        if above in path:
            return None
        statement = above
    in_same_block = any(sibling in path for sibling in _later_siblings(statement, path))
    return statement if in_same_block and _always_assigns(statement, assigning) else None


def _later_siblings(statement: ast.stmt, path: set[ast.AST]) -> list[ast.AST]:
    block = tree.block_of(statement)
    inside = (n for n in path if isinstance(n, ast.stmt) and parent(n) is parent(statement))
    return [node for node in inside if tree.block_of(node) is block]


def _always_assigns(statement: ast.stmt, assigning: set[ast.stmt]) -> bool:
    def block_assigns(block: list[ast.stmt]) -> bool:
        return tree.always_exits(block) or any(_always_assigns(inner, assigning) for inner in block)

    if isinstance(statement, ast.If):
        return block_assigns(statement.body) and block_assigns(statement.orelse)
    if isinstance(statement, ast.Try):
        return block_assigns(statement.body) and all(block_assigns(handler.body) for handler in statement.handlers)
    if isinstance(statement, ast.With | ast.AsyncWith):
        return statement in assigning or block_assigns(statement.body)
    return statement in assigning and not isinstance(statement, tree.Loop)

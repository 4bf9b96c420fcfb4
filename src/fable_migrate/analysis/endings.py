"""Which messages can stand last in a list at a given place in the code."""

from __future__ import annotations

import ast
from collections.abc import Generator, Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import body_scope
from fable_migrate.analysis.tracing.calls import argument_for, owner_of
from fable_migrate.analysis.tracing.containers import copied_from, growth_at
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built
from fable_migrate.analysis.tree import parent

_Search = Generator[ast.expr, None, bool]
"""Yields the messages found, and returns whether every path has one."""


def last_messages(tracer: Tracer, messages: ast.expr) -> list[ast.expr]:
    """The expressions that can have written the last message. Paths that cannot be followed add none."""
    return list(dict.fromkeys(_Endings(tracer).of(messages)))


def roles(tracer: Tracer, message: ast.expr) -> set[object]:
    return {role for value in tracer.values(message) for role in tracer.containers.texts(value, "role")}


class _Endings:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._seen: set[ast.AST] = set()

    def of(self, node: ast.expr) -> Iterator[ast.expr]:
        if node in self._seen or len(self._seen) > 200:
            return
        self._seen.add(node)
        if isinstance(node, ast.List | ast.Tuple):
            for last in node.elts[-1:]:
                yield from self._or_before(last.value, node.elts[:-1]) if isinstance(last, ast.Starred) else [last]
        elif isinstance(node, ast.BinOp):
            yield from self._or_before(node.right, [ast.Starred(node.left)])
        elif isinstance(node, ast.IfExp):
            yield from (*self.of(node.body), *self.of(node.orelse))
        elif (source := copied_from(node)) and not getattr(getattr(node, "slice", None), "upper", None):
            yield from self.of(source)
        elif isinstance(node, ast.Call):
            for callee in self._tracer.calls.callees(self._tracer.calls.invocation(node)):
                yield from (last for result in self._tracer.results.returned(callee.node) for last in self.of(result))
        elif isinstance(node, ast.Name | ast.Attribute):
            yield from self._before(node, tree.statement_of(node))

    def _or_before(self, tail: ast.expr, earlier: list[ast.expr]) -> Iterator[ast.expr]:
        yield from self.of(tail)
        may_be_empty = any(isinstance(v.node, ast.List) and not v.node.elts for v in self._tracer.values(tail))
        if may_be_empty and isinstance(tail, ast.IfExp):
            yield from self.of(ast.List(earlier))

    def _before(self, subject: ast.expr, statement: ast.stmt) -> Iterator[ast.expr]:
        for above, child in [*tree.enclosing(subject), (tree.function_of(subject), None)]:
            child = child or next((a for a in tree.ancestors(subject) if parent(a) is above), None)
            if not isinstance(child, ast.stmt) or above is None:
                continue
            if (yield from self._in_block(subject, tree.block_of(child)[: tree.index_in_block(child)])):
                return
            if isinstance(above, tree.Loop) and child in above.body:
                yield from self._in_block(subject, above.body)
        for binding in self._tracer.reaching.bindings(subject) if isinstance(subject, ast.Name) else ():
            if isinstance(binding, ast.arg):
                for call, callee in self._tracer.calls.callers(owner_of(binding)):
                    given = argument_for(binding, callee, call)
                    yield from self.of(given) if given else ()
            elif tree.function_of(binding) is not tree.function_of(statement) and (
                value := tree.assigned_value(binding)
            ):
                yield from self.of(value) if not self._tracer.containers.growths(value) else ()

    def _in_block(self, subject: ast.expr, block: list[ast.stmt]) -> _Search:
        for statement in reversed(block):
            if (yield from self._in_statement(subject, statement)):
                return True
        return False

    def _in_statement(self, subject: ast.expr, statement: ast.stmt) -> _Search:
        if isinstance(statement, ast.If):
            covered = []
            for branch in (statement.body, statement.orelse):
                covered.append(tree.always_exits(branch) or (yield from self._in_block(subject, branch)))
            return all(covered)
        if isinstance(statement, ast.With | ast.AsyncWith | ast.Try):
            return (yield from self._in_block(subject, statement.body))
        if isinstance(statement, tree.Def | ast.ClassDef):
            return False
        mentions = [
            n for n in ast.walk(statement) if isinstance(n, type(subject)) and tree.dotted(n) == tree.dotted(subject)
        ]
        if isinstance(statement, tree.Loop):
            # How often a loop adds to the list is not known, so what stands last is not either.
            return any(growth_at(mention) for mention in mentions)
        for mention in mentions:
            if growth := growth_at(mention):
                is_last = tree.called_name(growth.node) != "insert"
                yield from () if not is_last else self.of(growth.added) if growth.many else [growth.added]
                return is_last
            if value := tree.assigned_value(mention):
                yield from self.of(value)
                return True
            if (tree.method_call(mention) or [""])[0] in ("pop", "clear"):
                return True
        return (yield from self._in_callee(subject, statement, mentions))

    def _in_callee(self, subject: ast.expr, statement: ast.stmt, mentions: list[ast.expr]) -> _Search:
        tracer = self._tracer
        call = getattr(statement, "value", None)
        call = call.value if isinstance(call, ast.Await) else call
        if not isinstance(call, ast.Call) or call in self._seen:
            return False
        self._seen.add(call)
        lists = {value.node for value in tracer.values(subject) if isinstance(value, Built)}
        for callee in tracer.calls.callees(tracer.calls.invocation(call))[:1]:
            body_scope(callee.node)
            inner = [read for m in mentions for read in tracer.calls.reads_inside(m)]
            same = (
                a for a in tracer.flow.all_aliases(lists) if tree.function_of(a) is callee.node and tree.is_plain(a)
            )
            if isinstance(callee.node, tree.Def) and (name := next(iter(inner or same), None)):
                return (yield from self._in_block(name, callee.node.body))
        return False

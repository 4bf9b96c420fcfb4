"""Where a request's reply goes: as a whole, as its content, and block by block."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property

from fable_migrate.analysis import tree
from fable_migrate.analysis.evaluation import Record, assuming
from fable_migrate.analysis.helper_calls import helper_called
from fable_migrate.analysis.scopes import body_scope
from fable_migrate.analysis.tracing.calls import is_receiver
from fable_migrate.analysis.tracing.containers import copied_from
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tree import parent

DUMPS = ("model_dump", "to_dict", "dict", "to_param")


def thinking_block() -> Record:
    """A thinking block as the target sends it by default: signed, with empty text."""
    block = Record(type="thinking", thinking="", signature="signed")
    block.class_name = "ThinkingBlock"
    return block


def results_of(tracer: Tracer, holders: Iterable[ast.AST], *methods: str) -> list[ast.expr]:
    """Everywhere that the result of calling one of `methods` on any of `holders` goes."""
    calls = filter(None, map(tree.method_call, holders))
    return tracer.flow.all_aliases(call for name, call in calls if name in methods)


def parsed_json(tracer: Tracer, holders: list[ast.expr]) -> list[ast.expr]:
    """Everywhere that the JSON in an HTTP response or a stream of bytes goes."""
    holders = [*holders, *results_of(tracer, holders, "raise_for_status")]
    raw = [*holders, *tracer.flow.fields(holders, "text", "content", "data"), *results_of(tracer, holders, "read")]
    raw += results_of(tracer, raw, "decode")
    loads = [call for node in raw if (call := parent(node)) and tree.called_name(call) in ("loads", "load")]
    return [*results_of(tracer, holders, "json"), *tracer.flow.all_aliases(loads)]


class Reply:
    def __init__(self, tracer: Tracer, origins: list[ast.AST], returns_to: ast.Call | None = None) -> None:
        """`returns_to` is the one call of a wrapper that this reply is for."""
        self._tracer = tracer
        self._returns_to = returns_to
        self.origins = origins

    @cached_property
    def wholes(self) -> list[ast.expr]:
        flow, call = self._tracer.flow, self._returns_to
        found = [a for o in self.origins for a in (flow.aliases_within(o, call) if call else flow.aliases(o))]
        found += results_of(self._tracer, found, *DUMPS)
        found += parsed_json(self._tracer, results_of(self._tracer, found, "model_dump_json", "to_json"))
        return [node for node in dict.fromkeys(found) if not isinstance(getattr(node, "ctx", None), ast.Store)]

    @cached_property
    def messages(self) -> list[ast.expr]:
        """The objects that have the `content`. Converse nests it."""
        flow = self._tracer.flow
        return [*self.wholes, *flow.fields(flow.fields(self.wholes, "output"), "message")]

    @cached_property
    def contents(self) -> list[ast.expr]:
        flow = self._tracer.flow
        found = flow.fields(self.messages, "content")
        users = (tree.method_call(node) or ("", parent(node)) for node in found)
        copies = [call for _, call in users if isinstance(call, ast.Call) and copied_from(call) in found]
        return list(dict.fromkeys([*found, *flow.all_aliases(copies)]))

    @cached_property
    def content_set(self) -> frozenset[ast.AST]:
        return frozenset(self.contents)

    def holds_objects(self, content: ast.expr) -> bool:
        """Whether the blocks are the SDK's objects, and not dicts."""
        reads = (read[0] for read in map(tree.read_from, self.messages) if read and read[1] == "content")
        by_key = (read for read in reads if not isinstance(read, ast.Attribute) and tree.called_name(read) != "getattr")
        return not any(content in self._tracer.flow.aliases(read) for read in by_key)

    @cached_property
    def blocks(self) -> list[ast.expr]:
        return self._tracer.flow.members(self.contents)

    @property
    def is_used(self) -> bool:
        """False for a ping: nothing reads the content, or hands the reply to code out of sight."""
        return bool(self.contents) or any(map(self._escapes, self.wholes))

    def _escapes(self, node: ast.expr) -> bool:
        above = parent(node)
        if read := tree.read_from(node):
            return read[1] not in ("usage", "model", "id", "stop_reason", "error", "type")
        if isinstance(above, ast.Return):
            function = tree.function_of(above)
            return function is not None and not self._tracer.calls.callers(function)
        is_kept = isinstance(above, ast.Expr | ast.Assign | ast.AnnAssign | ast.Await | ast.Compare | ast.Lambda)
        return not (is_kept or tree.is_tested(node))

    def thinking_passes(self, node: ast.AST, blocks: Iterable[ast.AST]) -> bool | None:
        """Whether `node` runs when the expressions in `blocks` hold a thinking block."""
        evaluator = assuming(self._tracer, blocks, thinking_block())
        return evaluator.passes([*tree.guards(node), *case_guards(node)])

    def with_thinking(self, node: ast.expr, blocks: Iterable[ast.AST]) -> object:
        """The expression's value when those in `blocks` hold a thinking block."""
        return assuming(self._tracer, blocks, thinking_block()).value(node)

    def loops(
        self, contents: list[ast.expr] | None = None
    ) -> Iterator[tuple[ast.For | ast.AsyncFor | ast.comprehension, ast.expr]]:
        """Each loop over the content, with its target."""
        for content in self.contents if contents is None else contents:
            loop = parent(content)
            if isinstance(loop, ast.For | ast.AsyncFor | ast.comprehension) and loop.iter is content:
                yield loop, loop.target

    def mappings(self) -> Iterator[tuple[ast.expr, tree.Callable, list[ast.expr]]]:
        """Each content that goes through `map`, the function that is mapped, and where that reads its block."""
        calls = self._tracer.calls
        for content in self.contents:
            call = parent(content)
            if isinstance(call, ast.Call) and tree.called_name(call) == "map" and call.args[1:] == [content]:
                for callee in calls.callees(calls.invocation(call)):
                    body_scope(callee.node)
                    for block in [p for p in callee.node.args.args if not is_receiver(p)][:1]:
                        yield content, callee.node, self.block_uses(block)

    def block_uses(self, target: ast.expr | ast.arg) -> list[ast.expr]:
        """Where a loop's block goes while it is being handled: its reads, and those in functions it is passed to."""
        tracer = self._tracer
        name = target.arg if isinstance(target, ast.arg) else getattr(target, "id", "")
        reads: list[ast.expr] = list(tracer.reaching.reads(target, name)) if name else []
        for read in reads:
            is_passed = isinstance(parent(read), ast.Call) and not helper_called(parent(read)) and len(reads) < 200
            if is_passed and self.thinking_passes(read, reads) is not False:
                reads += [found for found in tracer.calls.reads_inside(read) if found not in reads]
        return reads

    def reads(self, field: str) -> list[ast.expr]:
        """Where a field of any block is read."""
        return [found[0] for block in self.blocks if (found := tree.read_from(block)) and found[1] == field]


def case_guards(node: ast.AST) -> Iterator[tuple[ast.expr, bool]]:
    """The `case "text":` arms around a node, as comparisons."""
    for above, _ in tree.enclosing(node):
        match = parent(above)
        if isinstance(above, ast.match_case) and isinstance(match, ast.Match):
            for case in match.cases[: match.cases.index(above) + 1]:
                if options := [p.value for p in ast.walk(case.pattern) if isinstance(p, ast.MatchValue)]:
                    test = ast.Compare(match.subject, [ast.In()], [ast.Constant(tuple(map(tree.literal, options)))])  # type: ignore[arg-type]
                    yield test, case is above
                elif classes := [p.cls for p in ast.walk(case.pattern) if isinstance(p, ast.MatchClass)]:
                    yield ast.Call(ast.Name("isinstance"), [match.subject, ast.Tuple(classes)], []), case is above

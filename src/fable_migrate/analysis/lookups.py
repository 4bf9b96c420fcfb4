"""Where a model ID that moves is looked up, compared or pinned."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fable_migrate.analysis import tree
from fable_migrate.analysis.evaluation import MURKY, Unknown
from fable_migrate.analysis.models import Selection
from fable_migrate.analysis.replies import results_of
from fable_migrate.analysis.scopes import is_test_path, module_of, source_text
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.containers import copied_from
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Class
from fable_migrate.analysis.tree import parent
from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.results import Place

_NAME_TESTS = ("startswith", "endswith", "search", "match", "fullmatch")
_ALLOWLIST = re.compile(r"(?i)(?:^|\.)_?(?:allow(?:ed|list)|approved|valid|available|known|supported)(?:_models?)?$")
_PINNED_ARGUMENT = re.compile(
    r"""assert.*\[["'](?:tool_choice|temperature|thinking|max_tokens)["']\]|content\[0\]\.\w+ = """
)
"""An assertion about an argument that is rewritten, or a mock that answers only a read by position."""


@dataclass(frozen=True)
class Lookup:
    table: ast.expr
    old: ast.expr | None
    """The old model's key or element."""
    use: ast.AST
    new_id: str
    fails: bool
    """A model without an entry raises an error."""
    is_allowlist: bool


def _holders(survey: Survey, selection: Selection) -> list[ast.expr]:
    tracer = survey.tracer
    found = list(tracer.flow.aliases(selection.origin.node))
    replies = [whole for request in survey.reached[selection] for whole in request.reply.wholes]
    found += tracer.flow.fields(replies, "model") + tracer.flow.fields(found, "value")
    found += results_of(tracer, found, "lower", "strip")
    return [node for node in dict.fromkeys(found) if not module_of(node).is_test]


def lookups(survey: Survey, selection: Selection) -> Iterator[Lookup]:
    assert selection.target
    tracer, new_id = survey.tracer, selection.id.respell(selection.target)
    for holder in _holders(survey, selection):
        if isinstance(match := parent(holder), ast.Match):
            yield from _missing_case(match, selection, new_id)
        for source, use, fails, is_allowlist in _uses(tracer, holder):
            for table in _tables(tracer, source):
                keys = (
                    list(filter(None, table.keys)) if isinstance(table, ast.Dict) else getattr(table, "elts", [table])
                )
                texts = {key: tracer.constant(key) for key in keys}
                old = next((key for key, text in texts.items() if text == selection.id.text), None)
                is_model_table = any(isinstance(text, str) and parse_model_id(text) for text in texts.values())
                moves_along = old is not None and selection.origin in tracer.values(old)
                if new_id in texts.values() or not is_model_table or (moves_along and not isinstance(table, ast.Dict)):
                    continue
                is_live = all(request.reaches(use) is not False for request in survey.reached[selection])
                if (old and selection.changes) or (fails and is_live and not selection.changes):
                    yield Lookup(table, old, use, new_id, fails and not moves_along, is_allowlist)


def _missing_case(match: ast.Match, selection: Selection, new_id: str) -> Iterator[Lookup]:
    patterns = (node for case in match.cases for node in ast.walk(case.pattern))
    values = [pattern.value for pattern in patterns if isinstance(pattern, ast.MatchValue)]
    ids = {text: value for value in values if isinstance(text := tree.literal(value), str) and parse_model_id(text)}
    has_default = isinstance(match.cases[-1].pattern, ast.MatchAs)
    fails = tree.turns_away(match.cases[-1].body if has_default else tree.following(match)[:1])
    if ids and new_id not in ids and (fails or (selection.changes and selection.id.text in ids)):
        first = next(iter(ids.values()))
        yield Lookup(first, first, match.subject, new_id, fails, is_allowlist=False)


def _uses(tracer: Tracer, holder: ast.expr) -> Iterator[tuple[ast.expr, ast.AST, bool, bool]]:
    """Each table that `holder` is looked up in, the place, whether a miss fails, and whether it is an allowlist."""
    above = parent(holder)
    if isinstance(above, ast.Subscript) and above.slice is holder and _must_be_there(above):
        handlers = (h for attempt, _ in tree.enclosing(above) if isinstance(attempt, ast.Try) for h in attempt.handlers)
        is_caught = any(h.type and re.search("KeyError|LookupError", tree.shape(h.type)) for h in handlers)
        is_checked = is_caught or any(" in " in source_text(test) for test, _ in tree.guards(above))
        yield above.value, above, not is_checked, False
    elif isinstance(above, ast.Call) and isinstance(above.func, ast.Attribute) and above.args[:1] == [holder]:
        if above.func.attr in ("get", "index"):
            yield above.func.value, above, above.func.attr == "index", above.func.attr == "index"
    elif isinstance(above, ast.Compare) and above.left is holder and isinstance(above.ops[0], ast.In | ast.NotIn):
        refuses = _refuses_others(above)
        yield (
            above.comparators[0],
            above,
            refuses,
            refuses or bool(_ALLOWLIST.search(tree.dotted(above.comparators[0]))),
        )
    option = parent(above) if isinstance(above, ast.keyword) and above.arg == "default" else None
    if isinstance(option, ast.Call):
        kind = tree.keyword(option, "type")
        choices = kind.args[0] if isinstance(kind, ast.Call) and kind.args else tree.keyword(option, "choices")
        yield from [(choices, option, True, True)] if choices else []
    for annotation in _annotations(tracer, holder):
        yield from ((node.slice, node, True, True) for node in _literal_types(tracer, annotation))


def _must_be_there(item: ast.Subscript) -> bool:
    return isinstance(item.ctx, ast.Load) or isinstance(parent(item), ast.AugAssign)


def _refuses_others(test: ast.Compare) -> bool:
    statement = tree.statement_of(test)
    if not isinstance(statement, ast.If):
        return isinstance(statement, ast.Assert) and isinstance(test.ops[0], ast.In)
    block = statement.body if isinstance(test.ops[0], ast.NotIn) else statement.orelse
    exits = bool(block) and tree.called_name(getattr(block[-1], "value", None)) in ("exit", "error", "abort")
    return statement.test is test and (exits or tree.turns_away(block))


def _annotations(tracer: Tracer, holder: ast.expr) -> list[ast.expr]:
    above = parent(holder)
    bindings = (
        tracer.reaching.bindings(holder) if isinstance(holder, ast.Name) and isinstance(holder.ctx, ast.Load) else []
    )
    owners: list[ast.AnnAssign] | list[ast.arg] = (
        [above] if isinstance(above, ast.AnnAssign) else [b for b in bindings if isinstance(b, ast.arg)]
    )
    fields = _fields_set_by(tracer, above) if isinstance(above, ast.keyword) else []
    return [owner.annotation for owner in (*owners, *fields) if owner.annotation]


def _fields_set_by(tracer: Tracer, keyword: ast.keyword) -> list[ast.AnnAssign]:
    call = parent(keyword)
    kinds = tracer.kinds.of(call.func) if isinstance(call, ast.Call) else ()
    statements = (statement for kind in kinds if isinstance(kind, Class) for statement in kind.node.body)
    return [s for s in statements if isinstance(s, ast.AnnAssign) and tree.dotted(s.target) == keyword.arg]


def _literal_types(tracer: Tracer, annotation: ast.expr) -> Iterator[ast.Subscript]:
    for node in ast.walk(annotation):
        if isinstance(node, ast.Subscript) and tree.dotted(node.value).endswith("Literal"):
            yield node
        elif isinstance(node, ast.Name):
            for value in filter(None, map(tree.assigned_value, tracer.reaching.bindings(node))):
                yield from _literal_types(tracer, value) if isinstance(value, ast.Subscript | ast.BinOp) else ()


def _tables(tracer: Tracer, source: ast.expr, depth: int = 0) -> Iterator[ast.expr]:
    if isinstance(source, ast.Constant):
        yield source
    for value in tracer.values(source):
        if isinstance(value, Built) and isinstance(value.node, ast.Dict | ast.List | ast.Set | ast.Tuple):
            yield value.node
        elif isinstance(value, Built) and depth < 3:
            keys_of = value.node.func.value if tree.called_name(value.node) == "keys" else None  # type: ignore[attr-defined]
            if inner := copied_from(value.node) or keys_of:
                yield from _tables(tracer, inner, depth + 1)


def changed_tests(survey: Survey, selection: Selection) -> Iterator[ast.expr]:
    """The tests of the model's name that the new ID answers differently, or that search a table by prefix."""
    assert selection.target
    request = survey.reached[selection][0]
    old, new = request.evaluator(selection.id), request.evaluator(selection.id.respell(selection.target))
    for holder in _holders(survey, selection):
        test = (tree.method_call(holder) or ("", parent(holder)))[1]
        if isinstance(test, ast.Call) and tree.shape(test).endswith(".split('-')"):
            yield test
        is_membership = (
            isinstance(test, ast.Compare) and test.left is holder and isinstance(test.ops[0], ast.In | ast.NotIn)
        )
        if (
            isinstance(test, ast.expr)
            and (isinstance(test, ast.Compare) or tree.called_name(test) in _NAME_TESTS)
            and not is_membership
        ):
            whole = next(
                (a for a, _ in tree.enclosing(test) if tree.called_name(a) == "any" and isinstance(a, ast.expr)), test
            )
            before, after = old.value(whole), new.value(whole)
            if not isinstance(before, Unknown) and not isinstance(after, Unknown):
                yield from [whole] if bool(before) != bool(after) else []
            elif after is MURKY and _searches_table(survey.tracer, test, selection):
                yield test


def _searches_table(tracer: Tracer, test: ast.expr, selection: Selection) -> bool:
    assert selection.target
    sides = [*getattr(test, "args", ()), *([test.left] if isinstance(test, ast.Compare) else [])]
    words = [str(word) for side in sides if isinstance(side, ast.Name) for word in tracer.constants(side) or ()]
    new_id = selection.id.respell(selection.target)
    return (
        len(words) > 1
        and any(word in selection.id.text for word in words)
        and not any(w in new_id and selection.target.family in w for w in words)
    )


def pinning_tests(survey: Survey) -> Iterator[Place]:
    """The first line in each test file that asserts something which this run changes."""
    moved = {selection.id.text for selection in survey.reached if selection.changes}
    if not moved:
        return
    project = survey.project
    tests = [path for path in project.python_paths if is_test_path(path)]
    asserted = re.compile(rf"""assert.*["'](?:{"|".join(map(re.escape, sorted(moved)))})["']""")
    relevant = {*survey.tracer.codebase.claude_paths, *project.containing(".messages.", within=tests)}
    pinning = project.containing(*moved, "call_args", "content[0].", within=tests)
    for module in survey.tracer.codebase.modules([path for path in pinning if path in relevant]):
        if match := asserted.search(module.source.text) or _PINNED_ARGUMENT.search(module.source.text):
            yield module.source.place(*match.span())

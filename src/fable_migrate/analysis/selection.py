"""Decides which written model IDs move, and says why one that could move stays."""

from __future__ import annotations

import ast
import re

from fable_migrate.analysis import tree
from fable_migrate.analysis.models import Selection
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import module_of, source_text
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Const
from fable_migrate.analysis.tree import parent
from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.api.models import MODELS, TARGETS, Model

_FALLBACK = re.compile(r"fall_?back|backup", re.IGNORECASE)
_LABEL = re.compile(r"(?:display_?)?(?:name|label|title|alias)")
_PRICE = re.compile(r"pric(?:e|ing)|cost_per|per_(?:m|1)|(?:in|out)put_cost")
_MENU = 3
"""A list of this many IDs is a menu or a registry."""
_ENVIRONMENT_READS = ("get", "getenv")


def destination(model: Model, target: Model, sources: frozenset[str]) -> Model | None:
    """The target that a model's requests run on after this run; None if they stay on another model."""
    twins = (m for m in MODELS if m.family == model.family == "mythos" and m.version == target.version)
    target = next(twins, target)
    if model is target or (model in TARGETS.values() and model.version == target.version):
        return model
    if any((named := parse_model_id(source)) and named.model == model for source in sources):
        return target
    if model.newer or model.version >= target.version:
        return None
    wanted = {
        "opus",
        "fable",
        "mythos",
        *sources,
        *(("sonnet", "haiku", "claude", "instant") if "all" in sources else ()),
    }
    return target if model.family in wanted else None


def reason_to_stay(tracer: Tracer, selection: Selection, requests: list[Request], decided: list[Selection]) -> str:
    """`requests` are those that the ID reaches; `decided` are the selections that are known to move."""
    origin, family = selection.origin, selection.id.model.family
    if origin.config:
        if origin.config.is_private:
            return "it is set in a private environment file, which is never edited"
        if any(_FALLBACK.search(key) for key in origin.config.keys):
            return "it is a fallback"
        is_named = not origin.config.is_environment and any(family in key.lower() for key in origin.config.keys)
        return f"it is picked by the name `{family}`" if is_named else ""
    names = (name for name in _picking_names(tracer, origin.node) if family in name.lower() or name == family[0])
    if name := next(names, None):
        return f"it is picked by the model's own name, `{name}`"
    if (enum := _enum_of(tracer, origin.node)) and any(map(tracer.calls.invoked, tracer.objects.constructions(enum))):
        return "its enum member is looked up by value, where the old ID can still arrive"
    if _describes_model(origin.node, family):
        return "it stands in a record with the model's name or prices"
    if _is_fallback(tracer, origin.node, requests) or all(request.method == "fallback" for request in requests):
        return "it is a fallback for when another model fails"
    if _stands_in_menu(tracer, origin.node):
        return "it is one of a list of models"
    if _would_collide(tracer, selection, decided):
        return "it would become equal to another entry"
    return ""


def _picking_names(tracer: Tracer, node: ast.AST) -> list[str]:
    """The keys, enum members and tested strings that lead to the ID, and a constant named for its version."""
    names: list[str] = []
    record = _record_of(node)
    is_declared = tree.called_name(record)[:1].isupper() and not tree.function_of(node)
    holders = tracer.flow.all_aliases([node, record] if record and is_declared else [node])
    names += [tree.dotted(tree.assigned_target(record) or record)] if record and is_declared else []
    for place in [node, *(alias for alias in holders if isinstance(parent(alias), ast.Dict | ast.Return))]:
        for above, child in tree.enclosing(place):
            if isinstance(above, ast.Dict) and child in above.values:
                key = above.keys[above.values.index(child)]
                names += [source_text(key).strip("\"'")] if key else []
            elif isinstance(above, ast.stmt):
                break
    tests = (test for test, wanted in tree.guards(node) if wanted and isinstance(test, ast.Compare))
    names += [str(tree.literal(n)) for test in tests for n in ast.walk(test) if isinstance(tree.literal(n), str)]
    if isinstance(target := tree.assigned_target(node), ast.Name):
        if _enum_of(tracer, node) or re.search(r"\d", target.id):
            names.append(target.id)
    elif isinstance(target, ast.Subscript):
        names.append(source_text(target.slice))
    return names


def _record_of(node: ast.AST) -> ast.AST | None:
    """The dict or call that has the ID as one of its fields."""
    above = parent(node)
    record = parent(above) if isinstance(above, ast.keyword) else above
    return record if isinstance(record, ast.Dict | ast.Call) else None


def _describes_model(node: ast.AST, family: str) -> bool:
    record = _record_of(node)
    keys = [*(given.arg for given in getattr(record, "keywords", ())), *map(tree.literal, getattr(record, "keys", ()))]
    fields = {key: tree.dict_item(record, key) for key in keys if isinstance(key, str)}
    labels = (tree.literal(value) for key, value in fields.items() if value is not node and _LABEL.fullmatch(key))
    return any(map(_PRICE.search, fields)) or any(family in str(label).lower() for label in labels)


def _enum_of(tracer: Tracer, node: ast.AST) -> ast.ClassDef | None:
    cls = parent(tree.statement_of(node))
    return cls if isinstance(cls, ast.ClassDef) and tracer.objects.inherits(cls, "Enum") else None


def _is_fallback(tracer: Tracer, node: ast.AST, requests: list[Request]) -> bool:
    holder = parent(node)
    if isinstance(holder, ast.Call) and tree.called_name(holder) in _ENVIRONMENT_READS:
        holder = parent(holder)
    target = getattr(holder, "targets", [getattr(holder, "target", None)])[0]
    name = holder.arg or "" if isinstance(holder, ast.keyword) else tree.dotted(target) if target else ""
    has_primary = any(len(request.models.selections) > 1 for request in requests)
    if _FALLBACK.search(name) and (has_primary or any(map(_in_handler, tracer.flow.aliases(node)))):
        return True
    if isinstance(holder, ast.List | ast.Tuple) and node is not holder.elts[0]:
        return _is_tried_in_turn(tracer, holder)
    is_retry = [a for a in tracer.flow.aliases(node) if isinstance(parent(a), ast.keyword | ast.Call | ast.Assign)]
    attempts = (above.body for above, _ in tree.enclosing(node) if isinstance(above, ast.Try))
    tried = (tree.literal(inner) for body in attempts for s in body for inner in ast.walk(s) if inner is not node)
    if tree.literal(node) in tried:
        return False
    return _in_handler(node) or (len(is_retry) > 1 and all(map(_in_handler, is_retry[1:])))


def _in_handler(node: ast.AST) -> bool:
    handlers = (above for above, _ in tree.enclosing(node) if isinstance(above, ast.ExceptHandler))
    return any(
        not re.search(r"Import|Key|File|OS|Value|Attribute", ast.unparse(h.type) if h.type else "") for h in handlers
    )


def _is_tried_in_turn(tracer: Tracer, models: ast.expr) -> bool:
    loops = [loop for alias in tracer.flow.aliases(models) if isinstance(loop := parent(alias), ast.For)]
    attempts = [statement for loop in loops for statement in loop.body if isinstance(statement, ast.Try)]
    return any(tree.walk_body(attempt, ast.Return) or tree.walk_body(attempt, ast.Break) for attempt in attempts)


def _stands_in_menu(tracer: Tracer, node: ast.AST) -> bool:
    record, siblings = _record_of(node), module_of(node).source.tree.body
    if tree.called_name(record)[:1].isupper() and tree.statement_of(node) in siblings:
        presets = [s for s in siblings if tree.called_name(getattr(s, "value", None)) == tree.called_name(record)]
        if _ids_in(ast.Module(presets, [])) > _MENU:
            return True
    row = node
    while isinstance(parent(row), ast.Dict | ast.keyword | ast.Call | ast.Tuple) and _ids_in(parent(row)) == 1:
        row = parent(row) or row
    rows = parent(row)
    if isinstance(rows, ast.Dict) and node in rows.keys:
        return True
    if not isinstance(rows, ast.List | ast.Tuple | ast.Set) or _ids_in(rows) < _MENU:
        return False
    is_unpacked = isinstance(tree.assigned_target(rows), ast.Tuple)
    return not is_unpacked and not (row is rows.elts[0] and _is_tried_in_turn(tracer, rows))


def _ids_in(node: ast.AST | None) -> int:
    texts = {tree.literal(inner) for inner in ast.walk(node)} if node else set()
    return sum(isinstance(text, str) and parse_model_id(text) is not None for text in texts)


def _would_collide(tracer: Tracer, selection: Selection, decided: list[Selection]) -> bool:
    """Whether an enum, dict or comparison tells this ID from one that is, or becomes, the same target."""
    node = selection.origin.node
    rivals: list[ast.expr] = []
    if enum := _enum_of(tracer, node):
        rivals += [statement.value for statement in enum.body if isinstance(statement, ast.Assign)]
    for alias in tracer.flow.aliases(node):
        above = parent(alias)
        if (
            not isinstance(above, ast.Dict | ast.List | ast.Tuple | ast.Set | ast.Compare)
            or len(tracer.rough.values(alias)) > 1
        ):
            continue
        if isinstance(above, ast.Dict) and alias in above.keys:
            rivals += filter(None, above.keys)
        elif isinstance(above, ast.List | ast.Tuple | ast.Set) and not isinstance(
            tree.assigned_target(above), ast.Tuple
        ):
            rivals += above.elts
        elif isinstance(above, ast.Compare):
            rivals += [above.left, *above.comparators]
    moved = {
        other.origin.node
        for other in decided
        if other.target is selection.target and other.id != selection.id and other.id.prefix == selection.id.prefix
    }
    for value in (value for rival in rivals for value in tracer.rough.values(rival) if not isinstance(value, Built)):
        other = parse_model_id(str(value.value)) if isinstance(value, Const) else None
        if value.node in moved or (other and other.model is selection.target and other.prefix == selection.id.prefix):
            return True
    return False

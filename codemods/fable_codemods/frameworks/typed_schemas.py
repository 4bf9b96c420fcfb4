"""Judges whether a class's fields survive as the schema of a structured output.

The libraries close every object on the way, so a free-form field would come back empty without any error.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Class
from fable_migrate.rewrite.code import Refusal
from fable_migrate.rewrite.intents import Refuse

_SCALARS = frozenset({"str", "int", "float", "bool", "date", "datetime", "time", "UUID", "EmailStr"})
_LISTS = ("list", "List", "Sequence")
_MOST_OPTIONAL = 16
"""The API's limit on unions, the lower of the two that an optional field counts against."""


def why_not_native(tracer: Tracer, schema: ast.expr) -> Refuse | None:
    try:
        optional = set(_of_classes(tracer, schema, ()))
    except Refusal as refusal:
        return Refuse(str(refusal), refusal.node)
    return Refuse("its schema has too many optional fields", schema) if len(optional) > _MOST_OPTIONAL else None


def _of_classes(tracer: Tracer, name: ast.expr, inside: tuple[ast.ClassDef, ...]) -> Iterator[ast.stmt]:
    """Yields the fields that are optional or unions."""
    for value in tracer.values(name):
        if not isinstance(value, Class):
            raise Refusal(f"`{tree.shape(name)[:60]}` may have no fixed set of fields", name)
        if value.node in inside:
            raise Refusal("its schema is recursive", name)
        if tracer.objects.inherits(value.node, "Enum"):
            continue
        if tracer.objects.inherits(value.node, "RootModel") or "allow" in _settings(value.node):
            raise Refusal(f"`{value.node.name}` has no fixed set of fields", name)
        for cls in tracer.objects.lineage(value.node):
            for field in (statement for statement in cls.body if isinstance(statement, ast.AnnAssign)):
                yield from [field] if _has_default(field) else []
                yield from _of_type(tracer, field.annotation, (*inside, value.node))


def _settings(cls: ast.ClassDef) -> set[object]:
    """The values given as `extra`, in any of pydantic's spellings."""
    given = (tree.dict_item(node, "extra") for node in ast.walk(cls))
    nested = (node.value for node in ast.walk(cls) if isinstance(node, ast.Assign | ast.keyword))
    return {tree.literal(value) for value in (*given, *nested)}


def _has_default(field: ast.AnnAssign) -> bool:
    if isinstance(field.value, ast.Call) and tree.called_name(field.value) == "Field":
        default = tree.argument(field.value, 0, "default", "default_factory")
        return default is not None and tree.literal(default) is not ...
    return field.value is not None


def _of_type(tracer: Tracer, annotation: ast.expr, inside: tuple[ast.ClassDef, ...]) -> Iterator[ast.stmt]:
    parts: list[ast.expr] = []
    if isinstance(annotation, ast.BinOp):
        yield tree.statement_of(annotation)
        parts = [annotation.left, annotation.right]
    elif isinstance(annotation, ast.Subscript):
        kind = tree.dotted(annotation.value).rpartition(".")[2]
        given = annotation.slice.elts if isinstance(annotation.slice, ast.Tuple) else [annotation.slice]
        if kind in ("Optional", "Union"):
            yield tree.statement_of(annotation)
        elif kind not in ("Annotated", "Literal", *_LISTS):
            raise Refusal(f"a field of type `{kind}` cannot be expressed in a structured output", annotation)
        parts = {"Annotated": given[:1], "Literal": []}.get(kind, given)
    elif tree.shape(annotation) != "None" and tree.dotted(annotation).rpartition(".")[2] not in _SCALARS:
        yield from _of_classes(tracer, annotation, inside)
    for part in parts:
        yield from _of_type(tracer, part, inside)

"""Decides whether the API would compile a request's schemas for `strict` tools.

Source: https://platform.claude.com/docs/en/build-with-claude/structured-outputs. A keyword that the
page lists neither way counts as refused.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

MAX_STRICT_TOOLS = 20
MAX_OPTIONAL_PARAMETERS = 24
MAX_UNION_PARAMETERS = 16
_WIDEST_REPEAT = 100  # The docs refuse a "large" {n,m} without giving a number.

_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"}
_BOUNDS |= {"maxItems", "uniqueItems", "minProperties", "maxProperties"}
_SHAPES = {"type", "enum", "const", "anyOf", "allOf", "$ref"}
_DEFINITIONS = ("$defs", "definitions")
_ACCEPTED = {*_SHAPES, *_DEFINITIONS, "properties", "required", "additionalProperties", "items", "minItems"}
_ACCEPTED |= {"format", "pattern", "default", "title", "description"}

_NAMED_CHILDREN = ("properties", "patternProperties", *_DEFINITIONS)
_CHILDREN = ("items", "prefixItems", "additionalProperties", "anyOf", "allOf", "oneOf", "not", "if", "then", "else")
_CONTAINERS = {"required": list, "enum": list, "anyOf": list, "allOf": list, "items": dict, "$ref": str, "pattern": str}
_CONTAINERS |= dict.fromkeys(_NAMED_CHILDREN, dict)
# Escapes and classes are matched whole, so that `\\b` and `[(?=]` are not taken for operators.
_PATTERN_TOKEN = re.compile(
    r"(?P<refused>\\[1-9bBk]|\(\?(?:<?[=!]|P=))|\\.|\[(?:\\.|[^\]\\])*\]|\{(?:\d*,)?(?P<repeat>\d{1,9}),?\}"
)


def strict_obstacle(schemas: list[Schema]) -> str | None:
    """Why the API would refuse these, the input schemas of all strict tools of one request."""
    if len(schemas) > MAX_STRICT_TOOLS:
        return f"the request has {len(schemas)} strict tools, over the limit of {MAX_STRICT_TOOLS}"
    optional = unions = 0
    for root in schemas:
        for name, schema in _named_subschemas(root):
            if problem := _problem(schema, root):
                return f"{f'`{name}`' if name else 'the input'} {problem}"
            properties = schema.get("properties", {})
            optional += sum(key not in schema.get("required", ()) for key in properties)
            unions += sum("anyOf" in value or len(_types(value)) > 1 for value in properties.values())
        if recursive := _recursive_reference(root):
            return f"`{recursive}` is recursive"
    if optional > MAX_OPTIONAL_PARAMETERS:
        return f"the request has {optional} optional parameters, over the limit of {MAX_OPTIONAL_PARAMETERS}"
    if unions > MAX_UNION_PARAMETERS:
        return f"the request has {unions} union-typed parameters, over the limit of {MAX_UNION_PARAMETERS}"
    return None


def subschemas(schema: Schema) -> Iterator[Schema]:
    """`schema` and every schema written inside it, parents first. References are not followed."""
    return (found for _, found in _named_subschemas(schema))


def resolve(reference: str, root: Schema) -> Schema | None:
    """The schema that a local `$ref` points to."""
    first, *keys = reference.split("/")
    found: Any = root if first == "#" else None
    for key in keys:
        found = found.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else None


def _named_subschemas(root: Schema) -> Iterator[tuple[str, Schema]]:
    """Each schema with the name of the nearest property or definition that holds it."""
    pending = [("", root)]
    while pending:
        name, schema = pending.pop()
        yield name, schema
        children: list[tuple[str, Any]] = []
        for keyword, value in schema.items():
            if keyword in _NAMED_CHILDREN and isinstance(value, dict):
                children += value.items()
            elif keyword in _CHILDREN:
                children += [(name, child) for child in (value if isinstance(value, list) else [value])]
        pending += [child for child in reversed(children) if isinstance(child[1], dict)]


def _types(schema: Schema) -> list[Any]:
    declared = schema.get("type", [])
    return declared if isinstance(declared, list) else [declared]


def _problem(schema: Schema, root: Schema) -> str | None:
    for keyword, value in schema.items():
        if keyword in _BOUNDS or (keyword == "minItems" and value not in (0, 1)):
            return f"has the bound `{keyword}`"
        if keyword not in _ACCEPTED:
            return f"uses `{keyword}`"
        if not isinstance(value, _CONTAINERS.get(keyword, object)):
            return f"has a malformed `{keyword}`"
    members = [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *schema.get("allOf", ())]
    if not _SHAPES & schema.keys() or not all(isinstance(member, dict) for member in members):
        return "accepts a value of any type"
    if unknown := [kind for kind in _types(schema) if kind not in _TYPES]:
        return f"has the unknown type `{unknown[0]}`"
    if "object" in _types(schema) and schema.get("additionalProperties") is not False:
        if schema.get("additionalProperties") or "properties" not in schema:
            return "is a free-form object"
        return "does not set `additionalProperties` to false"
    if "array" in _types(schema) and "items" not in schema:
        return "is a list of values of any type"
    if any(isinstance(member, dict | list) for member in schema.get("enum", ())):
        return "has an object or a list in its `enum`"
    if any("$ref" in member for member in schema.get("allOf", ())):
        return "has a `$ref` inside `allOf`"
    if "$ref" in schema and resolve(schema["$ref"], root) is None:
        return f"refers to `{schema['$ref']}`, which is outside the schema"
    if "format" in schema and schema["format"] not in _FORMATS:
        return f"has the format `{schema['format']}`"
    for token in _PATTERN_TOKEN.finditer(schema.get("pattern", "")):
        if token["refused"] or int(token["repeat"] or 0) > _WIDEST_REPEAT:
            return f"has `{token[0]}` in its pattern"
    return None


def _recursive_reference(root: Schema) -> str | None:
    """The name of a definition that leads back to itself."""
    leads_to = {
        schema["$ref"]: {inner["$ref"] for inner in subschemas(target) if isinstance(inner.get("$ref"), str)}
        for schema in subschemas(root)
        if "$ref" in schema and (target := resolve(schema["$ref"], root))
    }
    for start in leads_to:
        reached: set[str] = set()
        frontier = leads_to[start]
        while frontier:
            reached |= frontier
            frontier = {further for step in frontier for further in leads_to.get(step, ())} - reached
        if start in reached:
            return str(start.rpartition("/")[2])
    return None

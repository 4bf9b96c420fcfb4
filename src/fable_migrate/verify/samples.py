"""Makes up a value that fits a JSON schema. A `pattern` is met only through `examples` or `default`."""

from __future__ import annotations

import math
from typing import Any

from fable_migrate.api.schema import Schema, resolve

_FORMATS = {
    "date-time": "2027-01-01T12:00:00Z",
    "date": "2027-01-01",
    "time": "12:00:00Z",
    "duration": "PT1H",
    "email": "sample@example.com",
    "hostname": "example.com",
    "uri": "https://example.com/",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_FULL_DEPTH = 6  # Below this, lists are empty and unions take their last choice, which ends a recursive schema.
_DEEPEST = 12


def sample(root: Schema) -> Any:
    return _sample(root, root, 0)


def _sample(schema: Any, root: Schema, depth: int) -> Any:
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return None
    if "const" in schema:
        return schema["const"]
    if choices := schema.get("enum") or schema.get("examples"):
        return choices[0]
    if schema.get("default") is not None:
        return schema["default"]
    if "$ref" in schema:
        return _sample(resolve(schema["$ref"], root), root, depth + 1)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _sample(choices[0 if depth < _FULL_DEPTH else -1], root, depth + 1)
    if "allOf" in schema:
        own = {key: value for key, value in schema.items() if key != "allOf"}
        parts = [_sample(part, root, depth + 1) for part in (*schema["allOf"], own)]
        objects = [part for part in parts if isinstance(part, dict)]
        return {key: value for part in objects for key, value in part.items()} if objects else parts[0]
    kind = schema.get("type", "object" if "properties" in schema else "string")
    return _of_type(kind[0] if isinstance(kind, list) else kind, schema, root, depth)


def _of_type(kind: str, schema: Schema, root: Schema, depth: int) -> Any:
    match kind:
        case "object":
            properties = schema.get("properties", {})
            # With nothing required, an empty input would exercise nothing.
            names = schema.get("required") or (properties if depth == 0 else ())
            return {name: _sample(properties.get(name, {}), root, depth + 1) for name in names}
        case "array":
            count = min(max(schema.get("minItems", 0), int(depth < _FULL_DEPTH)), schema.get("maxItems", math.inf))
            items = schema.get("prefixItems") or [schema.get("items", {})] * count
            return [_sample(item, root, depth + 1) for item in items]
        case "integer" | "number":
            return _number(schema, whole=kind == "integer")
        case "boolean":
            return False
        case "null":
            return None
    text = _FORMATS.get(schema.get("format", ""), "sample")
    return text.ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]


def _number(schema: Schema, *, whole: bool) -> float:
    low = max(schema.get("minimum", -math.inf), math.nextafter(schema.get("exclusiveMinimum", -math.inf), math.inf))
    high = min(schema.get("maximum", math.inf), math.nextafter(schema.get("exclusiveMaximum", math.inf), -math.inf))
    step = schema.get("multipleOf", 1)
    nearest = min(max(1, low), high) / step
    for candidate in (math.ceil(nearest) * step, math.floor(nearest) * step):
        if low <= candidate <= high:
            return int(candidate) if whole else candidate
    return float(low + high) / 2

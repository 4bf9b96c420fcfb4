import pytest

from fable_migrate.api.schema import strict_obstacle, subschemas

TEXT = {"type": "string"}


def closed(required=None, **properties):
    required = list(properties) if required is None else required
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


@pytest.mark.parametrize(
    "field",
    [
        {"type": ["string", "null"], "default": None, "title": "Name"},
        {"enum": ["a", 1, None]},
        {"const": {"minimum": 1}},
        {"anyOf": [TEXT, {"type": "null"}]},
        {"type": "array", "items": TEXT, "minItems": 1},
        {"type": "string", "format": "date"},
        {"type": "string", "pattern": r"^[A-Z(?=]{2,4}-(\d+)\\b$"},
        closed(minimum=TEXT, oneOf=TEXT),
    ],
)
def test_accepts(field):
    assert strict_obstacle([closed(field=field)]) is None


@pytest.mark.parametrize(
    ("field", "why"),
    [
        ({"type": "number", "minimum": 0}, "has the bound `minimum`"),
        ({"type": "array", "items": {"type": "string", "maxLength": 3}}, "has the bound `maxLength`"),
        ({"type": "array", "items": TEXT, "minItems": 2}, "has the bound `minItems`"),
        ({"type": "array"}, "is a list of values of any type"),
        ({"type": "object"}, "is a free-form object"),
        ({"type": "object", "properties": {}, "additionalProperties": TEXT}, "is a free-form object"),
        ({"type": "object", "properties": {"a": TEXT}}, "does not set `additionalProperties` to false"),
        ({"description": "anything"}, "accepts a value of any type"),
        ({"type": "str"}, "has the unknown type `str`"),
        ({"oneOf": [TEXT]}, "uses `oneOf`"),
        ({"enum": [[1]]}, "has an object or a list in its `enum`"),
        ({"enum": "abc"}, "has a malformed `enum`"),
        ({"allOf": [{"$ref": "#"}]}, "has a `$ref` inside `allOf`"),
        ({"$ref": "other.json"}, "refers to `other.json`, which is outside the schema"),
        ({"type": "string", "format": "phone"}, "has the format `phone`"),
        ({"type": "string", "pattern": r"(a)\1"}, r"has `\1` in its pattern"),
        ({"type": "string", "pattern": "(?<!a)b"}, "has `(?<!` in its pattern"),
        ({"type": "string", "pattern": ".{1,500}"}, "has `{1,500}` in its pattern"),
    ],
)
def test_names_the_field_and_the_obstacle(field, why):
    assert strict_obstacle([closed(score=field)]) == f"`score` {why}"


def test_a_definition_may_be_shared_but_not_recursive():
    leaf, node = {"$ref": "#/$defs/Leaf"}, {"$ref": "#/$defs/Node"}
    schema = closed(left=node, right=node) | {"$defs": {"Node": closed(leaf=leaf), "Leaf": closed(name=TEXT)}}
    assert strict_obstacle([schema]) is None
    schema["$defs"]["Leaf"] = closed(parent=node)
    assert strict_obstacle([schema]) == "`Node` is recursive"


@pytest.mark.parametrize(
    ("tool", "fitting", "what"),
    [
        (closed(a=TEXT), 20, "21 strict tools"),
        (closed([], a=TEXT, b=TEXT), 12, "26 optional parameters"),
        (closed(a={"type": ["string", "null"]}, b={"anyOf": [TEXT]}), 8, "18 union-typed parameters"),
    ],
)
def test_limits_are_summed_over_the_request(tool, fitting, what):
    assert strict_obstacle([tool] * fitting) is None
    assert what in strict_obstacle([tool] * (fitting + 1))


def test_subschemas_skips_values_that_only_look_like_schemas():
    tags = {"type": "array", "items": TEXT, "default": [{"type": "object"}]}
    schema = closed(tags=tags)
    assert list(subschemas(schema)) == [schema, tags, TEXT]

"""Reads tool definitions out of the source, to judge whether they can be strict."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any

from fable_migrate.analysis.request import Request
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Const, Frame, Value


class Computed(Exception):
    """A schema's structure is known only at run time."""


@dataclass
class Schema:
    """A schema's JSON, with the dict display behind each of its objects."""

    tracer: Tracer
    displays: dict[int, ast.Dict] = field(default_factory=dict)

    def read(self, node: ast.expr, frame: Frame | None, key: object = None, depth: int = 0) -> Any:
        values = self.tracer.values(node, frame)
        value = values[0] if len(values) == 1 else None
        if isinstance(value, Const):
            return value.value
        if isinstance(value, Built) and depth < 30:
            if isinstance(value.node, ast.Dict):
                return self._object(value, depth)
            elements = getattr(value.node, "elts", None)
            is_whole = not any(isinstance(element, ast.Starred) for element in elements or ())
            if elements is not None and is_whole and not self.tracer.containers.growths(value.node):
                return [self.read(element, value.frame, None, depth + 1) for element in elements]
        if key in ("description", "title"):
            return ""
        if key == "enum":
            return ["computed"]
        raise Computed

    def _object(self, value: Built, depth: int) -> dict[object, Any]:
        assert isinstance(value.node, ast.Dict)
        entries = self.tracer.containers.entries(value)
        is_written_out = all(isinstance(e.holder, ast.Dict) and (e.holder is value.node or e.through) for e in entries)
        if not is_written_out or any(entry.key is None for entry in entries):
            raise Computed
        found = {entry.key: self.read(entry.value, entry.frame, entry.key, depth + 1) for entry in entries}
        holders = (e.holder for e in reversed(entries) if e.key == "properties" and isinstance(e.holder, ast.Dict))
        self.displays[id(found)] = next(holders, value.node)
        return found


def tools_of(request: Request) -> list[Value]:
    containers = request.tracer.containers
    return list(dict.fromkeys(tool for option in request.options("tools") for tool in containers.iterate(option.value)))

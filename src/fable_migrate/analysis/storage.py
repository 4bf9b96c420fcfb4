"""Recognises a history that goes through a database or a file, where no value can be followed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import source_text
from fable_migrate.analysis.thinking import contents_with_thinking
from fable_migrate.analysis.tracing.values import Built, Opaque, Value
from fable_migrate.analysis.tree import parent

_LOADED = re.compile(r"(?:json|pickle|yaml)\w*\.(?:safe_)?loads?\(\)")
_NEWEST_ROWS = re.compile(r"(?i)\blimit\b|\blrange\(.*, -(?!1\))")


def is_saved(request: Request, turns: list[ast.expr]) -> bool:
    """Whether the reply's content, or a turn that holds it, is serialised whole."""
    holders = [*contents_with_thinking(request.tracer, request.reply), *request.tracer.flow.all_aliases(turns)]
    return any(tree.called_name(parent(node)) in ("dumps", "dump", "Json", "Jsonb") for node in holders)


def is_loaded(value: Value) -> bool:
    return isinstance(value, Opaque) and _LOADED.search(value.path) is not None


def loaded_lists(request: Request) -> Iterator[ast.AST]:
    """The lists of the request's messages whose turns, or their content, are deserialised."""
    tracer, containers = request.tracer, request.tracer.containers

    for option in request.options("messages"):
        for turn in containers.iterate(option.value):
            contents = (v for e in containers.field(turn, "content") for v in tracer.values(e.value, e.frame))
            if is_loaded(turn) or (isinstance(turn, Built) and any(map(is_loaded, contents))):
                yield option.value.node


def fetches_newest_rows(source: ast.AST) -> bool:
    return isinstance(source, ast.Call) and _NEWEST_ROWS.search(source_text(source)) is not None

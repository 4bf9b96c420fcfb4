"""The source of each function in `helpers/`, by name."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HELPER_MODULE = "_claude_helpers"
"""Where a package keeps the helpers that several of its modules need."""


@dataclass(frozen=True)
class Helper:
    source: str
    docstring: str


@cache
def helpers() -> dict[str, Helper]:
    found = {}
    for path in sorted(Path(__file__).with_name("helpers").glob("[a-z]*.py")):
        for block in path.read_text(encoding="utf-8").split("\n\n\n")[1:]:
            name = block.removeprefix("def ").partition("(")[0]
            found[name] = Helper(block.strip() + "\n", block.split('"""')[1])
    return found


def helpers_used(code: str) -> list[str]:
    """The helpers that `code` calls, with those that they call, in catalog order."""
    used = {name for name in re.findall(r"(?<![\w.])(_\w+)\(", code) if name in helpers()}
    for name in list(used):
        used.update(helpers_used(helpers()[name].source.partition("(")[2]))
    return [name for name in helpers() if name in used]


def helper_defined(node: ast.AST) -> str | None:
    """Which helper a definition is. Users have functions of the same names, so the docstring decides."""
    if isinstance(node, ast.FunctionDef) and (helper := helpers().get(name := node.name.rstrip("_"))):
        return name if ast.get_docstring(node) == helper.docstring else None
    return None

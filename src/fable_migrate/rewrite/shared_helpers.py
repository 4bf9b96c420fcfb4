"""Keeps one copy of the helpers in a package where several modules need them."""

from __future__ import annotations

import ast
import posixpath
from collections import defaultdict

from fable_migrate.analysis.codebase import Codebase
from fable_migrate.helper_catalog import HELPER_MODULE, helpers_used
from fable_migrate.rewrite.draft import Draft
from fable_migrate.rewrite.preamble import helper_source, helpers_missing

_SEVERAL = 3


def share_helpers(codebase: Codebase, drafts: list[Draft]) -> dict[str, str]:
    """Makes the drafts import their helpers. Returns the text of each new module, by path."""
    by_folder = defaultdict(list)
    for draft in drafts:
        names = helpers_missing(draft)
        is_free = not any(draft.module.globals(name) for name in names)
        if names and is_free and (package := _package_spelling(codebase, draft)) is not None:
            by_folder[posixpath.dirname(draft.module.path)].append((draft, package, names))
    created = {}
    for folder, users in by_folder.items():
        if len(users) < _SEVERAL or codebase.submodule(folder, HELPER_MODULE):
            continue
        for draft, package, names in users:
            draft.imports.update(dict.fromkeys((f"{package}.{HELPER_MODULE}", name) for name in names))
        style = users[0][0].style
        needed = helpers_used(" ".join(f"{name}()" for _, _, names in users for name in names))
        source = helper_source(needed, annotated=style.is_annotated).rstrip("\n")
        imports = "from typing import Any\n\n" if "Any" in source else ""
        text = f'"""Helpers for requests to Claude and its replies."""\n\n{imports}\n{source}'
        created[posixpath.join(folder, f"{HELPER_MODULE}.py")] = style.lines(style.quotes(text), "")
    return created


def _package_spelling(codebase: Codebase, draft: Draft) -> str | None:
    """How the file already imports from its own package, which makes one more such import certain to work."""
    folder = posixpath.dirname(draft.module.path)
    for statement in () if draft.source.is_notebook else draft.source.tree.body:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            return ""
        if isinstance(statement, ast.ImportFrom) and statement.module:
            parts, stem = statement.module.split("."), codebase.locate(statement.module, 0, draft.module)
            root = "/".join(stem.split("/")[: -len(parts)]) if stem else None
            if root is not None and f"{folder}/".startswith(posixpath.join(root, parts[0], "")):
                return folder.removeprefix(root).strip("/").replace("/", ".")
    return None

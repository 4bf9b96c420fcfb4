"""Keeps one copy of the helpers in a package where several modules need them."""

from __future__ import annotations

import ast
import posixpath
from collections import defaultdict
from dataclasses import dataclass

from fable_migrate.analysis.codebase import Codebase
from fable_migrate.helper_catalog import HELPER_MODULE, helpers_used
from fable_migrate.rewrite.draft import Draft
from fable_migrate.rewrite.preamble import helper_source, helpers_missing


@dataclass(frozen=True)
class _User:
    draft: Draft
    names: list[str]
    root: str | None
    """The folder that its absolute imports start from; None if it imports relatively."""


def share_helpers(codebase: Codebase, drafts: list[Draft]) -> dict[str, str]:
    """Makes the drafts import their helpers. Returns the text of each new module, by path."""
    by_package = defaultdict(list)
    for draft in drafts:
        names = helpers_missing(draft)
        if names and not any(name in draft.source.text for name in names) and (found := _own_package(codebase, draft)):
            by_package[found[0]].append(_User(draft, names, found[1]))
    created = {}
    for users in (users for users in by_package.values() if len(users) > 1):
        folder = posixpath.commonpath([posixpath.dirname(user.draft.module.path) for user in users])
        if codebase.submodule(folder, HELPER_MODULE):
            continue
        for user in users:
            user.draft.imports.update(dict.fromkeys((_spelling(user, folder), name) for name in user.names))
        style = users[0].draft.style
        needed = helpers_used(" ".join(f"{name}()" for user in users for name in user.names))
        source = helper_source(needed, annotated=style.is_annotated).rstrip("\n")
        imports = "from typing import Any\n\n" if "Any" in source else ""
        text = f'"""Helpers for requests to Claude and its replies."""\n\n{imports}\n{source}'
        created[posixpath.join(folder, f"{HELPER_MODULE}.py")] = style.lines(style.quotes(text), "")
    return created


def _spelling(user: _User, folder: str) -> str:
    if user.root is not None:
        return f"{folder.removeprefix(user.root).strip('/').replace('/', '.')}.{HELPER_MODULE}"
    return "." * user.draft.module.path.removeprefix(folder).count("/") + HELPER_MODULE


def _own_package(codebase: Codebase, draft: Draft) -> tuple[str, str | None] | None:
    """The package that the file already imports from, which makes one more such import certain, and the root."""
    folder = posixpath.dirname(draft.module.path)
    for statement in draft.source.tree.body if folder and not draft.source.is_notebook else ():
        if isinstance(statement, ast.ImportFrom) and statement.level:
            return folder, None
        if isinstance(statement, ast.ImportFrom) and statement.module:
            parts, stem = statement.module.split("."), codebase.locate(statement.module, 0, draft.module)
            root = "/".join(stem.split("/")[: -len(parts)]) if stem else None
            if root is not None and f"{folder}/".startswith(posixpath.join(root, parts[0], "")):
                return posixpath.join(root, parts[0]), root
    return None

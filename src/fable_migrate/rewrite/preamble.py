"""Gives a file the helpers and imports that its new code needs."""

from __future__ import annotations

import ast
import re
import sys
from dataclasses import replace

from fable_migrate.analysis import tree
from fable_migrate.analysis.helper_calls import helper_bound
from fable_migrate.helper_catalog import helpers, helpers_used
from fable_migrate.rewrite.draft import Draft
from fable_migrate.rewrite.splicing import Splice, indentation

_IMPORT = ast.Import | ast.ImportFrom
_ANNOTATION = re.compile(r" -> [\w\[\], ]+(?=:\n)|(?<=\w): (?:Any|str|list\[Any\])(?=[,)\n]| =)( = (?=\"))?")


def helpers_missing(draft: Draft) -> list[str]:
    """The helpers that the file's new code calls and the file does not have."""
    called = (name for splice in draft.splices for name in re.findall(r"(?<![\w.])(_\w+)\(", splice.code))
    return [name for name in dict.fromkeys(called) if name in helpers() and not _present(draft, name)]


def _local_name(draft: Draft, name: str) -> str:
    """A helper gives way to a user's function of the same name."""
    while re.search(rf"(?<![\w.]){name}\b", draft.source.text) and not any(
        map(helper_bound, draft.module.globals(name))
    ):
        name += "_"
    return name


def _present(draft: Draft, name: str) -> bool:
    return any(name == imported for _, imported in draft.imports) or bool(
        draft.module.globals(_local_name(draft, name))
    )


def helper_source(names: list[str], *, annotated: bool) -> str:
    source = "\n\n".join(helpers()[name].source for name in names)
    return source if annotated else _ANNOTATION.sub(lambda match: "=" if match[1] else "", source)


def add_helpers(draft: Draft) -> None:
    needed = helpers_used(" ".join(f"{name}()" for name in helpers_missing(draft)))
    if missing := [name for name in needed if not _present(draft, name)]:
        source = helper_source(missing, annotated=draft.style.is_annotated)
        if "Any" in source:
            draft.imports["typing", "Any"] = None
        _insert_definitions(draft, source.rstrip("\n"))
    for name in helpers():
        if name in draft.source.text and (local := _local_name(draft, name)) != name:
            renamed = (replace(s, code=re.sub(rf"(?<![\w.]){name}\(", f"{local}(", s.code)) for s in draft.splices)
            draft.splices = dict.fromkeys(renamed)


def _insert_definitions(draft: Draft, code: str) -> None:
    """Before the first function or class, or else after the imports; always before the first use."""
    source = draft.source
    first_use = min(splice.start for splice in draft.splices if helpers_used(splice.code))
    body = [statement for statement in source.tree.body if _start(draft, statement) <= first_use] or source.tree.body[
        :1
    ]
    header = [
        i for i, statement in enumerate(body[:-1]) if _is_import(statement) or (i == 0 and _is_docstring(statement))
    ]
    rest = body[header[-1] + 1 :] if header else body
    definitions = [statement for statement in rest if isinstance(statement, tree.Def | ast.ClassDef)]
    if source.is_notebook:
        rest = [statement for statement in rest if _start(draft, statement) >= source.cell_start(first_use)] or rest
        definitions = []
    offset = draft.above_comments(_start(draft, (definitions or rest)[0]))
    before = source.text[source.cell_start(offset) : offset]
    blank_lines = len(re.findall(r"\r\n|\r|\n", before[len(before.rstrip()) :])) - 1 if before.strip() else 2
    draft.insert(offset, "\n" * max(2 - blank_lines, 0) + code + "\n\n", rank=500)


def _start(draft: Draft, statement: ast.stmt) -> int:
    first = next(iter(getattr(statement, "decorator_list", ())), statement)
    return draft.source.line_start(draft.source.span(first)[0])


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _is_import(statement: ast.stmt) -> bool:
    is_guarded = isinstance(statement, ast.Try | ast.If) and isinstance(statement.body[0], _IMPORT)
    return isinstance(statement, _IMPORT) or (
        is_guarded and "__main__" not in ast.unparse(getattr(statement, "test", statement))
    )


def add_imports(draft: Draft) -> None:
    wanted: dict[str, list[str]] = {}
    for module, name in sorted(draft.imports, key=lambda pair: (pair[0], _name_order(pair[1]))):
        if not draft.module.globals(name):
            wanted.setdefault(module, []).append(name)
    body = draft.source.tree.body
    for module, names in wanted.items():
        existing = (s for s in body if isinstance(s, ast.ImportFrom) and "." * s.level + (s.module or "") == module)
        statement = next((s for s in existing if s.names[0].name != "*" and _is_kept(draft, s)), None)
        if statement and draft.source.span(statement)[1] <= min(s.start for s in draft.splices if names[0] in s.code):
            for name in names:
                _extend_import(draft, statement, name)
        else:
            _new_import(draft, module, f"from {module} import {', '.join(names)}")


def _is_kept(draft: Draft, node: ast.AST) -> bool:
    start, end = draft.source.span(node)
    return not any(splice.start <= start and end <= splice.end for splice in draft.splices)


def _name_order(name: str) -> tuple[int, str]:
    """isort's order: constants, classes, then the rest."""
    return (0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2), name.lower()


def _extend_import(draft: Draft, statement: ast.ImportFrom, name: str) -> None:
    source = draft.source
    last_start, last_end = source.span(statement.names[-1])
    is_stacked = not source.text[source.line_start(last_start) : last_start].strip()
    separator = f",{source.newline}{indentation(source, last_start)}" if is_stacked else ", "
    if later := [a for a in statement.names if _name_order(a.name) > _name_order(name) and _is_kept(draft, a)]:
        start = source.span(later[0])[0]
        draft.splices[Splice(start, start, name + separator)] = None
    else:
        draft.splices[Splice(last_end, last_end, separator + name)] = None


def _group(draft: Draft, module: str) -> int:
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names:
        return int(top != "__future__")
    return 4 if not top else 3 if top in draft.module.path.split("/") else 2


def _new_import(draft: Draft, module: str, line: str) -> None:
    """Where isort would put it, among the imports at the top."""
    body = draft.source.tree.body
    rest = body[1:] if _is_docstring(body[0]) and len(body) > 1 else body
    count = next((i for i, statement in enumerate(rest) if not isinstance(statement, _IMPORT)), len(rest))

    def order(statement: ast.stmt) -> tuple[int, bool, str]:
        if isinstance(statement, ast.ImportFrom):
            name = "." * statement.level + (statement.module or "")
            return _group(draft, name), True, name.replace("..", "!")
        return _group(draft, statement.names[0].name), False, statement.names[0].name  # type: ignore[attr-defined]

    own = (_group(draft, module), True, module)
    earlier = [statement for statement in rest[:count] if order(statement) < own]
    peers = [statement for statement in rest[:count] if order(statement)[0] == own[0]]
    if peers and peers[0] not in earlier:
        draft.before(peers[0], line)
    elif earlier:
        gap = "\n" if order(earlier[-1])[0] != own[0] else ""
        draft.after(earlier[-1], gap + line)
    else:
        offset = _start(draft, rest[0]) if count else draft.above_comments(_start(draft, rest[0]))
        draft.insert(offset, line + ("\n" if count else "\n\n"), rank=100)

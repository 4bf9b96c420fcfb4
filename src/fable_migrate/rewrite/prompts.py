"""Splits the code for a system prompt into the part that stays in `system` and the part that varies."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass

from fable_migrate.analysis import tree
from fable_migrate.analysis.prompts import CHANGE, HOLE, Outliner, varying_part
from fable_migrate.analysis.scopes import source_text
from fable_migrate.rewrite.code import quoted, ref, tight

_MARK_LENGTH = 32
_TEXT = re.compile(f"[^\n{HOLE}{CHANGE}]*")


@dataclass(frozen=True)
class Split:
    fixed: str
    """Code for the constant part; empty if there is none."""
    varying: str
    uses: tuple[ast.expr, ...]


@dataclass(frozen=True)
class _Atom:
    text: str
    """Its outline."""
    node: ast.expr | None = None
    """None for literal text, which can be cut anywhere."""
    field: str = ""
    """How it is spelled inside an f-string, if it came from one."""


def split_in_source(outliner: Outliner, node: ast.expr) -> Split | None:
    """For a concatenation or a short f-string, two expressions made of its own pieces."""
    atoms = [atom for term in tree.operands(node) for atom in _atoms(outliner, term)]
    outline = "".join(atom.text for atom in atoms)
    if CHANGE not in outline:
        return None
    cut = varying_part(outline)
    parts = [_between(atoms, 0, cut.start), _between(atoms, cut.start, cut.end), _between(atoms, cut.end, len(outline))]
    if parts[2] is None:
        parts[1:] = [_between(atoms, cut.start, len(outline)), []]
    head, middle, tail = parts
    if head is None or middle is None or tail is None:
        return None
    between = [_Atom("\n" if "\n" in outline[cut.end : cut.end + 2] else " ")] if head and tail else []
    uses = tuple(atom.node for atom in middle if atom.node)
    return Split(_code([*head, *between, *tail]), _code(middle), uses)


def _atoms(outliner: Outliner, node: ast.expr) -> list[_Atom]:
    is_short = "\n" not in source_text(node) and "\r" not in source_text(node)
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and is_short:
        return [_Atom(node.value)]
    if isinstance(node, ast.JoinedStr) and is_short:
        atoms = [
            _Atom(outliner.outline(part), part.value, _field(part))
            if isinstance(part, ast.FormattedValue)
            else _Atom(str(tree.literal(part)))
            for part in node.values
        ]
        if not any(re.search(r'["\\]|^\{\{', atom.field) or outliner.reads_history(atom.node) for atom in atoms):
            return atoms
    return [_Atom(outliner.outline(node), node)]


def _field(part: ast.FormattedValue) -> str:
    conversion = f"!{chr(part.conversion)}" if part.conversion != -1 else ""
    spec = ":" + ast.unparse(part.format_spec)[2:-1] if part.format_spec else ""
    code = ast.unparse(part.value)
    return (
        f"{{({code}){conversion}{spec}}}"
        if isinstance(part.value, ast.Lambda | ast.NamedExpr)
        else f"{{{code}{conversion}{spec}}}"
    )


def _between(atoms: list[_Atom], start: int, end: int) -> list[_Atom] | None:
    """The atoms for a range of the outline, without edge whitespace. None if it cuts into an expression."""
    found, position = [], 0
    for atom in atoms:
        part = atom.text[max(start - position, 0) : max(end - position, 0)]
        position += len(atom.text)
        if atom.node is None:
            found += [_Atom(part)] if part else []
        elif part.strip():
            if part.strip() != atom.text.strip():
                return None
            found.append(atom)
    for index, strip in ((0, str.lstrip), (-1, str.rstrip)):
        if found and found[index].node is None:
            found[index] = _Atom(strip(found[index].text))
            found = [atom for atom in found if atom.text]
    return found


def _code(atoms: list[_Atom]) -> str:
    if len(atoms) == 1 and atoms[0].node and not atoms[0].field:
        return ref(atoms[0].node)
    if len(atoms) == 1 and atoms[0].node and re.fullmatch(r"\{[A-Z_]+\}", atoms[0].field):
        return atoms[0].field[1:-1]
    terms: list[str] = []
    run: list[_Atom] = []
    for atom in [*atoms, None]:
        if atom and (atom.field or atom.node is None):
            run.append(atom)
            continue
        if any(part.field for part in run):
            terms.append(
                'f"' + "".join(p.field or quoted(p.text)[1:-1].replace("{", "{{").replace("}", "}}") for p in run) + '"'
            )
        elif run:
            terms.append(quoted("".join(part.text for part in run)))
        run = []
        terms += [tight(atom.node)] if atom and atom.node else []
    return " + ".join(terms)


def split_marks(outline: str) -> str:
    """The keywords for `_split_prompt` that find the varying part at run time; empty if nothing is constant.

    A mark is literal text of the constant part, so wherever it is first found, that place is constant too.
    """
    cut = varying_part(outline)
    head, tail = outline[: cut.start].rstrip(), outline[cut.end :].lstrip()
    start = _opening(outline[cut.start :])
    marks = []
    if head and len(start) >= 4 and outline.index(start) == cut.start:
        marks.append(f"start={quoted(start)}")
    elif after := _opening(head[::-1], lambda text: head.index(text[::-1]) == len(head) - len(text))[::-1]:
        marks.append(f"after={quoted(after)}")
    end = _opening(tail, lambda text: tail.rindex(text) == 0)
    if len(end) >= 8 and tail.rindex(end) == 0:
        marks.append(f"end={quoted(end)}")
    return ", ".join(marks)


def _opening(text: str, is_enough: Callable[[str], bool] = bool) -> str:
    """The first few whole words of literal text, or more if those are not enough."""
    match = _TEXT.match(text)
    line = match[0].rstrip() if match else ""
    ends = (space.start() for space in re.finditer(" ", line) if space.start() >= _MARK_LENGTH)
    return next((line[:end] for end in ends if is_enough(line[:end])), line)

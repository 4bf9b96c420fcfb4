"""The edits planned for one Python file, in terms of its nodes."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from itertools import count
from pathlib import PurePosixPath
from typing import TypeGuard

from fable_migrate.analysis import tree
from fable_migrate.analysis.reaching import Reaching
from fable_migrate.analysis.scopes import Module, scope_of
from fable_migrate.analysis.tree import parent
from fable_migrate.project import TextEdit
from fable_migrate.rewrite.code import MARK, Refusal, is_pure, negated
from fable_migrate.rewrite.items import ItemEdits, edit_items, values_of
from fable_migrate.rewrite.splicing import Splice, Splicer, indentation
from fable_migrate.rewrite.style import Style

_BEFORE = 1000
_UNION_IGNORE = re.compile(r"[ \t]*# ?type: ?ignore\[union-attr\](?=\s*$)")


class Draft:
    def __init__(self, module: Module, style: Style, reaching: Reaching) -> None:
        self.module = module
        self.source = module.source
        self.style = style
        self.splices: dict[Splice, None] = {}
        self.imports: dict[tuple[str, str], None] = {}
        self._reaching = reaching
        self._items: defaultdict[ast.expr, ItemEdits] = defaultdict(ItemEdits)
        self._replaced: dict[ast.AST, str] = {}
        self._removed: dict[ast.stmt, None] = {}
        self._inhabited: set[ast.stmt] = set()
        self._dropped: list[ast.AST] = []
        self._names: set[tuple[ast.AST, str]] = set()

    def replace(self, node: ast.AST, code: str, *, sets_argument: bool = False) -> None:
        """`code` wraps the node if it refers to it. Wrappers stack; two replacements clash."""
        in_string = any(isinstance(above, ast.JoinedStr) for above, _ in tree.enclosing(node))
        if in_string:
            self._check_fits_f_string(node, code)
        splice = Splice(*self.source.span(node), self.style.quotes(code), 0, in_string, sets_argument)
        if not splice.wraps:
            if self._replaced.setdefault(node, code) != code:
                raise Refusal("another fix rewrites the same code differently", node)
            self._dropped.append(node)
        self.splices[splice] = None
        if code.startswith(("_first_text(", "_required_call(", "_answer_blocks(")):
            self._remove_union_ignore(splice.end)

    def _remove_union_ignore(self, offset: int) -> None:
        """A read by position needed this comment for mypy, which reports it once it is unused."""
        end = self.source.line_end(offset)
        if match := _UNION_IGNORE.search(self.source.text, offset, end):
            self.splices[Splice(*match.span(), "")] = None

    def _check_fits_f_string(self, node: ast.AST, code: str) -> None:
        is_located = "".join(self.source.segment(node).split())[:1] == "".join(ast.unparse(node).split())[:1]
        if '"' in code or not is_located:
            raise Refusal("it stands inside an f-string", node)

    def replace_text(self, node: ast.AST, old: str, new: str) -> None:
        """Changes part of a string literal, which keeps its quotes."""
        whole = parent(node) if isinstance(parent(node), ast.JoinedStr) else node
        start, end = self.source.span(whole or node)
        if (at := self.source.text.rfind(old, start, end)) < 0:
            raise Refusal("the string is written in pieces", node)
        self.splices[Splice(at, at + len(old), new, in_string=whole is not node)] = None

    def remove_item(self, value: ast.expr) -> None:
        self._items[_container_of(value)].removed.add(value)
        self._dropped.append(value)

    def swap_item(self, value: ast.expr, code: str) -> None:
        """Puts another whole item, key included, where this one is."""
        self._items[_container_of(value)].swapped[value] = self.style.quotes(code)
        self._dropped.append(value)

    def add_item(
        self, container: ast.expr, code: str, *, before: ast.AST | None = None, after: ast.AST | None = None
    ) -> None:
        values: list[ast.AST] = list(values_of(container))
        index = values.index(before) if before else values.index(after) + 1 if after else len(values)
        added = self._items[container].added
        added += [item] if (item := (index, self.style.quotes(code))) not in added else []

    def is_emptied(self, container: ast.expr) -> bool:
        edits = self._items[container]
        return not edits.added and edits.removed == set(values_of(container))

    def before(self, statement: ast.stmt, code: str) -> None:
        """Goes above the comments that lead up to the statement."""
        start = self._own_lines(statement, may_be_followed=True)[0]
        self.insert(self.above_comments(start), code, indentation(self.source, start), _BEFORE)

    def after(self, statement: ast.stmt, code: str) -> None:
        start, end = self._own_lines(statement)
        indent = indentation(self.source, start)
        if self.source.is_notebook and self.source.cell_start(min(end, len(self.source.text) - 1)) == end:
            # The end of a cell's last line is also the start of the next cell.
            last = len(self.source.text[:end].rstrip("\r\n"))
            lines = self.style.lines(self.style.quotes(code), indent)
            self.splices[Splice(last, last, self.source.newline + lines.rstrip("\r\n"))] = None
        else:
            self.insert(end, code, indent, -len(indent))

    def beside(self, statement: ast.stmt, code: str) -> None:
        """Like `after`, and keeps the statement's block in place if the statement itself is removed."""
        self._inhabited.add(tree.block_of(statement)[0])
        self.after(statement, code)

    def insert(self, offset: int, code: str, indent: str = "", rank: int = 0) -> None:
        lines = self.style.lines(self.style.quotes(code), indent)
        if offset == len(self.source.text) and not self.source.text.endswith(("\n", "\r")) and offset:
            lines = self.source.newline + lines.rstrip("\r\n")
        self.splices[Splice(offset, offset, lines, rank)] = None

    def above_comments(self, offset: int) -> int:
        source = self.source
        while offset > source.cell_start(offset):
            previous = source.line_start(offset - 1)
            if not re.match(r"[ \t]*#(?!!| ?%%|.*coding[:=])", source.text[previous:offset]):
                break
            offset = previous
        return offset

    def restate(self, statement: ast.stmt, code: str) -> None:
        """Replaces a statement with lines of code, which may refer to it or its parts."""
        indent = indentation(self.source, self._own_lines(statement)[0])
        lines = self.style.lines(self.style.quotes(code), indent)
        self.splices[Splice(*self.source.span(statement), lines.strip())] = None

    def remove(self, statement: ast.stmt) -> None:
        self._removed[statement] = None
        self._dropped.append(statement)

    def fresh_name(self, near: ast.AST, wanted: str) -> str:
        """A variable name that nothing else in the function uses."""
        unit = tree.function_of(near) or self.source.tree
        options = (wanted if number == 1 else f"{wanted}_{number}" for number in count(1))
        name = next(name for name in options if (unit, name) not in self._names and not scope_of(near).owner(name))
        self._names.add((unit, name))
        return name

    def _own_lines(self, statement: ast.stmt, *, may_be_followed: bool = False) -> tuple[int, int]:
        source = self.source
        start, end = source.span(statement)
        first, last = source.line_start(start), source.line_end(end - 1)
        if (
            source.text[first:start].strip()
            or (source.text[end:last].lstrip()[:1] == ";" and not may_be_followed)
            or source.text.startswith("elif", start)
        ):
            raise Refusal("it shares its line with another statement", statement)
        return first, last

    def settle(self) -> None:
        """Turns the item edits and removals into splices."""
        for container, edits in self._items.items():
            if edits.removed or edits.swapped or edits.added:
                self.splices[Splice(*edit_items(container, edits))] = None
        self._remove_orphans()
        for statement in list(self._removed):
            self._remove_statement(statement)

    def edits(self) -> list[TextEdit]:
        return Splicer(self.source, self.style, list(self.splices)).edits()

    def _remove_orphans(self) -> None:
        """Removes a local or an import that only dropped code read, which a linter would report."""
        kept = (
            [(int(m[1]), int(m[2])) for splice in self.splices for m in MARK.finditer(splice.code)]
            if self._dropped
            else []
        )
        written = (
            {word for splice in self.splices for word in re.findall(r"(?<![\w.])\w+(?![\w=\"'])", splice.code)}
            if self._dropped
            else ()
        )
        gone: set[ast.AST] = set()
        for dropped in self._dropped:
            start, end = self.source.span(dropped)
            reused = [(a, b) for a, b in kept if start <= a and b <= end]
            for read in (n for n in ast.walk(dropped) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)):
                if read.id not in written and not any(a <= self.source.span(read)[0] < b for a, b in reused):
                    gone.add(read)
                    self._remove_if_unread(read, gone)

    def _remove_if_unread(self, read: ast.Name, gone: set[ast.AST]) -> None:
        owner = scope_of(read).owner(read.id)
        if owner is None or not gone.issuperset(owner.reads(read.id)):
            return
        bindings = self._reaching.all_bindings(owner, read.id)
        statements = [tree.statement_of(binding) for binding in bindings]
        is_local = isinstance(owner.node, tree.Def) and all(map(_only_sets_a_name, statements))
        libraries = ("anthropic", "langchain")
        is_import = all(isinstance(s, ast.ImportFrom) and (s.module or "").startswith(libraries) for s in statements)
        is_import = is_import or (all(map(_imports_several, statements)) and self._is_private(read.id))
        for binding, statement in zip(bindings, statements, strict=True):
            if is_import and _imports_several(statement):
                self._remove_imported_name(statement, binding)
            elif (is_local or is_import) and statement not in self._removed:
                self.remove(statement)

    def _is_private(self, name: str) -> bool:
        """Whether no other file can be getting the name from this one."""
        project, stem = self.style.project, PurePosixPath(self.module.path).stem
        importing = re.compile(rf"\b{re.escape(stem)}(?:\.{name}\b| import |, ['\"]{name})".encode())
        is_used = any(project.matches(path, importing) for path in project.containing(name))
        return stem != "__init__" and "__all__" not in self.source.text and not is_used

    def _remove_imported_name(self, statement: ast.ImportFrom, alias: ast.AST) -> None:
        index, span = statement.names.index(alias), self.source.span  # type: ignore[arg-type]
        if index + 1 < len(statement.names):
            self.splices[Splice(span(alias)[0], span(statement.names[index + 1])[0], "")] = None
        else:
            self.splices[Splice(span(statement.names[index - 1])[1], span(alias)[1], "")] = None

    def _remove_statement(self, statement: ast.stmt) -> None:
        source, block, owner = self.source, tree.block_of(statement), parent(statement)
        start, end = source.span(statement)
        if not self._is_gone(block):
            if (
                source.text[source.line_start(start) : start].strip()
                or source.text[end : source.line_end(end - 1)].lstrip()[:1] == ";"
            ):
                self.splices[Splice(start, end, "pass")] = None
            else:
                self._remove_lines(start, end)
        elif isinstance(owner, ast.If) and is_pure(owner.test):
            self._remove_branch(owner, block)
        elif statement is block[0]:
            self.splices[Splice(start, source.span(block[-1])[1], "pass")] = None

    def _is_gone(self, block: list[ast.stmt]) -> bool:
        return all(statement in self._removed and statement not in self._inhabited for statement in block)

    def _remove_branch(self, branch: ast.If, block: list[ast.stmt]) -> None:
        source = self.source
        if self._is_gone(branch.body) and self._is_gone(branch.orelse):
            self._removed[branch] = None
            self._remove_statement(branch)
            return
        body_end, end = source.span(branch.body[-1])[1], source.span(branch)[1]
        if block is branch.orelse:
            self._remove_lines(source.line_end(body_end - 1), end)
        elif otherwise := re.compile(r"(?m)^[ \t]*else\s*:").search(
            source.text, body_end, source.span(branch.orelse[0])[0]
        ):
            start = source.span(branch)[0]
            word = "elif" if source.text.startswith("elif", start) else "if"
            self.splices[Splice(start, otherwise.end(), f"{word} {negated(branch.test)}:")] = None
        else:
            self.splices[Splice(source.span(block[0])[0], body_end, "pass")] = None

    def _remove_lines(self, start: int, end: int) -> None:
        source = self.source
        first, last = source.line_start(start), source.line_end(end - 1)
        blank_after = source.text[last : source.line_end(last)] if last < len(source.text) else ""
        line_before = source.text[source.line_start(first - 1) : first] if first else ""
        is_doubled = blank_after and not blank_after.strip() and not line_before.strip() and not source.is_notebook
        self.splices[Splice(first, last + len(blank_after) if is_doubled else last, "")] = None


def _container_of(value: ast.expr) -> ast.expr:
    above = parent(value)
    container = parent(above) if isinstance(above, ast.keyword) else above
    assert isinstance(container, ast.expr)
    return container


def _only_sets_a_name(statement: ast.stmt) -> bool:
    value = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None
    return value is not None and isinstance(tree.assigned_target(value), ast.Name) and is_pure(value)


def _imports_several(statement: ast.stmt) -> TypeGuard[ast.ImportFrom]:
    """The statement stays when one name goes, and with it whatever importing the module does."""
    return isinstance(statement, ast.ImportFrom) and len(statement.names) > 1

"""One Python file or notebook: its text, its tree, and the bytes that result from editing it."""

from __future__ import annotations

import ast
import re
import tokenize
from functools import cached_property

from fable_migrate.errors import MigrateError
from fable_migrate.project.limits import MAX_PYTHON_BYTES, UnreadableError, too_large
from fable_migrate.project.magics import CELL_MAGIC, PYTHON_CELL_MAGICS, mask_magics
from fable_migrate.project.notebook import Notebook
from fable_migrate.project.parsing import check_depth, parse_python
from fable_migrate.project.text import Lines, TextEdit, apply_edits, mentions_claude
from fable_migrate.results import FileChange, Place

_MAX_EXCERPT_LINES = 8
_FIRST_TWO_LINES = re.compile(rb"([^\r\n]*(?:\r\n?|\n)?)([^\r\n]*)")


def decode_source(path: str, data: bytes) -> str:
    """The text of any file that a run can change, without a BOM and with its own line ends."""
    if not path.endswith((".py", ".ipynb")):
        return data.decode("utf-8-sig", "surrogateescape")
    try:
        return _decode(data)[0]
    except UnreadableError as error:
        raise MigrateError(f"{path}: {error}") from None


def _decode(data: bytes) -> tuple[str, str]:
    head = _FIRST_TWO_LINES.match(data)
    assert head
    try:
        encoding, _ = tokenize.detect_encoding(iter(head.groups()).__next__)
        return data.decode(encoding), encoding
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError(f"line {line} is not valid {error.encoding}; save the file as UTF-8") from None
    except (SyntaxError, LookupError, UnicodeError):
        raise UnreadableError("neither UTF-8 nor in a known declared encoding; save the file as UTF-8") from None


class SourceFile:
    """`text` is the code as saved; of a notebook, its code cells joined. Offsets count characters of `text`."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.is_notebook = path.endswith(".ipynb")
        self.skipped_cells: dict[int, str] = {}
        """Why each cell that is missing from `tree` was left out, by its number."""
        self._data = data
        self._saved, self._encoding = _decode(data)
        self._notebook = Notebook(self._saved) if self.is_notebook else None
        self.text = self._notebook.code if self._notebook else self._saved
        if len(self.text) > MAX_PYTHON_BYTES:
            raise UnreadableError(f"its code is {too_large(MAX_PYTHON_BYTES)}")
        self._lines = Lines(self.text)
        self.tree = self._parse_cells(self._notebook) if self._notebook else parse_python(self.text)
        check_depth(self.tree, self._lines)

    def _parse_cells(self, notebook: Notebook) -> ast.Module:
        body: list[ast.stmt] = []
        for cell in notebook.cells:
            magic = CELL_MAGIC.match(cell.code)
            if magic and magic["name"] not in PYTHON_CELL_MAGICS:
                if mentions_claude(cell.code.encode(errors="replace")):
                    self.skipped_cells[cell.number] = (
                        f"is a %%{magic['name']} cell, which the notebook does not run as Python"
                    )
                continue
            try:
                body += parse_python(mask_magics(cell.code), self._lines.number(cell.start) - 1).body
            except UnreadableError as error:
                self.skipped_cells[cell.number] = str(error)
        return ast.Module(body, [])

    @cached_property
    def newline(self) -> str:
        """The most common line end."""
        pairs = self.text.count("\r\n")
        counts = {"\n": self.text.count("\n") - pairs, "\r\n": pairs, "\r": self.text.count("\r") - pairs}
        return max(counts, key=counts.__getitem__)

    def span(self, node: ast.AST) -> tuple[int, int]:
        if isinstance(node, ast.Module):
            return 0, len(self.text)
        at, offset = node.__dict__, self._lines.offset
        return offset(at["lineno"], at["col_offset"]), offset(at["end_lineno"], at["end_col_offset"])

    def segment(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def line_start(self, offset: int) -> int:
        return self._lines.start(self._lines.number(offset))

    def line_end(self, offset: int) -> int:
        """The offset just past the line's newline."""
        return self._lines.start(self._lines.number(offset) + 1)

    def cell_start(self, offset: int) -> int:
        """Where the cell's Python begins: after a line such as `%%time`, which has to stay first."""
        if not (self._notebook and self._notebook.cells):
            return 0
        cell = self._notebook.cell_at(offset)
        magic = CELL_MAGIC.match(cell.code)
        return cell.start + (magic.end() if magic else 0)

    def place(self, start: int, end: int, message: str = "") -> Place:
        last = max(start, end - 1)
        line, end_line = self._lines.number(start), self._lines.number(last)
        excerpt_end = self._lines.start(min(end_line + 1, line + _MAX_EXCERPT_LINES))
        code = self.text[self._lines.start(line) : excerpt_end]
        code = code.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
        if not (self._notebook and self._notebook.cells):
            return Place(self.path, line, end_line, code, message)
        cell, file_line = self._notebook.cell_at(start), self._notebook.file_line
        cell_line = line - self._lines.number(cell.start) + 1
        return Place(self.path, file_line(start), file_line(last), code, message, cell.number, cell_line)

    def change(self, edits: list[TextEdit]) -> FileChange:
        """The file with these sorted, disjoint edits of `text`, and every other byte as it was."""
        try:
            if self._saved.encode(self._encoding) != self._data:
                raise UnreadableError(f"would not keep its bytes in {self._encoding}; save the file as UTF-8")
            edited = self._notebook.edited(edits) if self._notebook else apply_edits(self.text, edits)
            after = edited.encode(self._encoding)
            for number, reason in SourceFile(self.path, after).skipped_cells.items():
                if number not in self.skipped_cells:
                    raise UnreadableError(f"has a cell, number {number}, that {reason}")
        except UnicodeEncodeError:
            raise MigrateError(f"{self.path}: left alone, as the edit cannot be written in {self._encoding}") from None
        except UnreadableError as error:
            raise MigrateError(f"{self.path}: left alone, as the edited file {error}") from None
        return FileChange(self.path, self._data, after)

"""Parses syntax newer than the running Python.

Each new construct is hidden behind older syntax of the same width, so that every position stays exact, and
the tree is then repaired. Type parameters are dropped, an alias becomes an assignment, and a t-string an f-string.
"""

from __future__ import annotations

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import groupby

from fable_migrate.project.text import Lines, TextEdit, apply_edits, disguise
from fable_migrate.project.tokens import Field, Token, scan, starts_outside_strings

_Repair = Callable[[ast.AST], ast.AST | None]


_STRINGS_PER_GROUP = 200
_NEWER_STATEMENT = r"(?:(?:async )?def|class) \w+\[|except [\w.]+,|type \w|lazy "


def parse_newer_syntax(text: str) -> ast.Module:
    try:
        return _Parser(text).parse(text, 0, list(_tokens_of_newer_statements(text)))
    except SyntaxError:
        return _Parser(text).parse(text, 0, list(scan(text)))


def _tokens_of_newer_statements(text: str) -> Iterator[Token]:
    """Most files need only a few statements hidden, and scanning all the rest costs more than parsing it."""
    for start in starts_outside_strings(_NEWER_STATEMENT, text):
        for token in scan(text, start):
            yield token
            if token.kind == "newline":
                break


def parse_long_concatenation(text: str) -> ast.Module:
    """For parsers whose depth is fixed, as in 3.12. Strings joined by `+` are grouped, which keeps their value."""
    tokens = list(scan(text))
    pluses = [
        (plus, right)
        for left, plus, right in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if left.kind == "string" and plus.text == "+" and right.kind in ("string", "word")
    ][_STRINGS_PER_GROUP::_STRINGS_PER_GROUP]
    if not pluses:
        raise RecursionError
    # `|` binds less tightly than `+`, so each one starts a new group.
    tree = parse_newer_syntax(apply_edits(text, (TextEdit(plus.start, plus.end, "|") for plus, _ in pluses)))
    lines = Lines(text)
    group_starts = {lines.position(right.start) for _, right in pluses}
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and (node.right.lineno, node.right.col_offset) in group_starts:
            node.op = ast.Add()
    return tree


class _Parser(ast.NodeTransformer):
    def __init__(self, text: str, lines: Lines | None = None) -> None:
        self._text = text
        self._lines = lines or Lines(text)
        self._repairs: dict[tuple[type, int, int], _Repair] = {}
        self._lines_to_repair: list[int] = []
        self._dropped: set[int] = set()
        """Where the tokens inside type parameters start."""

    def parse(self, source: str, offset: int, tokens: list[Token]) -> ast.Module:
        """`source` is the whole text, or a bracketed expression that stands at `offset` in it."""
        masks = list(self._mask_statements(tokens, source))
        masks += self._mask_strings([token for token in tokens if token.start not in self._dropped], offset, source)
        tree = ast.parse(apply_edits(source, sorted(masks, key=lambda mask: mask.start)))
        if offset:
            _shift(tree, *self._lines.position(offset))
        self._lines_to_repair = sorted(line for _, line, _ in self._repairs)
        self.visit(tree)
        if self._repairs:
            raise SyntaxError("invalid syntax")
        return tree

    def visit(self, node: ast.AST) -> ast.AST | None:
        if isinstance(node, ast.stmt) and not self._needs_repair(node):
            return node
        self.generic_visit(node)
        repair = self._repairs.pop((type(node), getattr(node, "lineno", 0), getattr(node, "col_offset", 0)), None)
        return repair(node) if repair else node

    def _needs_repair(self, statement: ast.stmt) -> bool:
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])
        lines = self._lines_to_repair
        return bisect_left(lines, first) < bisect_right(lines, statement.end_lineno or first)

    def _expect(self, kind: type, offset: int, repair: _Repair) -> None:
        self._repairs[kind, *self._lines.position(offset)] = repair

    def _mask_statements(self, tokens: list[Token], source: str) -> Iterator[TextEdit]:
        for index, token in enumerate(tokens[:-2]):
            name, following = tokens[index + 1 : index + 3]
            if token.depth or token.kind != "word":
                continue
            if token.text in ("def", "class") and following.text == "[":
                yield self._mask_type_parameters(tokens, index + 2, source)
            elif token.text == "except":
                yield from self._mask_exception_list(tokens, index)
            elif index and tokens[index - 1].kind != "newline" and tokens[index - 1].text not in (";", ":"):
                continue
            elif token.text == "type" and name.kind == "word" and _is_alias_name(name, following):
                self._expect(ast.AnnAssign, token.start, _alias_as_assignment)
                yield TextEdit(token.start, token.end, "_:  ")
                if following.text == "[":
                    yield self._mask_type_parameters(tokens, index + 2, source)
            elif token.text == "lazy" and name.text in ("import", "from"):
                self._expect(ast.Expr, token.start, lambda _: None)
                yield TextEdit(token.start, token.end, "_;  ")

    def _mask_type_parameters(self, tokens: list[Token], opening: int, source: str) -> TextEdit:
        """The brackets become parentheses, or the start of those that follow, as they may span lines."""
        closing = next((index for index in range(opening + 1, len(tokens) - 1) if not tokens[index].depth), None)
        if closing is None:
            raise SyntaxError("'[' was never closed")
        joins_next = tokens[closing + 1].text == "("
        start, end = tokens[opening].start, tokens[closing + joins_next].end
        self._dropped.update(token.start for token in tokens[opening + 1 : closing])
        return TextEdit(start, end, disguise(source[start:end], "(", "" if joins_next else ")"))

    def _mask_exception_list(self, tokens: list[Token], keyword: int) -> Iterator[TextEdit]:
        commas = 0
        for index in range(keyword + 1, len(tokens) - 1):
            token = tokens[index]
            if token.depth == 0 and token.text == ":":
                break
            if token.depth == 0 and token.text == ",":
                is_trailing = tokens[index + 1].text == ":"
                commas += not is_trailing
                yield TextEdit(token.start, token.end, " " if is_trailing else "|")
        if commas:
            self._expect(ast.ExceptHandler, tokens[keyword].start, _union_as_tuple)

    def _mask_strings(self, tokens: list[Token], offset: int, source: str) -> Iterator[TextEdit]:
        """Adjacent strings with a formatted one among them become an empty list, and are parsed on their own."""
        for is_string, group in groupby(tokens, lambda token: token.kind == "string"):
            run = list(group) if is_string else []
            if any(token.formatted for token in run):
                start, end = run[0].start, run[-1].end
                self._expect(ast.List, offset + start, _constant_repair(self._join(run, offset)))
                yield TextEdit(start, end, disguise(source[start:end], "[", "]"))

    def _join(self, run: list[Token], offset: int) -> ast.expr:
        start, end = offset + run[0].start, offset + run[-1].end
        values: list[str | ast.expr] = []
        for token in run:
            if token.formatted:
                values += self._values(token.formatted.parts, token.formatted.is_raw, offset)
            elif isinstance(value := ast.literal_eval(token.text), str):
                values.append(value)
            else:
                raise SyntaxError("cannot mix bytes and text")
        return self._joined(values, start, end)

    def _values(self, parts: list[str | Field], is_raw: bool, offset: int) -> Iterator[str | ast.expr]:
        for part in parts:
            if isinstance(part, str):
                yield _literal_value(part, is_raw)
                continue
            brace, end, after = offset + part.start - 1, offset + part.end, offset + part.after
            source = f"({self._text[brace + 1 : end]})"
            statement = _Parser(self._text, self._lines).parse(source, brace, list(scan(source))).body[0]
            assert isinstance(statement, ast.Expr)
            format_spec = None
            if part.format_spec is not None:
                format_spec = self._joined(list(self._values(part.format_spec, is_raw, offset)), end, after - 1)
            conversion = part.conversion or ("r" if part.echo and format_spec is None else None)
            yield part.echo
            field = ast.FormattedValue(statement.value, ord(conversion) if conversion else -1, format_spec)
            yield self._placed(field, brace, after)

    def _joined(self, values: list[str | ast.expr], start: int, end: int) -> ast.expr:
        merged: list[ast.expr] = []
        for is_text, group in groupby(values, lambda value: isinstance(value, str)):
            if not is_text:
                merged += (value for value in group if isinstance(value, ast.expr))
            elif text := "".join(map(str, group)):
                merged.append(self._placed(ast.Constant(text), start, end))
        return self._placed(ast.JoinedStr(merged), start, end)

    def _placed(self, node: ast.expr, start: int, end: int) -> ast.expr:
        node.lineno, node.col_offset = self._lines.position(start)
        node.end_lineno, node.end_col_offset = self._lines.position(end)
        return node


def _is_alias_name(name: Token, following: Token) -> bool:
    return following.text in ("=", "[") and name.text not in ("in", "is", "and", "or", "if")


def _shift(tree: ast.AST, line: int, column: int) -> None:
    for node in ast.walk(tree):
        for line_name, column_name in [("lineno", "col_offset"), ("end_lineno", "end_col_offset")]:
            if own_line := getattr(node, line_name, None):
                setattr(node, line_name, own_line + line - 1)
                setattr(node, column_name, getattr(node, column_name) + (column if own_line == 1 else 0))


def _literal_value(spelled: str, is_raw: bool) -> str:
    spelled = re.sub(r"\r\n?", "\n", spelled)
    if is_raw or "\\" not in spelled:
        return spelled
    # The space keeps a backslash before a field from escaping the closing quotes.
    quoted = re.sub(r'\\.|(")', lambda match: '\\"' if match[1] else match[0], spelled, flags=re.DOTALL)
    return str(ast.literal_eval(f'"""{quoted} """'))[:-1]


def _constant_repair(replacement: ast.AST) -> _Repair:
    return lambda _: replacement


def _alias_as_assignment(node: ast.AST) -> ast.AST:
    assert isinstance(node, ast.AnnAssign)
    name = node.annotation.func if isinstance(node.annotation, ast.Call) else node.annotation
    if not isinstance(name, ast.Name) or node.value is None:
        raise SyntaxError("invalid syntax")
    name.ctx = ast.Store()
    return ast.copy_location(ast.Assign([name], node.value), node)


def _union_as_tuple(node: ast.AST) -> ast.AST:
    assert isinstance(node, ast.ExceptHandler) and node.type
    rest, members = node.type, list[ast.expr]()
    while isinstance(rest, ast.BinOp):
        members.insert(0, rest.right)
        rest = rest.left
    node.type = ast.copy_location(ast.Tuple([rest, *members], ast.Load()), node.type)
    return node

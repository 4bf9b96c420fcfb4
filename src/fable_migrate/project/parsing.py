"""Python source to an `ast` tree, within the limits."""

from __future__ import annotations

import ast
import re
import warnings

from fable_migrate.project.garbage import uncollected
from fable_migrate.project.limits import (
    MAX_BRACKET_DEPTH,
    MAX_PYTHON_DEPTH,
    MAX_PYTHON_PUNCTUATION,
    UnreadableError,
    too_deep,
)
from fable_migrate.project.newer_syntax import parse_long_concatenation, parse_newer_syntax
from fable_migrate.project.text import Lines


def parse_python(text: str, lines_before: int = 0) -> ast.Module:
    """The tree's line numbers start after `lines_before`; those in an error are the text's own."""
    _check_density(text)
    padded = "\n" * lines_before + text
    try:
        with uncollected(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = _parse_any_version(padded)
    except SyntaxError as error:
        raise _describe(error, lines_before) from None
    except ValueError:
        raise UnreadableError("holds a null byte or a character that is not valid in Python") from None
    except (RecursionError, MemoryError):
        raise UnreadableError(
            f"nested deeper than Python's parser allows, or than the limit of {MAX_PYTHON_DEPTH:,} levels"
        ) from None
    return tree


def _check_density(text: str) -> None:
    """A table of data costs the parser a kilobyte for each comma, far more than its size suggests."""
    if len(text) > MAX_PYTHON_PUNCTUATION and sum(map(text.count, ",.;+([{\n")) > MAX_PYTHON_PUNCTUATION:
        raise UnreadableError(f"holds more than the limit of {MAX_PYTHON_PUNCTUATION:,} lines and punctuation marks")


def _parse_any_version(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except RecursionError:
        return parse_long_concatenation(text)
    except SyntaxError as first_error:
        if "too many" in first_error.msg:
            raise
        try:
            return parse_newer_syntax(text)
        except RecursionError:
            return parse_long_concatenation(text)
        except SyntaxError as error:
            # With the newer syntax hidden, the parser gets as far as the real mistake.
            raise max(first_error, error, key=lambda each: each.lineno or 0) from None


def _describe(error: SyntaxError, lines_before: int) -> UnreadableError:
    if "too many nested" in error.msg:
        return UnreadableError(f"brackets are {too_deep(MAX_BRACKET_DEPTH)}")
    cause = re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg)
    return UnreadableError(f"does not parse at line {max((error.lineno or 1) - lines_before, 1)}: {cause}")


def check_depth(tree: ast.Module, lines: Lines) -> None:
    """Refuses a tree that would exhaust the stack of the code that walks it."""
    pending: list[tuple[ast.AST, int]] = [(statement, 1) for statement in tree.body]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_PYTHON_DEPTH:
            raise too_deep(MAX_PYTHON_DEPTH)
        # Each level takes at least a character, so only very long nodes need a look inside.
        if isinstance(node, ast.expr | ast.stmt) and not getattr(node, "decorator_list", None):
            length = lines.start((node.end_lineno or node.lineno) + 1) - lines.start(node.lineno)
            if depth + length <= MAX_PYTHON_DEPTH:
                continue
        pending += ((child, depth + 1) for child in ast.iter_child_nodes(node))

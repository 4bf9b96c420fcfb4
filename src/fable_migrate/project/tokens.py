"""A tolerant scanner for text that `ast` and `tokenize` refuse: newer Python, and notebook cells."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fable_migrate.project.limits import MAX_BRACKET_DEPTH, too_deep

_TOKEN = re.compile(
    r"""(?:[ \t\f]+|\\(?:\r\n?|\n)|\#[^\r\n]*)*+
    (?: (?P<newline>\r\n?|\n)
      | (?P<string>(?P<prefix>(?i:r?[bft]?|[bft]r|u))(?P<quote>'''|\"\"\"|'|"))
      | (?P<word>\w+)
      | (?P<open>[(\[{]) | (?P<close>[)\]}])
      | (?P<operator>[=!<>]=|.) )""",
    re.VERBOSE,
)
_REST_OF_STRING = {
    quote: re.compile(rf"(?:[^\\{quote[0]}{stops}]+|\\(?:\r\n|.)|(?!{quote}){quote[0]})*+(?:{quote})?", re.DOTALL)
    for quote, stops in [("'''", ""), ('"""', ""), ("'", r"\r\n"), ('"', r"\r\n")]
}
_FORMAT_MARK = re.compile(r"""\\N\{[^}]*\}|\\[^{}]|[{}'"]""")
_RAW_FORMAT_MARK = re.compile(r"""\\[^{}]|[{}'"]""")
_FIELD_OPTIONS = re.compile(r"(?P<echo>=\s*)?(?:!(?P<conversion>[rsa])\s*)?(?P<next>[:}])")


@dataclass
class Field:
    """A replacement field. `start` and `end` bound its expression; `after` is just past its closing brace."""

    start: int
    end: int
    after: int
    echo: str
    """What `{x = }` prints before the value."""
    conversion: str | None
    format_spec: list[str | Field] | None


@dataclass
class Formatted:
    """The inside of an f-string or t-string, with literal parts as they are spelled."""

    is_raw: bool
    parts: list[str | Field] = field(default_factory=list)


class Token(NamedTuple):
    kind: str
    start: int
    end: int
    text: str
    depth: int
    """How many brackets are around it. A bracket is outside its own pair."""
    formatted: Formatted | None = None


def scan(text: str, position: int = 0, nesting: int = 0) -> Iterator[Token]:
    """Leaves out spaces, comments and line ends inside brackets. Raises SyntaxError at a broken f-string."""
    depth = 0
    while match := _TOKEN.match(text, position):
        kind = match.lastgroup or ""
        start, position = match.span(kind)
        formatted = None
        if kind == "string":
            prefix = match["prefix"].lower()
            if "f" in prefix or "t" in prefix:
                formatted = Formatted(is_raw="r" in prefix)
                formatted.parts, position = _read_parts(text, position, match["quote"], formatted.is_raw, nesting)
            elif rest := _REST_OF_STRING[match["quote"]].match(text, position):
                position = rest.end()
        depth -= kind == "close"
        if kind != "newline" or depth <= 0:
            yield Token(kind, start, position, text[start:position], depth, formatted)
        depth += kind == "open"


def starts_outside_strings(statement: str, text: str) -> Iterator[int]:
    """Where a line of code begins with this pattern. An f-string that nests its own quotes can mislead it."""
    strings = "|".join(quote + rest.pattern for quote, rest in _REST_OF_STRING.items())
    skim = re.compile(rf"\n[ \t]*+(?=(?P<statement>{statement}))|#[^\r\n]*|{strings}", re.DOTALL)
    return (match.end() for match in skim.finditer(text) if match["statement"])


def _read_parts(text: str, position: int, closer: str, is_raw: bool, nesting: int) -> tuple[list[str | Field], int]:
    """Reads up to and past `closer`: a string's quote, or the brace that ends a format spec."""
    if nesting > MAX_BRACKET_DEPTH:
        raise too_deep(MAX_BRACKET_DEPTH)
    parts: list[str | Field] = []
    literal_start = position
    while mark := (_RAW_FORMAT_MARK if is_raw else _FORMAT_MARK).search(text, position):
        position = mark.end()
        if text.startswith(closer, mark.start()):
            return [*parts, text[literal_start : mark.start()]], mark.start() + len(closer)
        if closer != "}" and text.startswith(("{{", "}}"), mark.start()):
            parts.append(text[literal_start:position])
            literal_start = position = position + 1
        elif mark[0] == "{":
            found = _read_field(text, position, is_raw, nesting + 1)
            parts += text[literal_start : mark.start()], found
            literal_start = position = found.after
        elif mark[0] == "}":
            break
    raise SyntaxError("broken f-string")


def _read_field(text: str, start: int, is_raw: bool, nesting: int) -> Field:
    for token in scan(text, start, nesting):
        if token.depth <= 0 and (options := _FIELD_OPTIONS.match(text, token.start)):
            if token.text == "}" and token.depth == 0:
                continue  # It closes a set or dict in the expression.
            if not text[start : token.start].strip():
                break
            format_spec, after = None, options.end()
            if options["next"] == ":":
                format_spec, after = _read_parts(text, after, "}", is_raw, nesting)
            echo = text[start : options.end("echo")] if options["echo"] else ""
            return Field(start, token.start, after, echo, options["conversion"], format_spec)
    raise SyntaxError("broken f-string")

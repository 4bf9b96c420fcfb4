"""Markdown in which a project's text stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable

from fable_migrate.report.text import printable

_SPECIAL = re.compile(r"[\\`*\[\]<>|~$&]|(?<![^\W_])_|_(?![^\W_])|^[-+=#]|(?<=\d)[.)](?= |$)")
# GitHub turns these into mentions, references and links even when escaped; a zero-width space stops it.
_ACTIVE = re.compile(r"@(?=\w)|#(?=\d)|:(?=//)|www(?=\.)")


def plain(text: str) -> str:
    escaped = _SPECIAL.sub(_escape, printable(text).strip())
    return _ACTIVE.sub(r"\g<0>&#8203;", escaped)


def _escape(match: re.Match[str]) -> str:
    ends_sentence = match[0] in ".)" and not match.string[: match.start()].isdigit()
    return match[0] if ends_sentence else "\\" + match[0]


def code(text: str) -> str:
    text = printable(text)
    fence = "`" * (_longest_backtick_run(text) + 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def prose(text: str) -> str:
    """A message whose backticks mark code. They are paired here, so the renderer cannot pair them another way."""
    pieces = re.split(r"(?<!`)`([^`]+)`(?!`)", text.strip())
    return "".join(code(piece) if index % 2 else _plain_keeping_spaces(piece) for index, piece in enumerate(pieces))


def _plain_keeping_spaces(text: str) -> str:
    if not text.strip():
        return " " * bool(text)
    return " " * text.startswith(" ") + plain(text) + " " * text.endswith(" ")


def fenced(lines: Iterable[str], language: str = "") -> list[str]:
    body = [printable(line).rstrip() for line in lines]
    fence = "`" * max(3, _longest_backtick_run("\n".join(body)) + 1)
    return [fence + language, *body, fence]


def folded(summary: str, lines: list[str]) -> list[str]:
    return [f"<details><summary>{summary}</summary>", "", *lines, "", "</details>"]


def paragraphs(blocks: Iterable[list[str]]) -> list[str]:
    """The blocks that have any lines, with a blank line between them."""
    return [line for block in blocks if block for line in ("", *block)][1:]


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" if line else "" for line in lines]


def _longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)

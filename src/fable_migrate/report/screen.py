"""Styled lines for a terminal. Text never passes through markup, and is made printable here."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field

from rich.color import ColorSystem
from rich.console import Console
from rich.style import Style

from fable_migrate.report.text import printable

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_WIDEST_PARAGRAPH = 100


@dataclass
class Screen:
    """Collects lines. Rich's own layout is too slow for a diff of many thousands."""

    colour: bool = False
    width: int = _WIDEST_PARAGRAPH
    _lines: list[str] = field(default_factory=list)

    @classmethod
    def for_terminal(cls, *, stderr: bool = False) -> Screen:
        console = Console(stderr=stderr)
        colour = console.color_system is not None and not console.no_color and not console.legacy_windows
        return cls(colour, min(console.width, _WIDEST_PARAGRAPH) if console.is_terminal else _WIDEST_PARAGRAPH)

    def line(self, *parts: str | tuple[str, str]) -> None:
        """Each part is text, or text and its style."""
        styled = ((part, "") if isinstance(part, str) else part for part in parts)
        self._lines.append("".join(self._paint(printable(text), style) for text, style in styled))

    def paragraph(self, text: str, label: str = "", style: str = "", indent: int = 2) -> None:
        margin = indent + len(label)
        rows = textwrap.wrap(
            printable(text), max(20, self.width - margin), break_long_words=False, break_on_hyphens=False
        )
        for index, row in enumerate(rows):
            self.line(" " * indent, " " * len(label) if index else (label, "bold"), (row, style))

    def diff(self, lines: Iterable[str], indent: int = 0) -> None:
        for line in lines:
            self.line(" " * indent, (line, _DIFF_STYLES.get(line[:1], "")))

    def text(self) -> str:
        return "".join(line + "\n" for line in self._lines)

    def _paint(self, text: str, style: str) -> str:
        return Style.parse(style).render(text, color_system=ColorSystem.STANDARD) if self.colour and style else text

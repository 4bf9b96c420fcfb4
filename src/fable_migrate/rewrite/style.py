"""How a file is written, so that new code looks like the old."""

from __future__ import annotations

import re
from functools import cached_property

from fable_migrate.analysis.scopes import Module
from fable_migrate.project import Project

_STRING = re.compile(r'""".*?"""|#[^\n]*|"((?:[^"\\\n]|\\.)*)"|\'(?:[^\'\\\n]|\\.)*\'', re.DOTALL)
_NARROWEST, _EDITED, _WIDEST = 88, 100, 120


class Style:
    def __init__(self, module: Module, project: Project) -> None:
        self._module = module
        self.project = project
        self._text = module.source.text

    @cached_property
    def indent(self) -> str:
        match = re.search(
            r"(?m)^(?:async def|def|class|if|for|while|with|try)\b.*:\s*?[\r\n]+([ \t]+)[^\s#]", self._text
        )
        return match[1] if match else "    "

    @cached_property
    def is_annotated(self) -> bool:
        annotated = len(re.findall(r"\) *-> *[\w\"']|def \w+\([^)=]*\w: *\w(?![^)]*\) *->)", self._text))
        return not self._module.source.is_notebook and annotated * 2 > len(re.findall(r"\bdef ", self._text))

    def width_for(self, line: str, replaced: list[str]) -> int:
        """How long a line may be. Without a stated limit, an edited line may grow a little before it is broken."""
        limit = self.project.line_length(self._module.path)
        width = limit or self._usual_width
        longest = max((len(old) for old in replaced if old.strip()[:6] == line.strip()[:6]), default=0)
        if longest > width:
            return longest + 40
        return limit or (max(width, longest + 8, _EDITED) if longest else width)

    @cached_property
    def _usual_width(self) -> int:
        lengths = sorted(map(len, self._text.splitlines())) or [0]
        # A few long strings say nothing about the limit.
        return min(max(lengths[-1 - len(lengths) // 50], _NARROWEST), _WIDEST)

    @cached_property
    def _prefers_single_quotes(self) -> bool:
        return len(re.findall(r"[(\[{=,:] ?'", self._text)) > len(re.findall(r'[(\[{=,:] ?"(?!"")', self._text))

    def quotes(self, code: str) -> str:
        """`code`, which is written with double quotes, in the file's own."""

        def swap(match: re.Match[str]) -> str:
            text = match[1]
            is_f_string = code[match.start() - 1 : match.start()] == "f"
            if text is None or '\\"' in text or ("'" in text and not is_f_string) or "\0" in text:
                return match[0]
            return "'" + text.replace("'", '"') + "'"

        return _STRING.sub(swap, code) if self._prefers_single_quotes else code

    def lines(self, code: str, indent: str) -> str:
        """Statements, written with four spaces a level, as whole lines at `indent`."""
        restyled = (re.sub(r"^(?:    )+", lambda m: self.indent * (len(m[0]) // 4), line) for line in code.split("\n"))
        return "".join((indent + line if line else "") + self._module.source.newline for line in restyled)

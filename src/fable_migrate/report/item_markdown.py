"""One item in Markdown, for the checklist and for pull requests."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from fable_migrate.report.markup import code, fenced, folded, indented, paragraphs, plain, prose
from fable_migrate.report.masking import is_config
from fable_migrate.report.outcome import Outcome
from fable_migrate.report.text import count, excerpt, first_line, location, patch_lines
from fable_migrate.results import Finding, Place, Skipped, Status

_MAX_TRAIL_STEPS = 20
_MAX_PATCH_LINES = 80


def with_repeats(items: Iterable[Finding]) -> Iterator[tuple[Finding, Finding | None]]:
    """Repeats of a problem next to each other, each paired with the first of its kind."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for item in items:
        groups.setdefault((item.rule, item.title), []).append(item)
    for first, *repeats in groups.values():
        yield first, None
        yield from ((repeat, first) for repeat in repeats)


def skipped_line(skipped: Skipped) -> str:
    return f"- {code(skipped.path)}: {prose(skipped.reason)}"


@dataclass(frozen=True)
class ItemWriter:
    outcome: Outcome
    link_base: str | None
    """What goes before a project path in a link. None where links would lead nowhere."""

    def link(self, place: Place) -> str:
        if self.link_base is None:
            return code(location(place))
        anchor = "" if place.cell is not None else f"#L{place.line}"
        return f"[{plain(location(place))}]({self.link_base}{quote(os.fsencode(place.path))}{anchor})"

    def headline(self, item: Finding, first: Finding | None = None) -> str:
        title = "The same" if first else f"**{prose(item.title)}**"
        return f"{title} at {self.link(item.place)} (item `{item.id}`)"

    def body(self, item: Finding, first: Finding | None = None) -> list[str]:
        """Indented to sit under the headline. A repeat is folded, and leaves out what `first` already said."""
        source = excerpt(item.place) if item.status is not Status.ADVICE else []
        listing = fenced(source, "" if is_config(item.place.path) else "python") if source else []
        explanation = self._explanation(item)
        evidence = [("How the tool knows", self._trail(item)), ("Suggested patch", self._patch(item))]
        if first:
            said = self._explanation(first)
            rest = paragraphs([*(part for part in explanation if part not in said), *(part for _, part in evidence)])
            return indented(paragraphs([listing, rest and folded("Details", rest)]))
        return indented(paragraphs([listing, *explanation, *(folded(name, part) for name, part in evidence if part)]))

    def _explanation(self, item: Finding) -> list[list[str]]:
        reference = f"([{plain(item.rule)}]({quote(item.url, safe=':/#?=&%')}))" if item.url else f"({code(item.rule)})"
        if item.status is Status.ADVICE:
            return [[" ".join(filter(None, [prose(item.message), prose(item.action), reference]))]]
        return [
            [prose(item.message) + ("" if item.action else f" {reference}")],
            [f"The API answers: {code(item.api_error)}"] if item.api_error else [],
            [f"**What to do:** {prose(item.action)} {reference}"] if item.action else [],
        ]

    def _trail(self, item: Finding) -> list[str]:
        return [
            f"{number}. {self.link(step)}: {prose(step.message)} {code(first_line(step))}".rstrip()
            for number, step in enumerate(item.related[:_MAX_TRAIL_STEPS], 1)
        ]

    def _patch(self, item: Finding) -> list[str]:
        if not item.patch:
            return []
        accept = () if item.status is Status.FIXED else ("--accept", item.id)
        command = code(self.outcome.command("run", *accept))
        lines = patch_lines(item.patch)
        if rest := lines[_MAX_PATCH_LINES:]:
            lines[_MAX_PATCH_LINES:] = [f"@@ and {count(len(rest), 'more line')} @@"]
        return [*fenced(lines, "diff"), "", f"Apply it with {command}."]

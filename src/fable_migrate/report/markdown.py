"""`--format markdown`: a step summary or a pull request comment."""

from __future__ import annotations

import os
from collections.abc import Iterator
from urllib.parse import quote

from fable_migrate.report.item_markdown import ItemWriter, skipped_line, with_repeats
from fable_migrate.report.markup import code, paragraphs, prose
from fable_migrate.report.outcome import Outcome
from fable_migrate.report.summary import next_step, tallies, verdict
from fable_migrate.report.text import clip, count
from fable_migrate.results import Status

MAX_BYTES = 64_000
"""Under the 65,536 characters of a comment, with room for a closing line and the Action's marker."""


def render_markdown(outcome: Outcome) -> str:
    blocks = [
        ["## fable-migrate"],
        [f"**{prose(clip(verdict(outcome), 1000))}**"],
        [f"- {label}: {text}" for label, text in tallies(outcome)],
    ]
    if step := next_step(outcome):
        blocks.append([f"Next: {code(clip(step[0], 1000))} {step[1]}."])
    text = "\n".join(paragraphs(blocks)) + "\n"
    size, left = len(text.encode()), len(outcome.findings) - len(outcome.ticked) + len(outcome.report.skipped)
    for entry in _entries(outcome):
        size += len(entry.encode())
        if size > MAX_BYTES:
            return (
                f"{text}\nLeft out for length: {count(left, 'item')}. `fable-migrate run --dry-run` shows them all.\n"
            )
        text, left = text + entry, left - 1
    return text


def _entries(outcome: Outcome) -> Iterator[str]:
    """Each item and skipped file, worst first. The first of a section brings its heading."""
    writer = ItemWriter(outcome, _link_base(outcome))

    def items(status: Status) -> Iterator[list[str]]:
        for item, first in with_repeats(outcome.unticked(status)):
            if status is Status.FIXED and not outcome.dry_run:
                yield [f"- {writer.link(item.place)}: {prose(item.message)}"]
            else:
                yield paragraphs([[f"- {writer.headline(item, first)}"], writer.body(item, first)])

    sections = {
        "Could not be read": ([skipped_line(skipped)] for skipped in outcome.unreadable),
        "Blockers": items(Status.BLOCKER),
        "Automatic edits to make" if outcome.dry_run else "Edits made": items(Status.FIXED),
        "To review": items(Status.REVIEW),
        "Advice": items(Status.ADVICE),
        "Skipped": ([skipped_line(skipped)] for skipped in outcome.report.skipped if not skipped.is_error),
    }
    for heading, entries in sections.items():
        for index, lines in enumerate(entries):
            yield ("" if index else f"\n### {heading}\n") + "\n" + "\n".join(lines) + "\n"


def _link_base(outcome: Outcome) -> str | None:
    """Relative links do not work in a comment or a summary, so link only where GitHub names the commit."""
    server, repository, commit = (os.environ.get(f"GITHUB_{name}") for name in ("SERVER_URL", "REPOSITORY", "SHA"))
    if not (server and repository and commit):
        return None
    return f"{server}/{repository}/blob/{commit}/{quote(os.fsencode(outcome.root_in_repository))}"

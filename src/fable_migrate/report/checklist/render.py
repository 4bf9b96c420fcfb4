"""Writes the checklist. The same project gives the same bytes, whichever run made its edits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fable_migrate.report.checklist.parse import block_key
from fable_migrate.report.checklist.state import (
    HEADER,
    STATE_END,
    STATE_START,
    Checklist,
    Entry,
    checksum,
    state_line,
)
from fable_migrate.report.item_markdown import ItemWriter, skipped_line, with_repeats
from fable_migrate.report.markup import code, fenced, folded, paragraphs, plain, prose
from fable_migrate.report.outcome import Outcome
from fable_migrate.report.summary import VERIFY_COMMAND, count_requests, item_counts, verdict
from fable_migrate.report.text import count, location
from fable_migrate.results import Finding, Status

_SECTIONS = {
    Status.BLOCKER: ("## Blockers", "These fail or give wrong results until someone acts."),
    Status.REVIEW: ("## To review", "These may fail, depending on something that the source does not show."),
    Status.ADVICE: ("## Advice on cost and quality", ""),
}
_CLOSED = "## Notes on closed items"


@dataclass(frozen=True)
class _Block:
    key: str
    lines: list[str]
    entry: Entry | None = None
    headline: str = ""


def render_checklist(old: Checklist, entries: dict[str, Entry], outcome: Outcome, link_base: str) -> str:
    findings = [entry.finding for entry in entries.values()]
    ticked = frozenset(entry.finding.id for entry in entries.values() if entry.ticked)
    # The page speaks for every item on it, also those that a narrowed run did not look at.
    whole = replace(outcome, report=replace(outcome.report, findings=findings, changes=[]), ticked=ticked, carried=())
    writer = ItemWriter(whole, link_base)
    blocks = [_opening(whole), *_item_blocks(entries, writer), *_closing_blocks(writer)]
    notes = _notes_by_block(old, {block.key for block in blocks})
    if _CLOSED in notes:
        blocks.append(_Block(_CLOSED, [_CLOSED]))
    page = [notes.get("", []), *(part for block in blocks for part in (block.lines, notes.get(block.key, [])))]
    changes = [entries[f"change {change.id}"] for change in whole.findings if change.status is Status.FIXED]
    state = [*map(_block_state, blocks), *(state_line(finding=each.finding, anchor=each.anchor) for each in changes)]
    return old.bom + old.newline.join([*paragraphs([*page, [STATE_START, *state, STATE_END]]), ""])


def _block_state(block: _Block) -> str:
    written = [block.headline, *block.lines[1:]] if block.entry else block.lines
    lines = "".join(checksum(line) for line in written if line.strip())
    if block.entry is None:
        return state_line(block=block.key, lines=lines)
    return state_line(block=block.key, lines=lines, finding=block.entry.finding, anchor=block.entry.anchor)


def _opening(outcome: Outcome) -> _Block:
    report, requests = outcome.report, count_requests(outcome.report)
    on_target = requests.moved + requests.already_on_target
    counts = [
        f"- Open items: {item_counts(outcome)}",
        f"- Requests: {on_target:,} on the target, {requests.on_other_models:,} on other models, "
        f"{requests.unresolved:,} unresolved",
        *([f"- Skipped: {count(len(report.skipped), 'file')}"] if report.skipped else []),
    ]
    guide = f"Tick an item once it is handled, or walk through them with {code(outcome.command('review'))}."
    title = [HEADER, "", f"# Migration to {report.target}"]
    return _Block(
        HEADER, paragraphs([title, [f"**{prose(verdict(outcome))}**"], counts, [guide] * bool(outcome.open_items)])
    )


def _item_blocks(entries: dict[str, Entry], writer: ItemWriter) -> Iterator[_Block]:
    outcome = writer.outcome
    for status, (heading, meaning) in _SECTIONS.items():
        open_items = outcome.unticked(status)
        ticked = [item for item in outcome.findings if item.status is status and item.id in outcome.ticked]
        if open_items or ticked:
            yield _Block(heading, paragraphs([[heading], [meaning] if meaning and open_items else []]))
        for item, first in [*with_repeats(open_items), *((item, None) for item in ticked)]:
            entry, headline = entries[item.id], writer.headline(item, first)
            line = f"- [{'x' if entry.ticked else ' '}] {headline}{entry.remark}"
            yield _Block(
                item.id, paragraphs([[line], [] if entry.ticked else writer.body(item, first)]), entry, headline
            )


def _closing_blocks(writer: ItemWriter) -> Iterator[_Block]:
    def section(heading: str, *parts: list[str]) -> _Block:
        return _Block(heading, paragraphs([[heading], *parts]))

    outcome = writer.outcome
    if outcome.report.skipped:
        yield section("## Skipped files", [skipped_line(skipped) for skipped in outcome.report.skipped])
    if changes := outcome.unticked(Status.FIXED):
        summary = (
            f"{count(len(changes), 'edit')} in {count(len({change.place.path for change in changes}), 'file')}, and why"
        )
        yield section("## What was changed", folded(summary, list(_change_lines(changes, writer))))
    yield section(
        "## Last step",
        [
            "Run your program or its tests against a local stand-in for the model, which reports each request that "
            "the API would reject. Put your own command, such as `pytest`, in place of `COMMAND`."
        ],
        fenced([VERIFY_COMMAND], "sh"),
    )


def _change_lines(changes: list[Finding], writer: ItemWriter) -> Iterator[str]:
    for change, first in with_repeats(changes):
        if first is None:
            yield f"- **{prose(change.title)}** ({code(change.rule)})"
        yield f"  - {writer.link(change.place)}: {prose(change.message)}"


def _notes_by_block(old: Checklist, keys: set[str]) -> dict[str, list[str]]:
    """People's text. What followed a block that is now gone moves to a section of its own."""
    notes = {key: lines for key, lines in old.notes.items() if key in keys or key in ("", _CLOSED)}
    orphans = []
    for key in dict.fromkeys([*old.entries, *old.notes]):
        entry, lines = old.entries.get(key), old.notes.get(key, [])
        if key in keys or key in notes or not (lines or (entry and entry.remark)):
            continue
        if entry:
            finding = entry.finding
            orphans += [[f"- On **{prose(finding.title)}** at {code(location(finding.place))}:{entry.remark}"], lines]
        else:
            orphans += [[f"- Under **{plain(key.lstrip('# '))}**:"], lines]
    if orphans:
        notes[_CLOSED] = paragraphs([notes.get(_CLOSED, []), *orphans])
    # A person's line that reads like the start of a block is indented, or the next run would find that block twice.
    starts = {*keys, _CLOSED}
    return {key: [f"  {line}" if block_key(line) in starts else line for line in lines] for key, lines in notes.items()}

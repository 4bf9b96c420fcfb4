"""`--format text`: the diff and the items of a dry run, then a summary that fits one screen."""

from __future__ import annotations

from collections.abc import Iterator

from fable_migrate.project import decode_source
from fable_migrate.report.diff import unified_hunks
from fable_migrate.report.item_markdown import with_repeats
from fable_migrate.report.masking import changed_settings, is_config, mask
from fable_migrate.report.outcome import Outcome
from fable_migrate.report.relocation import changed_cells
from fable_migrate.report.screen import Screen
from fable_migrate.report.summary import item_counts, next_step, tallies, verdict
from fable_migrate.report.text import clip, count, excerpt, first_line, location, patch_lines, split_lines
from fable_migrate.results import FileChange, Finding, Status

_STYLES = {
    Status.BLOCKER: "bold red",
    Status.REVIEW: "bold yellow",
    Status.ADVICE: "bold blue",
    Status.FIXED: "bold green",
}
_LISTED_IN_SUMMARY = 4


def render_text(outcome: Outcome, screen: Screen) -> str:
    if outcome.dry_run and (outcome.problems or len(outcome.report.skipped) > _LISTED_IN_SUMMARY):
        _show_verdict(screen, outcome)
        screen.line()
        _show_details(screen, outcome)
    show_summary(screen, outcome)
    return screen.text()


def _show_details(screen: Screen, outcome: Outcome) -> None:
    # Under --since a file's diff would also hold older edits, so each new one is shown by itself.
    if not outcome.since:
        _show_diff(screen, outcome)
    for item, first in with_repeats(outcome.problems if outcome.since else outcome.open_items):
        show_item(screen, outcome, item, first)
        if item.patch and item.status is not Status.FIXED:
            screen.line("  ", ("Accept: ", "bold"), (outcome.command("run", "--accept", item.id), "cyan"))
        screen.line()
    if len(outcome.report.skipped) > _LISTED_IN_SUMMARY:
        for skipped in outcome.report.skipped:
            screen.line(("skipped ", "bold yellow"), f"{outcome.root_from_here}{skipped.path}: {skipped.reason}")
        screen.line()


def _show_diff(screen: Screen, outcome: Outcome) -> None:
    edits: dict[str, list[Finding]] = {}
    for edit in outcome.unticked(Status.FIXED):
        edits.setdefault(edit.place.path, []).append(edit)
    for change in sorted(outcome.report.changes, key=lambda change: change.path):
        screen.line((outcome.root_from_here + change.path, "bold underline"))
        for edit in edits.get(change.path, ()):
            where = f"line {edit.place.line}" if edit.place.cell is None else f"cell {edit.place.cell}"
            screen.line((f"  {where}: ", "dim"), edit.title, (f" [{edit.rule}]", "dim"))
        screen.diff(_masked_diff(change))
        screen.line()


def _masked_diff(change: FileChange) -> Iterator[str]:
    before, after = (decode_source(change.path, data) for data in (change.before, change.after))
    if is_config(change.path):
        for sign, settings in zip("-+", changed_settings(before, after), strict=True):
            yield from (sign + line for line in split_lines(settings))
        return
    versions = [("", before, after)]
    if change.path.endswith(".ipynb"):
        versions = [(f" cell {number}", old, new) for number, (old, new) in changed_cells(change).items()]
    for label, old, new in versions:
        for header, lines in unified_hunks(split_lines(mask(old)), split_lines(mask(new))):
            yield header + label
            yield from (sign + (clip(line) if sign == " " else line) for sign, line in lines)


def show_item(screen: Screen, outcome: Outcome, item: Finding, first: Finding | None = None) -> None:
    """A repeat of `first` leaves out what was already said."""
    label = "edit" if item.status is Status.FIXED else item.status.value
    screen.line((f"{label}[{item.rule}]", _STYLES[item.status]), (f": {item.title}", "bold"), (f"  {item.id}", "dim"))
    if item.status is not Status.ADVICE:
        _show_code(screen, outcome, item)
    for name, heading in (("message", ""), ("api_error", "The API answers: "), ("action", "What to do: ")):
        if first is None or getattr(item, name) != getattr(first, name):
            screen.paragraph(getattr(item, name), heading)
    if item.related and item.status is not Status.ADVICE:
        screen.line("  ", ("How the tool knows:", "bold"))
        for step in item.related:
            where = outcome.root_from_here + location(step)
            room = max(24, screen.width - len(where) - len(step.message) - 8)
            screen.line("    ", (where, "cyan"), f"  {step.message}  ", (clip(first_line(step), room), "dim"))
    if item.url and first is None:
        screen.line("  ", ("See: ", "bold"), (item.url, "dim"))
    if item.patch:
        screen.line("  ", ("Patch:", "bold"))
        screen.diff(patch_lines(item.patch), indent=4)


def _show_code(screen: Screen, outcome: Outcome, item: Finding) -> None:
    screen.line(("  --> ", "blue"), (outcome.root_from_here + location(item.place), "cyan"))
    lines, start = excerpt(item.place), item.place.cell_line or item.place.line
    digits = len(str(start + len(lines)))
    for number, line in enumerate(lines, start):
        screen.line((f"  {number:>{digits}} | ", "blue"), line)


def _show_verdict(screen: Screen, outcome: Outcome) -> None:
    if outcome.unreadable or outcome.unticked(Status.BLOCKER):
        style = "bold red"
    else:
        style = "bold yellow" if outcome.exit_code or outcome.unticked(Status.REVIEW) else "bold green"
    screen.line((verdict(outcome), style))


def show_summary(screen: Screen, outcome: Outcome, *, edits: bool = True) -> None:
    _show_verdict(screen, outcome)
    screen.line()
    rows = tallies(outcome) if edits else [("Open items", item_counts(outcome))]
    if outcome.reopened:
        rows.append(("Reopened", f"{count(len(outcome.reopened), 'ticked item')} whose code has changed"))
    if outcome.checklist:
        rows.append(("Checklist", outcome.checklist))
    for label, text in rows:
        screen.line((f"  {label:<12}", "bold"), text)
    here, skipped = outcome.root_from_here, sorted(outcome.report.skipped, key=lambda file: not file.is_error)
    blockers = outcome.unticked(Status.BLOCKER)
    _show_first_few(screen, "blocker", "bold red", [(here + location(item.place), item.title) for item in blockers])
    _show_first_few(screen, "skipped", "bold yellow", [(here + file.path, file.reason) for file in skipped])
    if step := next_step(outcome):
        screen.line()
        screen.line(("Next: ", "bold"), (step[0], "bold cyan"))
        screen.line((f"      {step[1]}", "dim"))


def _show_first_few(screen: Screen, label: str, style: str, entries: list[tuple[str, str]]) -> None:
    if entries:
        screen.line()
    for where, text in entries[:_LISTED_IN_SUMMARY]:
        screen.line((f"  {label} ", style), (where, "cyan"), "  " + clip(text, 160))
    if entries[_LISTED_IN_SUMMARY:]:
        screen.line((f"  and {len(entries) - _LISTED_IN_SUMMARY:,} more", "dim"))

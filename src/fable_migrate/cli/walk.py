"""The dialogue of `fable-migrate review`."""

from __future__ import annotations

import sys

from fable_migrate.cli.job import Job
from fable_migrate.errors import MigrateError
from fable_migrate.report.outcome import Outcome
from fable_migrate.report.screen import Screen
from fable_migrate.report.terminal import show_item, show_summary
from fable_migrate.report.text import count
from fable_migrate.results import Finding, Report


def walk_open_items(job: Job) -> Outcome:
    outcome = job.apply(_without_pending_edits(job))
    waiting, seen = outcome.open_items[::-1], set[str]()
    while waiting:
        item = waiting.pop()
        seen.add(item.id)
        _present(outcome, item, f"Item {len(seen)} of {len(seen) + len(waiting)}")
        answer = _ask(["accept"] * bool(item.patch) + ["tick", "skip", "quit"])
        if answer == "quit":
            break
        if answer == "tick":
            outcome = job.apply(outcome.report, tick=item.id)
        elif answer == "accept":
            _accept(job, item)
            # A patch moves lines, and may close or open other items.
            outcome = job.apply(_without_pending_edits(job))
            waiting = [item for item in reversed(outcome.open_items) if item.id not in seen]
    screen = Screen.for_terminal()
    if seen:
        screen.line()
    show_summary(screen, outcome, edits=False)
    sys.stdout.write(screen.text())
    return outcome


def _without_pending_edits(job: Job) -> Report:
    """A patch is applied by a run, which must not bring along edits that nobody has seen."""
    report = job.analyse()
    if report.changes:
        raise MigrateError(
            f"There are automatic edits to make in {count(len(report.changes), 'file')}. Run "
            f"`{job.preview(report).command('run')}` first, or give review the paths and flags that you gave to run."
        )
    return report


def _accept(job: Job, item: Finding) -> None:
    # The user may have edited the code while the question was on the screen.
    current = {finding.id: finding for finding in _without_pending_edits(job).findings}.get(item.id)
    if current is None or _patch_text(current) != _patch_text(item):
        print("The code has changed since this item was shown, so nothing was applied.")
        return
    changed = job.run(dry_run=False, accept=(item.id,)).report.changes
    print(f"Patched {count(len(changed), 'file')}.")


def _patch_text(item: Finding) -> list[tuple[str, str, str]]:
    return [(hunk.path, hunk.before, hunk.after) for hunk in item.patch]


def _present(outcome: Outcome, item: Finding, position: str) -> None:
    screen = Screen.for_terminal()
    screen.line()
    screen.line((f"-- {position} ".ljust(screen.width, "-"), "dim"))
    show_item(screen, outcome, item)
    screen.line()
    sys.stdout.write(screen.text())


def _ask(choices: list[str]) -> str:
    question = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices) + "? "
    while True:
        try:
            answer = input(question).strip().lower() or "skip"
        except (EOFError, KeyboardInterrupt):
            print()
            return "quit"
        for choice in choices:
            if choice.startswith(answer):
                return choice
        print("This item has no patch to accept." if "accept".startswith(answer) else "Type one of the letters.")

"""A report together with the checklist's ticks: what every format shows, and the exit code that they share."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field
from functools import cached_property

from fable_migrate.report.relocation import findings_as_left
from fable_migrate.results import Finding, Report, Skipped, Status


@dataclass(frozen=True)
class Outcome:
    report: Report
    """Already masked."""
    dry_run: bool
    ticked: frozenset[str] = frozenset()
    reopened: frozenset[str] = frozenset()
    """Were ticked, until their code changed."""
    carried: tuple[Finding, ...] = ()
    """Open items of earlier runs that this run cannot find again."""
    since: str | None = None
    arguments: tuple[str, ...] = ()
    """The paths and flags that another command needs in order to see the same project."""
    checklist: str | None = None
    """Where the checklist was written."""
    root_from_here: str = ""
    """What turns a project path into one from the working directory: empty, or ending in `/`."""
    root_in_repository: str = ""
    """The same, from the top of the Git repository."""
    rule_summaries: dict[str, str] = field(default_factory=dict)

    @cached_property
    def findings(self) -> list[Finding]:
        """In file order, with the lines of the files as they are on disk once the run ends."""
        found = self.report.findings if self.dry_run else findings_as_left(self.report)
        return sorted([*found, *self.carried], key=lambda item: (item.place.path, item.place.line, item.rule, item.id))

    def unticked(self, status: Status) -> list[Finding]:
        return [item for item in self.findings if item.status is status and item.id not in self.ticked]

    @cached_property
    def open_items(self) -> list[Finding]:
        return [*self.unticked(Status.BLOCKER), *self.unticked(Status.REVIEW), *self.unticked(Status.ADVICE)]

    @cached_property
    def problems(self) -> list[Finding]:
        """What is still wrong on disk, worst first."""
        pending = self.unticked(Status.FIXED) if self.dry_run else []
        blockers = self.unticked(Status.BLOCKER)
        return [*blockers, *pending, *self.open_items[len(blockers) :]]

    @property
    def unreadable(self) -> list[Skipped]:
        return [skipped for skipped in self.report.skipped if skipped.is_error]

    @property
    def has_pending_edits(self) -> bool:
        return self.dry_run and bool(self.report.changes)

    @property
    def exit_code(self) -> int:
        if self.unreadable:
            return 2
        return int(self.has_pending_edits or bool(self.unticked(Status.BLOCKER)))

    def command(self, name: str, *flags: str) -> str:
        return shlex.join(["fable-migrate", name, *self.arguments, *flags])

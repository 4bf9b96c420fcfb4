"""A report, and what it means for the exit code."""

from __future__ import annotations

from dataclasses import dataclass

from fable_migrate.results import Report, Status


@dataclass
class Outcome:
    report: Report
    dry_run: bool

    @property
    def exit_code(self) -> int:
        if any(skipped.is_error for skipped in self.report.skipped):
            return 2
        blocked = any(finding.status is Status.BLOCKER for finding in self.report.findings)
        return int(blocked or (self.dry_run and bool(self.report.changes)))

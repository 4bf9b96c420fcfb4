"""`--since`: what a change introduced, found by comparing whole runs and not changed lines.

That is how an untouched call is reported when a changed constant breaks it.
"""

from __future__ import annotations

from dataclasses import replace

from fable_migrate.results import Report, Status


def introduced(new: Report, old: Report) -> Report:
    known = {(finding.id, finding.fingerprint, finding.status) for finding in old.findings}
    findings = [found for found in new.findings if (found.id, found.fingerprint, found.status) not in known]
    unread_before = {skipped.path for skipped in old.skipped if skipped.is_error}
    return replace(
        new,
        findings=findings,
        skipped=[replace(file, is_error=False) if file.path in unread_before else file for file in new.skipped],
        # All or none: part of a patch could move an ID without the fixes that it needs.
        changes=new.changes if any(finding.status is Status.FIXED for finding in findings) else [],
    )

"""One project with its settings: analyses it, and writes the edits and the checklist."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path

from fable_codemods import all_rules
from fable_migrate.api.models import DEFAULT_TARGET
from fable_migrate.cli.progress import progress
from fable_migrate.engine import migrate
from fable_migrate.errors import MigrateError
from fable_migrate.filters import path_is_wanted, rule_is_wanted
from fable_migrate.options import Options
from fable_migrate.project import Project, find_root, recover, write_atomically, write_changes
from fable_migrate.report.checklist.merge import Scope, SourceLines, carried_items, match_ticks, merge
from fable_migrate.report.checklist.parse import read_checklist
from fable_migrate.report.checklist.render import render_checklist
from fable_migrate.report.checklist.state import Checklist
from fable_migrate.report.masking import mask_report
from fable_migrate.report.outcome import Outcome
from fable_migrate.report.rule_pages import summary_of
from fable_migrate.results import Finding, Report
from fable_migrate.settings import KEYS, Settings, load_settings
from fable_migrate.since import introduced

CHECKLIST_NAME = "FABLE_MIGRATION.md"


@dataclass(frozen=True)
class Job:
    root: Path
    options: Options
    flags: Settings
    checklist: Path

    @classmethod
    def plan(cls, paths: list[Path] | None, flags: Settings) -> Job:
        root, narrowed = _locate(paths or [Path()])
        settings = load_settings(root).overridden_by(flags)
        options = Options(
            target=settings.target or DEFAULT_TARGET,
            sources=frozenset(settings.sources or ()),
            strict=settings.strict is not False,
            select=frozenset(settings.select or ()),
            ignore=frozenset(settings.ignore or ()),
            paths=narrowed,
            exclude=settings.exclude or (),
        )
        checklist = Path(flags.checklist) if flags.checklist else root / (settings.checklist or CHECKLIST_NAME)
        # A setting or a link is the project's word, and must not steer a write out of it.
        if not flags.checklist and not Path(os.path.realpath(checklist)).is_relative_to(root):
            raise MigrateError(f"The checklist {checklist} lies outside the project. Name it with --checklist.")
        return cls(root, options, flags, Path(os.path.abspath(checklist)))

    def run(self, *, dry_run: bool, accept: tuple[str, ...] = (), since: str | None = None) -> Outcome:
        if dry_run:
            return self.preview(self.analyse(accept, since), since)
        recover(self.root)
        return self.apply(self.analyse(accept))

    def analyse(self, accept: tuple[str, ...] = (), since: str | None = None) -> Report:
        with progress("Reading") as on_progress:
            project = Project.open(self.root, on_progress)
        earlier = project.at_revision(since) if since else None
        with progress("Analysing") as on_progress:
            report = migrate(project, replace(self.options, accept=frozenset(accept)), all_rules(), on_progress)
        if earlier and (report.findings or report.skipped):
            with progress("Comparing") as on_progress:
                report = introduced(report, migrate(earlier, self.options, all_rules(), on_progress))
        return mask_report(report)

    def preview(self, report: Report, since: str | None = None) -> Outcome:
        old = read_checklist(self.checklist) or Checklist()
        outcome = self._outcome(report, old, SourceLines(self.root, {}), dry_run=True)
        return replace(outcome, since=since, carried=()) if since else outcome

    def apply(self, report: Report, tick: str | None = None) -> Outcome:
        """Writes the report's edits and the checklist, with the item `tick` ticked."""
        found = read_checklist(self.checklist)
        old = found or Checklist()
        if tick in old.entries:
            old.entries[tick].ticked = True
        source = SourceLines(self.root, {change.path: change.after for change in report.changes})
        outcome = self._outcome(report, old, source, dry_run=False)
        if tick and any(finding.id == tick for finding in report.findings):
            outcome = replace(outcome, ticked=outcome.ticked | {tick}, reopened=outcome.reopened - {tick})
        if found is None and not (report.findings or report.changes or outcome.unreadable):
            return outcome
        entries = merge(old, outcome, self._scope(report), source)
        from_root = replace(outcome, arguments=self._arguments(self.root))
        self._write(report, render_checklist(old, entries, from_root, _prefix(self.root, self.checklist.parent)))
        return replace(outcome, checklist=_relative(self.checklist, Path.cwd()))

    def _write(self, report: Report, checklist: str) -> None:
        # The checklist goes first: once the edits are made, no later run can find the items about them.
        before = self.checklist.read_bytes() if self.checklist.exists() else None
        if checklist.encode() != before:
            self.checklist.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.checklist, checklist.encode())
        try:
            write_changes(self.root, report.changes)
        except MigrateError:
            if before is None:
                self.checklist.unlink()
            else:
                write_atomically(self.checklist, before)
            raise

    def _outcome(self, report: Report, old: Checklist, source: SourceLines, *, dry_run: bool) -> Outcome:
        ticks = match_ticks(old, report.findings)
        repository = next((folder for folder in (self.root, *self.root.parents) if (folder / ".git").exists()), None)
        return Outcome(
            report,
            dry_run,
            ticked=ticks.ticked,
            reopened=ticks.reopened,
            carried=tuple(carried_items(old, report.findings, self._scope(report), source)),
            arguments=self._arguments(Path.cwd()),
            root_from_here=_prefix(self.root, Path.cwd()),
            root_in_repository=_prefix(self.root, repository or self.root),
            rule_summaries={rule.name: summary_of(rule) for rule in all_rules()},
        )

    def _scope(self, report: Report) -> Scope:
        """Flags narrow one run, so its checklist keeps the other items. Settings are for good, so theirs leave."""
        unread = {skipped.path for skipped in report.skipped if skipped.is_error}
        narrowing = Options(
            paths=self.options.paths,
            exclude=self.flags.exclude or (),
            select=frozenset(self.flags.select or ()),
            ignore=frozenset(self.flags.ignore or ()),
        )

        def in_scope(finding: Finding) -> bool:
            path = finding.place.path
            return path not in unread and path_is_wanted(narrowing, path) and rule_is_wanted(narrowing, finding.rule)

        return in_scope

    def _arguments(self, folder: Path) -> tuple[str, ...]:
        """The paths and flags of this job, as typed from `folder`."""
        paths = [_relative(self.root / path, folder) for path in self.options.paths or ["."]]
        arguments = [f"./{path}" if path.startswith("-") else path for path in paths if path != "."]
        flags = replace(self.flags, checklist=self.flags.checklist and _relative(self.checklist, folder))
        for key, (name, _) in KEYS.items():
            value = getattr(flags, name)
            if isinstance(value, bool):
                arguments.append(f"--{key}" if value else f"--no-{key}")
            elif value:
                arguments += [
                    word for each in ([value] if isinstance(value, str) else value) for word in (f"--{key}", each)
                ]
        return tuple(arguments)


def _locate(paths: list[Path]) -> tuple[Path, tuple[str, ...]]:
    """The project root, and the paths relative to it."""
    root = min(map(find_root, paths), key=lambda folder: len(folder.parts))
    resolved = [path.resolve() for path in paths]
    for path, full in zip(paths, resolved, strict=True):
        if not full.is_relative_to(root):
            raise MigrateError(f"{path} is outside the project at {root}. Run once for each project.")
    return root, () if root in resolved else tuple(full.relative_to(root).as_posix() for full in resolved)


def _relative(path: Path, folder: Path) -> str:
    # On Windows there is no relative path to another drive.
    return Path(os.path.relpath(path, folder) if path.anchor == folder.anchor else path).as_posix()


def _prefix(path: Path, folder: Path) -> str:
    relative = _relative(path, folder)
    return "" if relative == "." else relative + "/"

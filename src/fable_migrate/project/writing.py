"""Writes a run's changes as one transaction.

A journal names the files. Beside each goes its new content, then a copy of its old. Only when all are on disk
do renames begin. A file is known to be replaced when its copy exists and its new content does not, so the state
after a kill can be read from the folder alone.
"""

from __future__ import annotations

import hashlib
import json
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fable_migrate.errors import MigrateError
from fable_migrate.results import FileChange

JOURNAL_NAME = ".fable-migrate-journal"


@dataclass(frozen=True)
class _Entry:
    target: Path
    before: str | None
    """A digest, or None for a file that the run creates."""
    after: str

    @property
    def new(self) -> Path:
        return _scratch(self.target, "new")

    @property
    def old(self) -> Path:
        return _scratch(self.target, "old")

    @property
    def is_replaced(self) -> bool:
        return self.old.exists() and not self.new.exists()


def write_atomically(path: Path, data: bytes) -> None:
    """Creates or replaces one file, which is wholly old or wholly new at every moment."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A pipe or a device has no content to lose, and must not be replaced.
            return
        target = Path(os.path.realpath(path))
        _check_writable(target, str(path))
        new = _scratch(target, "new")
        try:
            _write_beside(target, new, data)
            os.replace(new, target)
        finally:
            new.unlink(missing_ok=True)
    except OSError as error:
        raise MigrateError(f"{path}: cannot be written: {error.strerror}") from None


def write_changes(root: Path, changes: list[FileChange]) -> None:
    """Writes all of the changes or none. A change with empty `before` may create its file."""
    root = root.resolve()
    recover(root)
    changes = sorted((each for each in changes if each.after != each.before), key=lambda each: each.moves_model)
    if not changes:
        return
    current = JOURNAL_NAME
    try:
        entries = [_plan(root, change) for change in changes]
        records = [[change.path, entry.before, entry.after] for change, entry in zip(changes, entries, strict=True)]
        _write_beside(root / JOURNAL_NAME, root / JOURNAL_NAME, json.dumps(records).encode())
        for change, entry in zip(changes, entries, strict=True):
            current = change.path
            _write_beside(entry.target, entry.new, change.after)
            _write_beside(entry.target, entry.old, change.before)
        _sync_folders([root, *(entry.target.parent for entry in entries)])
        for change, entry in zip(changes, entries, strict=True):
            current = change.path
            _check_unchanged(entry, change.path)
            os.replace(entry.new, entry.target)
    except BaseException as error:
        recover(root)
        if isinstance(error, OSError):
            raise MigrateError(f"{current}: cannot be written: {error.strerror}. No file was changed") from None
        raise
    recover(root)


def recover(root: Path) -> None:
    """Undoes an interrupted write, so that the next run starts from whole files, and removes its scratch files."""
    journal = root / JOURNAL_NAME
    if not os.path.lexists(journal):
        return
    try:
        entries = _read_journal(root.resolve())
        if any(entry.new.exists() for entry in entries):
            _settle(entries)
        _sync_folders([entry.target.parent for entry in entries])
        # Copies go first: one without its new content would mark an untouched file as replaced.
        for scratch in [*(entry.old for entry in entries), *(entry.new for entry in entries), journal]:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise MigrateError(f"{journal}: cannot finish an interrupted write: {error.strerror}. Run again") from None


def _settle(entries: list[_Entry]) -> None:
    replaced = [entry for entry in entries if entry.is_replaced]
    waiting = [entry for entry in entries if not entry.is_replaced]
    # Someone has built on a replaced file, so it stays new. Then so should the rest, if they are untouched.
    is_built_on = any(_digest_of(entry.target) not in (entry.before, entry.after) for entry in replaced)
    if is_built_on and all((_digest_of(e.target), _digest_of(e.new)) == (e.before, e.after) for e in waiting):
        for entry in waiting:
            os.replace(entry.new, entry.target)
        return
    for entry in reversed(replaced):  # Model IDs moved last, so they move back first.
        if _digest_of(entry.target) != entry.after:
            continue
        if entry.before is None:
            entry.target.unlink()
        elif _digest_of(entry.old) == entry.before:
            os.replace(entry.old, entry.target)


def _read_journal(root: Path) -> list[_Entry]:
    """Anyone can commit a journal, so it is believed only about files inside the project."""
    journal = root / JOURNAL_NAME
    try:
        records = json.loads(journal.read_bytes()) if _is_regular(journal) else []
        entries = [_Entry(root / path, before, after) for path, before, after in records]
        return [entry for entry in entries if _is_inside(root, entry.target)]
    except (ValueError, TypeError, RecursionError):
        return []  # Cut short while it was written, which is before any other file is touched.


def _plan(root: Path, change: FileChange) -> _Entry:
    target = root / change.path
    if not _is_inside(root, target):
        raise MigrateError(f"{change.path}: is a link or lies outside the project. No file was changed")
    is_new = not change.before and not target.exists()
    entry = _Entry(target, None if is_new else _digest(change.before), _digest(change.after))
    _check_unchanged(entry, change.path)
    _check_writable(target, change.path)
    return entry


def _is_inside(root: Path, target: Path) -> bool:
    is_direct = Path(os.path.realpath(target)) == target
    return is_direct and root in target.parents and ".git" not in target.relative_to(root).parts


def _check_unchanged(entry: _Entry, name: str) -> None:
    if _digest_of(entry.target) != entry.before:
        raise MigrateError(f"{name}: was edited after it was read. No file was changed; run again")


def _check_writable(target: Path, name: str) -> None:
    # A rename would replace a read-only file without complaint, and `access` allows the superuser anything.
    if target.exists() and not (target.stat().st_mode & stat.S_IWUSR and os.access(target, os.W_OK)):
        raise MigrateError(f"{name}: is read-only. No file was changed; make it writable and run again")


def _scratch(target: Path, purpose: str) -> Path:
    """Short whatever the file's name, and the same every time, so that litter is found again."""
    return target.with_name(f".fable-migrate-{_digest(os.fsencode(target.name))[:16]}.{purpose}")


def _write_beside(target: Path, scratch: Path, data: bytes) -> None:
    """Puts `data` on disk at `scratch`, with the mode and owner of `target` if that exists."""
    scratch.unlink(missing_ok=True)
    original = target.stat() if target.exists() else None
    mode = stat.S_IMODE(original.st_mode) if original else 0o666
    with open(scratch, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if original:
        if hasattr(os, "chown"):
            with suppress(OSError):  # Only the superuser may give a file away.
                os.chown(scratch, original.st_uid, original.st_gid)
        os.chmod(scratch, mode)


def _sync_folders(folders: list[Path]) -> None:
    """Makes new names survive a power cut, on systems that can open a folder."""
    for folder in set(folders):
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | getattr(os, "O_DIRECTORY", 0))
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _is_regular(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _digest_of(path: Path) -> str | None:
    return _digest(path.read_bytes()) if _is_regular(path) else None

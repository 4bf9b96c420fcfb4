import errno
import hashlib
import itertools
import json
import os
import stat
import subprocess
import sys
from contextlib import contextmanager

import pytest

from fable_migrate.errors import MigrateError
from fable_migrate.project import recover, write_atomically, write_changes
from fable_migrate.project.writing import JOURNAL_NAME, _scratch
from fable_migrate.results import FileChange

CHANGES = [
    FileChange("a_model.py", b"old id", b"new id", moves_model=True),
    FileChange("app/fix.py", b"old fix", b"new fix"),
    FileChange("app/helper.py", b"", b"new helper"),
    FileChange("other.py", b"old other", b"new other"),
]
OLD = {change.path: change.before for change in CHANGES if change.before}
NEW = {change.path: change.after for change in CHANGES}
STEPS = ("open", "fsync", "chmod", "replace", "unlink")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")


class Killed(BaseException):
    pass


def contents(root):
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.fixture
def fresh(write):
    numbers = itertools.count()

    def old_project():
        name = str(next(numbers))
        return write({f"{name}/{path}": data for path, data in OLD.items()}) / name

    return old_project


@contextmanager
def failing(step, error, names=STEPS):
    """Fails the numbered system call. After `Killed`, every later one fails too, as no cleanup would run."""
    calls = itertools.count()
    failures = []

    def guarded(real):
        def call(*arguments, **options):
            if next(calls) == step or (failures and isinstance(error, Killed)):
                failures.append(error)
                raise error
            return real(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in names:
            patch.setattr(os, name, guarded(getattr(os, name)))
        try:
            yield failures
        except (MigrateError, KeyboardInterrupt, Killed):
            assert failures


def assert_whole(root):
    found = contents(root)
    assert all(found.get(path) in (OLD.get(path), NEW[path]) for path in NEW)
    if found["a_model.py"] == NEW["a_model.py"]:
        assert NEW.items() <= found.items()


def assert_running_again_finishes(root):
    assert_whole(root)
    recover(root)
    assert contents(root) in (OLD, NEW)
    if contents(root) == OLD:
        write_changes(root, CHANGES)
    assert contents(root) == NEW


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt(), Killed()], ids=repr)
def test_a_failure_at_any_step_loses_nothing(fresh, error):
    for step in itertools.count():
        root = fresh()
        with failing(step, error) as failures:
            write_changes(root, CHANGES)
        assert_running_again_finishes(root)
        if not failures:
            break
    assert step > 30


def interrupted(root, renames):
    with failing(renames, Killed(), ["replace"]):
        write_changes(root, CHANGES)
    return root


def test_recovery_can_itself_be_killed(fresh):
    for step in itertools.count():
        root = interrupted(fresh(), 3)
        with failing(step, Killed()) as failures:
            recover(root)
        assert_running_again_finishes(root)
        if not failures:
            break
    assert step > 5


def test_a_full_disk_is_named_and_leaves_nothing_behind(fresh):
    root = fresh()
    with (
        failing(3, OSError(errno.ENOSPC, "No space left"), ["fsync"]),
        pytest.raises(MigrateError, match=r"helper\.py.*No space"),
    ):
        write_changes(root, CHANGES)
    assert contents(root) == OLD


@pytest.mark.parametrize("renames", range(len(CHANGES)))
def test_a_real_kill_loses_nothing(fresh, renames):
    root = fresh()
    program = f"""
import os, sys, pathlib, itertools
from fable_migrate.project import write_changes
from fable_migrate.results import FileChange
calls, replace = itertools.count(), os.replace
def pausing(*paths):
    if next(calls) == {renames}:
        print(flush=True)
        sys.stdin.read()
    replace(*paths)
os.replace = pausing
write_changes(pathlib.Path(sys.argv[1]), {CHANGES!r})
"""
    with subprocess.Popen(
        [sys.executable, "-c", program, root], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        child.kill()
        child.wait()
    assert JOURNAL_NAME in contents(root)
    assert_running_again_finishes(root)


@pytest.mark.parametrize(("edited", "others"), [("app/fix.py", NEW), ("other.py", OLD)])
def test_recovery_keeps_a_later_edit_and_matches_the_rest_to_it(fresh, edited, others):
    root = interrupted(fresh(), 1)
    (root / edited).write_bytes(b"by hand")
    recover(root)
    assert contents(root) == others | {edited: b"by hand"}


@pytest.mark.parametrize("path", ["../victim.py", "{outside}/victim.py", ".git/victim.py"])
def test_a_journal_cannot_reach_outside_the_project(fresh, tmp_path, path):
    root = fresh()
    path = path.format(outside=tmp_path)
    victim = (root / path).resolve()
    victim.parent.mkdir(exist_ok=True)
    victim.write_bytes(b"mine")
    _scratch(victim, "old").write_bytes(b"theirs")
    _scratch(root / "other.py", "new").write_bytes(b"")
    digests = [hashlib.sha256(data).hexdigest() for data in (b"theirs", b"mine")]
    (root / JOURNAL_NAME).write_text(json.dumps([[path, *digests], ["other.py", *digests]]))
    recover(root)
    assert victim.read_bytes() == b"mine"
    assert not (root / JOURNAL_NAME).exists()


@pytest.mark.parametrize("journal", [b"", b'[["a', b"3", b"[[1, 2, 3]]", b'[["\\u0000", 2, 3]]', b"\xff"])
def test_a_damaged_journal_is_discarded(fresh, journal):
    root = fresh()
    (root / JOURNAL_NAME).write_bytes(journal)
    recover(root)
    assert contents(root) == OLD


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b"by hand"), "edited after it was read"),
        (lambda path: path.unlink(), "edited after it was read"),
        (lambda path: path.chmod(0o444), "read-only"),
    ],
)
def test_a_refusal_comes_before_any_write(fresh, spoil, message):
    root = fresh()
    spoil(root / "a_model.py")
    before = contents(root)
    with pytest.raises(MigrateError, match=rf"a_model\.py: .*{message}"):
        write_changes(root, CHANGES)
    assert contents(root) == before


@posix_only
def test_modes_are_kept(fresh):
    root = fresh()
    modes = {"other.py": 0o775, "a_model.py": 0o600}
    for name, mode in modes.items():
        (root / name).chmod(mode)
    write_changes(root, CHANGES)
    write_atomically(root / "other.py", b"again")
    assert {name: stat.S_IMODE((root / name).stat().st_mode) for name in modes} == modes


def test_a_failed_single_write_keeps_the_old_file(fresh):
    root = fresh()
    with failing(0, OSError(errno.ENOSPC, "No space left"), ["fsync"]), pytest.raises(MigrateError, match="No space"):
        write_atomically(root / "other.py", b"new")
    assert contents(root) == OLD


@posix_only
def test_a_single_write_goes_through_a_link(fresh):
    root = fresh()
    (root / "link").symlink_to("other.py")
    write_atomically(root / "link", b"new")
    assert (root / "link").is_symlink()
    assert (root / "other.py").read_bytes() == b"new"

"""The files that differ between the working tree and an earlier commit."""

from __future__ import annotations

import io
import os
import shlex
import subprocess
from pathlib import Path

from fable_migrate.errors import MigrateError
from fable_migrate.project.config.file import reader_for
from fable_migrate.project.discovery import PYTHON_SUFFIXES, is_own_path

_MANIFEST_SUFFIXES = (".lock", ".txt", ".in", "Pipfile", ".flake8")


def contents_at_merge_base(root: Path, ref: str) -> dict[str, bytes | None]:
    """What each differing file held at the merge base of `ref` and HEAD; None if it did not exist."""
    base = _merge_base(root, ref)
    untracked = _git(root, "ls-files", "--others", "--exclude-standard", "-z").split(b"\0")[:-1]
    contents: dict[str, bytes | None] = dict.fromkeys(map(os.fsdecode, untracked))
    fields = _git(root, "diff", "--raw", "-z", "--no-abbrev", "--no-renames", "--relative", base, "--").split(b"\0")
    blobs: dict[str, bytes] = {}
    for record, name in zip(fields[::2], fields[1::2], strict=False):
        old_mode, _, old_blob, *_ = record.split()
        path = os.fsdecode(name)
        contents[path] = None
        if old_mode.startswith(b":100") and _is_read(path):
            blobs[path] = old_blob
    batch = io.BytesIO(_git(root, "cat-file", "--batch", stdin=b"".join(blob + b"\n" for blob in blobs.values())))
    for path in blobs:
        size = batch.readline().split()[-1]
        if not size.isdigit():
            raise MigrateError(f"--since {ref}: this clone lacks the old {path}. Run: git fetch --refetch origin")
        contents[path] = batch.read(int(size) + 1)[:-1]
    return contents


def _is_read(path: str) -> bool:
    return is_own_path(path) and (path.endswith(PYTHON_SUFFIXES + _MANIFEST_SUFFIXES) or reader_for(path) is not None)


def _merge_base(root: Path, ref: str) -> str:
    if not ref or ref.startswith("-"):
        raise MigrateError(f"--since: {ref!r} is not a branch, tag or commit")
    is_shallow = _git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"
    commit = _run(root, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}").stdout.decode().strip()
    base = _run(root, "merge-base", "--", commit, "HEAD").stdout.decode().strip() if commit else ""
    if base:
        return base
    if is_shallow:
        raise MigrateError(
            f"--since {ref}: this shallow clone does not reach the commit where HEAD branched from it. "
            f"Run: {_fetch_command(root, ref)} (with actions/checkout, set fetch-depth: 0)"
        )
    if commit:
        raise MigrateError(f"--since {ref}: it shares no history with HEAD")
    raise MigrateError(f"--since {ref}: no such branch, tag or commit. If it is on a remote, fetch it first")


def _fetch_command(root: Path, ref: str) -> str:
    """A shallow clone usually follows one branch only, so the other has to be named with where to keep it."""
    remotes = _git(root, "remote").decode().split()
    name = ref.partition("~")[0].partition("^")[0]
    remote, _, branch = name.partition("/")
    if remote in remotes and branch:
        return shlex.join(["git", "fetch", "--unshallow", remote, f"{branch}:refs/remotes/{name}"])
    command = ["git", "fetch", "--unshallow", remotes[0] if remotes else "origin"]
    if not _run(root, "rev-parse", "--verify", "--quiet", f"{name}^{{commit}}").stdout:
        is_hash = len(name) >= 7 and set(name) <= set("0123456789abcdef")
        command.append("+refs/heads/*:refs/remotes/" + command[-1] + "/*" if is_hash else f"{name}:{name}")
    return shlex.join(command)


def _git(root: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    done = _run(root, *arguments, stdin=stdin)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise MigrateError(f"--since: git {arguments[0]} failed in {root}: {cause}")
    return done.stdout


def _run(root: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    # A dry run writes nothing, not even git's index, and starts no file watcher.
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false"]
    try:
        return subprocess.run([*command, *arguments], cwd=root, input=stdin, capture_output=True, check=False)
    except OSError as error:
        raise MigrateError(f"--since needs git, which could not be started: {error.strerror}") from None

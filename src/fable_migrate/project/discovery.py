"""Which files belong to a project."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import rignore

from fable_migrate.errors import MigrateError
from fable_migrate.results import Skipped

PYTHON_SUFFIXES = (".py", ".ipynb")
_NEVER_READ = {
    *(".git", ".hg", ".svn", ".tox", ".nox", ".eggs", ".venv", "site-packages", "dist-packages", "__pypackages__"),
    *("node_modules", "__pycache__", ".ipynb_checkpoints", ".mypy_cache", ".ruff_cache", ".pytest_cache"),
}
_ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})
_ENVIRONMENT_FOLDERS = frozenset({"bin", "scripts", "lib", "lib64", "include", "share"})
# A module directly in `vendor` is as often the project's own adapter for a vendor, so only its subfolders count.
_VENDORED = re.compile(r"(?:^|/)(?:_vendor|_?vendored|(?:vendor|third_?party)/[^/]+)/")
_ENV_FILE = re.compile(r"\.env(?:rc|[._-].+)?|.+\.env(?:\.\w+)?|env[._-](?:example|sample|template)")
# Message catalogues are prose, and can outnumber a project's code five to one.
_CATALOGUE_FOLDERS = ("translations", "locales")


def find_root(path: Path) -> Path:
    """The nearest folder at or above `path` with a pyproject.toml or .git; otherwise its own folder."""
    if not path.exists():
        raise MigrateError(f"{path}: no such file or folder")
    resolved = path.resolve()
    own = resolved if resolved.is_dir() else resolved.parent
    marked = (folder for folder in (own, *own.parents) if (folder / "pyproject.toml").is_file() or _is_repo(folder))
    return next(marked, own)


def _is_repo(folder: Path) -> bool:
    return (folder / ".git").exists()


def is_env_file(name: str) -> bool:
    return "env" in name and not name.endswith(PYTHON_SUFFIXES) and _ENV_FILE.fullmatch(name) is not None


def is_own_path(path: str) -> bool:
    """Whether a file at this path would be read, as far as its name tells."""
    return not _VENDORED.search(path) and not any(part in _NEVER_READ for part in path.split("/"))


@dataclass
class Listing:
    """Paths are relative to the root, with `/`."""

    files: list[str] = field(default_factory=list)
    vendored: dict[str, list[str]] = field(default_factory=dict)
    """The Python files of each vendored tree."""
    skipped: list[Skipped] = field(default_factory=list)


def list_files(root: Path) -> Listing:
    """The regular files that git would not ignore, and `.env` files even if it would."""
    listing = Listing()
    in_repo = any(map(_is_repo, (root, *root.parents)))
    pending = [(str(root), "", "", _not_ignored(root) if in_repo else None)]
    while pending:
        folder, prefix, vendored_tree, not_ignored = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            if not prefix:
                raise MigrateError(f"{root}: {error.strerror}") from None
            listing.skipped.append(Skipped(prefix[:-1], f"cannot be listed: {error.strerror}", is_error=False))
            continue
        if prefix and os.path.basename(folder) in _CATALOGUE_FOLDERS:
            entries = [entry for entry in entries if not entry.name.endswith(".json")]
        names = {entry.name for entry in entries}
        if not_ignored is None and not names.isdisjoint((".gitignore", ".git")):
            not_ignored = _not_ignored(Path(folder))
        if not names.isdisjoint(_ENVIRONMENT_MARKERS):
            # `python -m venv .` leaves the marker beside the project's own code.
            if prefix and not any(name.endswith(PYTHON_SUFFIXES) for name in names):
                continue
            entries = [entry for entry in entries if entry.name.lower() not in _ENVIRONMENT_FOLDERS]
        installed = _installed_names(entries, is_root=not prefix)
        for entry in entries:
            is_ignored = entry.name in _NEVER_READ or (not_ignored is not None and entry.path not in not_ignored)
            if is_ignored and not (is_env_file(entry.name) and entry.is_file(follow_symlinks=False)):
                continue
            path = prefix + entry.name
            tree = vendored_tree or (path if entry.name in installed else "")
            if entry.is_dir(follow_symlinks=False):
                tree = tree or (path if _VENDORED.search(path + "/") else "")
                pending.append((entry.path, path + "/", tree, not_ignored))
            elif not entry.is_file(follow_symlinks=False):
                listing.skipped += _irregular(root, entry, path)
            elif not tree:
                listing.files.append(path)
            elif path.endswith(PYTHON_SUFFIXES):
                listing.vendored.setdefault(tree, []).append(path)
    return listing


def _installed_names(entries: list[os.DirEntry[str]], *, is_root: bool) -> set[str]:
    """What `pip install --target` put in this folder, as for a serverless bundle."""
    infos = [Path(entry.path) for entry in entries if entry.name.endswith(".dist-info")]
    names: set[str] = set()
    if is_root and len(infos) == 1:
        return names  # One distribution alone at the root is the project itself.
    for info in infos:
        with suppress(OSError):
            if (info / "INSTALLER").is_file() and (info / "RECORD").is_file():
                names.update(re.findall(r"(?m)^[^/,\n]+", (info / "RECORD").read_text("utf-8", "replace")))
    return names


def _not_ignored(root: Path) -> set[str]:
    walker = rignore.walk(
        root,
        ignore_hidden=False,
        require_git=False,
        # Only what is committed decides, so that every machine sees the same project.
        read_ignore_files=False,
        read_global_git_ignore=False,
        read_parents_ignores=not _is_repo(root) and any(map(_is_repo, root.parents)),
        overrides=[f"!{name}" for name in _NEVER_READ] + [f"!**/{name}/*.json" for name in _CATALOGUE_FOLDERS],
    )
    found: set[str] = set()
    while True:
        # A folder that cannot be listed is named when `list_files` reaches it.
        with suppress(OSError):
            found.update(map(str, walker))
            return found


def _irregular(root: Path, entry: os.DirEntry[str], path: str) -> Iterator[Skipped]:
    """A link within the project needs no word: its target is read under its own name."""
    is_python = path.endswith(PYTHON_SUFFIXES)
    if not entry.is_symlink():
        if is_python:
            yield Skipped(path, "not a regular file", is_error=False)
    elif (is_python or os.path.isdir(entry.path)) and not Path(os.path.realpath(entry.path)).is_relative_to(root):
        yield Skipped(path, "a link out of the project", is_error=False)

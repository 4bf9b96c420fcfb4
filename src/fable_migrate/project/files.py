"""A project's files as bytes: those on disk, under an overlay held in memory."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from fable_migrate.project.limits import MAX_CONFIG_BYTES, MEGABYTE, UnreadableError, too_large
from fable_migrate.project.text import mentions_claude

_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class Files:
    def __init__(self, root: Path, paths: list[str], overlay: Mapping[str, bytes] | None = None) -> None:
        self.root = root
        self.paths = sorted(paths)
        self._overlay = overlay or {}
        self._prefix = os.path.join(root, "")

    def overlaid(self, contents: Mapping[str, bytes | None]) -> Files:
        """With these contents in place of what is on disk. None removes a file."""
        present = {path: data for path, data in contents.items() if data is not None}
        paths = [path for path in self.paths if path not in contents]
        return Files(self.root, [*paths, *present], {**self._overlay, **present})

    def read(self, path: str, limit: int) -> bytes:
        if path in self._overlay:
            return self._overlay[path]
        try:
            # Half the system calls of `open().read()`, which shows over ten thousand files.
            descriptor = os.open(self._prefix + path, _READ_FLAGS)
            try:
                size = os.fstat(descriptor).st_size
                if size > limit:
                    raise too_large(limit)
                data = os.read(descriptor, size)
                while len(data) < size and (more := os.read(descriptor, size - len(data))):
                    data += more
                return data
            finally:
                os.close(descriptor)
        except OSError as error:
            raise UnreadableError(f"cannot be read: {error.strerror}") from None

    def settings_text(self, path: str) -> str:
        """A manifest or a tool's settings. One that cannot be read says nothing."""
        try:
            return self.read(path, MAX_CONFIG_BYTES).decode("utf-8-sig", "replace")
        except UnreadableError:
            return ""

    def mentions_claude(self, path: str) -> bool:
        """Reads a piece at a time, for files that are too large to hold."""
        try:
            with open(self._prefix + path, "rb") as file:
                tail = b""
                while piece := file.read(MEGABYTE):
                    if mentions_claude(tail + piece):
                        return True
                    tail = piece[-len("anthropic") :]
        except OSError:
            pass
        return False

    def paths_in(self, folder: str) -> list[str]:
        """The files directly in `folder`, which is empty for the root and otherwise ends in `/`."""
        return self._by_folder.get(folder, [])

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for path in self.paths:
            folders.setdefault(folder_of(path), []).append(path)
        return folders


def folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def folders_above(path: str) -> Iterator[str]:
    """From the file's own folder up to the root."""
    while path:
        path = folder_of(path.removesuffix("/"))
        yield path

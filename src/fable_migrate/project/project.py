"""A project as the analysis sees it: all its Python as bytes, parsed only on demand."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import compress, repeat
from pathlib import Path

import stringzilla

from fable_migrate.project.config.file import ConfigFile, read_config
from fable_migrate.project.config.values import ConfigValue
from fable_migrate.project.discovery import PYTHON_SUFFIXES, list_files
from fable_migrate.project.files import Files, folder_of
from fable_migrate.project.json_spans import load_json
from fable_migrate.project.limits import MAX_NOTEBOOK_BYTES, MAX_PYTHON_BYTES, UnreadableError
from fable_migrate.project.line_length import find_line_length
from fable_migrate.project.notebook import code_cells, join_cells
from fable_migrate.project.sdk_range import VersionRange, declared_range, installed_by_notebook
from fable_migrate.project.source import SourceFile
from fable_migrate.project.text import mentions_claude
from fable_migrate.results import FileChange, Skipped

SMALL_PROJECT_BYTES = 4_000_000
"""Up to this size, a name is looked for in every file."""
_FILES_PER_PROGRESS_CALL = 256


class Project:
    def __init__(self, files: Files) -> None:
        self.root = files.root
        self.python_paths: list[str] = []
        self.skipped: list[Skipped] = []
        self._files = files
        self._code: dict[str, bytes] = {}
        """What is searched: a Python file's bytes, or a notebook's code without its outputs."""
        self._sources: dict[str, SourceFile | None] = {}
        self._hits: dict[str, frozenset[str]] = {}
        self._configs: dict[str, ConfigFile] | None = None
        self._sdk_ranges: dict[tuple[str, str], VersionRange | None] = {}
        self._line_lengths: dict[str, int | None] = {}

    @classmethod
    def open(cls, root: Path, on_progress: Callable[[int, int], None] | None = None) -> Project:
        """Reads every Python file and notebook, calling `on_progress(done, total)` now and then."""
        root = root.resolve()
        listing = list_files(root)
        project = cls(Files(root, listing.files))
        project.skipped += sorted(listing.skipped, key=lambda skipped: skipped.path)
        for tree, paths in sorted(listing.vendored.items()):
            if any(map(project._files.mentions_claude, paths)):
                project.skipped.append(Skipped(tree, "vendored code that mentions Claude", is_error=False))
        project._read_code(on_progress)
        return project

    def _read_code(self, on_progress: Callable[[int, int], None] | None = None) -> None:
        paths = [path for path in self._files.paths if path.endswith(PYTHON_SUFFIXES)]
        for done, path in enumerate(paths, 1):
            if path not in self._code:
                try:
                    self._code[path] = self._searchable_code(path)
                except UnreadableError as error:
                    self._skip(path, str(error), is_error=self._files.mentions_claude(path))
            if on_progress and (done % _FILES_PER_PROGRESS_CALL == 0 or done == len(paths)):
                on_progress(done, len(paths))
        self.python_paths = [path for path in paths if path in self._code]

    def _searchable_code(self, path: str) -> bytes:
        if path.endswith(".py"):
            return self._files.read(path, MAX_PYTHON_BYTES)
        data = self._files.read(path, MAX_NOTEBOOK_BYTES)
        cells = code_cells(load_json(data)) if data.strip() else {}
        return join_cells(list(cells.values())).encode(errors="replace")

    def _skip(self, path: str, reason: str, *, is_error: bool = False) -> None:
        skipped = Skipped(path, reason, is_error)
        if skipped not in self.skipped:
            self.skipped.append(skipped)

    @cached_property
    def is_small(self) -> bool:
        return sum(map(len, self._code.values())) <= SMALL_PROJECT_BYTES

    def containing(self, *needles: str, within: Iterable[str] | None = None) -> list[str]:
        """The Python paths whose code holds any of the needles: sorted, or in the order of `within`."""
        if within is None:
            return sorted(frozenset[str]().union(*map(self._paths_holding, needles)))
        paths = list(within)
        codes = [self._code.get(path, b"") for path in paths]
        found = set[str]().union(*(_holding(needle, paths, codes) for needle in needles))
        return [path for path in paths if path in found]

    def _paths_holding(self, needle: str) -> frozenset[str]:
        if needle not in self._hits:
            self._hits[needle] = frozenset(_holding(needle, self._code, self._code.values()))
        return self._hits[needle]

    def matches(self, path: str, pattern: re.Pattern[bytes]) -> bool:
        return path in self._code and pattern.search(self._code[path]) is not None

    def find_all(self, path: str, pattern: re.Pattern[bytes]) -> list[bytes]:
        return pattern.findall(self._code.get(path, b""))

    def load(self, path: str) -> SourceFile | None:
        """None if the project has no such file, or if it is unreadable, which `skipped` then explains."""
        if path not in self._sources:
            self._sources[path] = self._parse(path) if path in self._code else None
        return self._sources[path]

    def _parse(self, path: str) -> SourceFile | None:
        try:
            data = self._code[path] if path.endswith(".py") else self._files.read(path, MAX_NOTEBOOK_BYTES)
            source = SourceFile(path, data)
        except UnreadableError as error:
            self._skip(path, str(error), is_error=mentions_claude(self._code[path]))
            return None
        for number, reason in source.skipped_cells.items():
            self._skip(path, f"cell {number} {reason}")
        return source

    def config_values(self) -> list[ConfigValue]:
        """Every Claude model ID that is a value in a config file."""
        return [value for config in self._config_files().values() for value in config.model_ids]

    def config_siblings(self, value: ConfigValue) -> list[ConfigValue]:
        """The other scalars of the mapping that holds `value`."""
        return self._config_files()[value.path].siblings(value)

    def change_config(self, path: str, replacements: list[tuple[ConfigValue, str]]) -> FileChange:
        return self._config_files()[path].change(replacements)

    def _config_files(self) -> dict[str, ConfigFile]:
        if self._configs is None:
            self._configs = {}
            for path in self._files.paths:
                try:
                    if config := read_config(self._files, path):
                        self._configs[path] = config
                except UnreadableError as error:
                    self._skip(path, str(error))
        return self._configs

    def sdk_range(self, near: str, package: str = "anthropic") -> VersionRange | None:
        """The versions of `package` that the file `near` may run with, if the project names it."""
        source = self.load(near) if near.endswith(".ipynb") else None
        if source and (installed := installed_by_notebook(source, package)):
            return installed
        key = folder_of(near), package
        if key not in self._sdk_ranges:
            self._sdk_ranges[key] = declared_range(self._files, near, package)
        return self._sdk_ranges[key]

    def line_length(self, near: str) -> int | None:
        folder = folder_of(near)
        if folder not in self._line_lengths:
            self._line_lengths[folder] = find_line_length(self._files, near)
        return self._line_lengths[folder]

    def with_changes(self, changes: list[FileChange]) -> Project:
        """The project as it would be with these changes written."""
        return self._overlaid({change.path: change.after for change in changes})

    def at_revision(self, ref: str) -> Project:
        """The project as it was where HEAD branched from `ref`."""
        from fable_migrate.project.revision import contents_at_merge_base

        contents = contents_at_merge_base(self.root, ref)
        # Git also lists files that were only touched. Leaving them out keeps their trees.
        return self._overlaid({path: old for path, old in contents.items() if not old or old != self._code.get(path)})

    def _overlaid(self, contents: Mapping[str, bytes | None]) -> Project:
        """Shares the bytes and trees of every file that is not in `contents`."""
        project = Project(self._files.overlaid(contents))
        project.skipped = [skipped for skipped in self.skipped if skipped.path not in contents]
        project._code = {path: code for path, code in self._code.items() if path not in contents}
        project._sources = {path: source for path, source in self._sources.items() if path not in contents}
        if all(path.endswith(PYTHON_SUFFIXES) for path in contents):
            project._configs = self._configs
        project._read_code()
        return project


def _holding(needle: str, paths: Iterable[str], codes: Iterable[bytes]) -> Iterable[str]:
    """StringZilla searches several times faster than `in`, and a large project is searched dozens of times."""
    return compress(paths, map(stringzilla.contains, codes, repeat(needle.encode())))

"""Loads modules on demand: by path, by import, and by a name that they mention."""

from __future__ import annotations

import ast
import posixpath
import re
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from fable_migrate.analysis.scopes import Module, is_test_path
from fable_migrate.project import Project

MAX_FILES_FOR_A_NAME = 12
_SDK_IMPORT = re.compile(rb"import anthropic\b|from anthropic[.\w]* import")
_GENERIC_FOLDERS = {"", "src", "lib"}


class Codebase:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.is_small = project.is_small
        self.bytes_loaded = 0
        self._modules: dict[str, Module | None] = {}
        self._neighbours: dict[str, list[str] | None] = {}
        self._holders: dict[tuple[str, Module, str], list[str]] = {}
        self._too_common: set[tuple[str, Module]] = set()
        self._mentions: dict[tuple[str, str | None], list[str]] = {}

    def module(self, path: str) -> Module | None:
        if path not in self._modules:
            source = self.project.load(path)
            self._modules[path] = Module(source) if source else None
            self.bytes_loaded += len(source.text) if source and not self.is_small else 0
        return self._modules[path]

    def modules(self, paths: list[str]) -> Iterator[Module]:
        return (module for path in paths if (module := self.module(path)))

    @cached_property
    def claude_paths(self) -> list[str]:
        return self.project.containing("nthropic", "claude")

    def mentions(self, *needles: str) -> bool:
        """Whether any is in the code; of a large project, in a folder that mentions Claude."""
        return bool(self.project.containing(*needles, within=None if self.is_small else self._beside_claude))

    def check_readable(self) -> None:
        """A file that mentions Claude and does not parse is reported, whether or not a trail leads there."""
        paths = self.claude_paths
        if not self.is_small:
            importing = self.project.containing("import anthropic", "from anthropic", within=paths)
            paths = [path for path in importing if self.project.matches(path, _SDK_IMPORT)]
        for path in paths:
            self.project.load(path)

    def named(self, name: str, home: Module, shape: str) -> Iterator[ast.AST]:
        """Nodes called `name` in the files that can know `home`. `shape` is what such a file must contain.

        Tests hand fakes to the code that they exercise, so they count only for other tests.
        """
        if (name, home, shape) not in self._holders:
            pattern = re.compile(shape.format(re.escape(name)).encode())
            mentioning = (p for p in self._mentioning(name, home) if home.is_test or not is_test_path(p))
            paths = [path for path in mentioning if self.project.matches(path, pattern)]
            self._holders[name, home, shape] = self._nearest(paths, name, home)
        for module in self.modules(self._holders[name, home, shape]):
            yield from list(module.named(name))

    def _nearest(self, paths: list[str], name: str, home: Module) -> list[str]:
        """A name that many files use is followed only in those that mention Claude, or else beside its home."""
        if self.is_small:
            return paths
        folder, near = posixpath.dirname(home.path), paths
        if len(near) > MAX_FILES_FOR_A_NAME:
            near = [path for path in near if posixpath.dirname(path) == folder][:MAX_FILES_FOR_A_NAME]
        if len(near) < len(paths) or folder not in self._claude_folders:
            self._too_common.add((name, home))
        return near

    @cached_property
    def _claude_folders(self) -> frozenset[str]:
        return frozenset(map(posixpath.dirname, self.claude_paths))

    def is_too_common(self, name: str, home: Module) -> bool:
        return (name, home) in self._too_common

    def _mentioning(self, name: str, home: Module) -> list[str]:
        within = self._neighbourhood(home)
        key = (name, None if within is None else home.path)
        if key not in self._mentions:
            self._mentions[key] = self.project.containing(name, within=within)
        return self._mentions[key]

    def _neighbourhood(self, home: Module) -> list[str] | None:
        """In a large project, the files that import `home` or name a class of it, and those beside it."""
        if home.source.is_notebook:
            return [home.path]
        if self.is_small:
            return None
        if home.path not in self._neighbours:
            folder = posixpath.dirname(home.path)
            beside = self._by_folder[folder]
            if folder not in self._claude_folders:
                return self._near_claude(home)
            parts = _module_parts(home.path)
            package = parts[:-1] if len(parts) > 2 else parts
            spelled = ".".join(package[-2:])
            far = self._importers(spelled if len(package) > 1 else f"import {spelled}", f"from {spelled}")
            stem = parts[-1] if parts else ""
            classes = [node.name for node in home.source.tree.body if isinstance(node, ast.ClassDef)]
            near = self._below(posixpath.dirname(folder) if folder.count("/") < 2 else folder)
            known = self.project.containing(stem, *classes[:8], within=sorted({*far, *near}))
            self._neighbours[home.path] = sorted({*beside, *known})
        return self._neighbours[home.path]

    def _near_claude(self, home: Module) -> list[str]:
        """Shared infrastructure is used everywhere. Only its uses beside code that mentions Claude can matter."""
        return [home.path, *self._beside_claude]

    @cached_property
    def _beside_claude(self) -> list[str]:
        return [path for folder in sorted(self._claude_folders) for path in self._by_folder[folder]]

    def _importers(self, *needles: str) -> list[str]:
        key = ("\n".join(needles), None)
        if key not in self._mentions:
            self._mentions[key] = self.project.containing(*(needles[:1] if "." in needles[0] else needles))
        return self._mentions[key]

    @cached_property
    def _by_folder(self) -> defaultdict[str, list[str]]:
        found = defaultdict(list)
        for path in self.project.python_paths:
            found[path.rpartition("/")[0]].append(path)
        return found

    def _below(self, folder: str) -> list[str]:
        paths = self.project.python_paths
        return paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")] if folder else paths

    @cached_property
    def _paths(self) -> frozenset[str]:
        return frozenset(self.project.python_paths)

    @cached_property
    def _top_names(self) -> defaultdict[str, list[str]]:
        """For each name that an absolute import could start with, the folders that hold it."""
        found = defaultdict(list)
        folders = {""}
        for folder, paths in self._by_folder.items():
            if f"{folder}/__init__.py" not in self._paths:
                for path in paths:
                    found[path.rpartition("/")[2].removesuffix(".py")].append(folder)
            while folder not in folders:
                folders.add(folder)
                folder, _, name = folder.rpartition("/")
                if f"{folder}/__init__.py" not in self._paths:
                    found[name].append(folder)
        return found

    def locate(self, dotted: str, level: int, importer: Module) -> str | None:
        """The path, without `.py` or `/__init__.py`, of the project's own module or package."""
        folder = posixpath.dirname(importer.path)
        parts = dotted.split(".") if dotted else []
        if level:
            for _ in range(level - 1):
                folder = posixpath.dirname(folder)
            return self._existing(posixpath.join(folder, *parts))
        above = [folder, *_parents(folder)]
        roots = [root for root in above if posixpath.join(root, "__init__.py") not in self._paths]
        if parts[0] not in sys.stdlib_module_names and parts[0] not in _LIBRARIES:
            # A script may run from inside a package, or put another folder on its path.
            roots += [*above, *sorted(self._top_names.get(parts[0], []), key=lambda r: r not in _GENERIC_FOLDERS)]
        elif parts[0] in _LIBRARIES:
            roots = [r for r in ("", "src") if posixpath.join(r, parts[0], "__init__.py") in self._paths]
        found = (self._existing(posixpath.join(root, *parts)) for root in roots)
        stem = next((stem for stem in found if stem and f"{stem}.py" != importer.path), None)
        if stem is None and parts[0] == self.project.root.name and "__init__.py" in self._paths:
            return self._existing("/".join(parts[1:]))
        return stem

    def _existing(self, stem: str) -> str | None:
        stem = stem.rstrip("/")
        return stem if f"{stem}.py" in self._paths or self._below(stem) else None

    def at(self, stem: str) -> Module | None:
        """The module at a place that `locate` gave. A namespace package has none."""
        paths = (f"{stem}.py", posixpath.join(stem, "__init__.py"))
        return next((self.module(path) for path in paths if path in self._paths), None)

    def has_python_in(self, folder: str) -> bool:
        return bool(self._by_folder.get(folder))

    def submodule(self, stem: str, name: str) -> str | None:
        return self._existing(posixpath.join(stem, name))


_LIBRARIES = {"anthropic", "boto3", "httpx", "requests", "litellm", "instructor", "openai", "yaml", "click", "typer"}
"""Projects often name an adapter module after the library that it wraps."""


def _parents(folder: str) -> Iterator[str]:
    while folder:
        folder = posixpath.dirname(folder)
        yield folder


def _module_parts(path: str) -> list[str]:
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    return [part for part in parts if part not in _GENERIC_FOLDERS]

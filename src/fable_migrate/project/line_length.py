"""The line length that a project's formatter or linter enforces."""

from __future__ import annotations

import configparser
import tomllib
from collections.abc import Iterator
from typing import Any

from fable_migrate.project.files import Files, folders_above

_RUFF = (("line-length",), ("lint", "pycodestyle", "max-line-length"))
_CHECKERS = tuple((tool, "max-line-length") for tool in ("flake8", "pycodestyle"))
# Formatters come first: code that they would wrap again fails their check.
_SETTINGS: dict[str, tuple[tuple[str, ...], ...]] = {
    ".ruff.toml": _RUFF,
    "ruff.toml": _RUFF,
    "pyproject.toml": (
        ("tool", "black", "line-length"),
        *(("tool", "ruff", *keys) for keys in _RUFF),
        *(("tool", *keys) for keys in _CHECKERS),
    ),
    **dict.fromkeys((".flake8", "setup.cfg", "tox.ini"), _CHECKERS),
}


def find_line_length(files: Files, near: str) -> int | None:
    return next((length for folder in folders_above(near) for length in _lengths_set_in(files, folder)), None)


def _lengths_set_in(files: Files, folder: str) -> Iterator[int]:
    for name, settings in _SETTINGS.items():
        if folder + name not in files.paths_in(folder):
            continue
        document = _read_settings(name, files.settings_text(folder + name))
        for keys in settings:
            value: Any = document
            for key in keys:
                value = value.get(key, value.get(key.replace("-", "_"))) if isinstance(value, dict) else None
            if str(value).isdecimal() and int(value):
                yield int(value)


def _read_settings(name: str, text: str) -> dict[str, Any]:
    try:
        if name.endswith(".toml"):
            return tomllib.loads(text)
        parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#", ";"))
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser}
    except (ValueError, RecursionError, configparser.Error):
        return {}

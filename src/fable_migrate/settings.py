"""`[tool.fable-migrate]` in `pyproject.toml`."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from fable_migrate.errors import MigrateError


@dataclass(frozen=True)
class Settings:
    """What the table or the flags say. None is "not said"."""

    sources: tuple[str, ...] | None = None
    target: str | None = None
    strict: bool | None = None
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] | None = None
    exclude: tuple[str, ...] | None = None
    checklist: str | None = None

    def overridden_by(self, flags: Settings) -> Settings:
        return replace(self, **{name: value for name, value in vars(flags).items() if value is not None})


KEYS: dict[str, tuple[str, type]] = {
    "from": ("sources", list),
    "to": ("target", str),
    "strict": ("strict", bool),
    "select": ("select", list),
    "ignore": ("ignore", list),
    "exclude": ("exclude", list),
    "checklist": ("checklist", str),
}
"""Each key, which is also the name of its flag, with its field and its type."""
_TYPE_NAMES = {list: "a list of strings", str: "a string", bool: "true or false"}


def load_settings(root: Path) -> Settings:
    file = root / "pyproject.toml"
    values: dict[str, Any] = {}
    for key, value in _read_table(file).items():
        if key not in KEYS:
            close = get_close_matches(key, KEYS, 1)
            hint = f"Did you mean `{close[0]}`?" if close else f"The keys are {', '.join(KEYS)}."
            raise MigrateError(f"{file}: [tool.fable-migrate] has an unknown key `{key}`. {hint}")
        name, kind = KEYS[key]
        if not isinstance(value, kind) or (isinstance(value, list) and not all(isinstance(v, str) for v in value)):
            raise MigrateError(f"{file}: `{key}` in [tool.fable-migrate] must be {_TYPE_NAMES[kind]}.")
        values[name] = tuple(value) if isinstance(value, list) else value
    return Settings(**values)


def _read_table(file: Path) -> dict[str, Any]:
    data = file.read_bytes() if file.is_file() else b""
    # A template's pyproject.toml need not be valid, and is no concern of ours unless it names us.
    if b"fable-migrate" not in data:
        return {}
    try:
        tools = tomllib.loads(data.decode("utf-8-sig")).get("tool", {})
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise MigrateError(f"{file} is not valid TOML: {error}") from error
    table = tools.get("fable-migrate", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise MigrateError(f"{file}: `tool.fable-migrate` must be a table.")
    return table

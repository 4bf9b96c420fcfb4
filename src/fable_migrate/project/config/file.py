"""One config file: which format it is in, the model IDs among its values, and edits to them."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import accumulate

from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.errors import MigrateError
from fable_migrate.project.config.json_format import read_json
from fable_migrate.project.config.line_formats import read_dockerfile, read_env, read_ini
from fable_migrate.project.config.toml_format import read_toml
from fable_migrate.project.config.values import LIST_ITEM, ConfigValue, Group, Node, Scalar
from fable_migrate.project.config.yaml_format import read_yaml
from fable_migrate.project.discovery import PYTHON_SUFFIXES, is_env_file
from fable_migrate.project.files import Files
from fable_migrate.project.limits import (
    MAX_CONFIG_BYTES,
    MAX_CONFIG_DEPTH,
    MAX_CONFIG_NODES,
    UnreadableError,
    too_deep,
    too_many_values,
)
from fable_migrate.project.source import decode_source
from fable_migrate.project.text import Lines
from fable_migrate.results import FileChange

Reader = Callable[[str], Node]

_READERS: dict[str, Reader] = {
    **dict.fromkeys(("yaml", "yml"), read_yaml),
    **dict.fromkeys(("json", "jsonc"), read_json),
    **dict.fromkeys(("ini", "cfg"), read_ini),
    **dict.fromkeys(("dockerfile", "containerfile"), read_dockerfile),
    "toml": read_toml,
}
_TEMPLATE_WORDS = frozenset({"example", "sample", "template", "tmpl", "tpl", "dist", "defaults"})
_LOCK_FILE = re.compile(r"[-.]lock\.|^pylock\.|^npm-shrinkwrap\.")
_ENVIRONMENT_KEYS = frozenset({"env", "environment", "variables", "env_variables", "envvars", "containerenv"})
_DEFAULT = re.compile(r"\$\{\w+:?[-=](?P<shell>[^${}]+)\}+|\$\{\{[^{}]*\|\|\s*'(?P<workflow>[^']+)'\s*\}\}")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)


def reader_for(path: str) -> Reader | None:
    if path.endswith(PYTHON_SUFFIXES):
        return None
    name = path.rpartition("/")[2].lower()
    stem, _, suffix = name.rpartition(".")
    reader = _READERS.get(stem.rpartition(".")[2] if suffix in _TEMPLATE_WORDS else suffix)
    if reader:
        return None if _LOCK_FILE.search(name) else reader
    if is_env_file(name):
        return read_env
    return read_dockerfile if name.startswith(("dockerfile", "containerfile")) and suffix != "md" else None


def read_config(files: Files, path: str) -> ConfigFile | None:
    """None unless the file is config that may hold a model ID."""
    reader = reader_for(path)
    if reader is None:
        return None
    try:
        data = files.read(path, MAX_CONFIG_BYTES)
    except UnreadableError:
        if files.mentions_claude(path):
            raise
        return None
    return ConfigFile(path, data, reader) if b"claude-" in data else None


class ConfigFile:
    def __init__(self, path: str, data: bytes, reader: Reader) -> None:
        self._path, self._data, self._reader = path, data, reader
        name = path.rpartition("/")[2].lower()
        self._is_private = is_env_file(name) and _TEMPLATE_WORDS.isdisjoint(re.split(r"[._-]", name))
        self._text = decode_source(path, data)
        self._lines = Lines(self._text)
        self._line_offsets = _line_offsets(data)
        self._visits = 0
        self._homes: dict[ConfigValue, tuple[Group, tuple[str, ...]]] = {}
        document = reader(self._text)
        if isinstance(document, Group):
            self._collect(document, (), 0)
        self.model_ids = sorted(self._homes, key=lambda value: value.start)

    def _collect(self, group: Group, keys: tuple[str, ...], depth: int) -> None:
        self._visits += len(group.items)
        if self._visits > MAX_CONFIG_NODES:
            raise too_many_values()
        if depth > MAX_CONFIG_DEPTH:
            raise too_deep(MAX_CONFIG_DEPTH)
        if keys and (keys[-1].lower() in _ENVIRONMENT_KEYS or keys[-2:] == ("build", "args")):
            group = Group(list(self._variables(group)), is_environment=True)
        for key, node in group.items:
            if isinstance(node, Group):
                self._collect(node, (*keys, key) if key else keys, depth + 1)
            elif "claude-" in node.value:
                scalar = self._effective(node)
                if parse_model_id(scalar.value) and "://" not in scalar.value:
                    self._homes[self._value(scalar, (*keys, key), group)] = group, keys

    def _variables(self, environment: Group) -> Iterator[tuple[str, Node]]:
        """A mapping, a list of `KEY=value` and a list of names with values all become a mapping."""
        for key, node in environment.items:
            if key == LIST_ITEM and isinstance(node, Scalar) and (assigned := _ASSIGNMENT.fullmatch(node.value)):
                yield assigned[1], Scalar(assigned[2], min(node.start + assigned.start(2), node.end), node.end)
                continue
            fields = dict(node.items) if key == LIST_ITEM and isinstance(node, Group) else {}
            name = fields.get("name", fields.get("key"))
            yield (name.value, fields["value"]) if isinstance(name, Scalar) and "value" in fields else (key, node)

    def _effective(self, scalar: Scalar) -> Scalar:
        """The default of `${VAR:-default}`, or else the value, narrowed to where it is spelled."""
        value = scalar.value
        if value.startswith("${") and (default := _DEFAULT.search(value)) and default.end() == len(value):
            value = (default["shell"] or default["workflow"]).strip("\"'")
        start = self._text.rfind(value, scalar.start, scalar.end)
        return Scalar(value, start, start + len(value)) if start >= 0 else scalar  # Spelled with escapes.

    def _value(self, scalar: Scalar, keys: tuple[str, ...], group: Group) -> ConfigValue:
        line = self._lines.number(scalar.start)
        start, end = self._byte_offset(scalar.start), self._byte_offset(scalar.end)
        return ConfigValue(self._path, line, keys, scalar.value, start, end, group.is_environment, self._is_private)

    def _byte_offset(self, offset: int) -> int:
        line, column = self._lines.position(offset)
        return self._line_offsets[line - 1] + column

    def siblings(self, value: ConfigValue) -> list[ConfigValue]:
        if self._is_private or value not in self._homes:
            return []
        group, keys = self._homes[value]
        scalars = [(key, node) for key, node in group.items if isinstance(node, Scalar) and key != LIST_ITEM]
        found = (self._value(self._effective(scalar), (*keys, key), group) for key, scalar in scalars)
        return [sibling for sibling in found if sibling != value]

    def change(self, replacements: list[tuple[ConfigValue, str]]) -> FileChange:
        """Puts each text in place of a value, inside its quotes. Values that share a YAML anchor are one edit."""
        if self._is_private:
            raise MigrateError(f"{self._path}: a real .env file is never edited")
        pieces: list[bytes] = []
        position = 0
        for start, end, text in sorted({(value.start, value.end, text) for value, text in replacements}):
            if start < position:
                raise MigrateError(f"{self._path}: left alone, as two edits disagree about one value")
            pieces += self._data[position:start], text.encode()
            position = end
        after = b"".join([*pieces, self._data[position:]])
        try:
            self._reader(decode_source(self._path, after))
        except UnreadableError as error:
            raise MigrateError(f"{self._path}: left alone, as the edited file is {error}") from None
        moves_model = any(parse_model_id(text) for _, text in replacements)
        return FileChange(self._path, self._data, after, moves_model)


def _line_offsets(data: bytes) -> list[int]:
    offsets = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
    offsets[0] = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    return offsets

"""Finds and reads a project's Python files, notebooks and config, and writes them back safely."""

from fable_migrate.project.config.values import ConfigValue
from fable_migrate.project.deep_stack import with_deep_stack
from fable_migrate.project.discovery import find_root
from fable_migrate.project.project import Project
from fable_migrate.project.sdk_range import VersionRange
from fable_migrate.project.source import SourceFile, decode_source
from fable_migrate.project.text import TextEdit
from fable_migrate.project.writing import recover, write_atomically, write_changes

__all__ = [
    "ConfigValue",
    "Project",
    "SourceFile",
    "TextEdit",
    "VersionRange",
    "decode_source",
    "find_root",
    "recover",
    "with_deep_stack",
    "write_atomically",
    "write_changes",
]

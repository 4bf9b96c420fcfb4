"""How large and how deep a file may be, and the error for one that cannot be used."""

from fable_migrate.errors import MigrateError

MEGABYTE = 1_000_000
MAX_PYTHON_BYTES = 4 * MEGABYTE
MAX_NOTEBOOK_BYTES = 100 * MEGABYTE
MAX_CONFIG_BYTES = 10 * MEGABYTE
MAX_PYTHON_DEPTH = 10_000
MAX_PYTHON_PUNCTUATION = 400_000
MAX_BRACKET_DEPTH = 200
MAX_CONFIG_DEPTH = 100
MAX_CONFIG_NODES = 500_000


class UnreadableError(MigrateError):
    """Why a file cannot be used. The catcher adds its name. The message never quotes the file."""


def too_large(limit: int) -> UnreadableError:
    return UnreadableError(f"larger than the limit of {limit // MEGABYTE} MB")


def too_deep(limit: int) -> UnreadableError:
    return UnreadableError(f"nested deeper than the limit of {limit:,} levels")


def too_many_values() -> UnreadableError:
    return UnreadableError(f"holds more than the limit of {MAX_CONFIG_NODES:,} values, with aliases expanded")

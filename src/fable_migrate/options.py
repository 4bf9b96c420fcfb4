"""What the user asked of a run."""

from __future__ import annotations

from dataclasses import dataclass

from fable_migrate.api.models import DEFAULT_TARGET


@dataclass(frozen=True)
class Options:
    target: str = DEFAULT_TARGET
    sources: frozenset[str] = frozenset()
    """`--from`: sonnet, haiku, unknown, all, or exact IDs."""
    accept: frozenset[str] = frozenset()
    """Rule names and item IDs."""
    strict: bool = True
    select: frozenset[str] = frozenset()
    ignore: frozenset[str] = frozenset()
    paths: tuple[str, ...] = ()
    """Files and folders to edit and report, relative to the root with `/`. Empty means all."""
    exclude: tuple[str, ...] = ()
    """Globs of files that are analysed but neither edited nor reported."""

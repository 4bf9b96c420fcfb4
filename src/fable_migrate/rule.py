"""What a rule is: its check, and the docs and examples that live with it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fable_migrate.analysis.survey import Survey
    from fable_migrate.diagnosis import Diagnosis


@dataclass(frozen=True)
class Example:
    """One file before and after `run --accept RULE`, without the helpers that it gains. Both are dedented."""

    before: str
    after: str


@dataclass(frozen=True)
class Rule:
    name: str
    doc: str
    """Markdown. The first line is the summary."""
    url: str
    check: Callable[[Survey], Iterable[Diagnosis]]
    examples: tuple[Example, ...]

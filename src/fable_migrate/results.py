"""What a run found, as plain data. Every output format is a view of one `Report`."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum


class Status(StrEnum):
    BLOCKER = "blocker"
    REVIEW = "review"
    ADVICE = "advice"
    FIXED = "fixed"


@dataclass(frozen=True)
class Place:
    """A spot in a file as it was read. In a notebook, `line` is the line of the JSON file."""

    path: str
    line: int
    end_line: int
    code: str = ""
    """The source lines, unmasked. For a config file, only the key and the ID."""
    message: str = ""
    cell: int | None = None
    cell_line: int | None = None


@dataclass(frozen=True)
class Hunk:
    """Whole lines of source, from `line` on, and what replaces them. In a notebook, both are cell text."""

    path: str
    line: int
    before: str
    after: str


@dataclass(frozen=True)
class Finding:
    id: str
    """Six hex digits that survive moved lines and the run's own edits."""
    rule: str
    status: Status
    title: str
    """One short line, the same for every repeat of a problem."""
    message: str
    """What happens, and why. Code is in backticks."""
    place: Place
    related: tuple[Place, ...] = ()
    """How the tool knows: the trail from definition to request."""
    action: str = ""
    api_error: str = ""
    url: str = ""
    patch: tuple[Hunk, ...] = ()
    """The edit made, if fixed; otherwise the one that `--accept` would make."""
    fingerprint: str = ""
    """Changes when the code at `place`, as this run leaves it, changes."""
    about_change: bool = False
    """An open item about an edit of this run. A later run cannot find it again."""


@dataclass(frozen=True)
class RequestRecord:
    place: Place
    models: tuple[str, ...]
    """The IDs that can reach it; empty when the model could not be traced."""
    moves: bool
    """Whether it runs on the target after this run."""
    already_on_target: bool = False
    route: str = "sdk"
    fixed_url: str | None = None
    """Set when the code names its endpoint, so that the environment cannot redirect it."""


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str
    is_error: bool
    """A Python file or notebook that mentions Claude and could not be read."""


@dataclass(frozen=True)
class FileChange:
    path: str
    before: bytes
    after: bytes
    moves_model: bool = False
    """Holds a model ID that moves, so it is written after the files that hold the fixes."""


@dataclass
class Report:
    target: str
    requests: list[RequestRecord] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    changes: list[FileChange] = field(default_factory=list)

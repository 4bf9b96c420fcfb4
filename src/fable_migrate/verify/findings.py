"""What `verify` or `audit` found, with repeats grouped so that its size does not grow with the input."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from fable_migrate.api.models import Model
from fable_migrate.api.request import Violation
from fable_migrate.report.masking import mask
from fable_migrate.report.text import clip
from fable_migrate.verify.credentials import Credentials

MOST_LISTED = 1000
_LONGEST_MESSAGE = 400


class Result(StrEnum):
    PASSED = "passed"
    REJECTED = "rejected"
    COMMAND_FAILED = "command-failed"
    INCOMPLETE = "incomplete"
    NOTHING_CHECKED = "nothing-checked"

    @property
    def exit_code(self) -> int:
        return {Result.PASSED: 0, Result.REJECTED: 1}.get(self, 2)


@dataclass
class Group:
    """Requests that go wrong in the same way. `path` and `diff` are those of the first."""

    rule: str
    rejected: bool
    message: str
    caller: str
    path: str
    diff: list[str]
    count: int = 0
    numbers: list[int] = field(default_factory=list)
    lost_tokens: int = 0
    lost_usd: float = 0


@dataclass
class Notes:
    """Remarks on numbered requests or lines. Only the first are kept, but all are counted."""

    listed: list[tuple[int, str]] = field(default_factory=list)
    count: int = 0


class Findings:
    def __init__(self, target: Model, unit: str) -> None:
        self.target = target
        self.unit = unit
        """What the numbers count: "request" or "line"."""
        self.credentials = Credentials()
        self.checked = 0
        self.rejected = 0
        self.other_models: Counter[str] = Counter()
        self.skipped = Notes()
        self.disagreements = Notes()
        self.compared_live = 0
        self.unseen_origins = 0
        self.unredirected: list[str] = []
        self.command_status: int | None = None
        self._groups: dict[tuple[str, bool, str, str], Group] = {}

    def add(self, number: int, model: Model, violations: list[Violation], caller: str = "") -> None:
        if model == self.target:
            self.checked += 1
        else:
            self.other_models[model.id] += 1
        self.rejected += any(violation.rejected for violation in violations)
        for violation in violations:
            group = self._group(violation, caller)
            group.lost_tokens += violation.lost_tokens
            if price := model.price:
                group.lost_usd += violation.lost_tokens * (price.cache_write - price.cache_read) / 1e6
            if group.numbers[-1:] != [number]:
                group.count += 1
                # Past the limit the last slot holds the latest number, so that a request still counts once.
                group.numbers[MOST_LISTED:] = [number]

    def note(self, notes: Notes, number: int, text: str) -> None:
        notes.count += 1
        if notes.count <= MOST_LISTED:
            notes.listed.append((number, self.safe(text)))

    def safe(self, text: str) -> str:
        return clip(mask(self.credentials.removed_from(text)[: _LONGEST_MESSAGE * 4]), _LONGEST_MESSAGE)

    @property
    def groups(self) -> list[Group]:
        return sorted(self._groups.values(), key=lambda group: not group.rejected)

    @property
    def result(self) -> Result:
        if self.rejected:
            return Result.REJECTED
        if self.command_status:
            return Result.COMMAND_FAILED
        if self.skipped.count:
            return Result.INCOMPLETE
        return Result.PASSED if self.checked else Result.NOTHING_CHECKED

    def _group(self, violation: Violation, caller: str) -> Group:
        key = (violation.rule, violation.rejected, violation.message[: _LONGEST_MESSAGE * 4], caller)
        if key not in self._groups and len(self._groups) >= MOST_LISTED:
            key = (violation.rule, violation.rejected, "More findings under this rule.", "")
        if key not in self._groups:
            rule, rejected, message, caller = key
            diff = self._short_diff(*violation.diff) if violation.diff else []
            self._groups[key] = Group(rule, rejected, self.safe(message), caller, self.safe(violation.path), diff)
        return self._groups[key]

    def _short_diff(self, was: str, now: str) -> list[str]:
        # Masking comes before the last cut, which could leave half of a secret unrecognisable.
        wide = _around_difference(*map(self.credentials.removed_from, (was, now)), reach=4000)
        short = _around_difference(*map(mask, wide), reach=50)
        return [f"{sign} {text or '(nothing)'}" for sign, text in zip("-+", short, strict=True)]


def _around_difference(was: str, now: str, *, reach: int) -> list[str]:
    differing = (index for index, (old, new) in enumerate(zip(was, now, strict=False)) if old != new)
    start = max(0, next(differing, min(len(was), len(now))) - reach)
    return [("..." if start else "") + clip(text[start:], 2 * reach + 10) for text in (was, now)]

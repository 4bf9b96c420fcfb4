"""Each model's prices and what it accepts. A new target is one row of `MODELS` with `target=True`.

Sources: the model overview, pricing and migration pages under https://platform.claude.com/docs.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Flag, auto

DEFAULT_TARGET = "claude-fable-5-1"


class Can(Flag):
    """A part of a request that some models refuse."""

    NOTHING = 0
    FORCE_TOOL = auto()
    SAMPLE = auto()
    PREFILL = auto()
    DISABLE_THINKING = auto()
    THINK_BETWEEN_TOOLS = auto()
    BUDGET_THINKING = auto()
    ADAPTIVE_THINKING = auto()
    EFFORT = auto()
    STRICT = auto()
    SYSTEM_MESSAGE = auto()
    """Text, `clear_at` and tool changes in a `role: "system"` message."""
    EFFORT_MESSAGE = auto()
    FAST_MODE = auto()
    LONG_OUTPUT = auto()
    """A `max_tokens` of 16,000 without streaming."""
    BE_A_TARGET = auto()
    """An edit that needs this depends on the model wherever a user can still choose another."""


@dataclass(frozen=True)
class Price:
    """USD per million tokens."""

    input: float
    output: float
    cache_read: float

    @property
    def cache_write(self) -> float:
        return self.input * 1.25

    @property
    def cache_write_hour(self) -> float:
        return self.input * 2


@dataclass(frozen=True)
class Model:
    family: str
    version: tuple[int, int]
    can: Can
    price: Price | None = None
    thinks_by_default: bool = False
    binds_thinking: bool = False
    """Refuses replayed thinking whose prefix has changed."""
    default_effort: str = "high"
    newer: bool = False
    """Released after the default target, so it moves only when named."""
    target: bool = False
    bedrock_profiles: tuple[str, ...] = ("us", "global")
    """The inference profiles known to exist."""

    @property
    def id(self) -> str:
        major, minor = self.version
        return f"claude-{self.family}-{major}" + (f"-{minor}" if minor else "")

    @property
    def name(self) -> str:
        major, minor = self.version
        return f"{self.family.title()} {major}" + (f".{minor}" if minor else "")


_CLAUDE_3 = Can.FORCE_TOOL | Can.SAMPLE | Can.PREFILL | Can.DISABLE_THINKING
_CLAUDE_4 = _CLAUDE_3 | Can.BUDGET_THINKING
_CLAUDE_4_5 = _CLAUDE_4 | Can.STRICT | Can.LONG_OUTPUT
_MODERN = Can.ADAPTIVE_THINKING | Can.EFFORT | Can.STRICT | Can.LONG_OUTPUT
_CLAUDE_4_6 = _CLAUDE_4_5 & ~Can.PREFILL | _MODERN
_CLAUDE_4_7 = _MODERN | Can.FORCE_TOOL | Can.DISABLE_THINKING
_FABLE_5 = _MODERN | Can.FORCE_TOOL | Can.SYSTEM_MESSAGE
_APPEND_ONLY = _MODERN | Can.SYSTEM_MESSAGE | Can.EFFORT_MESSAGE

_OPUS = Price(5, 25, 0.5)
_SONNET = Price(3, 15, 0.3)


def _append_only(
    family: str,
    version: tuple[int, int],
    price: Price,
    also: Can = Can.NOTHING,
    *,
    effort: str = "high",
    newer: bool = True,
    target: bool = False,
) -> Model:
    can = _APPEND_ONLY | also | (Can.BE_A_TARGET if target else Can.NOTHING)
    return Model(family, version, can, price, True, True, effort, newer, target)


MODELS = (
    _append_only("fable", (5, 1), Price(10, 50, 0.25), newer=False, target=True),
    _append_only("mythos", (5, 1), Price(10, 50, 0.25), newer=False, target=True),
    _append_only("fable", (5, 2), Price(8, 40, 0.2), Can.FAST_MODE, target=True),
    _append_only("mythos", (5, 2), Price(8, 40, 0.2)),
    _append_only("opus", (5, 5), Price(4, 20, 0.2), Can.FAST_MODE, effort="medium"),
    _append_only("opus", (5, 6), Price(4, 20, 0.2), effort="medium"),
    _append_only("sonnet", (5, 5), Price(2, 10, 0.1), Can.THINK_BETWEEN_TOOLS),
    _append_only("sonnet", (5, 6), Price(2, 10, 0.1), effort="medium"),
    _append_only("haiku", (5, 5), Price(0.1, 0.5, 0.01), Can.FORCE_TOOL | Can.DISABLE_THINKING, effort="medium"),
    Model("fable", (5, 0), _FABLE_5, Price(10, 50, 1), thinks_by_default=True),
    Model("mythos", (5, 0), _FABLE_5, Price(10, 50, 1), thinks_by_default=True),
    Model("opus", (5, 0), _CLAUDE_4_7 | _APPEND_ONLY | Can.FAST_MODE, _OPUS, thinks_by_default=True),
    Model("opus", (4, 8), _CLAUDE_4_7 | Can.SYSTEM_MESSAGE | Can.FAST_MODE, _OPUS),
    Model("opus", (4, 7), _CLAUDE_4_7, _OPUS),
    Model("opus", (4, 6), _CLAUDE_4_6, _OPUS),
    Model("opus", (4, 5), _CLAUDE_4_5 | Can.EFFORT, _OPUS),
    Model("opus", (4, 1), _CLAUDE_4 | Can.STRICT, Price(15, 75, 1.5)),
    Model("opus", (4, 0), _CLAUDE_4, Price(15, 75, 1.5)),
    Model("opus", (3, 0), _CLAUDE_3),
    Model("sonnet", (5, 0), _CLAUDE_4_7, Price(2, 10, 0.2)),
    Model("sonnet", (4, 6), _CLAUDE_4_6, _SONNET),
    Model("sonnet", (4, 5), _CLAUDE_4_5, _SONNET),
    Model("sonnet", (4, 0), _CLAUDE_4 | Can.LONG_OUTPUT, _SONNET),
    Model("sonnet", (3, 7), _CLAUDE_4 | Can.LONG_OUTPUT),
    Model("sonnet", (3, 5), _CLAUDE_3),
    Model("sonnet", (3, 0), _CLAUDE_3),
    Model("haiku", (4, 5), _CLAUDE_4_5, Price(1, 5, 0.1)),
    Model("haiku", (3, 5), _CLAUDE_3, Price(0.8, 4, 0.08)),
    Model("haiku", (3, 0), _CLAUDE_3),
)
TARGETS = {model.id: model for model in MODELS if model.target}
_BY_NAME = {(model.family, model.version): model for model in MODELS}


def find_model(family: str, version: tuple[int, int]) -> Model:
    """The table's row, or a cautious stand-in for a release that the table lacks."""
    if known := _BY_NAME.get((family, version)):
        return known
    if version > (5, 0):
        return Model(family, version, _APPEND_ONLY, thinks_by_default=True, binds_thinking=True, newer=True)
    return Model(family, version, _CLAUDE_3)

"""Names the edits between a request and a later one that should have begun with it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from fable_migrate.api.prefix import Prefix, Turn, serialise
from fable_migrate.api.request import Json, Violation, estimate_tokens, text_of


def find_edits(earlier: Prefix, later: Prefix, reply_index: int) -> Iterator[Violation]:
    """In the order in which the API reads them. `reply_index` is where `later` holds the reply to `earlier`."""
    old, new = earlier.turns, later.turns[:reply_index]
    if earlier.tools != later.tools:
        names = [[tool.get("name") for tool in prefix.tools] for prefix in (earlier, later)]
        same_names = sorted(map(str, names[0])) == sorted(map(str, names[1]))
        diff = _diff(earlier.tools, later.tools) if same_names else _diff(*map(serialise, names))
        lost = _cached_tokens(earlier, 0)
        yield Violation("tools-rebuild", "The tools changed.", "tools", diff=diff, lost_tokens=lost)
    if earlier.system != later.system:
        intact = next(index for index, (was, now) in enumerate(zip_longest(earlier.system, later.system)) if was != now)
        diff, lost = _diff(earlier.system, later.system), _cached_tokens(earlier, 1 + intact)
        yield Violation("system-rebuild", "The system prompt changed.", "system", diff=diff, lost_tokens=lost)
    pairs = list(zip_longest(old, new))
    index = next((index for index, (was, now) in enumerate(pairs) if not (was and now and was.text == now.text)), None)
    if index is not None and not later.compacted:
        rule, message = _name_edit(old, new, index)
        was, now = (turn.message["content"] or turn.message if turn else None for turn in pairs[index])
        diff, lost = _diff(was, now), _cached_tokens(earlier, 1 + len(earlier.system) + index)
        yield Violation(rule, message, f"messages.{index}", diff=diff, lost_tokens=lost)


def effort_edit(earlier: Prefix, later: Prefix) -> Violation:
    diff, lost = _diff(earlier.effort, later.effort), _cached_tokens(earlier, 1 + len(earlier.system))
    return Violation("effort-switch", "The top-level effort changed.", "output_config.effort", False, diff, lost)


def _name_edit(old: list[Turn], new: list[Turn], index: int) -> tuple[str, str]:
    if _lost_its_reminder(old, new, index):
        return "transient-reminder", "Text sent with one request was not kept in the history."
    kept = {turn.text for turn in new}
    opening_replaced = len(old) > 2 and not any(turn.text in kept for turn in old[:2])
    if index <= 1 and (len(new) < len(old) or opening_replaced):
        return "keep-tail-compaction", "The oldest turns were dropped or summarised, and later ones kept."
    if len(new) != len(old):
        return "history-edit", f"An earlier message was {'removed' if len(new) < len(old) else 'inserted'}."
    return "history-edit", "An earlier message was changed."


def _lost_its_reminder(old: list[Turn], new: list[Turn], index: int) -> bool:
    """Whether the edit only takes text away from the turn that the earlier request ended on."""
    if index >= len(old) or any(turn.message["role"] == "assistant" for turn in old[index:]):
        return False
    if index >= len(new):
        return True
    was, now = old[index].message["content"], new[index].message["content"]
    return _other_than_text(was) == _other_than_text(now) and text_of(now) in text_of(was)


def _other_than_text(content: list[Json]) -> list[Json]:
    return [block for block in content if block["type"] != "text"]


def _cached_tokens(prefix: Prefix, first_part: int) -> int:
    """The size of what was cached from that part on."""
    parts = [serialise(prefix.tools), *map(serialise, prefix.system), *(turn.text for turn in prefix.turns)]
    return estimate_tokens(sum(map(len, parts[first_part : prefix.cached_parts])))


def _diff(was: Any, now: Any) -> tuple[str, str]:
    """The first values that differ, whole. Reports shorten them after masking secrets."""
    while type(was) is type(now) and isinstance(was, dict | list):
        if isinstance(was, list):
            pairs = list(zip_longest(was, now))
        elif was.keys() == now.keys() and was.get("type") == now.get("type"):
            pairs = [(was[key], now[key]) for key in was]
        else:
            break
        if (differing := next((pair for pair in pairs if pair[0] != pair[1]), None)) is None:
            break
        was, now = differing
    return _spell(was), _spell(now)


def _spell(value: Any) -> str:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, dict) and value.get("type") == "text":
        value = value.get("text")
    return "" if value is None else value if isinstance(value, str) else serialise(value)

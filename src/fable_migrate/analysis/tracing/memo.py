"""Remembers answers to questions that may depend on each other in cycles."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

_Item = TypeVar("_Item")
_ROUNDS = 3
_NO_CYCLE = 1 << 60


class Memo:
    """Each answer is a set. A question met again while open gets its answer so far.

    The question that opened a cycle repeats it until nothing grows, at most `_ROUNDS` times.
    """

    def __init__(self) -> None:
        self._settled: dict[Hashable, tuple[Any, ...]] = {}
        self._so_far: dict[Hashable, tuple[Any, ...]] = {}
        self._order: dict[Hashable, int] = {}
        self._unsettled: list[Hashable] = []
        self._oldest_needed = _NO_CYCLE
        self.depth = 0
        self.work = 0
        """How many answers the outermost open question has needed."""

    def __contains__(self, key: Hashable) -> bool:
        return key in self._settled

    def answer(self, key: Hashable, compute: Callable[[], Iterable[_Item]]) -> tuple[_Item, ...]:
        if (settled := self._settled.get(key)) is not None:
            return settled
        if (order := self._order.get(key)) is not None:
            self._oldest_needed = min(self._oldest_needed, order)
            return self._so_far.get(key, ())
        order = self._order[key] = len(self._unsettled)
        self._unsettled.append(key)
        outer = self._oldest_needed
        for remaining in range(_ROUNDS - 1, -1, -1):
            self._oldest_needed = _NO_CYCLE
            self.work = self.work + 1 if self.depth else 0
            self.depth += 1
            result = tuple(dict.fromkeys(compute()))
            self.depth -= 1
            previous, self._so_far[key] = self._so_far.get(key), result
            if self._oldest_needed < order:
                self._oldest_needed = min(outer, self._oldest_needed)
                return result
            if self._oldest_needed == _NO_CYCLE or previous == result or not remaining:
                break
            while len(self._unsettled) > order + 1:
                del self._order[self._unsettled.pop()]
        while len(self._unsettled) > order:
            member = self._unsettled.pop()
            del self._order[member]
            self._settled[member] = self._so_far.pop(member)
        self._oldest_needed = outer
        return result

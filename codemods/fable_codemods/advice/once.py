"""Turns everything that a piece of advice applies to into one item."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from fable_migrate.analysis.request import Request
from fable_migrate.diagnosis import Diagnosis, Where
from fable_migrate.results import Status

_MOST_RELATED = 10


def advise(
    places: Iterable[Where], title: str, message: str, action: str, *, about_change: bool = False
) -> Iterator[Diagnosis]:
    """Nothing if there is no place."""
    if found := list(dict.fromkeys(places)):
        related = tuple((place, "also here") for place in found[1:_MOST_RELATED])
        yield Diagnosis(Status.ADVICE, found[0], title, message, action, related=related, about_change=about_change)


def advise_on_move(requests: Iterable[Request], title: str, message: str, action: str) -> Iterator[Diagnosis]:
    return advise([request.site for request in requests], title, message, action, about_change=True)

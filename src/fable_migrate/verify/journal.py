"""Every request that a running command has sent, with its verdict."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from threading import RLock
from urllib.parse import unquote

from fable_migrate.api.contract import Contract, Verdict
from fable_migrate.api.models import Model
from fable_migrate.api.request import INVALID_REQUEST, ApiRequest, Json, Violation
from fable_migrate.verify.routes import BadRequest, Route
from fable_migrate.verify.server import HttpRequest

CALLER_HEADER = "x-fable-migrate-caller"


@dataclass(frozen=True)
class Entry:
    number: int
    request: ApiRequest
    verdict: Verdict
    caller: str
    """The file and line that sent it, where known."""
    custom_id: str = ""


class Journal:
    def __init__(self, target: Model) -> None:
        self.target = target
        self.entries: list[Entry] = []
        self.lock = RLock()
        """Held from a request's check to its answer, so that concurrent requests have one order."""
        self.contract = Contract(lambda number: self.entries[number - 1].request)
        self.on_entry: Callable[[Entry], None] | None = None

    def receive(self, route: Route, http: HttpRequest) -> list[Entry]:
        caller = unquote(http.headers.get(CALLER_HEADER, ""))
        try:
            requests = route.read(http, self.target)
            verdicts = {name: self.contract.check(request) for name, request in requests.items()}
        except (BadRequest, RecursionError) as error:
            verdict = Verdict([Violation(INVALID_REQUEST, str(error))])
            return [self._add(ApiRequest({}, self.target, frozenset()), verdict, caller, "")]
        return [self._add(request, verdicts[name], caller, name) for name, request in requests.items()]

    def answered(self, entry: Entry, reply: list[Json] | None = None) -> None:
        if entry.verdict.prefix:
            self.contract.answered(entry.number, entry.request, entry.verdict.prefix, reply)

    def _add(self, request: ApiRequest, verdict: Verdict, caller: str, custom_id: str) -> Entry:
        entry = Entry(len(self.entries) + 1, request, verdict, caller, custom_id)
        self.entries.append(entry)
        if self.on_entry:
            self.on_entry(entry)
        return entry

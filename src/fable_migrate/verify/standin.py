"""Answers HTTP requests as the model that each one names would, and refuses what it would refuse."""

from __future__ import annotations

import json
import re
from datetime import UTC, datetime

from fable_migrate.api.platforms import Beta
from fable_migrate.api.request import Endpoint, Json
from fable_migrate.verify.answers import Answerer, count_tokens
from fable_migrate.verify.credentials import DUMMY_CREDENTIAL
from fable_migrate.verify.journal import Entry, Journal
from fable_migrate.verify.routes import error_body, find_route
from fable_migrate.verify.script import Script
from fable_migrate.verify.server import HttpRequest, HttpResponse, json_response

TOKEN_PATH = "/oauth/token"
_BATCH = re.compile(r".*/v1/messages/batches/(?P<id>\w+)(?P<action>/results|/cancel)?")


class StandIn:
    def __init__(self, journal: Journal, script: Script) -> None:
        self._journal = journal
        self._answerer = Answerer(script)
        self._batches: dict[str, list[Json]] = {}

    def __call__(self, http: HttpRequest) -> HttpResponse:
        if (route := find_route(http)) is None:
            return self._other(http)
        with self._journal.lock:
            entries = self._journal.receive(route, http)
            if all(entry.request.endpoint is Endpoint.BATCH for entry in entries):
                return self._create_batch(entries, http)
            [entry] = entries
            if route.endpoint is Endpoint.COUNT_TOKENS and not entry.verdict.rejections:
                return route.token_count(count_tokens(entry.request))
            answer = self._answer(entry)
        return route.message(entry.request, answer) if isinstance(answer, dict) else route.error(*answer)

    def _answer(self, entry: Entry) -> Json | tuple[int, str]:
        """A message, or an error's status and text."""
        request, verdict = entry.request, entry.verdict
        if verdict.rejections or verdict.prefix is None:
            return 400, str(verdict.rejections[0])
        try:
            message = self._answerer.answer(request, verdict.prefix)
        except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
            return 400, "The stand-in cannot make up a value for this schema. Script the reply with --replies."
        if message is None:
            return 529, "Overloaded"
        if not request.lacks(Beta.BINDING_CONTROLS):
            message["input_transformations"] = [
                {"type": "thinking_dropped", "path": path, "reason": "prefix_binding_mismatch"}
                for path in verdict.dropped
            ]
        self._journal.answered(entry, message["content"])
        return message

    def _create_batch(self, entries: list[Entry], http: HttpRequest) -> HttpResponse:
        results = []
        for entry in entries:
            answer = self._answer(entry)
            if isinstance(answer, dict):
                result = {"type": "succeeded", "message": answer}
            else:
                result = {"type": "errored", "error": error_body(*answer)}
            results.append({"custom_id": entry.custom_id, "result": result})
        batch_id = f"msgbatch_standin_{len(self._batches) + 1:04}"
        self._batches[batch_id] = results
        return self._batch(batch_id, http)

    def _batch(self, batch_id: str, http: HttpRequest) -> HttpResponse:
        """A batch has ended by the time it is created, so that programs which poll do not wait."""
        outcomes = [entry["result"]["type"] for entry in self._batches[batch_id]]
        counts = {kind: outcomes.count(kind) for kind in ("processing", "succeeded", "errored", "canceled", "expired")}
        return json_response(
            {
                "id": batch_id,
                "type": "message_batch",
                "processing_status": "ended",
                "request_counts": counts,
                "results_url": f"http://{http.headers.get('host')}/v1/messages/batches/{batch_id}/results",
                **dict.fromkeys(("created_at", "ended_at", "expires_at"), datetime.now(UTC).isoformat()),
            }
        )

    def _other(self, http: HttpRequest) -> HttpResponse:
        path = http.path.partition("?")[0]
        if path == TOKEN_PATH:
            return json_response({"access_token": DUMMY_CREDENTIAL, "token_type": "Bearer", "expires_in": 86_400})
        match = _BATCH.fullmatch(path)
        if match is None or match["id"] not in self._batches:
            return json_response(error_body(404, f"The stand-in does not serve {http.method} {path}."), 404)
        if match["action"] != "/results":
            return self._batch(match["id"], http)
        lines = [json.dumps(result).encode() + b"\n" for result in self._batches[match["id"]]]
        return HttpResponse(200, lines, {"content-type": "application/x-jsonl"})

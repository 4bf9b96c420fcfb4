"""Checks each request, then passes it to a real endpoint and streams the answer back."""

from __future__ import annotations

import json
from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse
from urllib.parse import urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request

from fable_migrate.api.request import INVALID_REQUEST, Endpoint, Violation
from fable_migrate.errors import MigrateError
from fable_migrate.verify.journal import CALLER_HEADER, Journal
from fable_migrate.verify.routes import error_body, find_route
from fable_migrate.verify.server import HttpRequest, HttpResponse, json_response

_PER_CONNECTION = ("connection", "keep-alive", "content-length", "transfer-encoding")
_NOT_FORWARDED = (*_PER_CONNECTION, "host", "accept-encoding", CALLER_HEADER)
_TIMEOUT_SECONDS = 3600


def refusal(body: bytes) -> Violation:
    """A 400 from a real endpoint."""
    try:
        message = str(json.loads(body)["error"]["message"])
    except (ValueError, LookupError, TypeError):
        message = "The endpoint answered with status 400."
    return Violation(INVALID_REQUEST, message)


class Forwarder:
    def __init__(self, journal: Journal, url: str) -> None:
        if not _is_base_url(url):
            raise MigrateError("--upstream must be an http or https URL without a password or a query")
        self._journal = journal
        self._url = url.rstrip("/")
        self.unanswered: dict[int, str] = {}
        """Why the endpoint gave no verdict, by request number."""
        # No redirect handler, which would carry the credentials to another host.
        self._opener = OpenerDirector()
        for handler in (ProxyHandler(), HTTPHandler(), HTTPSHandler()):
            self._opener.add_handler(handler)

    def __call__(self, http: HttpRequest) -> HttpResponse:
        route = find_route(http)
        with self._journal.lock:
            entries = self._journal.receive(route, http) if route else []
        headers = {name: value for name, value in http.headers.items() if name not in _NOT_FORWARDED}
        request = Request(self._url + http.path, http.body or None, headers, method=http.method)
        try:
            response: HTTPResponse = self._opener.open(request, timeout=_TIMEOUT_SECONDS)
        except (OSError, HTTPException) as error:
            reason = f"the upstream endpoint did not answer: {getattr(error, 'reason', error)}"
            self.unanswered |= {entry.number: reason for entry in entries}
            return json_response(error_body(502, reason), 502)
        refused = [b"".join(_chunks(response))] if response.status == 400 else None
        with self._journal.lock:
            for entry in entries:
                if response.status == 200 and entry.request.endpoint is not Endpoint.COUNT_TOKENS:
                    self._journal.answered(entry)
                elif refused and not entry.verdict.rejections:
                    entry.verdict.violations.append(refusal(refused[0]))
                elif response.status in (401, 403, 404):
                    self.unanswered[entry.number] = f"the upstream endpoint answered with status {response.status}"
        kept = {name: value for name, value in response.getheaders() if name.lower() not in _PER_CONNECTION}
        return HttpResponse(response.status, refused or _chunks(response), kept)


def _is_base_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and not {"@", "?"} & set(url)
        )
    except ValueError:
        return False


def _chunks(response: HTTPResponse) -> Iterator[bytes]:
    with response:
        while chunk := response.read1():
            yield chunk

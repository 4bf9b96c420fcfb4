"""An HTTP server on a free loopback port."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any

from fable_migrate.api.request import Json

HOST = "127.0.0.1"


@dataclass(frozen=True)
class HttpRequest:
    method: str
    path: str
    """With its query."""
    headers: Mapping[str, str]
    """Names are in lower case."""
    body: bytes


@dataclass(frozen=True)
class HttpResponse:
    status: int
    chunks: Iterable[bytes]
    headers: Mapping[str, str] = field(default_factory=dict)


def json_response(value: Json, status: int = 200, headers: Mapping[str, str] | None = None) -> HttpResponse:
    return HttpResponse(status, [json.dumps(value).encode()], {"content-type": "application/json", **(headers or {})})


@contextmanager
def serve(respond: Callable[[HttpRequest], HttpResponse]) -> Iterator[str]:
    """Yields the server's URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            headers = {name.lower(): ",".join(self.headers.get_all(name, ())) for name in self.headers}
            length = headers.get("content-length", "0")
            if "transfer-encoding" in headers or not length.isdecimal():
                self.send_error(411)
                return
            response = respond(HttpRequest(self.command, self.path, headers, self.rfile.read(int(length))))
            self.send_response_only(response.status)
            for name, value in {**response.headers, "transfer-encoding": "chunked"}.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in filter(None, response.chunks):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")

        do_GET = do_DELETE = do_POST

        def log_message(self, format: str, *args: Any) -> None:
            """The terminal belongs to the user's command."""

    with _Server((HOST, 0), Handler) as server:
        Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_address[1]}"
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Clients hang up on streams that they have read enough of.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

"""Reads each platform's HTTP requests into one form, and writes answers in that platform's own."""

from __future__ import annotations

import json
import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from urllib.parse import unquote

from fable_migrate.api import platforms
from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.api.models import Model
from fable_migrate.api.request import ApiRequest, Endpoint, Json
from fable_migrate.verify import converse
from fable_migrate.verify.server import HttpRequest, HttpResponse, json_response
from fable_migrate.verify.streaming import aws_frame, message_events, server_sent

PLATFORM_FOLDERS = {
    "aws": platforms.AWS,
    "google": platforms.GOOGLE,
    "foundry": platforms.FOUNDRY,
    "mantle": platforms.MANTLE,
}
"""These speak the Claude API itself, so only the folder in their base URL tells them apart."""

_MESSAGES = re.compile(r"(?:/(?P<folder>\w+))?.*/v1/messages(?:/(?P<action>count_tokens|batches))?")
_VERTEX = re.compile(r".*/publishers/anthropic/models/(?P<model>.+):(?:rawPredict|streamRawPredict)")
_BEDROCK = re.compile(
    r"/model/(?P<model>.+)/(?P<action>invoke(?:-with-response-stream)?|converse(?:-stream)?|count-tokens)"
)
_ERROR_TYPES = {400: "invalid_request_error", 404: "not_found_error", 529: "overloaded_error"}
_AWS_ERROR_TYPES = {400: "ValidationException", 404: "ResourceNotFoundException", 529: "ModelErrorException"}


class BadRequest(Exception):
    """A body that cannot be read as a request at all."""


@dataclass(frozen=True)
class Route:
    platform: platforms.Platform
    endpoint: Endpoint = Endpoint.MESSAGES
    model: str | None = None
    """Set where the URL names it."""
    streams: bool = False

    @property
    def on_bedrock(self) -> bool:
        return self.platform in (platforms.BEDROCK, platforms.CONVERSE)

    def read(self, http: HttpRequest, target: Model) -> dict[str, ApiRequest]:
        """The requests by custom ID. Outside a batch there is one."""
        try:
            sent = json.loads(http.body)
            if self.endpoint is Endpoint.BATCH:
                return {entry["custom_id"]: self._request(entry["params"], http, target) for entry in sent["requests"]}
            return {"": self._request(self._messages_body(sent), http, target)}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise BadRequest(f"The body is not a request to {self.platform.name}: {type(error).__name__}.") from error

    def _messages_body(self, sent: Json) -> Json:
        if self.on_bedrock and self.endpoint is Endpoint.COUNT_TOKENS:
            if "converse" in sent["input"]:
                return converse.to_messages_body(sent["input"]["converse"])
            return dict(json.loads(b64decode(sent["input"]["invokeModel"]["body"])))
        return converse.to_messages_body(sent) if self.platform is platforms.CONVERSE else sent

    def _request(self, body: Json, http: HttpRequest, target: Model) -> ApiRequest:
        body = {"model": self.model or body["model"], **body}
        # A deployment name or an application profile does not say which model is behind it.
        written = parse_model_id(body["model"])
        betas = [*http.headers.get("anthropic-beta", "").split(","), *body.pop("anthropic_beta", ())]
        version = str(body.pop("anthropic_version", None) or http.headers.get("anthropic-version", ""))
        names = frozenset(filter(None, map(str.strip, betas)))
        return ApiRequest(body, written.model if written else target, names, self.platform, self.endpoint, version)

    def message(self, request: ApiRequest, message: Json) -> HttpResponse:
        if self.platform is platforms.CONVERSE:
            reply = converse.to_converse_reply(message)
            return _aws_stream(list(converse.converse_events(reply))) if self.streams else json_response(reply)
        if self.streams:
            encoded = (b64encode(json.dumps(event).encode()).decode() for event in message_events(message))
            return _aws_stream([("chunk", {"bytes": event}) for event in encoded])
        if request.body.get("stream"):
            return HttpResponse(200, [server_sent(message_events(message))], {"content-type": "text/event-stream"})
        return json_response(message)

    def token_count(self, count: int) -> HttpResponse:
        return json_response({"inputTokens" if self.on_bedrock else "input_tokens": count})

    def error(self, status: int, message: str) -> HttpResponse:
        # A scripted failure is meant for the program, so its client must not retry it away.
        if self.on_bedrock:
            headers = {"x-amzn-errortype": _AWS_ERROR_TYPES[status], "x-should-retry": "false"}
            return json_response({"message": message}, status, headers)
        return json_response(error_body(status, message), status, {"x-should-retry": "false"})


def error_body(status: int, message: str) -> Json:
    return {"type": "error", "error": {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}}


def find_route(http: HttpRequest) -> Route | None:
    """None unless the request asks a model something."""
    path = unquote(http.path.partition("?")[0])
    if http.method != "POST":
        return None
    if match := _MESSAGES.fullmatch(path):
        endpoint = {"count_tokens": Endpoint.COUNT_TOKENS, "batches": Endpoint.BATCH}.get(match["action"])
        return Route(PLATFORM_FOLDERS.get(match["folder"], platforms.API), endpoint or Endpoint.MESSAGES)
    if match := _VERTEX.fullmatch(path):
        if match["model"] == "count-tokens":
            return Route(platforms.VERTEX, Endpoint.COUNT_TOKENS)
        return Route(platforms.VERTEX, model=match["model"])
    if match := _BEDROCK.fullmatch(path):
        platform = platforms.CONVERSE if match["action"].startswith("converse") else platforms.BEDROCK
        endpoint = Endpoint.COUNT_TOKENS if match["action"] == "count-tokens" else Endpoint.MESSAGES
        return Route(platform, endpoint, match["model"], streams=match["action"].endswith("stream"))
    return None


def _aws_stream(events: list[tuple[str, Json]]) -> HttpResponse:
    frames = b"".join(aws_frame(kind, payload) for kind, payload in events)
    return HttpResponse(200, [frames], {"content-type": "application/vnd.amazon.eventstream"})

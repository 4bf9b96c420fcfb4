"""The capture format: one request body a line, as JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import BinaryIO

from fable_migrate.api import platforms
from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.api.models import Model
from fable_migrate.api.request import ApiRequest, Endpoint

_LONGEST_LINE = 32 << 20


class BadLine(Exception):
    """Says what is wrong without quoting the line, which may hold anything."""


def to_line(request: ApiRequest, custom_id: str) -> str:
    """Betas travel in a header, so they are kept under the key that Bedrock has for them."""
    body = {**request.body, "anthropic_beta": sorted(request.betas)} if request.betas else request.body
    return json.dumps({"custom_id": custom_id, "params": body} if request.endpoint is Endpoint.BATCH else body) + "\n"


def read_lines(file: BinaryIO) -> Iterator[tuple[int, int, bytes]]:
    """Each line's number, offset and bytes. A line over the limit is cut just past it."""
    number, offset = 1, 0
    while line := read_line(file):
        yield number, offset, line
        number, offset = number + 1, offset + len(line)
        while line and not line.endswith(b"\n"):
            line = read_line(file)
            offset += len(line)


def read_line(file: BinaryIO) -> bytes:
    return file.readline(_LONGEST_LINE + 1)


def from_line(line: bytes, target: Model) -> ApiRequest | None:
    """The request as if it were sent to `target`, or None for a blank line."""
    if len(line) > _LONGEST_LINE:
        raise BadLine(f"longer than {_LONGEST_LINE >> 20} MB")
    try:
        text = line.decode("utf-8-sig")
        if not text or text.isspace():
            return None
        body = json.loads(text)
    except UnicodeDecodeError as error:
        raise BadLine("not UTF-8") from error
    except json.JSONDecodeError as error:
        raise BadLine(f"not JSON: {error.msg.removesuffix(' at')} at column {error.pos + 1}") from error
    except ValueError as error:
        raise BadLine("holds a number that is too long to read") from error
    in_batch = isinstance(body, dict) and "params" in body
    if in_batch:
        body = body["params"]
    if not isinstance(body, dict) or "messages" not in body:
        raise BadLine("not a request body: expected an object with `messages`")
    listed = [body.pop(key) for key in ("anthropic_beta", "betas") if isinstance(body.get(key), list)]
    betas = frozenset(str(name) for names in listed for name in names) if listed else None
    written = parse_model_id(str(body.get("model")))
    platform = platforms.MANTLE if written and written.on_bedrock else platforms.API
    endpoint = Endpoint.BATCH if in_batch else Endpoint.MESSAGES if "max_tokens" in body else Endpoint.COUNT_TOKENS
    return ApiRequest(body, target, betas, platform, endpoint, str(body.get("anthropic_version", "")))

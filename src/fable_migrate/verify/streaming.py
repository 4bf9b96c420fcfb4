"""A finished message as a stream of events, and the two framings that carry them."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterable, Iterator
from zlib import crc32

from fable_migrate.api.request import Json

_STOP_FIELDS = ("stop_reason", "stop_sequence", "stop_details")
_STRING_HEADER = 7


def message_events(message: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**message, "content": [], **dict.fromkeys(_STOP_FIELDS)}}
    for index, block in enumerate(message["content"]):
        empty, deltas = _split(block)
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **empty}}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {field: message.get(field) for field in _STOP_FIELDS}
    yield {"type": "message_delta", "delta": stop, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _split(block: Json) -> tuple[Json, list[Json]]:
    """The fields that start empty, and the deltas that fill them."""
    match block["type"]:
        case "text":
            return {"text": ""}, _deltas("text_delta", "text", block["text"])
        case "thinking":
            signature = {"type": "signature_delta", "signature": block["signature"]}
            return {"thinking": "", "signature": ""}, [
                *_deltas("thinking_delta", "thinking", block["thinking"]),
                signature,
            ]
        case "tool_use":
            return {"input": {}}, _deltas("input_json_delta", "partial_json", json.dumps(block["input"]))
    return {}, []


def _deltas(kind: str, field: str, text: str) -> list[Json]:
    """Two pieces, so that code which takes the first for the whole is caught."""
    middle = len(text) // 2
    return [{"type": kind, field: piece} for piece in (text[:middle], text[middle:]) if piece]


def server_sent(events: Iterable[Json]) -> bytes:
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()


def aws_frame(event_type: str, payload: Json) -> bytes:
    """One message of the `application/vnd.amazon.eventstream` format."""
    fields = {":event-type": event_type, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", _STRING_HEADER, len(value)) + value.encode()
        for name, value in fields.items()
    )
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    frame = prelude + struct.pack(">I", crc32(prelude)) + headers + data
    return frame + struct.pack(">I", crc32(frame))

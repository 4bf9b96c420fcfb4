"""The checklist's format: its markers, and the closing comment in which a run remembers what it wrote.

The file is a series of blocks, each starting at a heading or an item. The comment holds a checksum of each
written line, so that any other line is known to be a person's, wherever it was put.
"""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar
from zlib import crc32

from fable_migrate.results import Finding, Hunk, Place, Status

FORMAT = 1
HEADER = f"<!-- fable-migrate checklist, format {FORMAT}. Ticks and added text are kept. -->"
STATE_START = "<!-- fable-migrate state, for the next run. Do not edit."
STATE_END = "-->"
Record = TypeVar("Record", Finding, Place, Hunk)


@dataclass
class Entry:
    """An item or a change, as a run left it."""

    finding: Finding
    anchor: str = ""
    """The checksum of the source line, by which it is found again after it moves."""
    ticked: bool = False
    remark: str = ""
    """What a person added to the end of the item's own line."""


@dataclass
class Checklist:
    entries: dict[str, Entry] = field(default_factory=dict)
    """By `entry_key`."""
    notes: dict[str, list[str]] = field(default_factory=dict)
    """People's lines, by the item ID or heading that they follow. Those above the header have the empty key."""
    newline: str = "\n"
    bom: str = ""


def entry_key(finding: Finding) -> str:
    """An accepted item that later comes back is both a change and an item, under one ID."""
    return f"change {finding.id}" if finding.status is Status.FIXED else finding.id


def checksum(line: str) -> str:
    """Blind to what editors and Markdown formatters change."""
    essence = re.sub(r"[\s\\]+", "", line)
    return f"{crc32(essence.encode('utf-8', 'replace')) & 0xFFFFFF:06x}"


def state_line(**values: object) -> str:
    """One line of JSON that cannot end the comment around it."""
    text = json.dumps(values, default=_without_defaults, separators=(",", ":"))
    return text.replace(">", "\\u003e").replace("<", "\\u003c")


def _without_defaults(record: Finding | Place | Hunk) -> dict[str, object]:
    return {each.name: value for each in fields(record) if (value := getattr(record, each.name)) != each.default}


def load_finding(data: dict[str, Any]) -> Finding:
    """Raises KeyError, TypeError or ValueError on anything that `state_line` did not write."""
    finding = _load(
        Finding,
        {
            **data,
            "status": Status(data["status"]),
            "place": _load(Place, data["place"]),
            "related": tuple(_load(Place, place) for place in data.get("related", ())),
            "patch": tuple(_load(Hunk, hunk) for hunk in data.get("patch", ())),
        },
    )
    if not re.fullmatch(r"\w+", finding.id):
        raise ValueError(finding.id)
    return finding


def _load(kind: type[Record], data: dict[str, Any]) -> Record:
    record = kind(**data)
    for each in fields(record):
        value = getattr(record, each.name)
        expected = {"str": str, "int": int, "int | None": int | None}.get(str(each.type), object)
        if not isinstance(value, expected):
            raise TypeError(each.name)
    os.fsencode(data.get("path", ""))  # Raises on a string that can be no file's name.
    return record

"""A mapping whose memory stays bounded, however many conversations a capture holds."""

from __future__ import annotations

import pickle
import sqlite3
from typing import Any


class SpillingIndex:
    def __init__(self, in_memory: int = 100_000) -> None:
        self._limit = in_memory
        self._recent: dict[bytes, Any] = {}
        self._disk = sqlite3.connect("")  # An empty name is a private file that SQLite deletes on closing.
        self._disk.execute("PRAGMA cache_size = -65536")
        self._disk.execute("CREATE TABLE entries (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID")

    def get(self, key: bytes, /) -> Any:
        if (value := self._recent.get(key)) is not None:
            return value
        row = self._disk.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return None if row is None else pickle.loads(row[0])

    def __setitem__(self, key: bytes, value: Any, /) -> None:
        self._recent[key] = value
        if len(self._recent) >= self._limit:
            rows = ((key, pickle.dumps(self._recent[key])) for key in sorted(self._recent))
            with self._disk:
                self._disk.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
            self._recent.clear()

    def close(self) -> None:
        self._disk.close()

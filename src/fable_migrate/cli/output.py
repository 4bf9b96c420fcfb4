"""Where results and errors go."""

from __future__ import annotations

import sys

from fable_migrate.report.text import printable, split_lines


def show_bytes(data: bytes) -> None:
    """Bypasses the stream's encoding and newline translation, which would corrupt a patch."""
    sys.stdout.flush()
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def show_error(message: str) -> None:
    # Indented, so that a line of someone's file name cannot pass for a line of our own.
    print("error: " + "\n  | ".join(map(printable, split_lines(message))), file=sys.stderr)

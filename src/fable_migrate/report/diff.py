"""Line differences: the patch that `git apply` takes, and where a line ends up."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

from fable_migrate.results import FileChange


def exact_patch(changes: Iterable[FileChange]) -> bytes:
    out: list[bytes] = []
    for change in changes:
        name = change.path.encode()
        before, after = change.before.splitlines(True), change.after.splitlines(True)
        for line in difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + name, b"b/" + name):
            out.append(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
    return b"".join(out)

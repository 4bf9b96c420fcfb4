"""A progress bar on stderr, which appears only once a run turns out to be long."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

QUIET_SECONDS = 0.5
OnProgress = Callable[[int, int], None]


@contextmanager
def progress(label: str) -> Iterator[OnProgress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    show_at = time.monotonic() + QUIET_SECONDS
    update: OnProgress | None = None

    def on_progress(done: int, total: int) -> None:
        nonlocal update
        if update is None and time.monotonic() >= show_at:
            update = _start_bar(label, bars)
        if update:
            update(done, total)

    with ExitStack() as bars:
        yield on_progress


def _start_bar(label: str, bars: ExitStack) -> OnProgress:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = TextColumn(label), BarColumn(), MofNCompleteColumn()
    bar = bars.enter_context(Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False))
    task = bar.add_task(label, total=None)
    return lambda done, total: bar.update(task, completed=done, total=total)

"""Wall time and peak memory of whole processes. On Linux, a child's peak is never below this process's size."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class BenchmarkError(Exception):
    """A command did not do its job, so its time means nothing."""


@dataclass(frozen=True)
class Command:
    label: str
    arguments: list[str]
    folder: Path
    prepare: Callable[[], object] | None = None
    """Runs before each measurement, untimed."""
    typed: str = ""
    exit_codes: tuple[int, ...] = (0, 1)


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure(commands: list[Command], repeats: int) -> list[Cost]:
    """The median time and highest memory of each. They take turns, so a busy spell falls on all alike."""
    rounds = [[_run_once(command) for command in commands] for _ in range(repeats)]
    return [
        Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
        for costs in zip(*rounds, strict=True)
    ]


def _run_once(command: Command) -> Cost:
    if command.prepare:
        command.prepare()
    environment = os.environ | {"RAYON_NUM_THREADS": "2"}
    with tempfile.TemporaryFile() as typed, tempfile.TemporaryFile() as errors:
        typed.write(command.typed.encode())
        typed.seek(0)
        started = time.perf_counter()
        process = subprocess.Popen(
            command.arguments,
            cwd=command.folder,
            env=environment,
            stdin=typed,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        stderr = errors.read().decode(errors="replace").strip()
    # A Python traceback exits 1, as does a run with findings.
    if process.returncode not in command.exit_codes or "Traceback (most recent call last)" in stderr:
        last_line = stderr.rpartition("\n")[2]
        raise BenchmarkError(f"{command.label} exited {process.returncode}: {last_line}")
    return Cost(seconds, usage.ru_maxrss * _MAXRSS_BYTES / 1e6)

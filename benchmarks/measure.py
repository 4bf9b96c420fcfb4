"""Wall time and peak memory of whole processes."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_STOPWATCH = [sys.executable, "-S", str(Path(__file__).resolve().with_name("stopwatch.py"))]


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
    done = subprocess.run(
        [*_STOPWATCH, *command.arguments],
        cwd=command.folder,
        env=os.environ | {"RAYON_NUM_THREADS": "2"},
        input=command.typed,
        capture_output=True,
        errors="replace",
    )
    last_line = done.stderr.strip().rpartition("\n")[2]
    # A Python traceback exits 1, as does a run with findings.
    if done.returncode or "Traceback (most recent call last)" in done.stderr:
        raise BenchmarkError(f"{command.label} failed: {last_line}")
    exit_code, seconds, peak_bytes = done.stdout.split()
    if int(exit_code) not in command.exit_codes:
        raise BenchmarkError(f"{command.label} exited {exit_code}: {last_line}")
    return Cost(float(seconds), int(peak_bytes) / 1e6)

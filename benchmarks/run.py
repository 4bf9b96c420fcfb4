"""Times fable-migrate beside its peers and prints a Markdown table. Needs Linux or macOS.

Exits 1 if a goal is missed, and 2 if a command fails.
"""

from __future__ import annotations

import argparse
import compileall
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import inputs
from measure import BenchmarkError, Command, Cost, measure

TOOL = str(Path(sys.executable).with_name("fable-migrate"))
DRY_RUN = [TOOL, "run", "--dry-run", "--from", "all"]
FORMATS = ("text", "diff", "json", "markdown", "github", "sarif", "gitlab")
ANY = float("inf")


@dataclass(frozen=True)
class Row:
    """Ratios are of the first command to each other one. Goals are set against the second."""

    commands: list[Command]
    max_time_ratio: float = ANY
    max_memory_ratio: float = ANY
    max_megabytes: float = ANY


def dry_run(folder: Path, label: str = "fable-migrate", *flags: str) -> Command:
    return Command(label, [*DRY_RUN, *flags], folder)


def homeassistant(scratch: Path) -> Row:
    folder = inputs.wheel("homeassistant")
    ruff = [inputs.peer("ruff"), "check", "--isolated", "--no-cache", "."]
    ast_grep = [inputs.peer("ast-grep"), "run", "-j2", "--lang=python", "--pattern=$C.messages.create($$$A)", "."]
    peers = [Command("ruff check", ruff, folder), Command("ast-grep", ast_grep, folder)]
    return Row([dry_run(folder), *peers], max_time_ratio=0.5, max_megabytes=300)


def litellm(scratch: Path) -> Row:
    folder = inputs.wheel("litellm")
    files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.py"))
    django_upgrade = Command("django-upgrade --check", [inputs.peer("django-upgrade"), "--check", *files], folder)
    return Row([dry_run(folder), django_upgrade], max_time_ratio=0.5, max_megabytes=1000)


def mailtrim(scratch: Path) -> Row:
    folder = inputs.wheel("mailtrim")
    imports = [sys.executable, "-c", "import libcst, typer, rich.console"]
    runner = [sys.executable, "-m", "libcst.tool", "codemod", "noop.NOOPCommand", "--no-format", "-u1", "-j2", "."]
    peers = [
        Command("import libcst, typer, rich.console", imports, scratch, exit_codes=(0,)),
        Command("libcst.tool codemod, doing nothing", runner, folder, exit_codes=(0,)),
    ]
    return Row([dry_run(folder), *peers], max_time_ratio=2)


def scaling(unit: str, project_with: Callable[[int], dict[str, str]], scratch: Path) -> Row:
    folders = {size: inputs.write_project(scratch / str(size), project_with(size)) for size in (2000, 200)}
    commands = [dry_run(folder, f"{size:,} {unit}") for size, folder in folders.items()]
    return Row(commands, max_time_ratio=12, max_memory_ratio=12)


def show_help(scratch: Path) -> Row:
    bare = Command("python -c pass", [sys.executable, "-c", "pass"], scratch)
    return Row([Command("--help", [TOOL, "--help"], scratch, exit_codes=(0,)), bare])


def write(scratch: Path) -> Row:
    prepare = partial(inputs.write_project, scratch / "app", inputs.modules(100, 3))
    writing = Command("run, writing 101 files", [TOOL, "run"], scratch / "app", prepare)
    return Row([writing, Command("--dry-run", DRY_RUN, scratch / "app", prepare)])


def since(scratch: Path) -> Row:
    files = inputs.modules(100, 3)
    folder = inputs.write_project(scratch / "app", files)
    inputs.commit_all(folder)
    (folder / "added.py").write_text(files["module_0.py"])
    return Row([dry_run(folder, "--since, 1 of 101 modules new", "--since", "HEAD"), dry_run(folder, "--dry-run")])


def formats(scratch: Path) -> Row:
    folder = inputs.write_project(scratch / "app", inputs.modules(100, 3))
    return Row([dry_run(folder, f"--format {name}, 300 calls", "--format", name) for name in FORMATS])


def notebooks(scratch: Path) -> Row:
    notebook_folder = inputs.write_project(scratch / "notebooks", inputs.notebooks(50))
    module_folder = inputs.write_project(scratch / "modules", inputs.modules(50, 10))
    return Row([dry_run(notebook_folder, "50 notebooks, 50 MB"), dry_run(module_folder, "the same calls in modules")])


def review(scratch: Path) -> Row:
    folder = inputs.write_project(scratch / "app", inputs.untraceable_modules(50))
    first_run = partial(subprocess.run, [TOOL, "run"], cwd=folder, capture_output=True)
    return Row([Command("review, 50 untraced calls", [TOOL, "review"], folder, first_run, typed="skip\n" * 500)])


def audit(scratch: Path) -> Row:
    (scratch / "capture.jsonl").write_text(inputs.capture(conversations=500, turns=10))
    reading = [sys.executable, "-c", "import json\nfor line in open('capture.jsonl'): json.loads(line)"]
    auditing = Command("audit, 5,000 requests", [TOOL, "audit", "capture.jsonl"], scratch, exit_codes=(0,))
    return Row([auditing, Command("json.loads of each", reading, scratch, exit_codes=(0,))])


def verify(scratch: Path) -> Row:
    folder = inputs.write_project(scratch / "app", {"pyproject.toml": "", "send.py": inputs.SENDER})
    sending = [TOOL, "verify", "--", sys.executable, "send.py"]
    sizes = {"verify, 1,000 requests": "1000", "verify, 1 request": "1"}
    return Row([Command(label, [*sending, count], folder, exit_codes=(0,)) for label, count in sizes.items()])


ROWS: dict[str, Callable[[Path], Row]] = {
    "homeassistant": homeassistant,
    "litellm": litellm,
    "mailtrim": mailtrim,
    "calls": partial(scaling, "calls in one file", lambda size: inputs.modules(1, size)),
    "files": partial(scaling, "files", lambda size: inputs.modules(size, 1)),
    "help": show_help,
    "write": write,
    "since": since,
    "formats": formats,
    "notebooks": notebooks,
    "review": review,
    "audit": audit,
    "verify": verify,
}


def goals(row: Row, costs: list[Cost]) -> Iterator[tuple[str, bool]]:
    """Each goal of the row, and whether it is met."""
    if row.max_time_ratio != ANY:
        yield f"time ratio ≤ {row.max_time_ratio:g}", costs[0].seconds <= row.max_time_ratio * costs[1].seconds
    if row.max_memory_ratio != ANY:
        is_met = costs[0].megabytes <= row.max_memory_ratio * costs[1].megabytes
        yield f"memory ratio ≤ {row.max_memory_ratio:g}", is_met
    if row.max_megabytes != ANY:
        yield f"under {row.max_megabytes:g} MB", costs[0].megabytes < row.max_megabytes


def report(name: str, repeats: int, peers_only: bool) -> bool:
    """Measures and prints one row. Returns whether it met its goals."""
    with tempfile.TemporaryDirectory() as scratch:
        row = ROWS[name](Path(scratch))
        if peers_only:
            row = Row([command for command in row.commands if command.arguments[0] != TOOL])
        costs = measure(row.commands, repeats)
    verdicts = dict(goals(row, costs))
    for command, cost in zip(row.commands, costs, strict=True):
        cells = [name, command.label, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}"]
        if cost is costs[0]:
            cells += "", "", "; ".join(f"{goal}: {'met' if met else 'MISSED'}" for goal, met in verdicts.items())
        else:
            cells += f"{costs[0].seconds / cost.seconds:.2f}", f"{costs[0].megabytes / cost.megabytes:.2f}", ""
        print("|", " | ".join(cells), "|", flush=True)
    return all(verdicts.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default all")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each command (default 3)")
    parser.add_argument("--peers-only", action="store_true", help="leave out fable-migrate itself")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"no row named {unknown[0]}; choose from {', '.join(ROWS)}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")

    # pip compiles what it installs, the peers included, but not an editable install.
    for folder in ("src", "codemods"):
        compileall.compile_dir(Path(__file__).parent.parent / folder, quiet=1)
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores.")
    print(f"Median of {options.repeats}. A ratio is the row's first command divided by that one.\n")
    print("| Row | Command | Seconds | Peak MB | Time ratio | Memory ratio | Goals |\n|---|---|--:|--:|--:|--:|---|")
    exit_code = 0
    for name in options.rows or ROWS:
        try:
            exit_code = max(exit_code, 0 if report(name, options.repeats, options.peers_only) else 1)
        except (BenchmarkError, subprocess.CalledProcessError, OSError) as error:
            print(f"{name}: {error}", file=sys.stderr)
            exit_code = 2
    return exit_code


if __name__ == "__main__":
    sys.exit(main())

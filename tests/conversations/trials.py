"""Migrates generated conversation programs and runs them before and after.

python tests/conversations/trials.py --count 2000 [--seed N] [--show N]
"""

import argparse
import difflib
import multiprocessing
import re
import sys
import tempfile
import traceback
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from conversations.checks import (
    PINNED,
    assert_moved_and_equivalent,
    assert_settled,
    describe,
    findings,
    run_original,
    sources,
)
from conversations.choices import draw, replies, typed_lines
from conversations.generator import source_files
from programs import assert_equivalent, migrate, run_program, write_files

REQUIRED_SHARE = 0.9
PATCHED_RULES = {"keep-tail-compaction", "history-edit"}


@dataclass(frozen=True)
class Trial:
    seed: int
    verdict: str
    """One of equivalent, blocked and failed."""
    detail: str = ""

    @property
    def cause(self):
        """The first line, without what is particular to one program."""
        line = re.sub(r"^request \d+: | \(\S+:\d+\)$", "", self.detail.partition("\n")[0])
        return re.sub(r"\d+", "N", re.sub(r"`[^`]*`|(?<!\w)'.*'", "_", line))[:240]


def attempt(seed, folder):
    choices = draw(seed)
    write_files(folder, source_files(choices))
    try:
        blockers = _check(folder, choices, stdin=typed_lines(choices, seed), replies=replies(choices, seed))
    except AssertionError as error:
        return Trial(seed, "failed", str(error))
    except Exception as error:
        return Trial(seed, "failed", f"crash: {error!r}\n{traceback.format_exc()}")
    return Trial(seed, "blocked", describe(blockers)) if blockers else Trial(seed, "equivalent")


def _check(folder, choices, **how):
    """Returns the blockers, and raises if a promise is broken."""
    before = run_original(folder, **how)
    report = migrate(folder)
    assert report["exit_code"] != 2, f"the tool gave up: {report.get('error') or report['skipped']}"
    blockers = findings(report, "blocker")
    assert not (blockers and choices.is_harmless), f"needless blocker: {describe(blockers)}"
    assert_settled(folder)
    remaining = blockers
    if blockers and (rules := {blocker["rule"] for blocker in blockers}) <= PATCHED_RULES:
        remaining = findings(migrate(folder, *(f"--accept={rule}" for rule in sorted(rules))), "blocker")
    if not remaining:
        assert_moved_and_equivalent(folder, before, **how)
    if choices.model == "environment" and not blockers:
        try:
            assert_equivalent(before, run_program(folder, env=PINNED, **how))
        except AssertionError as error:
            raise AssertionError(f"pinned to the old model: {error}") from error
    return blockers


def _attempt_in_scratch(seed):
    with tempfile.TemporaryDirectory() as scratch:
        return attempt(seed, Path(scratch))


def show(seed):
    choices = draw(seed)
    with tempfile.TemporaryDirectory() as scratch:
        trial = attempt(seed, Path(scratch))
        before, after = source_files(choices), sources(Path(scratch))
    for name, text in before.items():
        print(f"# {name}\n{text}")
    for name, text in after.items():
        old = before.get(name, "").splitlines(keepends=True)
        sys.stdout.writelines(difflib.unified_diff(old, text.splitlines(keepends=True), f"a/{name}", f"b/{name}"))
    print(f"\n# input\n{typed_lines(choices, seed)}\n{choices}\n{trial.verdict}\n{trial.detail}")
    return trial.verdict != "failed"


def survey(seeds):
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        trials = pool.map(_attempt_in_scratch, seeds, chunksize=4)
    groups = defaultdict(list)
    for trial in trials:
        if trial.verdict != "equivalent":
            groups[trial.verdict, trial.cause].append(trial.seed)
    for (verdict, cause), members in sorted(groups.items(), key=lambda group: (group[0][0], -len(group[1]))):
        print(f"{len(members)} {verdict}: {cause}")
        for seed in sorted(members, key=lambda seed: len(str(draw(seed)))):
            print(f"  {seed:>6}  {draw(seed)}")
    counts = Counter(trial.verdict for trial in trials)
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in ("equivalent", "blocked", "failed")))
    return not counts["failed"] and counts["equivalent"] >= REQUIRED_SHARE * len(trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=100, help="how many programs to try")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first; the others count up from it")
    parser.add_argument("--show", type=int, metavar="SEED", help="print one program, its diff and its verdict")
    options = parser.parse_args()
    passed = survey(range(options.seed, options.seed + options.count)) if options.show is None else show(options.show)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())

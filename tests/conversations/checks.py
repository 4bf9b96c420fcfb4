"""The three things that a migration of a conversation can be expected to do: repair it, leave it, or block."""

import re

from fable_migrate.api.models import DEFAULT_TARGET
from programs import assert_equivalent, migrate, run_program


def sources(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in sorted(folder.rglob("*.py"))}


def findings(report, *statuses):
    return [finding for finding in report["findings"] if finding["status"] in statuses]


def run_original(folder, **how):
    run = run_program(folder, **how)
    assert (run.status, run.rejections) == (0, []), f"the original does not work:\n{run.stderr}"
    return run


def assert_moved_and_equivalent(folder, before, **how):
    after = run_program(folder, **how)
    assert_equivalent(before, after)
    assert any(DEFAULT_TARGET in sent.model for sent in after.requests), "no request moved"
    return after


def assert_settled(folder):
    once = sources(folder)
    migrate(folder)
    assert sources(folder) == once, "a second run changed the code"


def assert_repaired(folder, *rules, **how):
    """Returns the run of the migrated program."""
    before = run_original(folder, **how)
    report = migrate(folder)
    assert findings(report, "blocker") == []
    after = assert_moved_and_equivalent(folder, before, **how)
    assert set(rules) <= {finding["rule"] for finding in findings(report, "fixed")}
    assert_settled(folder)
    return after


def assert_mended(folder, rule, **how):
    """For a program that is on the target already and is refused there. Returns its run after the migration."""
    assert run_program(folder, **how).rejections, "the original is not refused"
    report = migrate(folder)
    assert findings(report, "blocker") == []
    assert rule in {finding["rule"] for finding in findings(report, "fixed")}
    after = run_original(folder, **how)
    assert_settled(folder)
    return after


def _migrate_only_the_id(folder):
    swapped = {name: re.sub(r"claude-opus-[\d-]+", DEFAULT_TARGET, text) for name, text in sources(folder).items()}
    report = migrate(folder)
    assert sources(folder) == swapped
    return report


def assert_left_alone(folder, **how):
    before = run_original(folder, **how)
    assert findings(_migrate_only_the_id(folder), "blocker", "review") == []
    assert_moved_and_equivalent(folder, before, **how)


def assert_blocked(folder, rule, at, **how):
    """The one blocker is on the line that holds `at`, and the program does fail. Returns the blocker."""
    [place] = [
        (name, number)
        for name, text in sources(folder).items()
        for number, line in enumerate(text.splitlines(), 1)
        if at in line
    ]
    report = _migrate_only_the_id(folder)
    assert run_program(folder, **how).rejections, "the program works, so nothing should block it"
    blockers = findings(report, "blocker")
    assert [(blocker["rule"], (blocker["path"], blocker["line"])) for blocker in blockers] == [(rule, place)]
    assert report["exit_code"] == 1
    return blockers[0]


def assert_blocked_until_accepted(folder, rule, at, **how):
    before = run_original(folder, **how)
    blocker = assert_blocked(folder, rule, at, **how)
    assert len(blocker["related"]) >= 2, "it should point at the request and at where thinking is stored"
    assert findings(migrate(folder, "--accept", rule), "blocker") == []
    assert_moved_and_equivalent(folder, before, **how)
    assert migrate(folder, "--dry-run")["exit_code"] == 0

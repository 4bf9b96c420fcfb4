"""What a migration can be expected to do with a conversation: repair it, leave it, or block."""

import re

from fable_migrate.api.models import DEFAULT_TARGET
from programs import assert_equivalent, migrate, run_program

ON_TARGET = f'"{DEFAULT_TARGET}"'
OVERRIDABLE = 'os.getenv("CHAT_MODEL", "claude-opus-4-7")'
PINNED = {"CHAT_MODEL": "claude-opus-4-7"}
"""An environment that keeps a program on a model which refuses system messages."""
ON_BEDROCK = {"client": "AnthropicBedrock", "model": '"us.anthropic.claude-opus-4-8"'}


def sources(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in sorted(folder.rglob("*.py"))}


def findings(report, *statuses):
    return [finding for finding in report["findings"] if finding["status"] in statuses]


def describe(items):
    return "\n".join(f"{item['rule']}: {item['message']} ({item['path']}:{item['line']})" for item in items)


def _assert_none(report, *statuses):
    assert not findings(report, *statuses), f"unexpected item: {describe(findings(report, *statuses))}"


def _assert_fixed(report, rule):
    fixed = {finding["rule"] for finding in findings(report, "fixed")}
    assert rule in fixed, f"{rule} is not among the fixes: {sorted(fixed)}"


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


def assert_repaired(folder, rule, **how):
    """Returns the run of the migrated program."""
    before = run_original(folder, **how)
    report = migrate(folder)
    _assert_none(report, "blocker")
    after = assert_moved_and_equivalent(folder, before, **how)
    _assert_fixed(report, rule)
    assert_settled(folder)
    return after


def assert_repaired_and_still_works_pinned(folder, rule, **how):
    before = run_original(folder, **how)
    assert_repaired(folder, rule, **how)
    assert_equivalent(before, run_program(folder, env=PINNED, **how))


def assert_mended(folder, rule, **how):
    """For a program that is on the target already and is refused there. Returns its run after the migration."""
    assert run_program(folder, **how).rejections, "the original is not refused"
    report = migrate(folder)
    _assert_none(report, "blocker")
    _assert_fixed(report, rule)
    after = run_original(folder, **how)
    assert_settled(folder)
    return after


def _migrate_only_the_id(folder):
    swapped = {name: re.sub(r"claude-opus-[\d-]+", DEFAULT_TARGET, text) for name, text in sources(folder).items()}
    report = migrate(folder)
    assert sources(folder) == swapped, "more than the model ID changed"
    return report


def assert_left_alone(folder, **how):
    before = run_original(folder, **how)
    _assert_none(_migrate_only_the_id(folder), "blocker", "review")
    assert_moved_and_equivalent(folder, before, **how)


def assert_blocks(folder, rule, **how):
    report = migrate(folder)
    assert run_program(folder, **how).rejections, "the program works, so nothing should block it"
    assert rule in {blocker["rule"] for blocker in findings(report, "blocker")}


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
    found = [(blocker["rule"], (blocker["path"], blocker["line"])) for blocker in blockers]
    assert found == [(rule, place)], f"expected {rule} at {place}, found: {describe(blockers) or 'nothing'}"
    assert report["exit_code"] == 1, "a blocker should fail the run"
    return blockers[0]


def assert_blocked_until_accepted(folder, rule, at, **how):
    before = run_original(folder, **how)
    blocker = assert_blocked(folder, rule, at, **how)
    lines = [sources(folder)[place["path"]].splitlines()[place["line"] - 1] for place in (blocker, *blocker["related"])]
    for what, mark in (("the request", "messages.create"), ("where thinking is stored", "assistant|role=role")):
        assert any(re.search(mark, line) for line in lines), f"it does not point at {what}: {lines}"
    _assert_none(migrate(folder, "--accept", rule), "blocker")
    assert_moved_and_equivalent(folder, before, **how)
    assert migrate(folder, "--dry-run")["exit_code"] == 0, "a run after the patch still has work to do"

"""Each application works as written, fails after a plain swap of its model ID, and works after the codemod."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fable_migrate.api.models import DEFAULT_TARGET
from fable_migrate.verify.script import read_replies
from programs import OLD_SDK_PYTHON, assert_equivalent, migrate, run_program
from verify.commands import report_of, rules

CORPORA = Path(__file__).parent.parent / "test_corpora"
# An application stops at its first rejection, so the later hazards are covered by the comparison of runs.
REJECTED_AFTER_A_SWAP = {
    "batch_evaluator": {"sampling-params"},
    "coding_agent": {"thinking-config"},
    "invoice_pipeline": {"forced-tool-choice"},
    "support_bot": {"forced-tool-choice"},
    "web_chat": {"system-rebuild"},
}
ACCEPTED = {"coding_agent": ("--accept", "keep-tail-compaction")}
NO_OLD_SDK = pytest.mark.skipif(not OLD_SDK_PYTHON, reason="FABLE_TEST_OLD_SDK_PYTHON is not set")


@pytest.fixture(params=sorted(folder.parent.name for folder in CORPORA.glob("*/main.py")))
def app(request, tmp_path):
    return shutil.copytree(CORPORA / request.param, tmp_path / request.param)


@pytest.fixture(
    params=[pytest.param(sys.executable, id="sdk2"), pytest.param(OLD_SDK_PYTHON, id="sdk0", marks=NO_OLD_SDK)]
)
def python(request):
    return request.param


def run(app, python, **moods):
    script = app / "replies.jsonl"
    return run_program(app, python=python, replies=read_replies(script) if script.exists() else (), **moods)


def verify(app, python):
    script = ("--replies", "replies.jsonl") if (app / "replies.jsonl").exists() else ()
    return report_of(app, "verify", *script, "--", python, "main.py")


def test_works_as_written(app, python):
    original = run(app, python)
    assert (original.status, original.rejections) == (0, []), original.stderr
    assert len(original.requests) >= 5


def test_fails_verify_after_a_plain_swap(app, python):
    for path in app.rglob("*.py"):
        path.write_text(re.sub(r"claude-opus-[\d-]+", DEFAULT_TARGET, path.read_text()))
    report = verify(app, python)
    assert (report["exit_code"], rules(report)) == (1, REJECTED_AFTER_A_SWAP[app.name])
    for finding in report["findings"]:
        path, line = finding["caller"].split(":")
        assert "messages." in (app / path).read_text().splitlines()[int(line) - 1]


def test_behaves_as_before_after_the_codemod(app, python):
    original = run(app, python)
    assert migrate(app, *ACCEPTED.get(app.name, ()))["exit_code"] == 0
    for thinking in (True, False):
        migrated = run(app, python, thinking=thinking)
        assert_equivalent(original, migrated)
        for old, new in zip(original.requests, migrated.requests, strict=True):
            assert new.model == DEFAULT_TARGET if "opus" in old.model else new.body == old.body
    report = verify(app, python)
    assert (report["result"], report["findings"]) == ("passed", [])


def test_the_migrated_code_is_lint_clean_and_final(app):
    migrate(app, *ACCEPTED.get(app.name, ()))
    lint = subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--no-cache"], cwd=app, capture_output=True, text=True
    )
    assert lint.returncode == 0, lint.stdout
    assert migrate(app, "--dry-run")["exit_code"] == 0


@pytest.mark.parametrize("app", ACCEPTED, indirect=True)
def test_a_kept_tail_blocks_until_it_is_accepted(app):
    report = migrate(app)
    blockers = {finding["rule"] for finding in report["findings"] if finding["status"] == "blocker"}
    assert (report["exit_code"], blockers) == (1, {"keep-tail-compaction"})
    assert rules(verify(app, sys.executable)) == blockers

"""Small programs for the tests of tracing, rules and rewriting, and the checks that every migration has to pass.

A program is the text of `main.py`, or a dict of files. `main.py` gets `PRELUDE` above it.
"""

import re
from dataclasses import dataclass
from textwrap import dedent

import pytest

from programs import OLD_SDK_PYTHON, Run, assert_equivalent, migrate, run_program, write_files

TARGET = "claude-fable-5-1"
CHECKLIST = "FABLE_MIGRATION.md"
ITEM = re.compile(r"item `(\w+)`")
PRELUDE = """\
import anthropic

client = anthropic.Anthropic()
CHAT = [{"role": "user", "content": "Name a river."}]
"""
TOOL = """
TOOL = {
    "name": "note",
    "description": "Note a river.",
    "input_schema": {"type": "object", "properties": {"river": {"type": "string"}}, "required": ["river"]},
}
"""

needs_old_sdk = pytest.mark.skipif(OLD_SDK_PYTHON is None, reason="FABLE_TEST_OLD_SDK_PYTHON is not set")


def cases(names, /, **table):
    """Parametrizes a test with a table whose keys name the cases."""
    return pytest.mark.parametrize(names, table.values(), ids=table)


def joined(*parts):
    return "".join(dedent(part).strip("\n") + "\n" for part in parts)


def script(*parts):
    return joined(PRELUDE, *parts)


def request(arguments="", *, model="claude-opus-4-8", max_tokens=16000):
    """The statement that sends `CHAT` and keeps the answer in `reply`."""
    call = f'model="{model}", max_tokens={max_tokens}, messages=CHAT, {arguments}'.removesuffix(", ")
    return f"reply = client.messages.create({call})"


def create(folder, program):
    files = {"main.py": program} if isinstance(program, str) else dict(program)
    if "main.py" in files:
        files["main.py"] = script(files["main.py"])
    return write_files(folder, {"pyproject.toml": "", **files})


def snapshot(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@dataclass
class Migration:
    report: dict
    original: dict[str, bytes]
    files: dict[str, bytes]
    before: Run | None = None
    after: Run | None = None

    @property
    def changed(self):
        return {name for name, data in self.files.items() if name != CHECKLIST and data != self.original.get(name)}

    @property
    def bodies(self):
        return [sent.body for sent in self.after.requests]

    @property
    def models(self):
        return [sent.model for sent in self.after.requests]

    def text(self, name="main.py"):
        return self.files[name].decode()

    def findings(self, rule):
        return [finding for finding in self.report["findings"] if finding["rule"] == rule]

    def statuses(self, rule):
        return {finding["status"] for finding in self.findings(rule)}

    def items(self, rule=None):
        """The findings that a person has to look at."""
        findings = self.findings(rule) if rule else self.report["findings"]
        return [finding for finding in findings if finding["status"] in ("blocker", "review")]

    def says(self, words, rule=None):
        return any(words in str(item) for item in self.items(rule))


def settle(folder, *flags, path=""):
    """Migrates a project, and checks that a second run changes nothing."""
    original = snapshot(folder)
    report = migrate(folder / path, *flags)
    assert report["exit_code"] in (0, 1), report
    files = snapshot(folder)
    second = migrate(folder / path, *flags)
    assert second["changed_files"] == [], f"a second run edits again: {second['findings']}"
    again = snapshot(folder)
    old, new = (state.pop(CHECKLIST, b"").decode() for state in (dict(files), again))
    assert again == {name: data for name, data in files.items() if name != CHECKLIST}
    # An excerpt shows the code as it was read, so the text may differ; the items may not.
    assert ITEM.findall(new) == ITEM.findall(old), "a second run changes the checklist's items"
    return Migration(report, original, files)


def migrated(folder, program, *flags, path=""):
    return settle(create(folder, program), *flags, path=path)


def untouched(folder, program, *flags, path=""):
    migration = migrated(folder, program, *flags, path=path)
    assert not migration.changed, "\n".join(map(migration.text, migration.changed))
    return migration


def compared(folder, program, *flags, **run_options):
    """Migrates a working program, and checks that it behaves as before, with no blocker.

    A request that stays on its model has to be sent exactly as it was.
    """
    before = run_program(create(folder, program), **run_options)
    assert before.status == 0, f"the original fails:\n{before.stderr}"
    migration = settle(folder, *flags)
    print(*map(migration.text, sorted(migration.changed)), *(item["message"] for item in migration.items()), sep="\n")
    migration.before, migration.after = before, run_program(folder, **run_options)
    assert_equivalent(before, migration.after)
    assert [item["message"] for item in migration.items() if item["status"] == "blocker"] == []
    for old, new in zip(before.requests, migration.after.requests, strict=True):
        if old.model == new.model and not new.request.model.target:
            assert (new.body, new.betas) == (old.body, old.betas), "a request that stays has changed"
    return migration


def moved(folder, program, *flags, **run_options):
    """As `compared`, for a program all of whose requests go to the target."""
    migration = compared(folder, program, *flags, **run_options)
    assert all(model.endswith(TARGET) for model in migration.models), f"not moved: {migration.models}"
    return migration

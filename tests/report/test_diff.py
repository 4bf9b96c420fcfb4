import random
import subprocess

import pytest

from fable_migrate.report.diff import LineMap, exact_patch, find_edits, signed_lines
from fable_migrate.results import FileChange


def mutated(rng, lines, alphabet):
    result = []
    for line in lines:
        result += rng.choice([[line]] * 6 + [[], [rng.choice(alphabet)], [line, rng.choice(alphabet)]])
    return result


@pytest.mark.parametrize("size", [0, 1, 30, 1500])
def test_signed_lines_hold_both_versions(size):
    rng = random.Random(size)
    for _ in range(3 if size > 100 else 200):
        before = rng.choices("abcde", k=size)
        after = mutated(rng, before, "abxy") + rng.choices("az", k=rng.randrange(3))
        lines = signed_lines(before, after)
        assert [line for sign, line in lines if sign != "+"] == before
        assert [line for sign, line in lines if sign != "-"] == after


def test_thousands_of_identical_calls_give_one_small_edit_each():
    before = ["call(", "  old,", ")", ""] * 2000
    after = ["call(", "  new,", "  more,", ")", ""] * 2000
    assert [(edit.end - edit.start, edit.new_end - edit.new_start) for edit in find_edits(before, after)] == [
        (1, 2)
    ] * 2000


def test_git_applies_the_patch_byte_for_byte(tmp_path):
    rng = random.Random(5)
    alphabet = [b"a\n", b"b\r\n", b"\n", b"caf\xe9\n", b"x\ry\n", b"\x0c\n", b"-- a\n"]
    changes = [FileChange("new_helper.py", b"", b"x = 1\n")]
    for index, name in enumerate(["plain", "with space", "é", "it's"] * 10):
        lines = rng.choices(alphabet, k=rng.randrange(1, 40))
        before = b"".join(lines) + rng.choice([b"", b"no newline"])
        after = b"".join(mutated(rng, lines, alphabet)) + rng.choice([b"end\n", b"other end"])
        changes.append(FileChange(f"{name}{index}.py", before, after))
        (tmp_path / changes[-1].path).write_bytes(before)
    command = ["git", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn"]
    subprocess.run(command, input=exact_patch(changes), cwd=tmp_path, check=True)
    assert [(tmp_path / change.path).read_bytes() for change in changes] == [change.after for change in changes]


def test_a_file_name_cannot_add_a_line_to_the_patch():
    patch = exact_patch([FileChange("a\n+++ b.py", b"x\n", b"y\n")])
    assert patch.startswith(b'--- "a/a\\012+++ b.py"\n')


def test_a_rewritten_line_is_followed_past_lines_put_above_it():
    before = "import os\nreply = create(model=OLD, temperature=0)\nprint(reply)\n"
    after = "import os\ndef helper():\n    pass\nreply = create(model=OLD)\nprint(reply)\n"
    lines = LineMap(before.splitlines(), after.splitlines())
    assert [lines.new_line(line) for line in (1, 2, 3)] == [1, 4, 5]

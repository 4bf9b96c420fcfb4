"""The look of an application makes no difference to its migration."""

import shutil
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from programs import migrate
from rewrite.disguises import broken_up, commented, comments, renamed, unparsed
from rules.scenarios import cases, settle

APPLICATIONS = sorted(path.parent for path in (Path(__file__).parents[2] / "test_corpora").glob("*/main.py"))


def outline(report):
    return (
        Counter((finding["path"], finding["rule"], finding["status"]) for finding in report["findings"]),
        [(request["path"], request["models"], request["moves"]) for request in report["requests"]],
    )


@pytest.mark.parametrize("application", APPLICATIONS, ids=lambda path: path.name)
@cases(
    "disguises",
    unparsed=[unparsed],
    commented=[commented],
    broken_up=[broken_up],
    renamed=[renamed],
    all_at_once=[renamed, broken_up, commented],
)
def test_findings_and_comments_survive_a_disguise(tmp_path, application, disguises):
    folder = shutil.copytree(application, tmp_path / "app", ignore=shutil.ignore_patterns(".*_cache", "__pycache__"))
    expected = outline(migrate(folder, "--dry-run"))
    random = Random(application.name)
    for path in sorted(folder.rglob("*.py")):
        text = path.read_text(encoding="utf-8")
        for disguise in disguises:
            text = disguise(text, random)
        path.write_text(text, encoding="utf-8")

    migration = settle(folder)

    assert outline(migration.report) == expected
    assert migration.changed
    for name in migration.changed & migration.original.keys():
        if name.endswith(".py"):
            lost = Counter(comments(migration.original[name].decode())) - Counter(comments(migration.text(name)))
            assert not lost, f"{name}:\n{migration.text(name)}"

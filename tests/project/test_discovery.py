import os
import re

import pytest

from fable_migrate.errors import MigrateError
from fable_migrate.project import Project, find_root
from fable_migrate.results import FileChange


def skipped(project):
    return {each.path: each.is_error for each in project.skipped}


def test_root_is_the_nearest_marked_folder(write):
    root = write({".git/HEAD": "", "service/pyproject.toml": "", "service/app/a.py": "", "tools/b.py": ""})
    assert find_root(root / "service/app/a.py") == root / "service"
    assert find_root(root / "tools") == root


def test_root_without_a_marker_is_the_own_folder(write):
    root = write({"app/a.py": ""})
    assert find_root(root / "app/a.py") == root / "app"
    with pytest.raises(MigrateError, match="absent: no such file"):
        find_root(root / "absent")


def test_ignored_files_and_environments_are_left_out(project_of):
    left_out = ["build/a.py", "app/local.py", "node_modules/a.py", "lib/site-packages/a.py", "py311/bin/a.py"]
    left_out += [".ipynb_checkpoints/a.ipynb", "conda/lib/a.py"]
    kept = [".github/a.py", "app/a.py", "env/settings.py", "translations/translate.py", "vendor/anthropic.py"]
    markers = {
        ".gitignore": "build/\n",
        "app/.gitignore": "local.py\n",
        "py311/pyvenv.cfg": "",
        "conda/conda-meta/h": "",
    }
    project = project_of(dict.fromkeys(left_out + kept, "import anthropic\n") | markers)
    assert project.python_paths == kept
    assert project.skipped == []


def test_ignore_rules_above_the_root_count_only_within_its_repository(write):
    root = write({".gitignore": "a.py\n", "service/a.py": "", "service/b.py": ""})
    assert Project.open(root / "service").python_paths == ["a.py", "b.py"]
    write({".git/HEAD": ""})
    assert Project.open(root / "service").python_paths == ["b.py"]


def test_vendored_trees_are_named_if_they_mention_claude(project_of):
    project = project_of(
        {
            "app/_vendor/sdk/client.py": "class Anthropic: ...",
            "third_party/six/six.py": "",
            "bundle/handler.py": "import anthropic",
            "bundle/anthropic/client.py": "class Anthropic: ...",
            "bundle/anthropic-1.0.dist-info/INSTALLER": "pip",
            "bundle/anthropic-1.0.dist-info/RECORD": "anthropic/client.py,,\n",
        }
    )
    assert project.python_paths == ["bundle/handler.py"]
    assert skipped(project) == {"app/_vendor": False, "bundle/anthropic": False}


@pytest.mark.skipif(os.name != "posix", reason="needs links and FIFOs")
def test_links_and_pipes_are_never_opened(write):
    root = write({"outside/secret.py": "import anthropic", "project/a.py": ""}) / "project"
    for name, target in {"loop": ".", "self.py": "self.py", "same.py": "a.py", "out": "../outside"}.items():
        (root / name).symlink_to(target)
    (root / "out.py").symlink_to("../outside/secret.py")
    for name in ("pipe.py", "pipe.yaml", ".env", "requirements.txt"):
        os.mkfifo(root / name)
    project = Project.open(root)
    assert project.python_paths == ["a.py"]
    assert (project.config_values(), project.sdk_range("a.py")) == ([], None)
    assert skipped(project) == {"out": False, "out.py": False, "pipe.py": False}


def test_search_sees_code_and_not_notebook_outputs(project_of, notebook):
    project = project_of({"a.py": "alpha", "b.py": "beta", "c.ipynb": notebook('x = "alpha"', output="beta")})
    assert project.containing("alpha") == ["a.py", "c.ipynb"]
    assert project.containing("beta") == ["b.py"]
    assert project.containing("alpha", "beta", within=["b.py", "absent.py"]) == ["b.py"]
    assert project.matches("c.ipynb", re.compile(b'^x = "alpha"$'))


def test_progress_reaches_the_total(write):
    calls = []
    Project.open(write({"a.py": "", "b.py": ""}), lambda *counts: calls.append(counts))
    assert calls[-1] == (2, 2)


def test_an_unreadable_file_is_an_error_only_if_it_mentions_claude(project_of):
    padding = "#" * 4_000_001
    project = project_of(
        {
            "old.py": "print 'hello'",
            "old_llm.py": "print 'hello Claude'",
            "large.py": padding,
            "large_llm.py": padding + "anthropic",
            "cut.ipynb": '{"cells": [',
            "cut_llm.ipynb": '{"cells": ["import anthropic',
        }
    )
    assert [project.load(path) for path in project.python_paths * 2] == [None] * 4
    assert len(project.skipped) == 6
    assert all(each.is_error == ("llm" in each.path) for each in project.skipped)
    assert "limit of 4 MB" in next(each.reason for each in project.skipped if each.path == "large.py")


def test_an_overlay_changes_neither_the_disk_nor_its_original(project_of):
    project = project_of({"a.py": "x = 1\n", "b.py": "y = 1\n", "c.yaml": "model: claude-opus-5\n"})
    untouched = project.load("b.py")
    config = project.change_config("c.yaml", [(project.config_values()[0], "claude-fable-5-1")])
    later = project.with_changes(
        [FileChange("a.py", b"x = 1\n", b"x = 2\n"), FileChange("n.py", b"", b"z = 2"), config]
    )
    assert later.containing("= 2") == ["a.py", "n.py"]
    assert later.load("b.py") is untouched
    assert later.config_values()[0].value == "claude-fable-5-1"
    assert project.load("a.py").text == (project.root / "a.py").read_text() == "x = 1\n"

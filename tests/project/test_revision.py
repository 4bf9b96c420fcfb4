import shlex
import subprocess

import pytest

from fable_migrate.errors import MigrateError
from fable_migrate.project import Project


def git(folder, *arguments):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *settings, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def repo(write):
    """On a branch, with later commits on both it and main. The project is in a subfolder."""

    def commit(files):
        folder = write({f"repo/app/{name}": text for name, text in files.items()}) / "repo"
        git(folder, "init", "-q", "--initial-branch=main")
        git(folder, "add", ".")
        git(folder, "commit", "-qm", "Change")
        return folder

    folder = commit({"é a.py": "x = 'base'\n", "same.py": "", "gone.py": "y = 1\n", "c.yaml": "m: claude-opus-5"})
    git(folder, "branch", "feature")
    commit({"é a.py": "x = 'main'\n"})
    git(folder, "switch", "feature")
    (folder / "app/gone.py").unlink()
    commit({"é a.py": "x = 'feature'\n", "added.py": ""})
    write({"repo/app/untracked.py": "", "repo/app/c.yaml": "m: claude-fable-5-1"})
    return folder


def test_files_are_as_at_the_merge_base(repo):
    project = Project.open(repo / "app")
    same = project.load("same.py")
    index = (repo / ".git/index").read_bytes()
    base = project.at_revision("main")
    assert base.python_paths == ["gone.py", "same.py", "é a.py"]
    assert base.load("é a.py").text == "x = 'base'\n"
    assert base.load("same.py") is same
    assert [value.value for value in base.config_values()] == ["claude-opus-5"]
    assert (repo / ".git/index").read_bytes() == index


@pytest.mark.parametrize(("ref", "message"), [("--output=written", "not a branch"), ("absent", "no such branch")])
def test_a_bad_ref_is_named(repo, ref, message):
    with pytest.raises(MigrateError, match=message):
        Project.open(repo).at_revision(ref)
    assert not (repo / "written").exists()


@pytest.mark.parametrize("ref", ["origin/main", "main", "HEAD~1"])
def test_the_command_given_to_a_shallow_clone_works(repo, tmp_path, ref):
    git(tmp_path, "clone", "--depth=1", "--branch=feature", repo.as_uri(), "clone")
    project = Project.open(tmp_path / "clone/app")
    with pytest.raises(MigrateError, match="shallow clone") as refusal:
        project.at_revision(ref)
    git(project.root, *shlex.split(str(refusal.value).partition("Run: git ")[2].partition(" (")[0]))
    assert project.at_revision(ref).load("é a.py").text == "x = 'base'\n"


def test_a_folder_outside_git_is_named(project_of):
    with pytest.raises(MigrateError, match="--since: git"):
        project_of({"a.py": ""}).at_revision("main")

import pytest

LATER = 9999
PIN = (0, 49, 0), (0, 49, 0)
UV_LOCK = '[[package]]\nname = "langchain-anthropic"\nversion = "9.0"\n'
UV_LOCK += '[[package]]\nname = "anthropic"\nversion = "0.49.0"\n'


def bounds(project, near="app/a.py"):
    found = project.sdk_range(near)
    return found and (found.lowest, found.highest)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("uv.lock", UV_LOCK, PIN),
        ("poetry.lock", UV_LOCK, PIN),
        ("Pipfile.lock", '{"default": {"anthropic": {\n"hashes": ["a"],\n"version": "==0.49.0"}}}\n', PIN),
        ("Pipfile", '[packages]\nanthropic = "*"\n', (None, None)),
        ("requirements.txt", "Anthropic[bedrock] == 0.49.0 \\\n  --hash=sha256:00\n", PIN),
        (
            "requirements-dev.txt",
            "# anthropic==9 é\nanthropic-tools==9\nanthropic>=0.40,<0.77  # why\n",
            ((0, 40, 0), (0, 76, LATER)),
        ),
        ("requirements/base.txt", "anthropic~=0.49.1; python_version > '3'\n", ((0, 49, 1), (0, 49, LATER))),
        ("app/requirements.txt", "rich\nanthropic\n", (None, None)),
        ("requirements.txt", "anthropic==1.*\n", ((1, 0, 0), (1, LATER, LATER))),
        ("requirements.txt", "langchain-anthropic==1.0\n", None),
        (
            "pyproject.toml",
            '[project]\nkeywords = ["anthropic"]\ndependencies = [\n\t"anthropic (>=0.40)",\n]\n',
            ((0, 40, 0), None),
        ),
        ("pyproject.toml", '[project]\nkeywords = ["anthropic"]\n', None),
        ("pyproject.toml", "[project.optional-dependencies]\nanthropic = ['anthropic==0.49.0']\n", PIN),
        ("pyproject.toml", '[dependency-groups]\nai = ["anthropic<1"]\n', (None, (0, LATER, LATER))),
        ("pyproject.toml", '[tool.poetry.dependencies]\nanthropic = "^0.49.1"\n', ((0, 49, 1), (0, 49, LATER))),
        ("pyproject.toml", '[tool.poetry.dependencies]\nanthropic = {extras = ["vertex"], version = "0.49.0"}\n', PIN),
        (
            "pyproject.toml",
            '[tool.poetry.dependencies.anthropic]\nversion = "~0.49 || ^1.2"\n',
            ((0, 49, 0), (1, LATER, LATER)),
        ),
        ("setup.cfg", "[options]\ninstall_requires =\n\tanthropic==0.49.0\n", PIN),
        ("setup.py", "setup(install_requires=['rich', 'anthropic==0.49.0'])\n", PIN),
        ("environment.yml", "dependencies:\n  - conda-forge::anthropic=0.49\n", ((0, 49, 0), (0, 49, LATER))),
        ("environment.yml", "dependencies:\n  - pip:\n    - anthropic==0.49.0\n", PIN),
        ("app-1.dist-info/METADATA", "Name: app\nRequires-Dist: anthropic==0.49.0; extra == 'ai'\n", PIN),
    ],
)
def test_the_sdk_range_is_read(project_of, save, path, text, expected):
    assert bounds(project_of({path: save(text)})) == expected


def test_a_lock_beats_a_manifest_and_the_nearest_wins(project_of):
    loose = '[project]\ndependencies = ["anthropic>=0.40"]\n'
    project = project_of(
        {
            "uv.lock": UV_LOCK,
            "pyproject.toml": loose,
            "member/pyproject.toml": loose,
            "own/requirements.txt": "anthropic",
        }
    )
    assert bounds(project) == bounds(project, "member/a.py") == PIN
    assert bounds(project, "own/a.py") == (None, None)
    assert project.sdk_range("a.py", "langchain_anthropic").lowest == (9, 0, 0)
    place = project.sdk_range("a.py").place
    assert (place.path, place.line, place.code) == ("uv.lock", 6, "anthropic 0.49.0")


def test_a_notebook_that_installs_a_version_uses_it(project_of, notebook):
    project = project_of(
        {
            "requirements.txt": "anthropic>=1",
            "pinned.ipynb": notebook('%pip install -q --index-url https://u:secret@x.test "anthropic==0.49.0" rich'),
            "loose.ipynb": notebook("!pip install anthropic langchain-anthropic==0.1\n# !pip install anthropic==0.1"),
        }
    )
    assert bounds(project, "pinned.ipynb") == PIN
    assert project.sdk_range("pinned.ipynb").place.code == "anthropic==0.49.0"
    assert bounds(project, "loose.ipynb") == ((1, 0, 0), None)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("pyproject.toml", "[tool.ruff]\nline-length = 100\n", 100),
        ("pyproject.toml", "[tool.black]\nline_length = 79\n", 79),
        ("app/ruff.toml", "[lint.pycodestyle]\nmax-line-length = 110\n", 110),
        (".flake8", "[flake8]\nmax-line-length = 99 # é\n", 99),
        ("tox.ini", "[pycodestyle]\nmax_line_length: 90\n", 90),
        ("pyproject.toml", "[tool.ruff]\n", None),
        ("setup.cfg", "not ini\n", None),
    ],
)
def test_the_line_length_is_read(project_of, save, path, text, expected):
    assert project_of({path: save(text)}).line_length("app/a.py") == expected

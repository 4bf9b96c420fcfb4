import json
import os

import pytest

from fable_migrate.project import Project


@pytest.fixture
def write(tmp_path):
    def write_files(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path

    return write_files


@pytest.fixture
def project_of(write):
    return lambda files: Project.open(write(files))


@pytest.fixture
def notebook():
    """A notebook as Jupyter saves it: a Markdown cell, then these code cells."""

    def notebook_text(*sources, output="done"):
        outputs = [{"output_type": "stream", "name": "stdout", "text": [output]}]
        cells = [{"cell_type": "code", "outputs": outputs, "source": each.splitlines(True)} for each in sources]
        document = {"cells": [{"cell_type": "markdown", "source": ["# Title"]}, *cells], "nbformat": 4}
        return json.dumps(document, indent=1, ensure_ascii=False) + "\n"

    return notebook_text


@pytest.fixture
def seeds():
    """Set FUZZ_ROUNDS for a longer search."""
    return range(int(os.environ.get("FUZZ_ROUNDS", 200)))


def _mixed_line_ends(text):
    lines = text.splitlines(True)
    return "".join(line.replace("\n", "\r\n") if index % 2 else line for index, line in enumerate(lines)).encode()


_WAYS_TO_SAVE = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed": _mixed_line_ends,
    "bom": lambda text: text.encode("utf-8-sig"),
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no-final-newline": lambda text: text.rstrip("\n").encode(),
}


@pytest.fixture(params=_WAYS_TO_SAVE)
def save(request):
    """Turns text into bytes in one of the ways that editors do."""
    return _WAYS_TO_SAVE[request.param]

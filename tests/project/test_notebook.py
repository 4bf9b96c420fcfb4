import ast
import json
from random import Random

import pytest

from fable_migrate.errors import MigrateError
from fable_migrate.project import SourceFile, TextEdit
from fable_migrate.project.notebook import Notebook
from fable_migrate.project.text import apply_edits


def load(text):
    return SourceFile("n.ipynb", text.encode())


def calls(source):
    return [source.segment(node) for node in ast.walk(source.tree) if isinstance(node, ast.Call)]


def replacing(source, old, new):
    start = source.text.index(old)
    return source.change([TextEdit(start, start + len(old), new)]).after


@pytest.mark.parametrize(
    "cell",
    [
        "%pip install 'anthropic\nask()",
        "!echo é ( \\\n  more\nask()",
        "pip install -q anthropic\nask()",
        "files = !ls é\nhome = %env HOME\nask()",
        "if x:\n    !rm it's\nask()",
        "client.messages?\n??client\nask()",
        "%%time\nask()",
        "%time reply = ask()",
        "reply = await ask()",
        "x = (1\n  % ask())",
        "x = (1\n  != ask())",
        "cd = ask()\nls if x else y",
    ],
)
def test_ipython_syntax_hides_no_code(notebook, cell):
    source = load(notebook("é = 1", cell))
    assert (calls(source), source.skipped_cells) == (["ask()"], {})
    assert source.text == f"é = 1\n{cell}\n"


def test_a_magic_inside_a_string_is_text(notebook):
    assert load(notebook('"""\n%d\n!wow\n"""')).tree.body[0].value.value == "\n%d\n!wow\n"


def test_other_cells_go_on_when_one_is_left_out(project_of, notebook):
    cells = "first()", "x = 1\ndef (", "%%bash\nls (", "%%writefile a.py\nimport anthropic", "last()"
    project = project_of({"n.ipynb": notebook(*cells)})
    source = project.load("n.ipynb")
    assert calls(source) == ["first()", "last()"]
    assert [(each.reason[:31], each.is_error) for each in project.skipped] == [
        ("cell 3 does not parse at line 2", False),
        ("cell 5 is a %%writefile cell, w", False),
    ]
    assert b'"end()"' in replacing(source, "last", "end")
    with pytest.raises(MigrateError, match=r"n\.ipynb.*number 6"):
        replacing(source, "last", "(")


def test_a_place_names_the_cell_and_the_line_of_the_file(notebook, save):
    data = save(notebook("a = 1", "%%time\nb = 'é'\nask(\n)"))
    source = SourceFile("n.ipynb", data)
    start, end = source.span(source.tree.body[-1])
    place = source.place(start, end)
    assert (place.cell, place.cell_line, place.code, place.end_line) == (3, 3, "ask(\n)", place.line + 1)
    assert data.splitlines()[place.line - 1].strip() == b'"ask(\\n",'
    assert source.text[source.cell_start(start) :].startswith("b = ")


@pytest.mark.parametrize(
    ("old", "new", "cells"),
    [
        ("1", "'é'", ["a = 'é'\nb = 2", "c = 3"]),
        ("b = 2\n", "b = 2\nd = 4\n", ["a = 1\nb = 2\nd = 4", "c = 3"]),
        ("b = 2\n", "", ["a = 1", "c = 3"]),
        ("a = 1\n", "", ["b = 2", "c = 3"]),
        ("c", "import x\n\nc", ["a = 1\nb = 2", "import x\n\nc = 3"]),
    ],
)
def test_an_edited_notebook_is_as_jupyter_would_save_it(notebook, old, new, cells):
    source = load(notebook("a = 1\nb = 2", "c = 3", output="✓"))
    assert replacing(source, old, new).decode() == notebook(*cells, output="✓")


def test_an_edit_keeps_every_other_byte(notebook, save):
    data = save(notebook("%pip install x\nask('é\t', model='old')", output="model='old'"))
    assert replacing(SourceFile("n.ipynb", data), "old", "new") == data.replace(b"'old')", b"'new')")


def test_an_insertion_between_cells_belongs_to_the_later(notebook):
    source = load(notebook("a = 1", "b = 2"))
    edits = [TextEdit(6, 6, "import x\n"), TextEdit(12, 12, "c = 3\n")]
    assert source.change(edits).after.decode() == notebook("a = 1", "import x\nb = 2\nc = 3")


def test_a_single_string_keeps_its_form_and_escapes():
    text = r'{"cells":[{"source":"a = 1 \u003c 2\nb = \"\u00E9\/\"","cell_type":"code"}]}'
    after = replacing(load(text), "1 < 2\nb", "3 < 2\nc = '✓'\nb")
    assert after.decode() == text.replace(r"1 \u003c 2\n", r"3 \u003c 2\nc = '\u2713'\n")


@pytest.mark.parametrize(
    "text", ["[]", '{"worksheets": []}', '{"cells": [1]}', '{"cells": [{"cell_type": "code", "source": 3}]}']
)
def test_json_that_is_not_a_notebook_is_named(project_of, text):
    assert "not a notebook in format 4" in project_of({"n.ipynb": text}).skipped[0].reason


def test_a_notebook_in_another_language_has_no_code(project_of):
    cells = [{"cell_type": "code", "source": "const a = new Anthropic()"}]
    project = project_of(
        {"n.ipynb": json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": "typescript"}}})}
    )
    assert (project.containing("Anthropic"), project.skipped) == ([], [])


def random_text(random):
    return "".join(
        random.choices(
            ["a", " ", "\n", "\n", "\r\n", '"', "\\", "é", "😀", "\t", "\u2028", "/", "],"], k=random.randrange(12)
        )
    )


def random_source(random):
    text = random_text(random)
    cuts = sorted(random.choices(range(len(text) + 1), k=3))
    pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    return random.choice([text, text.splitlines(True), pieces])


def test_random_edits_change_only_the_code(seeds):
    for seed in seeds:
        random = Random(seed)
        kinds = random.choices(["code", "code", "markdown"], k=4)
        cells = [
            {"outputs": [{"source": random_text(random)}], "cell_type": kind, "source": random_source(random)}
            for kind in kinds
        ]
        style = {"indent": random.choice([None, 1, "\t"]), "ensure_ascii": random.random() < 0.5, "sort_keys": seed % 2}
        text = json.dumps({"cells": cells}, **style).replace("\n", random.choice(["\n", "\r\n"]))
        notebook = Notebook(text)
        edits, expected = [], [cell["source"] for cell in cells]
        for cell in notebook.cells:
            cuts = sorted(random.choices(range(len(cell.code)), k=4))
            own = [TextEdit(start, end, random_text(random)) for start, end in (cuts[:2], cuts[2:])]
            edits += [TextEdit(edit.start + cell.start, edit.end + cell.start, edit.text) for edit in own]
            expected[cell.number - 1] = apply_edits(cell.source, own)
        edited = json.loads(notebook.edited(edits))["cells"]
        assert ["".join(cell["source"]) for cell in edited] == ["".join(source) for source in expected], seed
        assert [cell | {"source": type(cell["source"])} for cell in edited] == [
            cell | {"source": type(cell["source"])} for cell in cells
        ], seed
        repeats = [TextEdit(edit.start, edit.end, notebook.code[edit.start : edit.end]) for edit in edits]
        assert notebook.edited(repeats) == text, seed

"""Rules in notebooks, where the definition, the request and the read are in different cells."""

import json

from rules.scenarios import PRELUDE, TARGET, TOOL, cases, migrated, moved

RUNNER = """
    import json
    scope = {}
    for cell in json.load(open("study.ipynb"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(line for line in cell["source"] if line[0] not in "%!"), scope)
"""
PROSE = {"cell_type": "markdown", "metadata": {}, "source": ["We use claude-opus-4-8."]}
OUTPUT = {"name": "stdout", "output_type": "stream", "text": ["claude-opus-4-8\n"]}
MODEL = 'MODEL = "claude-opus-4-8"'
ASK = "reply = client.messages.create(model=MODEL, max_tokens=300, messages=CHAT{})"
READ = "print(reply.content[0].text)"


def study(*sources):
    code = {"cell_type": "code", "execution_count": 1, "metadata": {}, "outputs": [OUTPUT]}
    cells = [code | {"source": text.splitlines(True)} for text in ("%pip install anthropic", PRELUDE, *sources)]
    notebook = {"cells": [PROSE, *cells], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return {"study.ipynb": json.dumps(notebook, indent=1), "main.py": RUNNER}


@cases(
    "sources",
    read_later=[MODEL, ASK.format(""), READ],
    read_twice=[MODEL, ASK.format(""), READ, "!ls\n" + ASK.format(""), READ],
    function_first=[f"def ask():\n    {ASK.format('')}\n    return reply.content[0].text", MODEL, "print(ask())"],
    options_earlier=['QUICK = {"thinking": {"type": "disabled"}}', MODEL, ASK.format(", **QUICK"), READ],
    forced_tool=[
        TOOL,
        MODEL,
        ASK.format(', tools=[TOOL], tool_choice={"type": "any"}'),
        "print(reply.content[0].input)",
    ],
    timed_cell=[MODEL, "%%time\n" + ASK.format(""), READ],
)
def test_a_notebook_runs_as_before_and_keeps_its_prose_and_outputs(tmp_path, sources):
    prose, *code = json.loads(moved(tmp_path, study(*sources)).text("study.ipynb"))["cells"]
    assert prose == PROSE
    assert [cell["outputs"] for cell in code] == [[OUTPUT]] * (len(sources) + 2)


def test_a_name_that_a_later_cell_rebinds_is_traced_in_order(tmp_path):
    files = study(MODEL, ASK.format(""), READ, 'MODEL = "claude-haiku-4-5"', ASK.format(""), READ)
    migration = migrated(tmp_path, files)
    assert [request["moves"] for request in migration.report["requests"]] == [True, False]
    assert json.loads(migration.text("study.ipynb"))["cells"][-3:] == json.loads(files["study.ipynb"])["cells"][-3:]


def test_a_constant_imported_from_a_module_moves(tmp_path):
    files = study("from common import MODEL", ASK.format(""), READ) | {"common.py": MODEL}
    assert TARGET in moved(tmp_path, files).text("common.py")


def test_a_cell_that_does_not_parse_spoils_no_other(tmp_path):
    migration = migrated(tmp_path, study(MODEL, "TODO: try this (", ASK.format("")))
    assert TARGET in migration.text("study.ipynb")
    assert [skipped["path"] for skipped in migration.report["skipped"]] == ["study.ipynb"]

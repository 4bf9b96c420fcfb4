"""Code in which a careless edit would not parse, or would mean something else."""

import ast
import re

import pytest

from rules.scenarios import TOOL, cases, joined, migrated, moved, request, script

READ = "print(reply.content[0].text)"
FORCED = 'tools=[TOOL], tool_choice={"type": "any"}'


@cases(
    "taken",
    function="def NAME(rows):\n    return 'mine'\n{ask}\n{read}\nprint(NAME([]))",
    defined_later="{ask}\n{read}\ndef NAME():\n    return 'mine'\nprint(NAME())\n{read}",
    imported="from os.path import basename as NAME\n{ask}\n{read}\nprint(NAME('a/b'))",
    parameter="def go(NAME=3):\n    {ask}\n    {read}\ngo()",
)
def test_a_name_that_the_user_has_taken_is_not_reused(tmp_path, taken):
    [name] = re.findall(r"def (\w+)", migrated(tmp_path / "free", joined(request(), READ)).text())
    program = taken.format(ask=request(), read=READ).replace("NAME", name)
    assert "fixed" in moved(tmp_path / "taken", program).statuses("positional-content")


@cases(
    "read",
    with_a_format='print(f"{reply.content[0].text!r:>40} {{done}}")',
    dict_keys="data = reply.model_dump()\nprint(f\"{data['content'][0]['text']}\")",
    type_test="print(f\"{reply.content[0].text if reply.content[0].type == 'text' else ''}\")",
    triple_quoted='print(f"""Answer:\n{reply.content[0].text}\n""")',
    self_documenting='print(f"{reply.content[0].text=}".partition("=")[2])',
    nested_loop="print(f\"{''.join(b.text for b in reply.content)}\")",
    after_wide_characters='print("河 🌊", reply.content[0].text, "é", reply.content[0].text)',
    continued_line="text = reply.content[0] \\\n    .text\nprint(text)",
    assigned_to='reply.content[0].text += "!"\nprint(reply.content[0].text)',
)
def test_reads(tmp_path, read):
    assert "Stand-in reply" in moved(tmp_path, joined(request(), read)).after.stdout


@cases(
    "use",
    comprehension="print([CALL.content[0].input for _ in range(2)])",
    a_lambda="go = lambda: CALL.content[0].input\nprint(go())",
    short_circuit="print(CHAT or CALL, CALL.content[0].input)",
    elif_test='if not CHAT:\n    pass\nelif CALL.stop_reason == "tool_use":\n    print("called")',
    class_body="class Facts:\n    river = CALL.content[0].input\nprint(Facts.river)",
    one_line_function="def go(): return CALL.content[0].input\nprint(go())",
)
def test_requests_inside_expressions(tmp_path, use):
    call = request(FORCED).removeprefix("reply = ")
    assert "fixed" in moved(tmp_path, joined(TOOL, use.replace("CALL", call))).statuses("forced-tool-choice")


def test_a_helper_goes_below_the_header_of_its_file(tmp_path):
    header = '#!/usr/bin/env python\n# coding: utf-8\n"""Rivers."""\nfrom __future__ import annotations\n'
    text = moved(tmp_path, {"app.py": header + script(request(), READ)}, args=["app.py"]).text("app.py")
    assert text.startswith(header)
    assert ast.get_docstring(ast.parse(text)) == "Rivers."


@pytest.mark.parametrize(("operator", "count"), [("", 3000), ("+ ", 900)], ids=["adjacent", "added"])
def test_a_very_long_prompt_in_an_edited_call_keeps_its_bytes(tmp_path, operator, count):
    prompt = '(\n    "Rules. "\n' + "".join(f'    {operator}"Rule {n}. "\n' for n in range(count)) + ")"
    migration = migrated(tmp_path, joined(request(f'system={prompt}, thinking={{"type": "disabled"}}'), READ))
    assert migration.statuses("thinking-config") == migration.statuses("positional-content") == {"fixed"}
    assert prompt in migration.text()

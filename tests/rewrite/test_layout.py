"""Edits keep the comments and the style around them."""

import re

import pytest

from rules.scenarios import TARGET, TOOL, cases, create, joined, migrated, moved, script, settle

CALL = f'client.messages.create(\n    model="{TARGET}",\n    max_tokens=16000,\n    messages=CHAT,\n'
EVERY_FIX = script(
    TOOL,
    """
    def extract():
        reply = client.messages.create(
            model="claude-opus-4-8",
            max_tokens=2000,
            thinking={"type": "disabled"},
            tools=[TOOL],
            tool_choice={"type": "tool", "name": "note"},
            messages=[
                {"role": "user", "content": "Which river runs through Kraków?"},
            ],
        )
        return reply.content[0].input
    """,
)


def body_of(migration):
    return migration.text().removeprefix(script())


@cases(
    "before, after",
    last_line=(CALL + "    top_k=4,\n)", CALL + ")"),
    comment_on_the_next=(
        CALL + "    top_k=4,\n    # Legal asked for this.\n    system=RULES,  # do not shorten\n)",
        CALL + "    # Legal asked for this.\n    system=RULES,  # do not shorten\n)",
    ),
    comment_on_the_previous=(CALL + "    system=RULES,  # v2\n    top_k=4,\n)", CALL + "    system=RULES,  # v2\n)"),
    comment_at_the_end=(CALL + "    top_k=4,\n    # stream=True,\n)", CALL + "    # stream=True,\n)"),
    two_in_a_row=(CALL + "    top_k=4,\n    top_p=0.5,\n    system=RULES,\n)", CALL + "    system=RULES,\n)"),
    sharing_a_line=(CALL + "    top_k=4, system=RULES,\n)", CALL + "    system=RULES,\n)"),
    long_value=(CALL + "    temperature=(\n        0.1 if CHAT else 0.9\n    ),\n)", CALL + ")"),
    first=(CALL.replace("(\n", "(  # slow\n    top_k=4,\n") + ")", CALL.replace("(\n", "(  # slow\n") + ")"),
    odd_spacing=(CALL + "    top_k = 4 ,\n    system = RULES ,\n)", CALL + "    system = RULES ,\n)"),
    dict_entry=(
        'extra = {\n    "top_k": 4,\n    # Billing.\n    "metadata": {},\n}\n' + CALL + "    **extra,\n)",
        'extra = {\n    # Billing.\n    "metadata": {},\n}\n' + CALL + "    **extra,\n)",
    ),
)
def test_a_removed_argument_takes_nothing_else_with_it(tmp_path, before, after):
    rules = 'RULES = "Be brief."\n'
    assert body_of(migrated(tmp_path, rules + before)) == f"{rules}{after}\n"


@cases(
    "code",
    removed=CALL + "    top_k=4,\n    # KEEP\n    thinking={'type': 'disabled'},\n    # KEEP\n)",
    inside_a_replaced_value=CALL
    + '    thinking={\n        "type": "enabled",  # KEEP\n        "budget_tokens": 2000,\n    },\n)',
    in_messages=CALL.replace("CHAT", "[\n        # KEEP\n        *CHAT  # KEEP\n    ]")
    + '    tools=[TOOL],  # KEEP\n    tool_choice={"type": "any"}  # KEEP\n)',
    in_a_read=f"text = (\n    {CALL})  # KEEP\n    .content[0]  # KEEP\n    .text\n)",
)
def test_comments_around_an_edit_survive(tmp_path, code):
    migration = migrated(tmp_path, joined(TOOL, code))
    assert migration.changed
    assert not migration.items("unresolved-request")
    assert migration.text().count("# KEEP") == code.count("# KEEP")


def test_an_added_argument_gets_its_own_line_in_an_exploded_call(tmp_path):
    text = body_of(migrated(tmp_path, CALL + '    thinking={"type": "disabled"},\n)'))
    assert sorted(text.splitlines()) == sorted((CALL + '    output_config={"effort": "low"},\n)').splitlines())


@cases(
    "branches",
    only_branch='if CHAT:\n    extra["top_k"] = 4',
    else_branch='if not CHAT:\n    print("empty")\nelse:\n    extra["top_k"] = 4',
    first_branch='if CHAT:\n    extra["top_k"] = 4\nelse:\n    print("empty")',
    middle_branch='if not CHAT:\n    print("empty")\nelif CHAT:\n    extra["top_k"] = 4\nelse:\n    print("never")',
    test_with_an_effect='def noisy():\n    print("asked")\nif noisy():\n    extra["top_k"] = 4',
    test_that_pops='left = [1, 2]\nif not CHAT or left.pop():\n    extra["top_k"] = 4\nprint(left)',
    one_line='if CHAT: extra["top_k"] = 4',
    semicolons='print(1); extra["top_k"] = 4; print(2)',
    in_try='try:\n    extra["top_k"] = 4\nexcept ValueError:\n    print("bad")',
    whole_function='def tune(d):\n    d["top_k"] = 4\ntune(extra)',
)
def test_an_emptied_branch_changes_nothing_else(tmp_path, branches):
    over_http = """
        import os, requests
        requests.post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", json=extra).raise_for_status()
    """
    program = joined('extra = {"model": "claude-opus-4-6", "max_tokens": 16000, "messages": CHAT}', branches, over_http)
    assert "top_k" not in moved(tmp_path, program).bodies[0]


@cases(
    "restyle",
    crlf=lambda text: text.replace("\n", "\r\n"),
    tabs=lambda text: text.replace("    ", "\t"),
    two_spaces=lambda text: text.replace("    ", "  "),
    byte_order_mark=lambda text: "\ufeff" + text,
    no_final_newline=lambda text: text.removesuffix("\n"),
)
def test_new_code_takes_the_style_of_its_file(tmp_path, restyle):
    plain = migrated(tmp_path / "plain", {"app.py": EVERY_FIX}).text("app.py")
    folder = create(tmp_path / "styled", {})
    (folder / "app.py").write_bytes(restyle(EVERY_FIX).encode())
    assert plain != EVERY_FIX
    assert settle(folder).text("app.py") == restyle(plain)


def test_a_file_in_single_quotes_gets_no_double_ones(tmp_path):
    text = migrated(tmp_path, {"app.py": EVERY_FIX.replace('"', "'")}).text("app.py")
    assert f"'{TARGET}'" in text
    assert '"' not in re.sub(r'(?s)""".*?"""', "", text)


@pytest.mark.parametrize("literal", ["'{}'", '"""{}"""', 'r"{}"', 'f"{}"', '(\n    "{}"  # ours\n)'])
def test_an_id_keeps_its_quotes(tmp_path, literal):
    program = f"MODEL = {literal}\nclient.messages.create(model=MODEL, max_tokens=16000, messages=CHAT)\n"
    assert body_of(migrated(tmp_path, program.format("claude-opus-5"))) == program.format(TARGET)

"""Thinking that is turned off or given a budget."""

from rules.scenarios import cases, joined, moved, request

OFF = '{"type": "disabled"}'
BUDGET = '{"type": "enabled", "budget_tokens": 3000}'
FORMAT = {"type": "json_schema", "schema": {"type": "object", "properties": {}, "additionalProperties": False}}


def old(arguments):
    return request(arguments, model="claude-opus-4-6")


@cases(
    "code, output_config",
    keyword=(old(f"thinking={OFF}"), {"effort": "low"}),
    constant=(f"QUICK = {OFF}\n" + old("thinking=QUICK"), {"effort": "low"}),
    assigned_key=(f'extra = {{}}\nextra["thinking"] = {OFF}\n' + old("**extra"), {"effort": "low"}),
    extra_body=(old(f'extra_body={{"thinking": {OFF}}}'), {"effort": "low"}),
    effort_is_set=(old(f'thinking={OFF}, output_config={{"effort": "medium"}}'), {"effort": "medium"}),
    format_is_set=(old(f'thinking={OFF}, output_config={{"format": {FORMAT}}}'), {"effort": "low", "format": FORMAT}),
    between_tools=(request('thinking={"type": "between_tools"}', model="claude-sonnet-5-5"), {"effort": "low"}),
)
def test_no_thinking_becomes_low_effort(tmp_path, code, output_config):
    [body] = moved(tmp_path, code, "--from", "claude-sonnet-5-5").bodies
    assert "thinking" not in body
    assert body["output_config"] == output_config


@cases(
    "code",
    keyword=old(f"thinking={BUDGET}"),
    call_of_dict="n = 1024\n" + old('thinking=dict(type="enabled", budget_tokens=n * 2)'),
    from_a_function='def budget(n):\n    return {"type": "enabled", "budget_tokens": n}\n'
    + old("thinking=budget(2048)"),
    key_by_key='t = {"type": "enabled"}\nt["budget_tokens"] = 2048\n' + old("thinking=t"),
    updated=f"extra = {{}}\nextra.update(thinking={BUDGET})\n" + old("**extra"),
)
def test_a_budget_becomes_adaptive(tmp_path, code):
    assert moved(tmp_path, code).bodies[0]["thinking"] == {"type": "adaptive"}


@cases(
    "read",
    loop='for block in reply.content:\n    if block.type == "thinking":\n        print(block.thinking)',
    elsewhere='def show(blocks):\n    print([b.thinking for b in blocks if b.type == "thinking"])\nshow(reply.content)',
    by_position="print(reply.content[0].thinking, reply.content[1].text)",
    by_getattr='print([getattr(b, "thinking", "") for b in reply.content])',
)
def test_thinking_that_is_read_is_summarized(tmp_path, read):
    [body] = moved(tmp_path, joined(old(f"thinking={BUDGET}"), read)).bodies
    assert body["thinking"] == {"type": "adaptive", "display": "summarized"}


def test_streamed_thinking_is_summarized(tmp_path):
    read = 'for e in reply:\n    if e.type == "content_block_delta" and e.delta.type == "thinking_delta":\n'
    program = joined(old(f"thinking={BUDGET}, stream=True"), read + "        print(e.delta.thinking)")
    assert moved(tmp_path, program).bodies[0]["thinking"]["display"] == "summarized"


@cases(
    "body",
    conditional=old(f"thinking={BUDGET} if deep else {OFF}"),
    branches=f"if deep:\n        t = {BUDGET}\n    else:\n        t = {OFF}\n    " + old("thinking=t"),
    table=f"modes = {{True: {BUDGET}, False: {OFF}}}\n    " + old("thinking=modes[deep]"),
)
def test_a_switch_between_the_two_keeps_both_sides(tmp_path, body):
    deep, quick = moved(tmp_path, f"def ask(deep):\n    {body}\nask(True)\nask(False)").bodies
    assert (deep["thinking"]["type"], quick["output_config"]) == ("adaptive", {"effort": "low"})


def test_adaptive_thinking_is_left_alone(tmp_path):
    assert not moved(tmp_path, old('thinking={"type": "adaptive"}')).findings("thinking-config")


def test_a_budget_or_none_becomes_one_setting(tmp_path):
    ask = old(f"thinking={BUDGET} if deep else {OFF}")
    migration = moved(
        tmp_path, f"for deep in (True, False):\n    {ask}\n    print(reply.content[1 if deep else 0].text)"
    )
    assert migration.text().count("adaptive") == 1


def test_code_that_reads_the_budget_back_still_gets_it(tmp_path):
    moved(tmp_path, joined(f"THINKING = {BUDGET}", old("thinking=THINKING"), 'print(THINKING["budget_tokens"])'))


def test_effort_is_low_whether_or_not_a_format_is_set(tmp_path):
    program = f"""
        def ask(as_json):
            extra = {{}}
            if as_json:
                extra["output_config"] = {{"format": {FORMAT}}}
            {old(f"thinking={OFF}, **extra")}

        ask(True)
        ask(False)
    """
    assert [body["output_config"]["effort"] for body in moved(tmp_path, program).bodies] == ["low", "low"]

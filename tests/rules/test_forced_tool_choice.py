"""Forced tools on one-shot requests, and when they become strict."""

import pytest

from programs import run_program
from rules.scenarios import TOOL, cases, joined, migrated, moved, request

FORCED = 'tools=[TOOL], tool_choice={"type": "tool", "name": "note"}'
READ = "print(reply.content[0].input)"
TEXT = {"type": "string"}


def fields(required=True, **properties):
    return {"type": "object", "properties": properties, "required": list(properties) if required else []}


def forcing(schema):
    return joined(f'TOOL = {{"name": "note", "input_schema": {schema!r}}}', request(FORCED), READ)


@cases(
    "code",
    named=request(FORCED),
    any_tool=request('tools=[TOOL], tool_choice={"type": "any"}'),
    name_from_the_tool=request('tools=[TOOL], tool_choice=dict(type="tool", name=TOOL["name"])'),
    constant='CHOICE = {"type": "tool", "name": "note"}\n' + request("tools=[TOOL], tool_choice=CHOICE"),
    typed="from anthropic.types import ToolChoiceToolParam as Choice\n"
    + request('tools=[TOOL], tool_choice=Choice(type="tool", name="note")'),
    in_a_dict='extra = {"tools": [TOOL]}\nextra["tool_choice"] = {"type": "any"}\n' + request("**extra"),
    any_tool_given=f"def extract(tool):\n    {request('tools=[tool], tool_choice=PICK')}\n    return reply\n".replace(
        "PICK", '{"type": "tool", "name": tool["name"]}'
    )
    + "reply = extract(TOOL)",
    streamed=f'with client.messages.stream(model="claude-opus-5", max_tokens=16000, messages=CHAT, {FORCED}) as s:\n'
    "    reply = s.get_final_message()",
    sent_twice=f"for _ in range(2):\n    {request(FORCED)}",
)
def test_the_call_is_still_required_and_the_callers_list_is_not_touched(tmp_path, code):
    migration = moved(tmp_path, joined(TOOL, code, READ, "print(CHAT)"))
    assert [message["role"] for message in migration.bodies[-1]["messages"]] == ["user", "system"]


@cases(
    "choice",
    conditional='{"type": "tool", "name": "note"} if force else {"type": "auto"}',
    omitted='{"type": "any"} if force else anthropic.omit',
    computed_type='{"type": "any" if force else "auto"}',
)
def test_a_choice_made_at_run_time_is_required_only_when_it_was(tmp_path, choice):
    ask = f"def ask(force):\n    {request(f'tools=[TOOL], tool_choice={choice}')}\n    return reply.stop_reason"
    migration = moved(tmp_path, joined(TOOL, ask, "print(ask(True), ask(False))"))
    assert migration.after.stdout == "tool_use end_turn\n"


@cases(
    "read",
    by_position="return reply.content[0].input",
    by_search='return next(b.input for b in reply.content if b.type == "tool_use")',
    empty_default='for b in reply.content:\n        if b.type == "tool_use":\n            return b.input\n'
    "    return {}",
)
def test_a_skipped_call_is_a_clear_error(tmp_path, read):
    moved(tmp_path, joined(TOOL, f"def extract():\n    {request(FORCED)}\n    {read}\nprint(extract())"))
    skipped = run_program(tmp_path, skip_calls=9)
    assert skipped.status == 1
    assert "end_turn" in skipped.stderr.splitlines()[-1]


def test_parallel_calls_stay_disabled(tmp_path):
    program = joined(TOOL, request('tools=[TOOL], tool_choice={"type": "any", "disable_parallel_tool_use": True}'))
    assert moved(tmp_path, program).bodies[0]["tool_choice"] == {"type": "auto", "disable_parallel_tool_use": True}


@pytest.mark.parametrize("kind", ["auto", "none"])
def test_an_unforced_choice_is_left_alone(tmp_path, kind):
    migration = moved(tmp_path, joined(TOOL, request(f'tools=[TOOL], tool_choice={{"type": "{kind}"}}')))
    assert migration.bodies[0] | {"model": "claude-opus-4-8"} == migration.before.requests[0].body


@cases(
    "schema",
    flat=fields(river=TEXT, kind={"enum": ["wide", "narrow"]}),
    nested=fields(towns={"type": "array", "minItems": 1, "items": fields(name=TEXT)}),
    already_closed=fields(day={"type": "string", "format": "date"}) | {"additionalProperties": False},
    local_reference=fields(town={"$ref": "#/$defs/Town"}) | {"$defs": {"Town": fields(name=TEXT)}},
    fields_named_like_keywords=fields(minimum={"type": "number"}, pattern=TEXT),
)
def test_a_schema_that_allows_it_becomes_strict(tmp_path, schema):
    migration = moved(tmp_path, forcing(schema))
    assert migration.bodies[0]["tools"][0]["strict"] is True
    assert "strict" in str(migration.findings("forced-tool-choice"))


@cases(
    "schema",
    numeric_bound=fields(km={"type": "integer", "minimum": 1}),
    length_bound=fields(river={"type": "string", "maxLength": 40}),
    array_bound=fields(towns={"type": "array", "items": TEXT, "maxItems": 3}),
    free_form=fields(facts={"type": "object"}),
    a_map=fields(names={"type": "object", "additionalProperties": TEXT}),
    open_on_purpose=fields(river=TEXT) | {"additionalProperties": True},
    lookahead=fields(river={"type": "string", "pattern": "^(?!x).*$"}),
    one_of=fields(size={"oneOf": [TEXT, {"type": "number"}]}),
    recursive=fields(required=False, branch={"$ref": "#"}),
    too_many_optional=fields(required=False, **{f"f{n}": TEXT for n in range(25)}),
    too_many_unions=fields(**{f"f{n}": {"type": ["string", "null"]} for n in range(17)}),
)
def test_any_other_schema_is_sent_as_it_was(tmp_path, schema):
    migration = moved(tmp_path, forcing(schema))
    assert migration.bodies[0]["tools"] == [{"name": "note", "input_schema": schema}]
    assert "strict" in str(migration.findings("forced-tool-choice"))


def test_a_schema_from_pydantic_keeps_its_bounds(tmp_path):
    tool = """
        import pydantic
        class River(pydantic.BaseModel):
            km: int = pydantic.Field(ge=1)
        TOOL = {"name": "note", "input_schema": River.model_json_schema()}
    """
    migration = moved(tmp_path, joined(tool, request(FORCED), READ))
    assert migration.bodies[0]["tools"] == migration.before.requests[0].body["tools"]


@cases(
    "code, flags",
    no_strict=(request(FORCED), ["--no-strict"]),
    bedrock=("client = anthropic.AnthropicBedrock()\n" + request(FORCED, model="us.anthropic.claude-opus-5"), []),
    maybe_bedrock=(
        "import sys\nclient = anthropic.AnthropicBedrock() if sys.argv[1:] else client\n" + request(FORCED),
        [],
    ),
)
def test_strict_is_withheld_where_it_may_be_refused(tmp_path, code, flags):
    assert "strict" not in moved(tmp_path, joined(TOOL, code, READ), *flags).bodies[0]["tools"][0]


def test_accounts_without_strict_tools_are_named_once(tmp_path):
    findings = migrated(tmp_path, joined(TOOL, request(FORCED), request(FORCED))).report["findings"]
    assert sum("CMEK" in finding["message"] for finding in findings) == 1


def test_a_raw_stream_is_read_past_the_thinking_and_needs_no_check_by_hand(tmp_path):
    read = """
        for event in reply:
            if event.type == "content_block_start":
                print(event.content_block.name)
            elif event.type == "content_block_delta":
                print(event.delta.partial_json, end="")
    """
    migration = moved(tmp_path, joined(TOOL, request(f"{FORCED}, stream=True"), read))
    assert not migration.says("no place was found to check the reply")


def test_a_stream_that_is_read_elsewhere_is_left_for_a_person_to_check(tmp_path):
    show = """
        def show(events):
            print([event.content_block.name for event in events if event.type == "tool_call"])
    """
    migration = moved(tmp_path, joined(TOOL, show, request(f"{FORCED}, stream=True"), "show(reply)"))
    assert migration.says("no place was found to check the reply")


def test_the_codes_own_error_for_a_missing_call_is_kept(tmp_path):
    check = 'if reply.stop_reason != "tool_use":\n    raise LookupError("no river")'
    moved(tmp_path, joined(TOOL, request(FORCED), check))
    assert "LookupError: no river" in run_program(tmp_path, skip_calls=1).stderr


def test_a_schema_that_spreads_another_can_be_strict(tmp_path):
    nested = '{"type": "object", "properties": {"source": {**PLACE, "description": "Where it rises."}}}'
    tool = f'TOOL = {{"name": "note", "input_schema": {nested}}}'
    migration = moved(tmp_path, joined(f"PLACE = {fields(town=TEXT)}", tool, request(FORCED), READ))
    assert migration.bodies[0]["tools"][0]["strict"]

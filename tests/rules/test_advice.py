from rules.scenarios import CHECKLIST, TARGET, TOOL, cases, joined, migrated, request, untouched

LOOP = """
chat = [{"role": "user", "content": [QUESTION]}]
while True:
    reply = client.messages.create(model="claude-opus-5", max_tokens=16000, tools=[TOOL], messages=chat, EXTRA)
    chat.append({"role": "assistant", "content": reply.content})
    SHOW
    if reply.stop_reason != "tool_use":
        break
    calls = [block for block in reply.content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": "done"} for call in calls]
    chat.append({"role": "user", "content": results})
"""
SHOW_TEXT = 'for block in reply.content:\n        if block.type == "text":\n            print(block.text)'
SEARCH = 'tools=[{"type": "web_search_20250305", "name": "web_search"}]'
IMAGE = '{"type": "image", "source": {"type": "url", "url": "https://example.com/now.png"}}'


def loop(question='{"type": "text", "text": "Hi"}', extra="", show="pass"):
    return joined(TOOL, LOOP.replace("QUESTION", question).replace("EXTRA", extra).replace("SHOW", show))


def pinned(requirement, program):
    return {"main.py": program, "requirements.txt": requirement}


def advice(migration):
    return [str(finding) for finding in migration.findings("advice") if finding["status"] == "advice"]


LANGCHAIN = 'from langchain_anthropic import ChatAnthropic\nChatAnthropic(model="claude-opus-5")'


@cases(
    ("words", "applies", "does_not"),
    price=("2x Opus 4.8", request(), request(model=TARGET)),
    thinking_billed=("billed as output", request(), request(model="claude-opus-5")),
    tokenizer=("tokenizer", request(model="claude-opus-4-6"), request()),
    cache=("512 tokens", request('cache_control={"type": "ephemeral"}'), request()),
    retention=("zero data retention", request(), request(model="claude-fable-5")),
    refusals=("declined", request(), joined(request(), 'assert reply.stop_reason != "refusal"')),
    fallbacks=("fallbacks=", request(), joined("client = anthropic.AnthropicVertex()", request())),
    effort=("Effort levels", request(), request(model=TARGET)),
    timeout=("gives up", request("timeout=30"), request("timeout=30, stream=True")),
    priority=("standard capacity", request('service_tier="auto"'), request('service_tier="standard_only"')),
    prefix=("prefix_mismatch_behavior", loop(), request()),
    batching=("one call a turn", loop(), loop(extra='tool_choice={"type": "auto", "disable_parallel_tool_use": True}')),
    progress=(
        "between calls",
        loop(show=SHOW_TEXT),
        loop() + "print([b.text for b in reply.content if b.type == 'text'])",
    ),
    search=("from memory", request(f'{SEARCH}, thinking={{"type": "disabled"}}'), request(SEARCH)),
    media=("behind the URL", loop(IMAGE), loop()),
    betas=("no need of", request('betas=["effort-2025-11-24"]'), request('betas=["compact-2026-09-04"]')),
    other_reader=("drops the thinking", loop(extra='fallbacks="default"'), request('fallbacks="default"')),
    sdk=("from 1.3", pinned("anthropic==0.80.0", request()), pinned("anthropic>=0.80", request())),
    framework=(
        "langchain-anthropic 1.9.3",
        pinned("langchain-anthropic>=1.0", LANGCHAIN),
        pinned("langchain-anthropic>=1.9.3", LANGCHAIN),
    ),
)
def test_advice_is_given_only_where_it_applies(tmp_path, words, applies, does_not):
    assert sum(words in text for text in advice(migrated(tmp_path / "yes", applies))) == 1
    assert not any(words in text for text in advice(migrated(tmp_path / "no", does_not)))


def test_a_plain_application_gets_a_handful_once(tmp_path):
    migration = migrated(tmp_path, joined(request(), request(), request(model="claude-opus-4-6")))
    assert len(advice(migration)) == 4 and migration.report["exit_code"] == 0
    assert "30-day" in migration.text(CHECKLIST)


@cases("model", stays="claude-sonnet-4-6", already_there=TARGET)
def test_no_advice_without_a_move(tmp_path, model):
    report = untouched(tmp_path, request(model=model), "--dry-run").report
    assert (report["findings"], report["exit_code"]) == ([], 0)


def test_the_successor_is_named_only_for_a_target_that_has_one(tmp_path):
    assert "Fable 5.2, costs 20% less" in str(advice(migrated(tmp_path / "default", request())))
    assert "successor" not in str(advice(migrated(tmp_path / "latest", request(), "--to", "claude-fable-5-2")))


@cases(
    ("arguments", "statuses"),
    old_computer=('tools=[{"type": "computer_20250124", "name": "computer"}]', ["review"]),
    old_editor=('tools=[{"type": "text_editor_20250124", "name": "str_replace_editor"}]', ["review"]),
    current_computer=('tools=[{"type": "computer_20251124", "name": "computer"}]', []),
    weaker_advisor=('tools=[{"type": "advisor_20260301", "name": "advisor", "model": "claude-opus-5"}]', ["review"]),
    equal_advisor=(f'tools=[{{"type": "advisor_20260301", "name": "advisor", "model": "{TARGET}"}}]', []),
    format_on_the_wire=('extra_body={"output_format": schema}', ["review"]),
    format_with_its_beta=('extra_body={"output_format": schema}, betas=["structured-outputs-2025-11-13"]', []),
    format_for_the_sdk=("output_format=River", []),
)
def test_what_the_target_may_refuse_is_an_item(tmp_path, arguments, statuses):
    assert [item["status"] for item in migrated(tmp_path, request(arguments)).items("advice")] == statuses

from conversations.checks import (
    OVERRIDABLE,
    assert_left_alone,
    assert_repaired,
    assert_repaired_and_still_works_pinned,
)
from programs import call

RULE = "effort-switch"
BY_QUESTION = """
    log = []
    for question in QUESTIONS:
        log.append({"role": "user", "content": question})
        level = "max" if question.startswith("Why") else "low"
        reply = client.messages.create(model=MODEL, max_tokens=16000, output_config={"effort": level}, messages=log)
        log.append({"role": "assistant", "content": reply.content})
    """
BETA = "context-management-2025-06-27"


def test_the_top_level_effort_stops_changing(program):
    after = assert_repaired(program(BY_QUESTION), RULE)
    assert len({str(sent.body.get("output_config")) for sent in after.requests}) == 1


def test_a_config_built_on_the_line_before(program):
    source = BY_QUESTION.replace('{"effort": level}', "config")
    assert_repaired(program(source.replace("reply = ", 'config = {"effort": level}\n        reply = ')), RULE)


def test_betas_of_the_call_are_kept(program):
    source = BY_QUESTION.replace("client.messages.create(", f'client.beta.messages.create(betas=["{BETA}"], ')
    assert all(BETA in sent.betas for sent in assert_repaired(program(source), RULE).requests)


def test_betas_of_the_client_are_kept(program):
    source = f'\n    client = anthropic.Anthropic(default_headers={{"anthropic-beta": "{BETA}"}})' + BY_QUESTION
    assert all(BETA in sent.betas for sent in assert_repaired(program(source), RULE).requests)


def test_a_deployment_pinned_to_the_old_model(program):
    assert_repaired_and_still_works_pinned(program(BY_QUESTION, model=OVERRIDABLE), RULE)


def test_effort_that_changes_before_a_tool_result_stays_at_the_top_level(program):
    folder = program("""
        log = [{"role": "user", "content": "Sort out my loans."}]
        for level in ("high", "low", "medium"):
            reply = client.messages.create(
                model=MODEL, max_tokens=16000, tools=TOOLS, output_config={"effort": level}, messages=log
            )
            log.append({"role": "assistant", "content": reply.content})
            log.append({"role": "user", "content": results(reply)})
        """)
    assert_left_alone(folder, replies=[call("lookup")] * 3)


def test_an_effort_read_once_from_the_environment_stays(program):
    source = BY_QUESTION.replace('"max" if question.startswith("Why") else "low"', "EFFORT")
    assert_left_alone(program('\n    EFFORT = os.getenv("EFFORT", "medium")' + source))


def test_an_effort_that_only_some_requests_put_in_their_arguments(program):
    folder = program("""
        def ask(log, is_easy):
            arguments = {"model": MODEL, "max_tokens": 16000, "messages": log}
            if is_easy:
                arguments["output_config"] = {"effort": "low"}
            reply = client.messages.create(**arguments)
            log.append({"role": "assistant", "content": reply.content})

        log = []
        for question in QUESTIONS:
            log.append({"role": "user", "content": question})
            ask(log, not question.endswith("?"))
        """)
    assert not any("output_config" in sent.body for sent in assert_repaired(folder, RULE).requests)


def test_an_effort_that_can_be_none(program):
    folder = program("""
        log = []
        for q, e in zip(QUESTIONS, ["low", None, "high"]):
            log.append({"role": "user", "content": q})
            reply = ASK(output_config={"effort": e}, messages=log)
            log.append({"role": "assistant", "content": reply.content})
        """)
    assert_repaired(folder, "effort-switch")

from conversations.checks import assert_left_alone, assert_repaired

RULE = "prefill"
OLD = '"claude-opus-4-5"'


def test_a_brace_that_is_glued_back_on(program):
    folder = program(
        """
        turns = [{"role": "user", "content": "Describe Emma as JSON."}, {"role": "assistant", "content": "{"}]
        reply = client.messages.create(model=MODEL, max_tokens=16000, messages=turns)
        print(json.loads("{" + reply.content[0].text)["author"])
        """,
        model=OLD,
    )
    assert_repaired(folder, RULE, replies=['{"author": "Austen"}'])


def test_an_opening_tag_with_a_stop_sequence(program):
    folder = program(
        """
        reply = client.messages.create(
            model=MODEL,
            max_tokens=16000,
            stop_sequences=["</genre>"],
            messages=[{"role": "user", "content": "Classify Emma."}, {"role": "assistant", "content": "<genre>"}],
        )
        print(reply.content[0].text.strip())
        """,
        model=OLD,
    )
    assert_repaired(folder, RULE, replies=["<genre>comedy</genre>"])


def test_an_optional_opening(program):
    folder = program(
        """
        def complete(prompt, opening=""):
            turns = [{"role": "user", "content": prompt}]
            if opening:
                turns.append({"role": "assistant", "content": opening})
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=turns)
            return opening + reply.content[0].text

        print(complete("Greet me."))
        print(complete("List two novels.", opening="1."))
        """,
        model=OLD,
    )
    assert_repaired(folder, RULE, replies=["Hello.", "1. Emma 2. Kim"])


def test_a_compaction_that_ends_on_an_acknowledgement(program):
    folder = program(
        """
        def compact(log):
            ask = {"role": "user", "content": "Summarise all this, with my open question."}
            summary = text_of(client.messages.create(model=MODEL, max_tokens=16000, messages=[*log, ask]))
            return [{"role": "user", "content": summary}, {"role": "assistant", "content": "Noted."}]

        log = []
        for question in QUESTIONS[:4]:
            log.append({"role": "user", "content": question})
            if len(log) > 5:
                log = compact(log)
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=log)
            log.append({"role": "assistant", "content": reply.content})
            print(text_of(reply))
        """,
        model=OLD,
    )
    assert_repaired(folder, RULE, replies=["Yes.", "It is late.", "Done.", "A loan was renewed.", "Nobody."])


def test_resuming_a_paused_turn_stays(program):
    folder = program("""
        SEARCH = {"type": "web_search_20260209", "name": "web_search"}
        log = [{"role": "user", "content": "Find reviews of Emma."}]
        while True:
            reply = client.messages.create(model=MODEL, max_tokens=16000, tools=[SEARCH], messages=log)
            if reply.stop_reason != "pause_turn":
                break
            log.append({"role": "assistant", "content": reply.content})
        print(text_of(reply))
        """)
    assert_left_alone(folder)


def test_examples_that_a_question_follows_stay(program):
    folder = program("""
        EXAMPLES = [{"role": "user", "content": "Emma"}, {"role": "assistant", "content": "Austen"}]
        for title in ("Kim", "Ulysses"):
            turns = EXAMPLES.copy()
            turns.append({"role": "user", "content": title})
            print(text_of(client.messages.create(model=MODEL, max_tokens=16000, messages=turns)))
        """)
    assert_left_alone(folder)

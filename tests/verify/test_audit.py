import json
import random
from contextlib import closing
from copy import deepcopy

import pytest

from fable_migrate.api.models import DEFAULT_TARGET, TARGETS
from fable_migrate.report.screen import Screen
from fable_migrate.verify.audit import audit_capture
from fable_migrate.verify.findings import MOST_LISTED
from fable_migrate.verify.render import render_json, render_text
from fable_migrate.verify.server import json_response, serve
from fable_migrate.verify.spilling_index import SpillingIndex
from programs import stand_in
from verify.commands import SECRET, fable_migrate, report_of, rules

TOOL = {"name": "look", "strict": True, "input_schema": {"type": "object", "additionalProperties": False}}


def conversation(name, prompts, **extra):
    history, bodies = [], []
    for number, prompt in enumerate(prompts):
        history.append({"role": "user", "content": f"{name} asks {number}"})
        bodies.append(
            {"model": "claude-opus-4-8", "max_tokens": 16000, "system": prompt, "messages": history[:], **extra}
        )
        thinking = {"type": "thinking", "thinking": "", "signature": f"{name}{number}"}
        history.append({"role": "assistant", "content": [thinking, {"type": "text", "text": "Olá\u2028"}]})
    return bodies


def interleaved():
    steady, drifting = conversation("Ann", "AAA"), conversation("Bo", "AAB")
    return [body for pair in zip(steady, drifting, strict=True) for body in pair]


def save(folder, bodies):
    path = folder / "capture.jsonl"
    path.write_bytes(b"\n".join(body if isinstance(body, bytes) else json.dumps(body).encode() for body in bodies))
    return path


def audit(path):
    return json.loads(render_json(audit_capture(path, TARGETS[DEFAULT_TARGET])))


def test_names_the_edit_among_interleaved_conversations(tmp_path):
    done = fable_migrate(tmp_path, "audit", save(tmp_path, interleaved()))
    assert done.returncode == 1
    assert done.stdout.startswith("rejected[system-rebuild]: line 6\n  system: The system prompt changed.")
    assert "    - A\n    + B\n" in done.stdout
    assert "Failed: 1 of 6 requests would be rejected." in done.stdout


def test_how_the_file_was_saved_makes_no_difference(tmp_path):
    lines = [json.dumps(body, sort_keys=index % 2, ensure_ascii=False) for index, body in enumerate(interleaved())]
    other = tmp_path / "other.jsonl"
    other.write_bytes(("\r\n".join(lines) + "\r\n \r\n\r\n").encode("utf-8-sig"))
    assert audit(other) == audit(save(tmp_path, interleaved()))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"messages": [', "not JSON"),
        (b"\xff\xfe", "not UTF-8"),
        (b"[1]", "not a request body"),
        (b"[" * 100_000, "nested too deeply"),
        (b"x" * (33 << 20), "longer than 32 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_the_rest_checked(tmp_path, line, reason):
    report = audit(save(tmp_path, [line, *interleaved()]))
    [skipped] = report["skipped"]
    assert skipped["line"] == 1
    assert skipped["reason"].startswith(reason)
    assert (report["findings"][0]["lines"], report["findings"][0]["diff"]) == ([7], ["- A", "+ B"])


@pytest.mark.parametrize(
    ("bodies", "exit_code", "result"),
    [
        (conversation("Ann", "AA"), 0, "passed"),
        ([], 2, "nothing-checked"),
        ([b"?", *conversation("Ann", "A")], 2, "incomplete"),
    ],
)
def test_exit_codes(tmp_path, bodies, exit_code, result):
    report = report_of(tmp_path, "audit", save(tmp_path, bodies))
    assert (report["exit_code"], report["result"]) == (exit_code, result)


@pytest.mark.parametrize(("name", "error"), [("absent", "absent: No such file"), (".", "not a regular file")])
def test_an_unreadable_file_is_named(tmp_path, name, error):
    done = fable_migrate(tmp_path, "audit", name)
    assert done.returncode == 2
    assert error in done.stderr


def test_requests_that_stay_can_be_left_out(tmp_path):
    path = save(tmp_path, conversation("Ann", "A") + conversation("Bo", "A", model="claude-haiku-4-5", temperature=0))
    assert rules(audit(path)) == {"sampling-params"}
    report = report_of(tmp_path, "audit", path, "--skip", "haiku")
    assert (report["exit_code"], report["other_models"]) == (0, {"claude-haiku-4-5": 1})


def test_prices_the_lost_cache_and_masks_the_diff(tmp_path):
    prompts = ["word " * 6000 + f"Use sk-ant-api03-{key * 90} at {key}." for key in "ab"]
    [finding] = audit(save(tmp_path, conversation("Ann", prompts, cache_control={"type": "ephemeral"})))["findings"]
    assert finding["lost_cache_tokens"] == pytest.approx(10_000, rel=0.05)
    assert finding["lost_cache_usd"] == pytest.approx(finding["lost_cache_tokens"] * (12.5 - 0.25) / 1e6, abs=1e-6)
    assert [line[-19:] for line in finding["diff"]] == [" Use [masked] at a.", " Use [masked] at b."]
    assert all(len(line) < 120 for line in finding["diff"])


def test_a_capture_that_starts_midway_is_checked_from_there(tmp_path):
    report = audit(save(tmp_path, conversation("Ann", "AAAB")[2:]))
    assert (report["unseen_origins"], report["findings"][0]["lines"]) == (2, [2])


def test_repeats_are_counted_but_not_all_listed(tmp_path):
    [finding] = audit(save(tmp_path, conversation("Ann", "A", top_k=1) * 1200))["findings"]
    assert (finding["count"], len(finding["lines"])) == (1200, MOST_LISTED)


def test_the_index_keeps_what_it_spills():
    chance, expected = random.Random(0), {}
    with closing(SpillingIndex(in_memory=7)) as index:
        for value in range(500):
            key = chance.randbytes(1)
            assert index.get(key) == expected.get(key)
            index[key] = expected[key] = (value, key)


def test_live_agrees_with_a_stand_in(tmp_path):
    bodies = [
        conversation("Ann", "A", **extra)[0] for extra in ({}, {"temperature": 0}, {"tool_choice": {"type": "any"}})
    ]
    with stand_in() as (url, journal):
        report = report_of(tmp_path, "audit", save(tmp_path, bodies), "--live", env={"ANTHROPIC_BASE_URL": url})
    assert report["disagreements"] == []
    assert [(entry.request.endpoint, entry.request.body["model"]) for entry in journal.entries] == [
        ("count_tokens", DEFAULT_TARGET)
    ] * 3


def test_live_shows_disagreement_both_ways(tmp_path):
    def contrary(http):
        forced = b"tool_choice" in http.body
        return json_response({"input_tokens": 1}) if forced else json_response({"error": {"message": "No"}}, 400)

    path = save(tmp_path, conversation("Ann", "A") + conversation("Bo", "A", tool_choice={"type": "any"}))
    with serve(contrary) as url:
        report = report_of(tmp_path, "audit", path, "--live", env={"ANTHROPIC_BASE_URL": url})
    assert [entry["message"] for entry in report["disagreements"]] == [
        "accepted here, but refused by the API: No",
        "rejected here as forced-tool-choice, but accepted by the API",
    ]
    assert report["rejected"] == 2


def test_live_stops_at_a_bad_key_without_showing_it(tmp_path):
    with serve(lambda http: json_response({"error": {"message": http.headers["x-api-key"]}}, 401)) as url:
        done = fable_migrate(
            tmp_path, "audit", save(tmp_path, interleaved()), "--live", env={"ANTHROPIC_BASE_URL": url}
        )
    assert done.returncode == 2
    assert "--live stopped at line 1" in done.stderr
    assert SECRET not in done.stderr


def rich_conversation():
    bodies = deepcopy(conversation("Ann", "AAB", tools=[TOOL], thinking={"type": "adaptive"}, betas=["x"]))
    result = {
        "type": "tool_result",
        "tool_use_id": "1",
        "content": [{"type": "text", "text": "Rain", "cache_control": {"type": "ephemeral"}}],
    }
    for body in bodies:
        body["tool_choice"] = {"type": "auto"}
        body["messages"][:0] = [
            {"role": "user", "content": "Start"},
            {
                "role": "system",
                "content": [{"type": "tool_addition", "tool": {"type": "tool_reference", "name": "look"}}],
            },
            {"role": "system", "content": [], "output_config": {"effort": "low"}, "clear_at": "never"},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "look", "input": {"a": 1.0}}]},
            {"role": "user", "content": [result]},
        ]
    return json.loads(json.dumps(bodies))


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def damaged_capture(chance):
    bodies = rich_conversation()
    for _ in range(chance.randint(1, 4)):
        places = list(slots(bodies))
        (holder, key), (other, other_key) = chance.choice(places), chance.choice(places)
        junk = [None, "", "\x1b\ud800", 0, -1.5, float("inf"), True, [], {}, [[]], [{}], "system", "thinking"]
        holder[key] = chance.choice([*junk, *[deepcopy(other[other_key])] * 6])
        if isinstance(holder, dict) and chance.random() < 0.15:
            del holder[key]
    lines = [bytearray(json.dumps(body).encode()) for body in bodies]
    if chance.random() < 0.2:
        line = chance.choice(lines)
        line[chance.randrange(len(line))] = chance.randrange(33, 256)
    return list(map(bytes, lines))


def test_every_damaged_line_is_checked_or_named(tmp_path):
    for seed in range(400):
        findings = audit_capture(save(tmp_path, damaged_capture(random.Random(seed))), TARGETS[DEFAULT_TARGET])
        assert findings.checked + findings.skipped.count == 3, seed
        assert "\x1b" not in render_text(findings, Screen()).encode().decode(), seed

"""Sampling settings, which only SDK 0.x still takes as keywords."""

import pytest

from programs import OLD_SDK_PYTHON, run_program
from rules.scenarios import cases, compared, joined, migrated, moved, needs_old_sdk, request


def old(arguments):
    return request(arguments, model="claude-opus-4-6")


@needs_old_sdk
@cases(
    "code",
    all_three=old("temperature=0, top_p=0.9, top_k=40"),
    the_default_value=old("temperature=1"),
    parameter=f"def ask(heat=0.3):\n    {old('temperature=heat')}\nask()\nask(heat=0.9)",
    literal_dict='TUNING = {"temperature": 0.2, "top_k": 5}\n' + old("**TUNING"),
    optional_key='extra, heat = {}, 0.5\nif heat is not None:\n    extra["temperature"] = heat\n' + old("**extra"),
    set_default='extra = {}\nextra.setdefault("top_p", 0.8)\n' + old("**extra"),
    inline_condition="heat = 0.4\n" + old('**({"temperature": heat} if heat else {})'),
    forwarded=f"def ask(**options):\n    {old('**options')}\nask(temperature=0.1)\nask(top_k=3, system='Be brief.')",
    extra_body=old('extra_body={"top_k": 5}'),
    dict_that_is_read='TUNING = {"temperature": 0.2}\n' + old("**TUNING") + '\nprint(TUNING["temperature"])',
)
def test_sampling_is_no_longer_sent(tmp_path, code):
    for body in moved(tmp_path, code, python=OLD_SDK_PYTHON).bodies:
        assert not body.keys() & {"temperature", "top_p", "top_k"}


def test_fast_mode_goes_with_its_beta(tmp_path):
    program = request('speed="fast", betas=["fast-mode-2026-02-01", "files-api-2025-04-14"]')
    [sent] = moved(tmp_path, program.replace("client.", "client.beta.")).after.requests
    assert "speed" not in sent.body
    assert sent.betas == {"files-api-2025-04-14"}


@needs_old_sdk
def test_settings_shared_with_another_provider_reach_it_as_before(tmp_path):
    shared = 'TUNING = {"temperature": 0.2}\ndef local_model(temperature=1):\n    print(temperature)'
    migration = moved(tmp_path, joined(shared, old("**TUNING"), "local_model(**TUNING)"), python=OLD_SDK_PYTHON)
    assert migration.after.stdout == "0.2\n"


def test_other_temperatures_are_left_alone(tmp_path):
    weather = 'print(dict(temperature=21, speed="fast"))'
    assert not compared(tmp_path, joined(weather, request())).findings("sampling-params")


@needs_old_sdk
def test_a_flag_keeps_working_for_a_model_that_another_flag_chooses(tmp_path):
    program = """
        import argparse

        parser = argparse.ArgumentParser()
        parser.add_argument("--model", default="claude-opus-4-6")
        parser.add_argument("--temperature", type=float)
        args = parser.parse_args()
        arguments = {"model": args.model, "max_tokens": 16000, "messages": CHAT}
        if args.temperature is not None:
            arguments["temperature"] = args.temperature
        client.messages.create(**arguments)
    """
    warm = ("main.py", "--temperature", "0.5")
    moved(tmp_path, program, args=warm, python=OLD_SDK_PYTHON)
    old = run_program(tmp_path, args=(*warm, "--model", "claude-haiku-4-5"), python=OLD_SDK_PYTHON)
    assert old.requests[0].body["temperature"] == 0.5


@needs_old_sdk
def test_settings_copied_by_a_loop_over_their_names(tmp_path):
    program = """
        def ask(**options):
            arguments = {"model": "claude-opus-4-6", "max_tokens": 16000, "messages": CHAT}
            for name in ("temperature", "system"):
                if name in options:
                    arguments[name] = options[name]
            client.messages.create(**arguments)

        ask(temperature=0.5, system="Be brief.")
    """
    assert moved(tmp_path, program, python=OLD_SDK_PYTHON).bodies[0]["system"] == "Be brief."


@pytest.mark.parametrize(("other", "imported"), [("", "CAP"), ("from main import HEAT", "CAP, HEAT")])
def test_an_import_that_only_fed_the_parameter(tmp_path, other, imported):
    main = joined("from settings import CAP, HEAT", request("temperature=HEAT", max_tokens="CAP"))
    files = {"main.py": main, "settings.py": "CAP = 16000\nHEAT = 0.2\n", "other.py": other}
    assert f"from settings import {imported}\n" in migrated(tmp_path, files).text()

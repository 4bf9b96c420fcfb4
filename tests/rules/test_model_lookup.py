"""Tables, allowlists and name tests that a moved ID reaches."""

from rules.scenarios import TARGET, cases, compared, joined, migrated, moved, script

MODEL = 'MODEL = "claude-opus-5"'
ASK = "client.messages.create(model=MODEL, max_tokens=16000, messages=CHAT)"


@cases(
    "check",
    a_set='KNOWN = {"claude-opus-5", "claude-haiku-4-5"}\nassert MODEL in KNOWN',
    one_tuple='if MODEL not in ("claude-opus-5",):\n    raise SystemExit("unsupported")',
    frozen='KNOWN = frozenset(["claude-haiku-4-5", "claude-opus-5"])\nprint(MODEL in KNOWN)',
    choices="import argparse\np = argparse.ArgumentParser()\n"
    'p.add_argument("--model", choices=["claude-opus-5", "claude-haiku-4-5"], default=MODEL)\n'
    'MODEL = p.parse_args(["--model", p.get_default("model")]).model',
    literal="import pydantic, typing\nclass Conf(pydantic.BaseModel, validate_default=True):\n"
    '    llm: typing.Literal["claude-opus-5", "claude-haiku-4-5"] = MODEL\nMODEL = Conf().llm',
)
def test_an_allowlist_gains_the_new_id_and_keeps_the_old(tmp_path, check):
    migration = moved(tmp_path, joined(MODEL, check, ASK))
    assert '"claude-opus-5"' in migration.text()
    assert "fixed" in migration.statuses("model-lookup")


@cases(
    "old, new",
    pair=("(5, 25)", (10, 50)),
    named=('{"input": 5.0, "output": 25.0}', {"input": 10, "output": 50}),
    with_cache=('{"input": 5, "output": 25, "cache_read": 0.5}', {"input": 10, "output": 50, "cache_read": 0.25}),
    per_thousand=('{"in": 0.005, "out": 0.025}', {"in": 0.01, "out": 0.05}),
)
def test_a_published_price_gets_a_row_for_the_target(tmp_path, old, new):
    table = f'PRICES = {{\n    "claude-opus-5": {old},\n}}'
    checks = f"assert PRICES['claude-opus-5'] == {old}\nassert PRICES[MODEL] in ({old}, {new})"
    migration = moved(tmp_path, joined(MODEL, table, ASK, checks, "import sys\nprint(PRICES[MODEL], file=sys.stderr)"))
    assert "25.0" not in migration.after.stderr
    assert migration.after.stderr != migration.before.stderr


@cases(
    "lookup",
    negotiated_price='PRICES = {"claude-opus-5": (4.2, 21)}\nprint(PRICES[MODEL])',
    quiet_default='WINDOW = {"claude-opus-5": 200_000}\nprint(WINDOW.get(MODEL, 8000))',
    fragment='print("deep" if "opus" in MODEL else "quick")',
    prefix='print(MODEL.lower().startswith("claude-opus"))',
)
def test_an_uncertain_lookup_is_left_to_a_person(tmp_path, lookup):
    migration = migrated(tmp_path, joined(MODEL, lookup, ASK))
    assert lookup in migration.text()
    assert migration.items("model-lookup")


@cases(
    "lookup",
    same_outcome='print("haiku" in MODEL, MODEL.startswith("claude-"))',
    row_exists=f'WINDOW = {{"claude-opus-5": 1, "{TARGET}": 1}}\nprint(WINDOW[MODEL])',
    other_key='WINDOW = {"claude-opus-5": 1, "claude-haiku-4-5": 2}\nprint(WINDOW["claude-haiku-4-5"])',
)
def test_a_lookup_that_still_holds_is_not_mentioned(tmp_path, lookup):
    migration = moved(tmp_path, joined(MODEL, lookup, ASK))
    assert lookup in migration.text()
    assert not migration.findings("model-lookup")


@cases(
    "program",
    picked_by_name='ALIASES = {"opus": "claude-opus-4-8", "haiku": "claude-haiku-4-5"}\n'
    f'MODEL = ALIASES["opus"]\n{ASK}',
    fallback=f'def ask(MODEL):\n    {ASK}\ntry:\n    ask("claude-fable-5")\n'
    'except anthropic.APIError:\n    ask("claude-opus-4-8")',
    fallback_chain=f'for MODEL in ("claude-fable-5", "claude-opus-4-8"):\n    try:\n        {ASK}\n        break\n'
    "    except anthropic.APIError:\n        continue",
    enum_member=f'import enum\nclass Tier(enum.StrEnum):\n    NEW = "{TARGET}"\n    OLD = "claude-opus-4-8"\n'
    f"MODEL = Tier.OLD\n{ASK}",
    dict_key=f'NEW, MODEL = "{TARGET}", "claude-opus-4-8"\nprint(len({{NEW: 1, MODEL: 2}}))\n{ASK}',
    compared_value=f'NEW = "{TARGET}"\nMODEL = "claude-opus-4-8"\nprint(MODEL == NEW)\n{ASK}',
)
def test_an_id_whose_identity_matters_stays(tmp_path, program):
    migration = compared(tmp_path, program)
    assert "claude-opus-4-8" in migration.text()
    assert migration.items("model-lookup")


def test_a_test_that_pins_the_old_id_is_listed(tmp_path):
    test = 'import app\n\ndef test_model():\n    assert app.MODEL == "claude-opus-5"\n'
    migration = migrated(tmp_path, {"app.py": script(MODEL, ASK), "tests/test_app.py": test})
    assert migration.changed == {"app.py"}
    assert migration.says("tests/test_app.py", "model-lookup")


@cases(
    "record",
    picked_by_name='BIG = Spec(id="claude-opus-5")\nSPEC = {"opus": BIG}["opus"]',
    named='OPUS = Spec(id="claude-opus-5")\nSPEC = OPUS',
    by_initial='SPEC = Spec({"o": "claude-opus-5", "g": "gpt-5"}["o"])',
    labelled='SPEC = Spec(id="claude-opus-5", label="Claude Opus 5")',
    priced='SPEC = Spec(id="claude-opus-5", input_price=5)',
)
def test_an_id_in_a_record_about_that_model_stays(tmp_path, record):
    spec = "from dataclasses import dataclass\n@dataclass\nclass Spec:\n    id: str\n    label: str = ''"
    migration = migrated(tmp_path, joined(spec + "\n    input_price: int = 0", record, "MODEL = SPEC.id", ASK))
    assert not migration.changed
    assert migration.says("stays", "model-lookup")


def test_a_mock_that_answers_only_by_position_is_listed(tmp_path):
    mock = 'def test_it(client):\n    client.messages.create.return_value.content[0].text = "Nile"\n'
    migration = migrated(tmp_path, {"main.py": joined(MODEL, ASK), "test_main.py": mock})
    assert [item["path"] for item in migration.items("model-lookup")] == ["test_main.py"]


def test_a_tally_gains_a_row(tmp_path):
    moved(tmp_path, joined(MODEL, 'CALLS = {"claude-opus-5": 0}', ASK, "CALLS[MODEL] += 1"))


def test_an_enum_that_is_looked_up_by_value_stays(tmp_path):
    enum = 'import enum, os\nclass Choice(enum.StrEnum):\n    BIG = "claude-opus-5"'
    migration = migrated(tmp_path, joined(enum, 'MODEL = Choice(os.environ["MODEL"])', ASK))
    assert not migration.changed
    assert migration.says("looked up by value")


def test_a_family_cut_out_of_the_id_is_listed(tmp_path):
    assert migrated(tmp_path, joined(MODEL, ASK, 'print(MODEL.split("-")[1])')).says("comes out differently")

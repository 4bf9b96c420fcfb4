import json
import tomllib
from random import Random

import pytest
import yaml

from fable_migrate.errors import MigrateError
from fable_migrate.project.config.file import ConfigFile, reader_for

OLD, NEW = "claude-opus-4-8", "claude-fable-5-1"
PROSE = "claude-opus-4-1"

# The file, where its ID is, and whether that sets a variable.
SAMPLES = [
    (
        "a.yaml",
        "# é PROSE\nllm:\n  note: use PROSE 😀\n  model: OLD  # PROSE\n  max_tokens: 1024\n",
        "llm.model",
        False,
    ),
    ("a.yml", "é: 1\n---\nm: [{é: é, model: !!str &a 'OLD', max_tokens: 1024}]\n", "m.*.model", False),
    ("a.yaml", "max_tokens: 1024\nmodel: >- # OLD2\n  OLD\n".replace("OLD2", "PROSE"), "model", False),
    ("a.yaml.example", "max_tokens: 1024\nmodel: ${A:-${B:-OLD}}\n", "model", False),
    (
        "a.toml",
        "# é PROSE\n[[llm.'é']]\nat = 2020-01-01 10:00:00\n"
        "x = [[1], {a = '''PROSE\n]'''}]\nmodel\t= \"OLD\"\nmax_tokens = 1024\n",
        "llm.é.*.model",
        False,
    ),
    ("a.json", '{"é": {\n\t"PROSE": "see PROSE",\n\t"model": "OLD", "max_tokens": 1024}}\n', "é.model", False),
    ("a.json", '// é PROSE\n{"u": "a://b", /* é */ "model": "OLD",\n"max_tokens": 1024,}\n', "model", False),
    (
        "task.json",
        '{"environment": [{"name": "M", "value": "OLD"},\n{"name": "max_tokens", "value": "1024"}]}\n',
        "environment.M",
        True,
    ),
    ("a.ini", "[é]\n; model = PROSE\nmax_tokens: 1024\nthe model\t= OLD ; PROSE\n", "é.the model", False),
    (".env.example", "# é M=PROSE\nNOTE='é\nM=PROSE\n'\nEMPTY=\nmax_tokens=1024 # cap\nexport M=\"OLD\"\n", "M", True),
    ("env.sample", "max_tokens=1024\nM = ${M:-OLD}\n", "M", True),
    ("Dockerfile", '# é\nRUN echo \\\n  ENV M=PROSE\nENV A="é b" \\\n  # PROSE\n\tM=OLD max_tokens=1024\n', "M", True),
    ("Dockerfile.dev", "ARG max_tokens=1024\nenv M OLD\n", "M", True),
    ("api.dockerfile", 'ARG BARE\nENV max_tokens 1024\nARG M="OLD"\n', "M", True),
    (
        "compose.yaml",
        "services:\n  é:\n    environment:\n      - max_tokens=1024\n      - 'M=${M:-OLD}'\n",
        "services.é.environment.M",
        True,
    ),
    ("compose.yaml", "environment:\n  max_tokens: 1024\n  M: OLD\n", "environment.M", True),
    ("pod.yaml", "env:\n- name: max_tokens\n  value: '1024'\n- name: M\n  value: OLD\n", "env.M", True),
    (".github/workflows/a.yml", "on: push\nenv:\n  max_tokens: 1024\n  M: ${{ vars.M || 'OLD' }}\n", "env.M", True),
]


def spelled(text):
    return text.replace("OLD", OLD).replace("PROSE", PROSE)


@pytest.mark.parametrize(("path", "text", "keys", "is_environment"), SAMPLES)
def test_the_id_and_its_sibling_are_found_and_replaced(project_of, save, path, text, keys, is_environment):
    data = save(spelled(text))
    project = project_of({path: data})
    [value] = project.config_values()
    assert (".".join(value.keys), value.value, value.is_environment) == (keys, OLD, is_environment)
    assert value.line == text[: text.index("OLD")].count("\n") + 1
    [cap] = [sibling for sibling in project.config_siblings(value) if sibling.keys[-1] == "max_tokens"]
    assert cap.value == "1024"
    change = project.change_config(path, [(value, NEW), (cap, "16000")])
    assert change.after == data.replace(OLD.encode(), NEW.encode()).replace(b"1024", b"16000")
    assert change.moves_model


def test_bytes_that_are_not_utf8_are_kept(project_of):
    data = f"; café\n[a]\né = 1\nmodel = {OLD}\n".encode("latin-1")
    project = project_of({"a.cfg": data})
    assert project.change_config("a.cfg", [(project.config_values()[0], NEW)]).after == data.replace(
        OLD.encode(), NEW.encode()
    )


def test_an_anchor_is_seen_at_each_use_and_edited_once(project_of):
    text = f"x-env: &env\n  M: {OLD}\nweb:\n  environment:\n    <<: [*env]\njob:\n  <<: *env\n  M: other\n"
    project = project_of({"compose.yml": text})
    values = project.config_values()
    assert [value.keys for value in values] == [("x-env", "M"), ("web", "environment", "M")]
    assert project.change_config("compose.yml", [(value, NEW) for value in values]).after.decode() == text.replace(
        OLD, NEW
    )


@pytest.mark.parametrize("path", [".env", "app/.env.production", "prod.env", ".envrc"])
def test_a_real_env_file_is_seen_but_never_quoted_or_edited(project_of, path):
    project = project_of({".gitignore": "*env*\n", path: f"KEY=secret\nMODEL={OLD}\n"})
    [value] = project.config_values()
    assert (value.is_private, value.value, value.place().code) == (True, OLD, "MODEL")
    assert project.config_siblings(value) == []
    with pytest.raises(MigrateError, match="never edited"):
        project.change_config(path, [(value, NEW)])


def test_a_place_shows_no_other_value(project_of):
    project = project_of({"a.json": json.dumps({"key": "secret", "model": OLD})})
    [value] = project.config_values()
    [key] = project.config_siblings(value)
    assert (value.place().code, key.place().code) == (f"model: {OLD}", "key")
    assert "secret" not in repr(key)


def test_locks_prose_and_links_hold_no_values(project_of):
    files = dict.fromkeys(
        ["package-lock.json", "pnpm-lock.yaml", "a.md", "translations/en.json"], json.dumps({"model": OLD})
    )
    project = project_of(files | {"a.yaml": f"url: https://example.com/{OLD}", "unrelated.json": "{"})
    assert (project.config_values(), project.skipped) == ([], [])


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("a.yaml", "key: secret: [OLD\n", "not valid YAML at line 1"),
        ("a.yaml", "secret: \x01 OLD\n", "not valid YAML"),
        ("a.toml", "[secret]\n[secret]\nm = 'OLD'", "not valid TOML at line 2"),
        ("a.json", '{"m": "OLD"\n secret}', "not valid JSON at line 2"),
        ("a.yaml", "[" * 200 + "OLD" + "]" * 200, "limit of 100 levels"),
        ("a.json", "[" * 200 + '"OLD"' + "]" * 200, "limit of 100 levels"),
        ("a.json", "[" * 500_000 + '"OLD"', "limit"),
        ("a.toml", "a = " + "[" * 100_000 + "'OLD'", "limit of 100 levels"),
        ("a.yaml", ALIAS_BOMB + "m: OLD", "limit of 500,000 values"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_named_without_its_text(project_of, path, text, reason):
    project = project_of({path: spelled(text)})
    assert project.config_values() == []
    [skipped] = project.skipped
    assert (skipped.path, skipped.is_error) == (path, False)
    assert reason in skipped.reason
    assert "secret" not in skipped.reason


def test_an_edit_that_breaks_the_file_is_refused(project_of):
    project = project_of({"a.json": json.dumps([OLD])})
    with pytest.raises(MigrateError, match=r"a\.json.*not valid JSON"):
        project.change_config("a.json", [(project.config_values()[0], '"')])


def random_document(random, depth=0):
    """Builds the same document for any ID, given the same state of `random`."""
    keys = random.sample(["a", "é", "😀 b", "x.y", "#", PROSE, "k=[", "1"], random.randrange(1, 5))
    scalars = ["ID", "ID", f"see {PROSE}", "é\n😀\u2028", "'\"\\", "] # ,", "", 1024, True, 0.5]

    def value():
        kind = random.random() if depth < 3 else 0
        if kind < 0.6:
            return random.choice(scalars)
        return (
            random_document(random, depth + 1) if kind < 0.8 else [random.choice(scalars), random_document(random, 3)]
        )

    return {key: value() for key in keys}


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_toml(key)} = {as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[ # é ]\n" + ",\n".join(map(as_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def test_replacing_ids_in_random_documents_changes_nothing_else(seeds):
    for seed in seeds:
        random = Random(seed)
        template = json.dumps(random_document(random))
        before, after = (json.loads(template.replace("ID", model)) for model in (OLD, NEW))
        style = {"default_flow_style": random.choice([True, False]), "default_style": random.choice([None, '"', "|"])}
        for path, text, parse in [
            ("a.json", json.dumps(before, indent=random.choice([None, "\t"]), ensure_ascii=seed % 2), json.loads),
            ("a.yaml", yaml.safe_dump(before, allow_unicode=seed % 2, **style), yaml.safe_load),
            ("a.toml", "".join(f"{as_toml(key)} = {as_toml(item)}\n" for key, item in before.items()), tomllib.loads),
        ]:
            data = text.replace("\n", random.choice(["\n", "\r\n"])).encode(random.choice(["utf-8", "utf-8-sig"]))
            config = ConfigFile(path, data, reader_for(path))
            changed = config.change([(value, NEW) for value in config.model_ids]).after
            assert changed == data.replace(OLD.encode(), NEW.encode()), (seed, path)
            assert parse(changed.decode("utf-8-sig")) == after, (seed, path)


def test_damaged_files_are_refused_or_give_exact_offsets(seeds):
    for seed in seeds:
        random = Random(seed)
        path, text, *_ = random.choice(SAMPLES)
        data = bytearray(spelled(text).encode())
        for _ in range(random.randrange(1, 4)):
            at = random.randrange(len(data))
            data[at : at + random.randrange(2)] = random.choice(
                [b"", b"\xff", *map(str.encode, "\r\n\t \"'[]{}#:=&*|é\x85\ufeff")]
            )
        try:
            config = ConfigFile(path, bytes(data), reader_for(path))
        except MigrateError:
            continue
        for value in config.model_ids:
            assert data[value.start : value.end] == value.value.encode(), seed
            assert all(0 <= each.start <= each.end <= len(data) for each in config.siblings(value)), seed

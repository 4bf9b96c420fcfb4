import pytest

from fable_migrate.report.masking import changed_settings, mask

# Assembled here, so that secret scanners do not take this file for a leak.
SHAPED = ["sk-" + "ant-api03-" + "x" * 20, "AKIA" + "A1" * 8, "ghp" + "_" + "zZ" * 15, "0a1b2c3d" * 4]


@pytest.mark.parametrize("secret", SHAPED)
def test_a_key_is_known_by_its_shape_wherever_it_stands(secret):
    for text in (f'Client("{secret}")', f"# was {secret}", f"export X={secret}"):
        assert secret not in mask(text)


@pytest.mark.parametrize(
    "code",
    [
        'Anthropic(api_key="hunter2")',
        "Anthropic(api_key = r'hunter2', timeout=3)",
        'ANTHROPIC_API_KEY: str = "hunter2"',
        'KEY = "hunter2"',
        'os.environ["ANTHROPIC_API_KEY"] = "hunter2"',
        'os.getenv("ANTHROPIC_AUTH_TOKEN", "hunter2")',
        'api_key=os.environ.get("KEY_NAME", "hunter2")',
        'api_key=os.getenv("KEY_NAME") or "hunter2"',
        'api_key = (\n    "part"\n    "hunter2"\n)',
        'password = """one\nhunter2\n"""',
        'secret = "cut off hunter2',
        'headers={"x-api-key": "hunter2", "accept": "json"}',
        'headers={"Authorization":\n    f"Bearer hunter2"}',
        'aws_secret_access_key=SecretStr("hunter2")',
        'auth=("me", "hunter2")',
        'base_url="https://me:hunter2@example.com/v1"',
        'url = "https://example.com/v1?api_key=hunter2hunter2&x=1"',
        "%env SERVICE_TOKEN=hunter2hunter2",
        'pem = """-----BEGIN RSA PRIVATE' + ' KEY-----\nhunter2hunter2\nhunter2\n-----END RSA PRIVATE KEY-----"""',
    ],
)
def test_a_literal_is_masked_by_its_place_and_lines_are_kept(code):
    assert "hunter2" not in mask(code)
    assert mask(code).count("\n") == code.count("\n")


@pytest.mark.parametrize(
    "code",
    [
        'create(model="claude-opus-4-8", max_tokens=200, system="Be brief.")',
        'Anthropic(api_key=os.environ["ANTHROPIC_API_KEY"], base_url="https://example.com")',
        'Anthropic(api_key=settings["key"], default_headers={"x": "y"})',
        'headers = {"Authorization": f"Bearer {token}"}',
        'token_count = client.messages.count_tokens(system="Be brief.")',
        "hf_tokenizer_for_the_model.encode(text)",
        'sorted(rows, key=lambda row: row.get("name"))',
        'api_key=self.key1234.value, system="Hi"',
        'if token:\n    print("hello")',
        'for token in stream:\n    print(token, end="done")',
        'betas=["token-efficient-tools-2025-02-19", "effort-2025-11-24"]',
        '"us.anthropic.claude-opus-4-1-20250805-v1:0"',
        "`max_tokens` is 200, and the model's thinking counts against it.",
    ],
)
def test_ordinary_code_stays_readable(code):
    assert mask(code) == code


def test_a_config_edit_shows_only_keys_and_ids():
    line = '{"pin": "opensesame", "model": "%s", "small": "claude-haiku-4-5"}'
    assert changed_settings(line % "claude-opus-4-8", line % "claude-fable-5-1") == (
        "model: claude-opus-4-8\n",
        "model: claude-fable-5-1\n",
    )

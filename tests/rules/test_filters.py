"""An ID moves only with its fixes, whatever paths, filters and comments leave out."""

import pytest

from rules.scenarios import TARGET, cases, joined, migrated, request, script, settle, untouched

ASK = 'client.messages.create(model=MODEL, max_tokens=16000, messages=CHAT, thinking={"type": "disabled"})'
PROJECT = {
    "conf/ids.py": 'MODEL = "claude-opus-5"\n',
    "app/ask.py": script("from conf.ids import MODEL", f"def ask():\n    return {ASK}"),
    "views/show.py": "from app.ask import ask\n\nprint(ask().content[0].text)\n",
}
WINDOW = f"""
    while True:
        CHAT = CHAT[-5:]COMMENT
        {request()}
        CHAT.append({{"role": "assistant", "content": reply.content}})
        CHAT.append({{"role": "user", "content": input()}})
"""


@cases(
    "path, flags",
    only_the_definition=("conf", []),
    request_excluded=("", ["--exclude", "app/*"]),
    reader_excluded=("", ["--exclude", "views/show.py"]),
    rule_ignored=("", ["--ignore", "thinking-config"]),
    only_the_id_selected=("", ["--select", "model-id"]),
)
def test_an_id_stays_when_a_fix_is_left_out(tmp_path, path, flags):
    migration = migrated(tmp_path, PROJECT, *flags, path=path)
    assert "conf/ids.py" not in migration.changed
    assert migration.items("model-id")
    assert settle(tmp_path).text("conf/ids.py") == f'MODEL = "{TARGET}"\n'


@cases("path, flags", by_path=("app", []), by_exclude=("", ["--exclude", "conf/*"]))
def test_a_request_whose_id_is_out_of_reach_is_sent_as_before(tmp_path, path, flags):
    assert untouched(tmp_path, PROJECT, *flags, path=path).items()


def test_a_filter_that_leaves_out_no_fix_holds_nothing_back(tmp_path):
    files = PROJECT | {"examples/demo.py": script(request(max_tokens=2000))}
    migration = migrated(tmp_path, files, "--exclude", "examples/*", "--ignore", "sampling-params")
    assert migration.changed == set(PROJECT)
    assert "examples/demo.py" not in {finding["path"] for finding in migration.report["findings"]}


def test_a_blocker_does_not_hold_the_id_back(tmp_path):
    migration = migrated(tmp_path, WINDOW.replace("COMMENT", ""))
    assert TARGET in migration.text()
    assert migration.report["exit_code"] == 1


def test_a_comment_silences_a_blocker(tmp_path):
    comment = "  # fable-migrate: ignore[keep-tail-compaction] chats are short"
    migration = migrated(tmp_path, WINDOW.replace("COMMENT", comment))
    assert (migration.report["exit_code"], migration.items("keep-tail-compaction")) == (0, [])
    assert comment in migration.text()


@pytest.mark.parametrize(
    "layout",
    ["{define}  {comment}\n{ask}", "{comment}\n{define}\n{ask}", "{define}\n{comment}\n{ask}"],
    ids=["at_the_definition", "above_the_definition", "above_the_call"],
)
def test_a_comment_keeps_a_request_on_its_model(tmp_path, layout):
    comment = "# fable-migrate: ignore[model-id] the baseline of our benchmark"
    migration = untouched(tmp_path, layout.format(define='MODEL = "claude-opus-5"', comment=comment, ask=ASK))
    assert migration.report["exit_code"] == 0


def test_a_comment_covers_only_its_own_call_and_rule(tmp_path):
    comment = "  # fable-migrate: ignore[max-tokens] a hard budget"
    use = "print(reply.content[-1].text)"
    text = migrated(tmp_path, joined(request(max_tokens=2000) + comment, use, request(max_tokens=3000), use)).text()
    assert "max_tokens=2000" in text
    assert "max_tokens=3000" not in text


def test_a_suppressed_fix_never_lets_the_id_move_without_a_word(tmp_path):
    migration = migrated(tmp_path, f'MODEL = "claude-opus-5"\n{ASK}  # fable-migrate: ignore[thinking-config] later')
    assert '"disabled"' in migration.text()
    assert TARGET not in migration.text() or migration.items()


def test_a_comment_that_suppresses_nothing_is_reported(tmp_path):
    migration = migrated(tmp_path, request(model=TARGET) + "  # fable-migrate: ignore[prefill] no longer")
    assert any("prefill" in finding["message"] for finding in migration.report["findings"])


def test_a_string_is_no_comment(tmp_path):
    assert TARGET in migrated(tmp_path, request('system="# fable-migrate: ignore[model-id] x"')).text()

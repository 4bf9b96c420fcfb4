import json
import random
import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from fable_migrate.report.formats import Format, render
from fable_migrate.report.screen import Screen
from fable_migrate.report.summary import verdict
from fable_migrate.report.terminal import render_text
from fable_migrate.results import FileChange, Hunk, Place, Report, RequestRecord, Skipped
from fable_migrate.since import introduced
from report.samples import ADVICE, BEFORE, BLOCKER, MOVED_ID, SHORT_CAP, TARGET, dry, first_run, repeats, with_findings

QUOTING_FORMATS = [each for each in Format if each is not Format.DIFF]
AWKWARD = [
    *["`", "```", "\n", "\r", " ", "\n\n# h\n", "<img src=x>", "</details>", "-->", "<!--", "[a](b)", "![a](b)", "**"],
    *["\\", "|", "\n::error::x", "##[error]x", "%0A", ",", "::", "\x1b[2J", "\u202e", "\udcff", "\n- [x] y", "x", "_"],
]


def shown(outcome, output_format):
    return render(outcome, output_format).decode()


def awkward_outcome(rng):
    def text():
        return "a" + "".join(rng.choices(AWKWARD, k=5)) + "z"

    def place():
        return Place(text() + ".py", 3, 4, text(), text())

    patch = (Hunk(text() + ".py", 1, text(), text()),)
    finding = replace(BLOCKER, message=text(), action=text(), api_error=text(), place=place(), patch=patch)
    return with_findings(replace(finding, related=(place(),)), skipped=[Skipped(text(), text(), False)])


def test_json_has_the_documented_keys_and_lines_as_read():
    document = json.loads(shown(replace(dry(first_run()), dry_run=False), Format.JSON))
    assert document["version"] == 1
    request = {"path": "app.py", "line": 6, "models": ["claude-opus-4-8"], "moves": True}
    assert request.items() <= document["requests"][0].items()
    blocker = document["findings"][0]
    expected = {"id": "b10c4e", "rule": BLOCKER.rule, "status": "blocker", "line": 5, "message": BLOCKER.message}
    assert expected.items() <= blocker.items()
    assert {"path": "app.py", "line": 6, "message": "sent here"}.items() <= blocker["related"][1].items()
    assert [finding["status"] for finding in document["findings"]] == ["blocker", "review", "advice", "fixed"]


def test_text_from_the_project_never_becomes_markup():
    def structure(outcome):
        html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(shown(outcome, Format.MARKDOWN))
        return [tag for tag in re.findall(r"<[^ >]+", html) if "code" not in tag]

    tame = with_findings(replace(BLOCKER, related=BLOCKER.related[:1]), skipped=[Skipped("a", "b", False)])
    rng = random.Random(1)
    for _ in range(300):
        assert structure(awkward_outcome(rng)) == structure(tame)


def test_text_from_the_project_never_becomes_a_command_or_a_control():
    rng = random.Random(2)
    for _ in range(200):
        outcome = awkward_outcome(rng)
        command, closing = shown(outcome, Format.GITHUB).splitlines()
        assert re.fullmatch(r"::error file=[^,:]+,line=3,endLine=4,title=[^,:]+::.+", command)
        assert closing.startswith("Not ready")
        assert not re.search("[\x1b\r\u202e]", shown(outcome, Format.TEXT))
        assert len(json.loads(shown(outcome, Format.GITLAB))) == 1
        assert len(json.loads(shown(outcome, Format.SARIF))["runs"][0]["results"]) == 1


def test_a_comment_mentions_nobody():
    text = shown(with_findings(replace(BLOCKER, message="Ask @octocat about #12.")), Format.MARKDOWN)
    assert "@octocat" not in text and "#12" not in text and "octocat" in text


@pytest.mark.parametrize("output_format", QUOTING_FORMATS)
def test_no_format_shows_a_secret(output_format):
    code = 'Anthropic(api_key="hunter2").messages.create(temperature=%s)\n'
    config = '{"pin": "hunter2", "model": "%s"}\n'
    old_config, new_config = config % "claude-opus-4-8", config % TARGET
    spot = Place("a.py", 1, 1, code % 0)
    patch = (Hunk("a.py", 1, code % 0, code % 1), Hunk("c.json", 1, old_config, new_config))

    def notebook(value):
        return json.dumps({"cells": [{"source": [code % value], "outputs": ["hunter2"]}]}).encode()

    outcome = with_findings(
        replace(BLOCKER, place=spot, related=(spot,), patch=patch, message=f"`{code}`"),
        replace(MOVED_ID, patch=patch[1:]),
        changes=[
            FileChange("a.py", (code % 0).encode(), (code % 1).encode()),
            FileChange("c.json", old_config.encode(), new_config.encode()),
            FileChange("n.ipynb", notebook(0), notebook(1)),
        ],
        skipped=[Skipped("b.py", "cannot parse `token = 'hunter2'`", True)],
    )
    assert "hunter2" not in shown(outcome, output_format)
    assert "[masked]" in shown(outcome, output_format)
    assert "hunter2" in shown(outcome, Format.DIFF)


def test_github_keeps_ten_of_each_level_with_blockers_first():
    outcome = with_findings(*repeats(MOVED_ID, 8), *repeats(BLOCKER, 7), *repeats(SHORT_CAP, 12), ADVICE)
    lines = shown(replace(outcome, root_in_repository="svc/"), Format.GITHUB).splitlines()
    assert [line.split()[0] for line in lines[:21]] == ["::error"] * 10 + ["::warning"] * 10 + ["::notice"]
    assert all("keep-tail" in line and "file=svc/app.py," in line for line in lines[:7])
    assert "7 annotations" in lines[21]


def test_markdown_is_cut_at_an_item_and_counts_the_rest():
    text = shown(with_findings(*repeats(BLOCKER, 3000)), Format.MARKDOWN)
    assert 60_000 < len(text.encode()) < 65_000
    assert text.count("<details>") == text.count("</details>")
    assert f"Left out for length: {3000 - text.count('(item `'):,} items" in text


def test_markdown_links_to_the_commit_on_github(monkeypatch):
    for name, value in {"SERVER_URL": "https://git.example", "REPOSITORY": "o/r", "SHA": "abc"}.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    assert "(https://git.example/o/r/blob/abc/app.py#L5)" in shown(dry(first_run()), Format.MARKDOWN)


def test_sarif_and_gitlab_stop_at_their_limits():
    outcome = with_findings(*repeats(SHORT_CAP, 5003))
    (run,) = json.loads(shown(outcome, Format.SARIF))["runs"]
    assert len(run["results"]) == 5000
    assert run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"] == "Left out: 3 results."
    entries = json.loads(shown(outcome, Format.GITLAB))
    assert len({entry["fingerprint"] for entry in entries}) == 5000
    assert "4 items" in entries[-1]["description"]


def test_a_sarif_fix_replaces_the_right_lines():
    result = json.loads(shown(dry(first_run()), Format.SARIF))["runs"][0]["results"][0]
    assert [step["physicalLocation"]["region"]["startLine"] for step in result["relatedLocations"]] == [1, 6]
    (replacement,) = result["fixes"][0]["artifactChanges"][0]["replacements"]
    lines, region = BEFORE.splitlines(True), replacement["deletedRegion"]
    lines[region["startLine"] - 1 : region["endLine"] - 1] = [replacement["insertedContent"]["text"]]
    assert "".join(lines) == BEFORE.replace("history[-6:]", "strip(history[-6:])")


def test_sarif_offers_no_fix_that_would_write_a_mask():
    patch = (Hunk("app.py", 1, "f(token='abc', a=1)\n", "f(token='abc')\n"),)
    assert "fixes" not in shown(with_findings(replace(BLOCKER, patch=patch)), Format.SARIF)


def test_a_dry_run_shows_the_diff_and_the_items_between_two_verdicts():
    text = render_text(dry(first_run()), Screen(colour=True))
    assert text.count("Not ready to ship") == 2 and "Not ready" in text.splitlines()[0]
    assert f'\x1b[32m+MODEL = "{TARGET}"\x1b[0m' in text
    assert "history[:] = history[-6:]" in text
    assert "fable-migrate run --accept b10c4e" in text


def test_the_summary_of_a_large_run_fits_one_screen():
    outcome = with_findings(*repeats(BLOCKER, 500), skipped=[Skipped(f"{n}.py", "bad", False) for n in range(50)])
    text = shown(replace(outcome, dry_run=False, checklist="FABLE_MIGRATION.md"), Format.TEXT)
    assert len(text.splitlines()) <= 24
    assert "500 blockers" in text and "50 skipped" in text and "Next: fable-migrate review" in text


def test_when_nothing_moves_the_first_line_gives_the_price_and_the_command():
    requests = [RequestRecord(BLOCKER.place, (model,), False) for model in ("claude-sonnet-4-5", "claude-haiku-4-5")]
    line = shown(dry(Report(TARGET, requests), arguments=("my app",)), Format.TEXT).splitlines()[0]
    assert line.startswith("Nothing moves") and "3.3x to 10x" in line
    assert "`fable-migrate run 'my app' --from haiku,sonnet --dry-run`" in line


@pytest.mark.parametrize(
    ("outcome", "exit_code", "start"),
    [
        (with_findings(), 0, "Nothing moves"),
        (with_findings(BLOCKER), 1, "Not ready"),
        (replace(with_findings(BLOCKER), ticked={BLOCKER.id}), 0, "Nothing moves"),
        (dry(replace(first_run(), findings=[MOVED_ID])), 1, "Ready to migrate"),
        (replace(dry(replace(first_run(), findings=[MOVED_ID])), dry_run=False), 0, "Ready to ship"),
        (replace(dry(replace(first_run(), findings=[SHORT_CAP])), dry_run=False), 0, "No blockers"),
        (with_findings(BLOCKER, skipped=[Skipped("a.py", "bad", True)]), 2, "Not ready"),
        (with_findings(skipped=[Skipped("a.yml", "bad", False)]), 0, "Nothing moves"),
    ],
)
def test_exit_code_and_verdict_agree(outcome, exit_code, start):
    assert outcome.exit_code == exit_code
    assert verdict(outcome).startswith(start)


def test_since_keeps_what_is_new_changed_or_worse():
    broken = [Skipped("old.py", "bad", True)]
    old = replace(
        first_run(), findings=[replace(BLOCKER, status=SHORT_CAP.status), SHORT_CAP, MOVED_ID], skipped=broken
    )
    changed = replace(SHORT_CAP, fingerprint="other")
    new = introduced(replace(first_run(), findings=[BLOCKER, changed, ADVICE, MOVED_ID], skipped=broken), old)
    assert new.findings == [BLOCKER, changed, ADVICE]
    assert new.changes == []
    assert dry(introduced(old, old), since="main").exit_code == 0

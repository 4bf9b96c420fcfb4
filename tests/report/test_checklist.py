import json
import random
import re
from contextlib import suppress
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from fable_migrate.cli.job import Job
from fable_migrate.errors import MigrateError
from fable_migrate.report.checklist.state import STATE_START
from fable_migrate.results import FileChange, Place, Report, Skipped
from fable_migrate.settings import Settings
from report.samples import AFTER, BEFORE, BLOCKER, TARGET, first_run, later_run, repeats


class Checklist:
    def __init__(self, root):
        self.root, self.file = root, root / "FABLE_MIGRATION.md"

    def run(self, report, paths=(), **flags):
        return Job.plan([self.root / path for path in paths or ["."]], Settings(**flags)).apply(report)

    @property
    def text(self):
        return self.file.read_bytes().decode()

    @property
    def page(self):
        return self.text.partition(STATE_START)[0]

    def save(self, text):
        self.file.write_bytes(text.encode())

    def tick(self, item_id, mark="x"):
        self.save(re.sub(rf"- \[ \](.*`{item_id}`)", rf"- [{mark}]\1", self.text))


@pytest.fixture
def checklist(tmp_path):
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "app.py").write_bytes(BEFORE.encode())
    checklist = Checklist(tmp_path)
    checklist.run(first_run())
    return checklist


def test_it_opens_with_the_verdict_and_ends_with_verify(checklist):
    landmarks = ["Not ready to ship", "1 blocker, 1 to review", "## Blockers", "## To review", "## Advice"]
    landmarks += ["<summary>1 edit in 1 file", "fable-migrate verify -- COMMAND"]
    positions = [checklist.page.index(landmark) for landmark in landmarks]
    assert positions == sorted(positions)


def test_an_item_has_everything_needed_to_act_and_links_to_the_lines_as_left(checklist):
    item = checklist.page.partition("## Blockers")[2].partition("## To review")[0]
    assert "- [ ] **Old turns are dropped before replayed thinking** at [app.py:6](app.py#L6)" in item
    assert AFTER.splitlines()[5].strip() in item
    for part in (BLOCKER.message, BLOCKER.api_error, BLOCKER.action, BLOCKER.url, "--accept b10c4e"):
        assert part in item
    assert "[app.py:7](app.py#L7): sent here" in item
    assert "+    history[:] = strip(history[-6:])" in item


def test_an_item_in_a_notebook_names_its_line_in_the_rewritten_cell(checklist):
    before, after = (json.dumps({"cells": [{"source": source}]}).encode() for source in (BEFORE, AFTER))
    (checklist.root / "n.ipynb").write_bytes(before)
    item = replace(BLOCKER, place=Place("n.ipynb", 1, 1, BEFORE.splitlines()[5], cell=1, cell_line=6))
    checklist.run(Report(TARGET, findings=[item], changes=[FileChange("n.ipynb", before, after)]))
    assert (
        "[n.ipynb, cell 1, line 7](n.ipynb)" in checklist.page
        and "max_tokens=200" not in checklist.page.split("1. ")[0]
    )


def test_a_second_run_leaves_the_same_bytes(checklist):
    first = checklist.text
    checklist.run(later_run())
    assert checklist.text == first


def test_repeats_share_one_explanation(checklist):
    checklist.run(Report(TARGET, findings=repeats(BLOCKER, 3)))
    assert checklist.page.count("- [ ] The same at") == 2
    assert checklist.page.count(BLOCKER.message) == 1


@pytest.mark.parametrize(("mark", "bom", "newline"), [("x", "", "\n"), ("X", "\ufeff", "\r\n")])
def test_a_tick_survives_moved_lines_and_any_editor(checklist, mark, bom, newline):
    checklist.tick("b10c4e", mark)
    checklist.save(bom + checklist.text.replace("\n", newline))
    source = "# one\n# two\n" + AFTER
    (checklist.root / "app.py").write_bytes(source.encode())
    assert checklist.run(later_run(source)).exit_code == 0
    assert re.search(r"- \[x\] .*#L8\) \(item `b10c4e`\)", checklist.page)
    assert "(app.py#L9) (item `ca9ca9`)" in checklist.page
    assert checklist.text.startswith(bom + "<!--") and checklist.text.count(newline) == checklist.text.count("\n")
    assert "Notes on closed items" not in checklist.page


def test_a_ticked_item_reopens_when_its_code_changes(checklist):
    checklist.tick("b10c4e")
    outcome = checklist.run(later_run(fingerprint="another window"))
    assert (outcome.exit_code, outcome.reopened) == (1, {"b10c4e"})
    assert "- [x]" not in checklist.page


def test_a_resolved_item_leaves_and_one_about_a_change_stays_until_ticked(checklist):
    nothing_found = replace(later_run(), findings=[])
    assert [item.id for item in checklist.run(nothing_found).open_items] == ["ca9ca9"]
    assert "b10c4e" not in checklist.text and "ca9ca9" in checklist.page
    checklist.tick("ca9ca9")
    checklist.run(nothing_found)
    assert "ca9ca9" not in checklist.text
    assert "Ready to ship" in checklist.page and "The model ID moves" in checklist.page


@pytest.mark.parametrize(
    "narrowing",
    [{"paths": ["pyproject.toml"]}, {"select": ("model-id",)}, {"ignore": (BLOCKER.rule,)}, {"exclude": ("a*",)}],
)
def test_a_narrowed_run_keeps_the_items_that_it_did_not_look_at(checklist, narrowing):
    assert checklist.run(Report(TARGET), **narrowing).exit_code == 0
    assert "Not ready" in checklist.page and BLOCKER.message in checklist.page


def test_a_file_that_cannot_be_read_for_now_keeps_its_ticks(checklist):
    checklist.tick("b10c4e")
    checklist.run(Report(TARGET, skipped=[Skipped("app.py", "line 3: invalid syntax", True)]))
    assert checklist.run(later_run()).ticked == {"b10c4e"}


def test_notes_stay_with_their_item_and_outlive_it(checklist):
    note = "  Ana says:\n\n  ```python\n  keep = 6\n  ```"
    checklist.save(checklist.text.replace("(item `b10c4e`)\n", f"(item `b10c4e`) ask Ana\n\n{note}\n"))
    checklist.run(later_run())
    item = checklist.page.partition("## To review")[0]
    assert "(item `b10c4e`) ask Ana\n" in item and item.count("Ana says") == 1 and "keep = 6" in item
    assert MarkdownIt().render(item).count("<pre>") == 3
    checklist.run(replace(later_run(), findings=[]))
    closed = checklist.page.partition("## Notes on closed items")[2]
    assert "Old turns" in closed and "ask Ana" in closed and note in closed


def test_a_heading_of_ones_own_does_not_clash_with_a_later_section(checklist):
    checklist.save(checklist.text.replace("## Last step", "## Skipped files\n\nOurs.\n\n## Last step", 1))
    for _ in range(2):
        checklist.run(replace(later_run(), skipped=[Skipped("a.yml", "bad", False)]))
    assert checklist.page.count("Ours.") == 1 and "`a.yml`: bad" in checklist.page


def test_text_added_anywhere_survives_and_the_file_then_settles(checklist):
    rng, original = random.Random(3), checklist.text
    for _ in range(60):
        lines, state = original.partition(STATE_START)[0].split("\n"), original[original.index(STATE_START) :]
        words = [f"note{number}x" for number in range(5)]
        for word in words:
            at = rng.randrange(1, len(lines) - 1)
            if rng.random() < 0.3:
                lines[at] += f" {word}"
            else:
                lines.insert(at, rng.choice(["", "  ", "- [ ] ", "## ", "> "]) + word)
        checklist.save("above\n" + "\n".join(lines) + state + "below\n")
        for report in (later_run(), replace(later_run(), findings=[]), later_run()):
            checklist.run(report)
            assert [checklist.text.count(word) for word in ["above", "below", *words]] == [1] * 7
        settled = checklist.text
        checklist.run(later_run())
        assert checklist.text == settled


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.replace("## Blockers", "<<<<<<< HEAD\n## Blockers"), "merge conflict marker"),
        (lambda text: text.replace("format 1", "format 2"), "format 2"),
        (lambda text: "# Our own plan\n", "lacks the comment"),
        (lambda text: text.partition(STATE_START)[0], "missing"),
        (lambda text: text.removesuffix("-->\n"), "cut short"),
        (lambda text: text.replace('"line":6', '"line":"6"'), "was edited"),
        (lambda text: text + "- [x] again (item `b10c4e`)\n", "repeats item b10c4e"),
    ],
)
def test_a_checklist_that_is_not_understood_stops_the_run_before_any_write(checklist, damage, cause):
    damaged = damage(checklist.text)
    checklist.save(damaged)
    (checklist.root / "app.py").write_bytes(BEFORE.encode())
    with pytest.raises(MigrateError, match=f"FABLE_MIGRATION.md.*{cause}"):
        checklist.run(first_run())
    assert (checklist.text, (checklist.root / "app.py").read_text()) == (damaged, BEFORE)


def test_random_damage_is_refused_or_read_and_never_crashes(checklist):
    rng, original = random.Random(4), checklist.text
    pieces = ["", "\n", '"', "[", "{}", "-->", "null", "\x00", "- [x] ", "9" * 30, "\\ud800", "\\u0000", "-"]
    for _ in range(300):
        start = rng.randrange(len(original))
        checklist.save(original[:start] + rng.choice(pieces) + original[start + rng.choice([0, 1, 5, 200]) :])
        with suppress(MigrateError):
            checklist.run(later_run())
            assert "## Last step" in checklist.page


def test_edits_that_cannot_be_written_are_not_recorded(tmp_path):
    (tmp_path / "app.py").write_text("# edited since it was read\n")
    with pytest.raises(MigrateError):
        Checklist(tmp_path).run(first_run())
    assert [path.name for path in tmp_path.iterdir()] == ["app.py"]


def test_links_lead_to_the_code_from_another_folder(checklist):
    checklist.run(later_run(), checklist=str(checklist.root / "docs/todo.md"))
    assert "(../app.py#L6)" in (checklist.root / "docs/todo.md").read_text()

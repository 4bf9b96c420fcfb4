from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from fable_codemods import _pages
from fable_migrate.analysis import tree
from fable_migrate.analysis.lookups import Lookup, changed_tests, lookups, pinning_tests
from fable_migrate.analysis.models import Selection
from fable_migrate.analysis.survey import Survey
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.code import quoted, ref
from fable_migrate.rewrite.intents import AddItem, Intent, Refuse, Replace
from fable_migrate.rewrite.price_rows import repriced_row
from fable_migrate.rule import Example, Rule

_NO_MODEL_ROW = "the source does not say for certain what the new entry should be"


def check(survey: Survey) -> Iterator[Diagnosis]:
    found: dict[object, Diagnosis] = {}
    for selection, requests in survey.reached.items():
        if not selection.target:
            continue
        for lookup in lookups(survey, selection):
            found.setdefault(
                (lookup.table, lookup.new_id),
                Diagnosis(
                    Status.FIXED,
                    lookup.table,
                    "A table lacks the new model",
                    f"The model is looked up here, and `{lookup.new_id}` has no entry of its own.",
                    f"Add an entry for `{lookup.new_id}`. The target's prices are in the linked overview.",
                    tuple(requests),
                    (_add_entry(selection, lookup),),
                    ((lookup.use, "looked up here"),),
                    if_refused=Status.BLOCKER if lookup.fails else Status.REVIEW,
                    about_change=not lookup.fails,
                ),
            )
        for test in changed_tests(survey, selection) if selection.changes else ():
            message = f"This comes out differently for `{selection.target.id}` than for `{selection.id.text}`."
            note = Diagnosis(
                Status.REVIEW,
                test,
                "A test of the model's name changes",
                message,
                "Check the branch that it now takes.",
                tuple(requests),
            )
            found.setdefault(test, replace(note, about_change=True))
    yield from found.values()
    for place in pinning_tests(survey):
        message = "This test names a model ID that moves, or relies on an argument or a read that is rewritten."
        yield Diagnosis(
            Status.REVIEW,
            place,
            "A test may pin the old request",
            message,
            "Run it, and update what it expects.",
            about_change=True,
        )


def _add_entry(selection: Selection, lookup: Lookup) -> Intent:
    table, old = lookup.table, lookup.old
    if old is None or not selection.target or not isinstance(old, ast.Constant):
        return Refuse(_NO_MODEL_ROW)
    if isinstance(table, ast.Dict):
        row = table.values[table.keys.index(old)]
        code = ref(row) if _is_a_tally(row) else repriced_row(row, selection.id.model, selection.target)
        return AddItem(table, f"{quoted(lookup.new_id)}: {code}", after=row) if code else Refuse(_NO_MODEL_ROW)
    if not lookup.is_allowlist:
        return Refuse("the list may say what a model can do")
    return (
        AddItem(table, quoted(lookup.new_id))
        if table is not old
        else Replace(old, f"{ref(old)}, {quoted(lookup.new_id)}")
    )


def _is_a_tally(row: ast.expr) -> bool:
    """A count that starts at nothing starts so for any model."""
    counts = row.values if isinstance(row, ast.Dict) else [row]
    return all(tree.shape(count) in ("0", "0.0", "[]") for count in counts) and bool(counts)


RULE = Rule(
    "model-lookup",
    """Keeps tables, allowlists and name tests right for the ID that moves.

Allowlists, `choices` and `Literal` types gain the new ID beside the old. A price table gains a row only where the
old row matches the published prices. Any other table, a name test whose outcome changes, a test that pins the old
request, and an ID that stays because it is picked by name, is a fallback or would collide, each get an item.""",
    _pages.OVERVIEW,
    check,
    (
        Example(
            """
            MODEL = "claude-opus-5"
            PRICES = {
                "claude-opus-5": (5.0, 25.0),
            }
            client.messages.create(model=MODEL, max_tokens=16000, messages=messages)
            print(PRICES[MODEL])
            """,
            """
            MODEL = "claude-fable-5-1"
            PRICES = {
                "claude-opus-5": (5.0, 25.0),
                "claude-fable-5-1": (10.0, 50.0),
            }
            client.messages.create(model=MODEL, max_tokens=16000, messages=messages)
            print(PRICES[MODEL])
            """,
        ),
    ),
)

"""Migrates one-file applications, and runs them with the real libraries against the stand-in."""

import os

import pytest

from programs import run_program
from rules.scenarios import create, joined, settle

PYTHON = os.path.abspath(path) if (path := os.environ.get("FABLE_TEST_FRAMEWORKS_PYTHON")) else None
_BUNDLED = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
_OFFLINE = {f"LITELLM_LOCAL_{name}": "True" for name in _BUNDLED} | {"LANGSMITH_TRACING": "false"}
RIVER = """
from pydantic import BaseModel

class River(BaseModel):
    name: str
    length: int | None = None
"""

needs_libraries = pytest.mark.skipif(PYTHON is None, reason="FABLE_TEST_FRAMEWORKS_PYTHON is not set")


def app(folder, *parts, flags=(), requires=""):
    return settle(create(folder, {"app.py": joined(*parts), "requirements.txt": requires}), *flags)


def run(folder, **options):
    return run_program(folder, args=("app.py",), python=PYTHON, env=_OFFLINE, **options)


def works_as_before(folder, *parts, flags=()):
    before = run(create(folder, {"app.py": joined(*parts)}))
    assert before.status == 0 and not before.rejections, before.stderr
    migration = settle(folder, *flags)
    print(migration.text("app.py"))
    after = migration.after = run(folder)
    assert (after.status, after.rejections) == (0, []), after.stderr
    assert after.stdout == before.stdout
    assert len(after.requests) == len(before.requests)
    assert [item for item in migration.items() if item["status"] == "blocker"] == []
    migration.before = before
    return migration


def code(migration):
    """The migrated file on one line, so that a test need not know where a call was wrapped."""
    return " ".join(migration.text("app.py").split()).replace("( ", "(").replace(", )", ")").replace(" )", ")")

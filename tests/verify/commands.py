"""Runs `verify` and `audit` as a user does."""

import json
import os
import subprocess
import sys

SECRET = "correct-horse-battery-staple"


def fable_migrate(folder, *arguments, env=None):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ANTHROPIC_", "AWS_"))}
    environment = inherited | {"ANTHROPIC_API_KEY": SECRET, "PYTHONDONTWRITEBYTECODE": "1"} | (env or {})
    command = [sys.executable, "-m", "fable_migrate", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, input="", timeout=300)


def report_of(folder, command, *arguments, env=None):
    done = fable_migrate(folder, command, "--format", "json", *arguments, env=env)
    assert done.stdout, done.stderr
    return json.loads(done.stdout) | {"exit_code": done.returncode, "stderr": done.stderr}


def rules(report, status="rejected"):
    return {finding["rule"] for finding in report["findings"] if finding["status"] == status}

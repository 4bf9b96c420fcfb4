"""Reads what the analysis found from the JSON report."""

from programs import migrate, write_files
from rules.scenarios import joined

OPUS, OTHER_OPUS, HAIKU = "claude-opus-5", "claude-opus-4-8", "claude-haiku-4-5"
_SHORTHAND = {
    "ASK(": "anthropic.Anthropic().messages.create(max_tokens=16000, messages=[], model=",
    "SEND(": "anthropic.Anthropic().messages.create(",
    "ARGUMENTS": f'model="{OPUS}", max_tokens=16000, messages=[]',
    "<opus>": OPUS,
    "<other>": OTHER_OPUS,
    "<haiku>": HAIKU,
}


def survey(folder, program, *flags):
    """The report of a dry run. A program is one file or a dict of them, and may use the shorthand above."""
    files = {"main.py": program} if isinstance(program, str) else program
    write_files(folder, {"pyproject.toml": "", **{name: _spelled_out(text) for name, text in files.items()}})
    report = migrate(folder, "--dry-run", *flags)
    assert report["exit_code"] in (0, 1), report
    return report


def _spelled_out(text):
    if "ASK(" in text or "SEND(" in text:
        text = joined("import anthropic", text)
    for short, full in _SHORTHAND.items():
        text = text.replace(short, full)
    return text


def traced(report):
    """The models of the only request, and whether it moves."""
    [request] = report["requests"]
    return set(request["models"]), request["moves"]

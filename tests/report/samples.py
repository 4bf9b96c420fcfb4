"""Reports built by hand, so that each view is tested apart from the analysis."""

from dataclasses import replace

from fable_migrate.report.masking import mask_report
from fable_migrate.report.outcome import Outcome
from fable_migrate.results import FileChange, Finding, Hunk, Place, Report, RequestRecord, Status

TARGET = "claude-fable-5-1"
BEFORE = """\
MODEL = "claude-opus-4-8"


def ask(history):
    history[:] = history[-6:]
    return client.messages.create(model=MODEL, max_tokens=200, messages=history)
"""
AFTER = "import helpers\n" + BEFORE.replace("claude-opus-4-8", TARGET).replace("200", "16000")
CHANGE = FileChange("app.py", BEFORE.encode(), AFTER.encode())


def place(line, message="", source=BEFORE):
    return Place("app.py", line, line, source.splitlines()[line - 1], message)


BLOCKER = Finding(
    "b10c4e",
    "keep-tail-compaction",
    Status.BLOCKER,
    "Old turns are dropped before replayed thinking",
    "`history[-6:]` keeps turns whose thinking was bound to the dropped ones, so the next request fails.",
    place(5),
    (place(1, "the model is set here"), place(6, "sent here")),
    "Strip the thinking from the kept turns.",
    "messages.1.content.0: Invalid `signature` in `thinking` block",
    "https://example.com/docs#thinking",
    (Hunk("app.py", 5, "    history[:] = history[-6:]\n", "    history[:] = strip(history[-6:])\n"),),
    "window",
)
SHORT_CAP = Finding(
    "ca9ca9",
    "max-tokens",
    Status.REVIEW,
    "A small cap was raised",
    "The cap of 200 may have kept answers short.",
    place(6),
    action="Ask for a short answer in the prompt.",
    fingerprint="cap",
    about_change=True,
)
ADVICE = Finding("ad71ce", "advice", Status.ADVICE, "The target costs more", "It costs 2x per token.", place(1))
MOVED_ID = Finding(
    "f1ced0",
    "model-id",
    Status.FIXED,
    "The model ID moves",
    f"`claude-opus-4-8` becomes `{TARGET}`.",
    place(1),
    patch=(Hunk("app.py", 1, 'MODEL = "claude-opus-4-8"\n', f'MODEL = "{TARGET}"\n'),),
)


def first_run():
    request = RequestRecord(place(6), ("claude-opus-4-8",), True)
    return Report(TARGET, [request], [BLOCKER, SHORT_CAP, ADVICE, MOVED_ID], [], [CHANGE])


def later_run(source=AFTER, **blocker_fields):
    """What a run finds once the edits of `first_run` are made, and `source` has gained lines at its top."""
    shift = source.count("\n") - BEFORE.count("\n")

    def moved(at):
        return place(at.line + shift, at.message, source)

    blocker = replace(
        BLOCKER,
        place=moved(BLOCKER.place),
        related=tuple(map(moved, BLOCKER.related)),
        patch=(replace(BLOCKER.patch[0], line=5 + shift),),
        **blocker_fields,
    )
    request = RequestRecord(moved(place(6)), (TARGET,), True, True)
    return Report(TARGET, [request], [blocker, replace(ADVICE, place=moved(ADVICE.place))])


def dry(report, **fields):
    return Outcome(mask_report(report), dry_run=True, **fields)


def with_findings(*findings, **fields):
    return dry(Report(TARGET, findings=list(findings), **fields))


def repeats(finding, number):
    return [
        replace(finding, id=f"{finding.id[0]}{index:05x}", place=replace(finding.place, line=index, end_line=index))
        for index in range(1, number + 1)
    ]

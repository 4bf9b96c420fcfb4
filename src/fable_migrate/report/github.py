"""`--format github`: workflow commands, which GitHub Actions shows as annotations."""

from __future__ import annotations

from fable_migrate.report.outcome import Outcome
from fable_migrate.report.summary import one_paragraph, verdict
from fable_migrate.report.text import count, location, printable
from fable_migrate.results import Finding, Status

MAX_PER_LEVEL = 10
"""GitHub silently drops a step's annotations past this."""
_LEVELS = {Status.BLOCKER: "error", Status.FIXED: "error", Status.REVIEW: "warning", Status.ADVICE: "notice"}


def render_github(outcome: Outcome) -> str:
    prefix = outcome.root_in_repository
    by_level: dict[str, list[str]] = {level: [] for level in _LEVELS.values()}
    for skipped in outcome.unreadable:
        by_level["error"].append(annotation("error", [skipped.reason], file=prefix + skipped.path, title="Not read"))
    for item in outcome.problems:
        by_level[_LEVELS[item.status]].append(_annotate(item, prefix))
    lines = [line for annotations in by_level.values() for line in annotations[:MAX_PER_LEVEL]]
    if left_out := sum(map(len, by_level.values())) - len(lines):
        lines.append(
            f"Left out, past GitHub's limit: {count(left_out, 'annotation')}. See `fable-migrate run --dry-run`."
        )
    # The runner obeys `##[...]` anywhere in an ordinary line.
    lines.append(printable(verdict(outcome)).replace("##[", "## ["))
    return "\n".join(lines) + "\n"


def annotation(level: str, message: list[str], **properties: object) -> str:
    def escaped(text: str) -> str:
        return printable(text).replace("%", "%25")

    pairs = ",".join(
        f"{name}={escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}" for name, value in properties.items()
    )
    return f"::{level} {pairs}::" + "%0A".join(map(escaped, message))


def _annotate(item: Finding, prefix: str) -> str:
    place = item.place
    trail = [f"{prefix}{location(step)}: {step.message}" for step in item.related[:10]]
    # The job's log shows the message without its properties, so the message names the place too.
    return annotation(
        _LEVELS[item.status],
        [f"{prefix}{location(place)}: {one_paragraph(item)}", *trail],
        file=prefix + place.path,
        line=place.line,
        endLine=place.end_line,
        title=f"{item.title} ({item.rule})",
    )

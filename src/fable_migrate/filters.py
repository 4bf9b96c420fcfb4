"""What the user left out of a run: by path, by rule, or with a comment."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from fable_migrate.analysis.codebase import Codebase
from fable_migrate.options import Options
from fable_migrate.results import Place

_COMMENT = re.compile(r"#\s*fable-migrate:\s*ignore(?:\[([^\]\r\n]*)\])?")


def path_is_wanted(options: Options, path: str) -> bool:
    names = [path, *map(str, PurePosixPath(path).parents)]
    if options.paths and not any(wanted.rstrip("/") in names or not wanted for wanted in options.paths):
        return False
    globs = [glob.removeprefix("./").rstrip("/") for glob in options.exclude]
    spellings = [*names[:-1], *path.split("/")]
    return not any(
        fnmatchcase(name, g) for glob in globs for g in (glob, glob.removeprefix("**/")) for name in spellings
    )


def rule_is_wanted(options: Options, rule: str) -> bool:
    return rule not in options.ignore and (not options.select or rule in options.select)


@dataclass(eq=False)
class Suppression:
    place: Place
    rule: str
    line: int
    """The line that it speaks of: its own, or the next if it stands alone."""
    used: bool = False


class Suppressions:
    def __init__(self, codebase: Codebase) -> None:
        self.by_path: dict[str, list[Suppression]] = {}
        within: list[str] | None = None if codebase.claude_paths else []
        for module in codebase.modules(codebase.project.containing("fable-migrate:", within=within)):
            source = module.source
            for match in _COMMENT.finditer(source.text):
                before = source.text[source.line_start(match.start()) : match.start()]
                if before.count('"') % 2 or before.count("'") % 2 or before.endswith("`"):
                    continue
                place = source.place(*match.span())
                found = (
                    Suppression(place, rule.strip(), place.line + (not before.strip()))
                    for rule in (match[1] or "").split(",")
                )
                self.by_path.setdefault(module.path, []).extend(found)

    def covers(self, rule: str, places: list[Place]) -> bool:
        matching = [
            suppression
            for place in places
            for suppression in self.by_path.get(place.path, ())
            if suppression.rule == rule and place.line <= suppression.line <= place.end_line
        ]
        for suppression in matching:
            suppression.used = True
        return bool(matching)

    def unused(self) -> list[Suppression]:
        return [suppression for found in self.by_path.values() for suppression in found if not suppression.used]

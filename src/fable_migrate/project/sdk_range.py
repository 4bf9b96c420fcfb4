"""Which versions of a package a project allows, from its lock files and manifests."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fable_migrate.project.files import Files, folders_above
from fable_migrate.project.source import SourceFile
from fable_migrate.project.text import Lines, blank
from fable_migrate.results import Place

Version = tuple[int, ...]

_ANY_LATER = 9999
"""Stands for every later release in a version's place: the highest below 0.77 is 0.76.9999."""
_CLAUSE = re.compile(r"(===?|~=|!=|[<>]=?|[=^~])?[ \t]*v?(\d+(?:\.\d+)*)(\.?\*)?[\w.+]*")
_CLAUSES = r"(?:[ \t,]*+(?:[=~!<>]=?=?)[ \t]*\d[\w.*+]*)*"
_COMMENT = re.compile(r"(?:^|(?<=\s))#[^\r\n]*")

# Each pattern finds the package, NAME, and captures what is asked of its version.
_REQUIREMENT = rf"NAME(?:[ \t]*+\[[^\]\r\n]*\])?[ \t]*+\(?(?P<versions>{_CLAUSES})\)?"
_LISTED = (
    rf"(?:^|install_requires[ \t]*=)[ \t]*(?:-[ \t]+[\"']?)?(?:[\w-]+::)?"
    rf"{_REQUIREMENT}(?=[ \t]*(?:[\r\n;\\@=\"']|--|$))"
)
_QUOTED = rf"[\"']{_REQUIREMENT}[ \t]*[\"';@]"
_TABLE_KEY = (
    r"""^[ \t]*["']?NAME["']?[ \t]*=[ \t]*"""
    r"""(?:\[?\s*\{[^}]*?version[ \t]*=[ \t]*)?["'](?P<versions>[\d*^~<>=!][^"']*)["']"""
)
_SUBTABLE = r"""^\[[\w.-]*dependencies\.NAME\][^\[]*?^version[ \t]*=[ \t]*["'](?P<versions>[^"']*)["']"""
_LOCKS = {
    r"(?:uv|poetry|pdm)\.lock|pylock(?:\.\w+)?\.toml": [r'^name = "NAME"\s+version = "(?P<versions>[^"]+)"'],
    r"Pipfile\.lock": [r'"NAME":\s*\{[^{}]*?"version":\s*"(?P<versions>[^"]+)"'],
}
_MANIFESTS = {
    r"pyproject\.toml": [_TABLE_KEY, _SUBTABLE, _QUOTED],
    r"Pipfile": [_TABLE_KEY],
    r"setup\.py": [_QUOTED],
    r"setup\.cfg|environment[\w.-]*\.ya?ml": [_LISTED],
    r"(?:[\w.-]*requirements[\w.-]*|constraints|requirements/[^/]+)\.(?:txt|in|lock)": [_LISTED],
    r"[^/]+\.dist-info/METADATA|PKG-INFO": [rf"^Requires-Dist: {_REQUIREMENT}(?=[ \t]*(?:[\r\n;@]|$))"],
}
_INSTALL_COMMAND = (
    r"^(?>[^\r\n#\"']*?\b(?:pip3?|uv|conda) (?:install|add)\b)"
    rf"(?:\\\r?\n|[^\r\n#])*?[\s\"']{_REQUIREMENT}(?![\w.-])"
)


@dataclass(frozen=True)
class VersionRange:
    """Both ends are inclusive and have three parts. None is no bound."""

    lowest: Version | None
    highest: Version | None
    place: Place

    def _allows(self, version: Version) -> bool:
        return (self.lowest or version) <= version <= (self.highest or version)


def installed_by_notebook(source: SourceFile, package: str) -> VersionRange | None:
    """A `%pip install` that names versions. One that does not leaves the choice to the project."""
    for match in _search(_INSTALL_COMMAND, package, source.text):
        if match["versions"]:
            place = source.place(*match.span("versions"))
            code = package + match["versions"]
            place = Place(place.path, place.line, place.end_line, code, "", place.cell, place.cell_line)
            return VersionRange(*_bounds(match["versions"]), place)
    return None


def declared_range(files: Files, near: str, package: str) -> VersionRange | None:
    declared = None
    for folder in folders_above(near):
        for locked in _ranges_in(files, folder, _LOCKS, package):
            if declared is None or declared._allows(locked.lowest or ()):
                return locked
        if declared is None:
            declared = max(_ranges_in(files, folder, _MANIFESTS, package), key=_precision, default=None)
            # Only a pyproject.toml can be a member of a workspace, whose lock file is further up.
            if declared and not declared.place.path.endswith("pyproject.toml"):
                break
    return declared


def _precision(versions: VersionRange) -> tuple[bool, bool, bool]:
    is_pinned = versions.lowest is not None and versions.lowest == versions.highest
    return is_pinned, versions.highest is not None, versions.lowest is not None


def _ranges_in(files: Files, folder: str, kinds: dict[str, list[str]], package: str) -> Iterator[VersionRange]:
    paths = files.paths_in(folder) + files.paths_in(folder + "requirements/")
    if not folder:
        paths += (path for path in files.paths if path.endswith(".dist-info/METADATA"))
    for names, patterns in kinds.items():
        is_named = re.compile(names).fullmatch
        for path in (path for path in paths if is_named(path, len(folder))):
            text = _COMMENT.sub(lambda comment: blank(comment[0]), files.settings_text(path))
            for match in (match for pattern in patterns for match in _search(pattern, package, text)):
                versions = match["versions"].strip()
                if versions or _is_dependency(text, match):
                    line = Lines(text).number(match.start("versions"))
                    # Never the whole line: a manifest can hold an index URL with a password.
                    yield VersionRange(*_bounds(versions), Place(path, line, line, f"{package} {versions}".strip()))


def _is_dependency(text: str, match: re.Match[str]) -> bool:
    """A bare name in quotes may be a keyword or the project's own name."""
    keys = re.findall(r"(?<![\w-])([\w-]++)[ \t]*=(?![=\d])", text[: match.start()]) if match[0][0] in "\"'" else []
    return not keys or keys[-1] not in ("keywords", "name", "packages", "module", "known-third-party")


def _search(pattern: str, package: str, text: str) -> Iterator[re.Match[str]]:
    name = "[-_.]".join(map(re.escape, re.split(r"[-_.]", package)))
    return re.finditer(pattern.replace("NAME", f"(?i:{name})"), text, re.MULTILINE)


def _bounds(versions: str) -> tuple[Version | None, Version | None]:
    """Reads PEP 440 clauses, Poetry's `^`, `~` and `||`, and conda's `=`."""
    lows: list[Version | None] = []
    highs: list[Version | None] = []
    for alternative in versions.split("||"):
        clauses = [_clause_bounds(*clause) for clause in _CLAUSE.findall(alternative)]
        lows.append(max((low for low, _ in clauses if low), default=None))
        highs.append(min((high for _, high in clauses if high), default=None))
    lowest = min(filter(None, lows)) if all(lows) else None
    return lowest, max(filter(None, highs)) if all(highs) else None


def _clause_bounds(operator: str, number: str, wildcard: str) -> tuple[Version | None, Version | None]:
    given = tuple(int(part[:18]) for part in number.split("."))[:3]
    version = (*given, 0, 0)[:3]

    def last_with(fixed_parts: int) -> Version:
        return (*version[:fixed_parts], *[_ANY_LATER] * 3)[:3]

    first_nonzero = next((index for index, part in enumerate(given) if part), len(given) - 1)
    last_nonzero = max((index for index, part in enumerate(version) if part), default=0)
    just_below = (*version[:last_nonzero], version[last_nonzero] - 1, _ANY_LATER, _ANY_LATER)[:3]
    by_operator: dict[str, tuple[Version | None, Version | None]] = {
        "!=": (None, None),
        ">=": (version, None),
        ">": ((*version[:2], version[2] + 1), None),
        "<=": (None, version),
        "<": (None, just_below),
        "~=": (version, last_with(max(len(given) - 1, 1))),
        "~": (version, last_with(min(len(given), 2))),
        "^": (version, last_with(first_nonzero + 1)),
        "=": (version, last_with(len(given))),
    }
    return by_operator.get(operator, (version, last_with(len(given)) if wildcard else version))

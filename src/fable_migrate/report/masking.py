"""Keeps credentials out of everything that quotes the project."""

from __future__ import annotations

import re
from dataclasses import replace

from fable_migrate.results import Finding, Hunk, Place, Report

MASK = "[masked]"

_KNOWN_SHAPES = re.compile(
    r"""(?<![\w-]) (?: (?:sk|pk|rk|gsk|xai|hf|pplx|tvly|glpat|gh[pousr]|github_pat|xox[a-z])[-_]
                       (?=[a-z_-]*[A-Z\d]) [\w-]{16,}
                     | sk-ant-[\w-]+ | (?:AKIA|ASIA)[A-Z0-9]{16} | (?:AIza|ABSK|ya29\.)[\w+/=.-]{20,}
                     | eyJ[\w-]{8,}\.[\w.-]{8,} )
      | (?:(?<=Bearer\ )|(?<=Basic\ )) (?=[a-zA-Z]*[\d_=-]) [\w.~+/=-]{8,}
      | (?<=://) [^\s/:@"']{0,100}:[^\s/@"']{1,200} (?=@)
      | (?<==) (?i:(?<=key=)|(?<=token=)|(?<=secret=)|(?<=password=)|(?<=sig=))
        (?=[a-zA-Z_-]{0,100}\d) [\w%+/-]{8,}+ (?![.(\[])""",
    re.VERBOSE,
)
_PRIVATE_KEY = re.compile(r"(?<=PRIVATE KEY-----)[\w\s+/=\\\"']{16,}(?=-----END|\Z)")
_LONG_WORD = re.compile(r"[A-Za-z0-9+]{32,}")
_SECRET_NAME = re.compile(
    r"""(?: (?:api|access|secret|private|subscription|auth|license|signing|anthropic|claude|openai)[_-]?key (?:_id)?
          | (?-i:(?<![A-Za-z])KEY) | token(?!_[a-z]) | secret | passw(?:or)?d | pwd | credentials? | authorization
          | cookie | (?<![a-z])auth(?!_) )
        (?:_\w{1,20})? (?: ["']\]?[ \t]*(?:[:,]|==?) | [ \t]*(?::(?![ \t]*[\r\n#])|==?) )""",
    re.VERBOSE | re.IGNORECASE,
)
# A literal may be cut off by the end of an excerpt, so its closing quote is optional.
_VALUE_TOKEN = re.compile(
    r"""(?P<quote>(?P<triple>"{3}|'{3})|["']) (?P<text>(?:\\.|(?!(?P=quote))(?(triple).|[^\n]))*) (?P=quote)?
      | (?P<open>[(\[{]) | (?P<close>[)\]}]) | (?P<end>,|(?<!\\)\n)""",
    re.VERBOSE | re.DOTALL,
)
_NOT_A_SECRET = re.compile(r"[A-Z]+(?:_[A-Z]+)+|Bearer |(?:Bearer )?\{[\w.]+\}|[\w./:-]*claude-[\w.:@-]+|\W*")
_LONGEST_VALUE = 4000
_KEY_AND_ID = re.compile(
    r"""(?:(?<![\w.-])(?P<key>[\w.-]{1,80})["']?[ \t]*(?::-|[:= ])[ \t]*["']?)?
        (?P<id>(?:[a-z_-]{1,30}[./]){0,3}claude-[\w.:@-]+)""",
    re.VERBOSE,
)


def mask(text: str) -> str:
    """`text` with every credential replaced, and as many lines as before."""
    text = _PRIVATE_KEY.sub(lambda match: _masked_lines(match[0]), _mask_named_values(text))
    return _LONG_WORD.sub(_mask_if_random, _KNOWN_SHAPES.sub(MASK, text))


def _masked_lines(text: str) -> str:
    return re.sub(r"[^\r\n]+", MASK, text)


def _mask_if_random(match: re.Match[str]) -> str:
    return MASK if len(re.findall(r"\d+", match[0])) >= 3 else match[0]


def _mask_named_values(text: str) -> str:
    """Masks each literal in the value of a name like `api_key`, so that defaults and `or` fallbacks are covered."""
    pieces, copied, scanned = [], 0, 0
    for name in _SECRET_NAME.finditer(text):
        if name.start() < scanned:
            continue
        depth = 0
        for token in _VALUE_TOKEN.finditer(text, name.end(), name.end() + _LONGEST_VALUE):
            scanned = token.end()
            depth += bool(token["open"]) - bool(token["close"])
            if depth < 0 or (token["end"] and depth == 0 and text[name.end() : token.start()].strip()):
                break
            if token["quote"] and not _is_harmless(token):
                pieces += [text[copied : token.start("text")], _masked_lines(token["text"])]
                copied = token.end("text")
        else:
            scanned = name.end() + _LONGEST_VALUE
    return "".join(pieces) + text[copied:]


def _is_harmless(literal: re.Match[str]) -> bool:
    is_subscript = re.fullmatch(r"[\w\])]\[", literal.string[max(0, literal.start() - 2) : literal.start()])
    return bool(is_subscript or _NOT_A_SECRET.fullmatch(literal["text"]))


def is_config(path: str) -> bool:
    return not path.endswith((".py", ".pyi", ".pyw", ".ipynb"))


def changed_settings(before: str, after: str) -> tuple[str, str]:
    """A config edit as keys and model IDs alone, since any other part of the line may be a secret."""
    old, new = (
        [
            f"{found['key']}: {found['id']}\n" if found["key"] else f"{found['id']}\n"
            for found in _KEY_AND_ID.finditer(text)
        ]
        for text in (before, after)
    )
    if len(old) == len(new):
        pairs = [pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]]
        old, new = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return mask("".join(old)), mask("".join(new))


def mask_report(report: Report) -> Report:
    """Everything masked but `changes`, whose bytes get written."""
    return replace(
        report,
        findings=[_mask_finding(finding) for finding in report.findings],
        skipped=[replace(skipped, reason=mask(skipped.reason)) for skipped in report.skipped],
    )


def _mask_finding(finding: Finding) -> Finding:
    return replace(
        finding,
        title=mask(finding.title),
        message=mask(finding.message),
        action=mask(finding.action),
        api_error=mask(finding.api_error),
        place=_mask_place(finding.place),
        related=tuple(map(_mask_place, finding.related)),
        patch=tuple(map(_mask_hunk, finding.patch)),
    )


def _mask_place(place: Place) -> Place:
    return replace(place, code=mask(place.code), message=mask(place.message))


def _mask_hunk(hunk: Hunk) -> Hunk:
    if is_config(hunk.path):
        return Hunk(hunk.path, hunk.line, *changed_settings(hunk.before, hunk.after))
    return replace(hunk, before=mask(hunk.before), after=mask(hunk.after))

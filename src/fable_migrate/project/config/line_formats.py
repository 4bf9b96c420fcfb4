"""Readers for the formats made of assignments: env files, Dockerfiles and INI."""

from __future__ import annotations

import re

from fable_migrate.project.config.values import Group, unquoted

_QUOTED = r""" "(?:[^"\\]|\\.)*+" | '[^']*+' """
_LINE_START = r"(?<![^\r\n])"
_UP_TO_COMMENT = r"(?:[^\s]|[ \t]++(?![#;\r\n]|\Z))*+"
_ENV_ASSIGNMENT = re.compile(
    rf"{_LINE_START}[ \t]*+(?:export[ \t]+)?(?P<key>[\w.-]++)[ \t]*=[ \t]*+(?P<value>{_QUOTED}|(?!\#){_UP_TO_COMMENT})",
    re.VERBOSE | re.DOTALL,
)
_INI_LINE = re.compile(
    rf"""{_LINE_START}[ \t]*+(?: \[(?P<section>[^\]\r\n]+)\]
      | (?P<key>[^\s#;=:](?:[^\s=:]|[ \t]++(?![=:]))*+)[ \t]*[=:][ \t]*+(?P<value>{_UP_TO_COMMENT}) )""",
    re.VERBOSE,
)
_DOCKER_BREAK = r"\\[ \t]*(?:\r\n?|\n)(?:[ \t]*(?:\#[^\r\n]*)?(?:\r\n?|\n))*"
_DOCKER_INSTRUCTION = re.compile(rf"{_LINE_START}[ \t]*+(?P<name>\w+)(?P<arguments>(?:{_DOCKER_BREAK}|[^\r\n])*+)")
_DOCKER_WORD = re.compile(rf"{_DOCKER_BREAK}|(?P<word>(?:{_QUOTED}|\\\S|[^\s\\])++)", re.VERBOSE | re.DOTALL)


def read_env(text: str) -> Group:
    assignments = _ENV_ASSIGNMENT.finditer(text)
    return Group([(each["key"], unquoted(text, *each.span("value"))) for each in assignments], is_environment=True)


def read_ini(text: str) -> Group:
    document = section = Group()
    for line in _INI_LINE.finditer(text):
        if line["section"]:
            section = Group()
            document.items.append((line["section"].strip(), section))
        else:
            section.items.append((line["key"], unquoted(text, *line.span("value"))))
    return document


def read_dockerfile(text: str) -> Group:
    variables = Group(is_environment=True)
    for instruction in _DOCKER_INSTRUCTION.finditer(text):
        if instruction["name"].upper() not in ("ENV", "ARG"):
            continue
        words = [word for word in _DOCKER_WORD.finditer(text, *instruction.span("arguments")) if word["word"]]
        if len(words) > 1 and "=" not in words[0][0] and instruction["name"].upper() == "ENV":
            variables.items.append((words[0][0], unquoted(text, words[1].start(), words[-1].end())))
            continue
        for word in words:
            key, equals, _ = word[0].partition("=")
            if equals:
                variables.items.append((key, unquoted(text, word.start() + len(key) + 1, word.end())))
    return variables

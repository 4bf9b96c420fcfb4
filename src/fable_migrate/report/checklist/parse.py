"""Reads a checklist back: its ticks, and every line that a person added."""

from __future__ import annotations

import json
import re
from difflib import SequenceMatcher
from pathlib import Path

from fable_migrate.errors import MigrateError
from fable_migrate.report.checklist.state import (
    FORMAT,
    HEADER,
    STATE_END,
    STATE_START,
    Checklist,
    Entry,
    checksum,
    entry_key,
    load_finding,
)
from fable_migrate.report.markup import paragraphs
from fable_migrate.report.text import split_lines

_ITEM_LINE = re.compile(r"[-*+] +\[ *(?P<tick>[xX]?) *\] *(?P<headline>.*?\(item `(?P<id>\w+)`\))(?P<remark>.*)")
_HEADER = re.compile(r"<!-- fable-migrate checklist, format (\d{1,9})\b.*-->")
_CONFLICT_MARKER = re.compile(r"(<{7}|>{7})( |$)")


class NotUnderstood(Exception):
    pass


def read_checklist(path: Path) -> Checklist | None:
    if not path.exists():
        return None
    try:
        if not path.is_file():
            raise NotUnderstood("it is not a file")
        return parse_checklist(path.read_bytes().decode())
    except (NotUnderstood, UnicodeDecodeError, OSError) as error:
        raise MigrateError(
            f"{path} cannot be read as a checklist: {error}. Nothing was changed. "
            "Repair it, delete it, or name another file with --checklist."
        ) from error


def parse_checklist(text: str) -> Checklist:
    checklist = Checklist(newline="\r\n" if "\r\n" in text else "\n", bom="\ufeff" * text.startswith("\ufeff"))
    lines = dict(enumerate(split_lines(text.removeprefix("\ufeff")), 1))
    if not any(line.strip() for line in lines.values()):
        return checklist
    _check_markers(lines)
    written = _take_state(lines, checklist)
    for key, block in _split_blocks(lines, written, checklist).items():
        if notes := _added_lines(block, written.get(key, [])):
            checklist.notes[key] = notes
    return checklist


def _check_markers(lines: dict[int, str]) -> None:
    for number, line in lines.items():
        if _CONFLICT_MARKER.match(line):
            raise NotUnderstood(f"line {number} is a merge conflict marker")
    header = next(filter(None, map(_HEADER.match, lines.values())), None)
    if header is None:
        raise NotUnderstood("it lacks the comment with which fable-migrate starts one")
    if int(header[1]) != FORMAT:
        raise NotUnderstood(f"it has format {header[1]}, and this version of fable-migrate reads format {FORMAT}")


def _take_state(lines: dict[int, str], checklist: Checklist) -> dict[str, list[str]]:
    """Removes the state comment from `lines`, fills in the entries, and gives each block's checksums."""
    starts = [number for number, line in lines.items() if line.strip() == STATE_START]
    if len(starts) != 1:
        raise NotUnderstood("its closing state comment is " + ("there twice" if starts else "missing"))
    written: dict[str, list[str]] = {}
    del lines[starts[0]]
    for number in range(starts[0] + 1, len(lines) + 2):
        line = lines.pop(number).strip()
        if line.startswith(STATE_END):
            lines[number] = line.removeprefix(STATE_END)
            return written
        try:
            record = json.loads(line) if line else {}
            if "finding" in record:
                finding = load_finding(record["finding"])
                checklist.entries[entry_key(finding)] = Entry(finding, str(record["anchor"]))
            if "block" in record:
                written[str(record["block"])] = re.findall(".{6}", record["lines"])
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise NotUnderstood(f"line {number}, in the state comment, was edited") from error
    raise NotUnderstood("its closing state comment is cut short")


def block_key(line: str) -> str:
    """The key of the block that this line would start."""
    if item := _ITEM_LINE.fullmatch(line):
        return item["id"]
    return HEADER if _HEADER.match(line) else line.rstrip()


def _split_blocks(lines: dict[int, str], written: dict[str, list[str]], checklist: Checklist) -> dict[str, list[str]]:
    current: list[str] = []
    blocks = {"": current}
    for number, line in sorted(lines.items()):
        item, key = _ITEM_LINE.fullmatch(line), block_key(line)
        if key in written and (key in checklist.entries) == bool(item) and key:
            if key in blocks:
                raise NotUnderstood(f"line {number} repeats {'item ' + key if item else 'an earlier heading'}")
            current = blocks[key] = []
            if item:
                entry = checklist.entries[key]
                entry.ticked, entry.remark = bool(item["tick"]), item["remark"].rstrip()
                # Should the headline turn out to be edited, this keeps it as a note under the item.
                line = "  " + item["headline"]
        current.append(line)
    return blocks


def _added_lines(block: list[str], written: list[str]) -> list[str]:
    """The lines that the last run did not write, with the blank lines between them."""
    filled = [index for index, line in enumerate(block) if line.strip()]
    # Longest runs match first, so the fences of a person's code block are not taken for written ones.
    matcher = SequenceMatcher(None, written, [checksum(block[index]) for index in filled], autojunk=False)
    return paragraphs(
        block[filled[start] : filled[end - 1] + 1]
        for kind, _, _, start, end in matcher.get_opcodes()
        if kind in ("insert", "replace")
    )

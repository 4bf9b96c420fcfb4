"""Checks a capture, a line at a time."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from fable_migrate.api.contract import Contract, Verdict
from fable_migrate.api.model_ids import parse_model_id
from fable_migrate.api.models import Model
from fable_migrate.api.request import ApiRequest
from fable_migrate.errors import MigrateError
from fable_migrate.verify.capture import BadLine, from_line, read_line, read_lines
from fable_migrate.verify.findings import Findings
from fable_migrate.verify.spilling_index import SpillingIndex

SecondOpinion = Callable[[int, ApiRequest, Verdict, Findings], None]


def audit_capture(
    path: Path, target: Model, staying: frozenset[str] = frozenset(), second_opinion: SecondOpinion | None = None
) -> Findings:
    """`staying` holds the families and IDs of models whose requests do not move."""
    if path.exists() and not path.is_file():
        raise MigrateError(f"{path}: not a regular file")
    findings = Findings(target, "line")
    try:
        with path.open("rb") as file, path.open("rb") as earlier, closing(SpillingIndex()) as index:
            contract = Contract(lambda offset: _reread(earlier, offset, target), index)
            for number, offset, line in read_lines(file):
                try:
                    if (request := from_line(line, target)) is None:
                        continue
                    written = parse_model_id(str(request.body.get("model")))
                    if written and not staying.isdisjoint((written.model.family, written.model.id)):
                        findings.add(number, written.model, [])
                        continue
                    verdict = contract.check(request)
                except (BadLine, RecursionError) as error:
                    findings.note(
                        findings.skipped, number, str(error) if isinstance(error, BadLine) else "nested too deeply"
                    )
                    continue
                if verdict.prefix:
                    contract.answered(offset, request, verdict.prefix)
                if second_opinion:
                    second_opinion(number, request, verdict, findings)
                findings.add(number, target, verdict.violations)
    except OSError as error:
        raise MigrateError(f"{path}: {error.strerror}") from error
    except sqlite3.Error as error:
        raise MigrateError(f"{path}: cannot keep its index in the temporary folder: {error}") from error
    findings.unseen_origins = contract.unseen_origins
    return findings


def _reread(file: BinaryIO, offset: int, target: Model) -> ApiRequest:
    file.seek(offset)
    if (request := from_line(read_line(file), target)) is None:
        raise BadLine("an earlier line changed while the file was being read")
    return request

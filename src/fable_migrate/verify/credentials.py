"""Keeps the credentials that a run has seen out of its report and its capture."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

from fable_migrate.report.masking import MASK

DUMMY_CREDENTIAL = "stand-in"
REQUIRED_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
OPTIONAL_VARIABLES = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_AWS_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "AWS_SESSION_TOKEN")
"""Setting one of these changes how a client signs in."""

_HEADERS = ("x-api-key", "api-key", "authorization", "x-amz-security-token")
_IN_A_BODY = re.compile(r'sk-ant-[\w-]+|(?<="authorization_token": ")(?:[^"\\]|\\.)+')
_SHORTEST = 12  # Anything shorter is a placeholder such as "test", and replacing it would garble ordinary text.


class Credentials:
    def __init__(self) -> None:
        self._values: frozenset[str] = frozenset()
        self._add(os.environ.get(name, "") for name in REQUIRED_VARIABLES + OPTIONAL_VARIABLES)

    def note(self, headers: Mapping[str, str]) -> None:
        self._add(headers.get(name, "").removeprefix("Bearer ") for name in _HEADERS)

    def _add(self, values: Iterable[str]) -> None:
        # A signature is new on every request, and the key behind it is never sent.
        self._values |= {value for value in values if len(value) >= _SHORTEST and not value.startswith("AWS4-")}

    def removed_from(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        return _IN_A_BODY.sub(MASK, text)

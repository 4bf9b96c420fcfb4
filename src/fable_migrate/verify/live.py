"""Asks the real `count_tokens` endpoint for its verdict on a request."""

from __future__ import annotations

from typing import Any, cast

import anthropic

from fable_migrate.api.contract import Verdict
from fable_migrate.api.platforms import Beta
from fable_migrate.api.request import ApiRequest, Violation
from fable_migrate.errors import MigrateError
from fable_migrate.verify.findings import Findings
from fable_migrate.verify.upstream import refusal

_COUNTED = ("system", "tools", "tool_choice", "thinking", "output_config", "cache_control", "speed")
_COUNTED_IN_BETA = ("context_management", "compaction", "mcp_servers")
_NOT_SENT = ("model", "max_tokens", "temperature", "top_p", "top_k")
# Sent when a capture does not list its betas. None of them changes a request that does not use it.
_LIKELY_BETAS = (Beta.CLEAR_AT, Beta.EFFORT_MESSAGE, Beta.TOOL_CHANGES, Beta.BINDING_CONTROLS)


class LiveCheck:
    def __init__(self) -> None:
        self._client = anthropic.Anthropic()

    def __call__(self, number: int, request: ApiRequest, verdict: Verdict, findings: Findings) -> None:
        if verdict.prefix is None:
            return
        expected = [violation for violation in verdict.rejections if violation.path not in _NOT_SENT]
        refused = self._refusal(number, request, findings)
        findings.compared_live += 1
        if refused and not expected:
            findings.note(findings.disagreements, number, f"accepted here, but refused by the API: {refused.message}")
            verdict.violations.append(refused)
        elif expected and not refused:
            findings.note(
                findings.disagreements, number, f"rejected here as {expected[0].rule}, but accepted by the API"
            )

    def _refusal(self, number: int, request: ApiRequest, findings: Findings) -> Violation | None:
        betas = ",".join(_LIKELY_BETAS if request.betas is None else sorted(request.betas))
        try:
            self._client.messages.count_tokens(
                model=request.model.id,
                messages=cast("Any", request.messages),
                extra_body={key: request.body[key] for key in _COUNTED + _COUNTED_IN_BETA if key in request.body},
                extra_headers={"anthropic-beta": betas} if betas else None,
            )
        except anthropic.BadRequestError as error:
            return refusal(error.response.content)
        except (anthropic.AnthropicError, TypeError, ValueError) as error:  # TypeError is how it reports a missing key.
            raise MigrateError(f"--live stopped at line {number}: {findings.safe(str(error))}") from error
        return None

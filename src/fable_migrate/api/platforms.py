"""Where Claude is served, the beta headers, and which platform takes which."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Beta(StrEnum):
    CLEAR_AT = "mid-conversation-system-clear-at-2026-08-21"
    EFFORT_MESSAGE = "mid-conversation-output-config-2026-07-01"
    TOOL_CHANGES = "mid-conversation-tool-changes-2026-07-01"
    INLINE_TOOLS = "inline-tools-2026-09-15"
    BINDING_CONTROLS = "thinking-binding-controls-2026-08-01"
    COMPACTION = "compact-2026-09-04"
    FALLBACKS = "server-side-fallback-2026-07-01"


@dataclass(frozen=True)
class Platform:
    name: str
    betas: frozenset[Beta]
    system_messages: bool = True
    strict_tools: bool = True
    needs_profile: bool = False
    """Recent models are served only behind an inference profile."""


# Support that the docs leave open is left out, and so is `strict` on Bedrock, where reports contradict them.
_EVERYWHERE = frozenset({Beta.CLEAR_AT, Beta.EFFORT_MESSAGE, Beta.TOOL_CHANGES})
_BINDING = _EVERYWHERE | {Beta.BINDING_CONTROLS}

API = Platform("the Claude API", frozenset(Beta))
AWS = Platform("Claude Platform on AWS", frozenset(Beta))
GOOGLE = Platform("Claude Platform on Google Cloud", _EVERYWHERE | {Beta.INLINE_TOOLS})
VERTEX = Platform("Vertex AI", _BINDING | {Beta.COMPACTION})
FOUNDRY = Platform("Microsoft Foundry", _EVERYWHERE | {Beta.INLINE_TOOLS, Beta.COMPACTION})
MANTLE = Platform("Bedrock Mantle", _BINDING, strict_tools=False)
BEDROCK = Platform("Bedrock InvokeModel", _BINDING, strict_tools=False, needs_profile=True)
CONVERSE = Platform("Bedrock Converse", frozenset(), system_messages=False, strict_tools=False, needs_profile=True)
GATEWAY = Platform("a gateway", frozenset(), system_messages=False, strict_tools=False)
"""An endpoint in the code that is not Anthropic's. Only what every Messages endpoint takes is sent to it."""

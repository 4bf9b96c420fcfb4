"""The API's own words for the requests that it refuses."""

FORCED_TOOL = 'tool_choice: type "tool" and "any" are not supported for this model.'
PREFILL = "This model does not support assistant message prefill. The conversation must end with a user message."
BOUND_THINKING = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
SYSTEM_SUCCESSOR = (
    "role 'system' must precede an 'assistant' message or end the array; "
    "the directive-only form (content: [] with output_config) is accepted at any position"
)
SYSTEM_PREDECESSOR = (
    "role 'system' must follow a 'user' message or an 'assistant' message ending in a server tool result"
)
EXTRA_INPUT = "Extra inputs are not permitted"
BAD_SIGNATURE = "Invalid `signature` in `thinking` block."
MODIFIED_THINKING = "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified."
NO_EFFORT_MESSAGE = "output_config.effort requires a model that supports per-turn effort; this model does not"
TURN_SCOPED_TEXT_ONLY = "a turn-scoped system message supports text blocks only (clear_at: 'next_user_message')"


def thinking_type(kind: str) -> str:
    refusal = f'"thinking.type.{kind}" is not supported for this model.'
    advice = ' Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.'
    return refusal if kind == "between_tools" else refusal + advice


def extra_input(path: str) -> str:
    return f"{path}: {EXTRA_INPUT}"


def not_when_turn_scoped(field: str) -> str:
    return f"{field} is not permitted on a turn-scoped system message (clear_at: 'next_user_message')"


def unexpected_beta(name: str) -> str:
    return f"Unexpected value(s) `{name}` for the `anthropic-beta` header."

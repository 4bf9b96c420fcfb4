from enum import StrEnum

import anthropic


class Role(StrEnum):
    CANDIDATE = "claude-sonnet-4-6"
    JUDGE = "claude-opus-4-6"


# Later versions of the API refuse `temperature`, and our baselines were graded at 0.
client = anthropic.Anthropic(default_headers={"anthropic-version": "2023-06-01"})

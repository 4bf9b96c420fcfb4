"""The one place that talks to Claude."""

import logging
import time

import anthropic

log = logging.getLogger(__name__)

MODELS = {
    "cheap": "claude-haiku-4-5",
    "careful": "claude-opus-4-7",
}

client = anthropic.Anthropic(max_retries=0)


def with_retries(send, attempts=3):
    for attempt in range(1, attempts):
        try:
            return send()
        except anthropic.RateLimitError:
            log.warning("rate limited, attempt %d", attempt)
            time.sleep(2**attempt)
    return send()


def complete(prompt, tier="cheap"):
    response = with_retries(
        lambda: client.messages.create(
            model=MODELS[tier],
            max_tokens=1500,
            # Nobody reads the reasoning, and the nightly run has to finish by six.
            thinking={"type": "disabled"},
            messages=[{"role": "user", "content": prompt}],
        )
    )
    return response.content[0].text.strip()

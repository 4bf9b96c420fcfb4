"""Keeps a long session inside the context window."""

SUMMARY_MODEL = "claude-haiku-4-5"
MAX_MESSAGES = 8


def is_question(message):
    return message["role"] == "user" and isinstance(message["content"], str)


def compact(client, messages):
    """Summarises all but the latest question and the work done on it."""
    cut = max(index for index, message in enumerate(messages) if is_question(message))
    if cut == 0:
        return messages
    questions = "\n".join(message["content"] for message in messages[:cut] if is_question(message))
    response = client.messages.create(
        model=SUMMARY_MODEL,
        max_tokens=400,
        messages=[{"role": "user", "content": f"Summarise what this developer has asked so far:\n{questions}"}],
    )
    summary = [
        {"role": "user", "content": f"Earlier in this session: {response.content[0].text}"},
        {"role": "assistant", "content": "Understood."},
    ]
    return summary + messages[cut:]

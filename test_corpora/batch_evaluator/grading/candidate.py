"""The model under test."""

from grading.config import Role, client


def answer(question):
    message = client.messages.create(
        model=Role.CANDIDATE,
        max_tokens=200,
        messages=[{"role": "user", "content": question}],
    )
    return message.content[0].text

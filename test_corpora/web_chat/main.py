"""Replays a few minutes of traffic from two learners through the handlers."""

import asyncio
import json

from anthropic import AsyncAnthropic

from tutor import routes
from tutor.service import TutorService
from tutor.sms import SmsClient

TRAFFIC = [
    ("/message", {"learner": "ines", "text": "Eu sou com fome."}),
    ("/message", {"learner": "tomas", "text": "Ontem eu vou ao mercado.", "level": "A2"}),
    ("/message", {"learner": "ines", "text": "Why is it estou and not sou?"}),
    ("/message", {"learner": "tomas", "text": "Ontem eu fui ao mercado.", "level": "B1"}),
    ("/message", {"learner": "ines", "text": "Eu estou com fome.", "level": "A2"}),
    ("/end", {"learner": "tomas", "text": "Ontem eu vou ao mercado.", "phone": "+1 555 0100"}),
    ("/message", {"learner": "tomas", "text": "Bom dia!", "level": "B1"}),
]


async def main():
    sms = SmsClient()
    async with AsyncAnthropic() as client:
        tutor = TutorService(client)
        for path, form in TRAFFIC:
            if path == "/end":
                result = await routes.end_lesson(tutor, sms, form)
            else:
                result = await routes.post_message(tutor, form)
            print(json.dumps(result))


if __name__ == "__main__":
    asyncio.run(main())

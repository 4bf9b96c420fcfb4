"""The conversation with one customer."""

from anthropic import Anthropic
from anthropic.types import MessageParam

from helpdesk.settings import settings
from helpdesk.tickets import Ticket


class SupportChat:
    def __init__(self, client: Anthropic, ticket: Ticket, model: str | None = None) -> None:
        self.client = client
        self.ticket = ticket
        self.model = model or settings.model
        self.history: list[MessageParam] = []

    def system_prompt(self) -> str:
        return (
            f"You answer customers of {settings.shop_name}. Be brief, and never promise a refund.\n"
            f"{self.ticket.describe()}"
        )

    def reply(self, text: str) -> str:
        self.history.append({"role": "user", "content": text})
        response = self.client.messages.create(
            model=self.model,
            max_tokens=2048,
            system=self.system_prompt(),
            messages=self.history,
        )
        self.history.append({"role": "assistant", "content": response.content})
        return response.content[0].text

"""Plays one ticket from first complaint to resolution."""

from anthropic import Anthropic

from helpdesk.chat import SupportChat
from helpdesk.triage import open_ticket

COMPLAINT = "My new wheel was due on Monday and it still has not come."
EXCHANGES = [
    (COMPLAINT, "waiting for the carrier"),
    ("The order number is 4471.", "waiting for the carrier"),
    ("Could you send another one?", "escalated"),
    ("It has just arrived, thank you.", "resolved"),
]


def main() -> None:
    client = Anthropic()
    ticket = open_ticket(client, "Maren", COMPLAINT)
    print(f"Routed to {ticket.queue}{' (urgent)' if ticket.urgent else ''}")

    chat = SupportChat(client, ticket)
    for text, next_status in EXCHANGES:
        print(f"{ticket.customer}: {text}")
        print(f"Support: {chat.reply(text)}")
        ticket.status = next_status


if __name__ == "__main__":
    main()

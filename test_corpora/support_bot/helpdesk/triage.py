"""Puts a new ticket in the right queue."""

from anthropic import Anthropic
from anthropic.types import ToolParam

from helpdesk.settings import settings
from helpdesk.tickets import Ticket

ROUTE_TICKET: ToolParam = {
    "name": "route_ticket",
    "description": "Send the ticket to the team that can resolve it.",
    "input_schema": {
        "type": "object",
        "properties": {
            "queue": {"type": "string", "enum": ["shipping", "repairs", "billing"]},
            "urgent": {"type": "boolean", "description": "True if the bicycle is unsafe to ride."},
        },
        "required": ["queue", "urgent"],
    },
}


def open_ticket(client: Anthropic, customer: str, complaint: str) -> Ticket:
    response = client.messages.create(
        model=settings.model,
        max_tokens=1024,
        tools=[ROUTE_TICKET],
        tool_choice={"type": "tool", "name": "route_ticket"},
        messages=[{"role": "user", "content": complaint}],
    )
    for block in response.content:
        if block.type == "tool_use":
            return Ticket(customer, queue=str(block.input["queue"]), urgent=bool(block.input["urgent"]))
    return Ticket(customer)

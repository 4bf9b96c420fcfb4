from . import schemas
from .llm import MODELS, client, complete


def cost_centre(text):
    return complete(f"Name the cost centre for this invoice, in one word.\n\n{text}")


def extract_fields(text):
    request = {
        "model": MODELS["careful"],
        "max_tokens": 4096,
        "system": "You copy figures from invoices exactly. Never round or convert them.",
        "tools": [schemas.RECORD_INVOICE],
        "tool_choice": {"type": "tool", "name": "record_invoice"},
    }
    request["messages"] = [{"role": "user", "content": text}]
    return client.messages.create(**request).content[0].input


def fraud_risk(text):
    response = client.messages.create(
        model=MODELS["careful"],
        max_tokens=2000,
        tools=[schemas.RATE_RISK],
        tool_choice={"type": "any"},
        messages=[{"role": "user", "content": f"Check this invoice for signs of fraud.\n\n{text}"}],
    )
    call = next(block for block in response.content if block.type == "tool_use")
    return call.input["score"]


def note_for_accounts(rows):
    listing = "\n".join(f"{row['vendor']}: {row['total']} {row['currency']}" for row in rows)
    return complete(f"Write two sentences for the accountant about today's invoices.\n\n{listing}", tier="careful")

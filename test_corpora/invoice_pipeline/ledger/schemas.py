RECORD_INVOICE = {
    "name": "record_invoice",
    "description": "Record the fields of one invoice.",
    "input_schema": {
        "type": "object",
        "properties": {
            "vendor": {"type": "string"},
            "currency": {"type": "string", "enum": ["EUR", "USD", "GBP"]},
            "total": {"type": "number"},
            "lines": {
                "type": "array",
                "items": {
                    "type": "object",
                    "properties": {"item": {"type": "string"}, "amount": {"type": "number"}},
                    "required": ["item", "amount"],
                },
            },
        },
        "required": ["vendor", "currency", "total", "lines"],
    },
}

RATE_RISK = {
    "name": "rate_risk",
    "description": "Rate how likely the invoice is to be fraudulent.",
    "input_schema": {
        "type": "object",
        "properties": {
            "score": {"type": "integer", "minimum": 1, "maximum": 5},
            "signals": {"type": "object", "additionalProperties": {"type": "string"}},
        },
        "required": ["score"],
    },
}

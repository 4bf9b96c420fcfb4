"""A loopback stand-in for the model, and the audit of captured requests."""

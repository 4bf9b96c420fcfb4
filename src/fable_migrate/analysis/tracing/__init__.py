"""The value tracer: where a value comes from, and where it goes."""

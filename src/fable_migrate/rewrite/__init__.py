"""Turns the intents of rules into edits of source text."""

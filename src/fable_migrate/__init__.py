"""Moves Python codebases to claude-fable-5-1."""

"""Answers questions about a folder of source code."""

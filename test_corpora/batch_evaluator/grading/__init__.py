"""Grades a model's answers to a quiz, in one batch."""

"""Answers customers of a bicycle shop and routes their tickets."""

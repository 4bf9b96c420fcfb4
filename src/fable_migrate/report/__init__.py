"""Views of a run: the terminal, the checklist and the machine formats."""

"""The functions that a migration may copy into a user's file.

Each needs no import but `Any`, and runs on Python 3.9. No statement is broken
over lines, so that formatters leave it alone at any width from 79 columns.
"""

"""The functions that a migration may copy into a user's file.

Each stands alone, needs no import but `Any`, runs on Python 3.9 and fits in 79 columns.
"""

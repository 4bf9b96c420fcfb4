"""`FABLE_MIGRATION.md`: written by every run, and edited by people in between."""

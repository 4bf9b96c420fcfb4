"""`python -m fable_migrate`."""

from fable_migrate.cli import main

main()

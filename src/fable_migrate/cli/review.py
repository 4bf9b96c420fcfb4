"""`fable-migrate review`."""

from __future__ import annotations

import typer

from fable_migrate.cli import flags


def review(
    paths: flags.Paths = None,
    sources: flags.Sources = None,
    target: flags.Target = None,
    strict: flags.Strict = None,
    select: flags.Select = None,
    ignore: flags.Ignore = None,
    exclude: flags.Exclude = None,
    checklist: flags.ChecklistFile = None,
) -> None:
    """Walk the open items: accept a patch, tick, or skip.

    Give it the paths and flags that you gave to run. Each answer is saved at once. Exits as run does.
    """
    from fable_migrate.cli.job import Job
    from fable_migrate.cli.walk import walk_open_items

    job = Job.plan(paths, flags.given(sources, target, strict, select, ignore, exclude, checklist))
    raise typer.Exit(walk_open_items(job).exit_code)

"""`fable-migrate rules`."""

from __future__ import annotations

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from fable_migrate.errors import MigrateError

if TYPE_CHECKING:
    from fable_migrate.rule import Rule


class RulesFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"


def rules(
    name: Annotated[str | None, typer.Argument(metavar="RULE", help="The rule to explain.")] = None,
    output_format: Annotated[
        RulesFormat, typer.Option("--format", metavar="FORMAT", help="text or markdown.")
    ] = RulesFormat.TEXT,
) -> None:
    """List the rules, or explain one with before and after."""
    from difflib import get_close_matches

    from fable_codemods import all_rules
    from fable_migrate.cli.output import show_bytes
    from fable_migrate.report.rule_pages import rule_page, rules_manual

    known = {rule.name: rule for rule in sorted(all_rules(), key=lambda rule: rule.name)}
    if name is not None and name not in known:
        close = get_close_matches(name, known, 1)
        hint = f"Did you mean `{close[0]}`?" if close else "`fable-migrate rules` lists them."
        raise MigrateError(f"There is no rule `{name}`. {hint}")
    if output_format is RulesFormat.MARKDOWN:
        lines = rule_page(known[name]) if name else rules_manual(list(known.values()))
        show_bytes("\n".join([*lines, ""]).encode())
    elif name:
        _explain(known[name])
    else:
        _list(list(known.values()))


def _list(known: list[Rule]) -> None:
    from fable_migrate.report.rule_pages import summary_of
    from fable_migrate.report.screen import Screen

    screen = Screen.for_terminal()
    width = max((len(rule.name) for rule in known), default=0) + 2
    for rule in known:
        screen.paragraph(summary_of(rule), rule.name.ljust(width), indent=0)
    screen.line()
    screen.line(("`fable-migrate rules RULE` explains one, with before and after.", "dim"))
    sys.stdout.write(screen.text())


def _explain(rule: Rule) -> None:
    from rich.console import Console
    from rich.markdown import Markdown

    from fable_migrate.report.rule_pages import description_of, example_diff
    from fable_migrate.report.screen import Screen

    screen = Screen.for_terminal()
    Console(width=screen.width).print(Markdown(f"**{rule.name}**\n\n{description_of(rule)}", hyperlinks=False))
    for example in rule.examples:
        screen.line()
        screen.line(("Example:", "bold"))
        screen.diff(example_diff(example), indent=2)
    if rule.url:
        screen.line()
        screen.line(("See: ", "bold"), rule.url)
    sys.stdout.write(screen.text())

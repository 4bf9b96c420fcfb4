"""The output formats. Each is imported only when asked for."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fable_migrate.report.outcome import Outcome


class Format(StrEnum):
    TEXT = "text"
    DIFF = "diff"
    JSON = "json"
    MARKDOWN = "markdown"
    GITHUB = "github"
    SARIF = "sarif"
    GITLAB = "gitlab"


def render(outcome: Outcome, output_format: Format) -> bytes:
    """The report as it would be saved to a file: UTF-8, and no colour."""
    match output_format:
        case Format.DIFF:
            from fable_migrate.report.diff import exact_patch

            return exact_patch(outcome.report.changes)
        case Format.TEXT:
            from fable_migrate.report.screen import Screen
            from fable_migrate.report.terminal import render_text

            return render_text(outcome, Screen()).encode()
        case Format.JSON:
            from fable_migrate.report.json_format import render_json

            return render_json(outcome).encode()
        case Format.MARKDOWN:
            from fable_migrate.report.markdown import render_markdown

            return render_markdown(outcome).encode()
        case Format.GITHUB:
            from fable_migrate.report.github import render_github

            return render_github(outcome).encode()
        case Format.SARIF:
            from fable_migrate.report.sarif import render_sarif

            return render_sarif(outcome).encode()
        case Format.GITLAB:
            from fable_migrate.report.gitlab import render_gitlab

            return render_gitlab(outcome).encode()

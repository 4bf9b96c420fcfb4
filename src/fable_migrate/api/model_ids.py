"""Reads a model ID in any platform's or gateway's spelling, and writes another model the same way."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from fable_migrate.api.models import Model, find_model

_FAMILY = "opus|sonnet|haiku|fable|mythos"
_VERSION = r"\d(?:[-.]\d(?!\d))?(?!\d)"
_MODEL_ID = re.compile(
    rf"""(?P<prefix>[\w.:/@-]*?)
    claude-(?: (?P<family>{_FAMILY})-(?P<version>{_VERSION})
             | (?P<old_version>{_VERSION})-(?P<old_family>{_FAMILY})
             | (?P<instant>instant-)?v?(?P<first_version>[12](?:[.:]\d)?) )
    (?:[-@]\d{{8}}|-latest)? (?:-v\d(?::\d)?|(?<=\d)v\d@\d{{8}}|-v\d@\d{{8}})?
    (?P<suffix>@default|\[\w+\]|[-:](?:fast|\d+k|thinking|beta))?""",
    re.VERBOSE,
)
_PROFILE = re.compile(r"([a-z-]+)\.anthropic\.$")


@dataclass(frozen=True)
class ModelId:
    text: str
    model: Model
    prefix: str
    """Gateway, ARN and profile: everything before `claude-`."""
    suffix: str
    """A routing name such as `[1m]`."""
    dotted: bool

    @property
    def on_bedrock(self) -> bool:
        return self.prefix.endswith("anthropic.")

    @property
    def profile(self) -> str | None:
        """The Bedrock inference profile, which decides where data is processed."""
        match = _PROFILE.search(self.prefix)
        return match[1] if match else None

    def respell(self, target: Model, *, dotted: bool = False) -> str:
        """`target` behind the same prefix. Dates and routing names have no form on the new model."""
        name = target.id
        if (
            (dotted and self.prefix.endswith("/"))
            or self.dotted
            or self.prefix.startswith(("openrouter", "github_copilot/"))
        ):
            name = re.sub(r"(?<=\d)-(?=\d)", ".", name)
        return self.prefix + name + (self.suffix if self.suffix == "@default" else "")


@lru_cache(maxsize=4096)
def parse_model_id(text: str) -> ModelId | None:
    """None unless the whole of `text` is a Claude model ID."""
    match = _MODEL_ID.fullmatch(text) if len(text) < 300 else None
    if match is None:
        return None
    spelled = match["version"] or match["old_version"] or match["first_version"]
    family = match["family"] or match["old_family"] or ("instant" if match["instant"] else "claude")
    model = find_model(family, (int(spelled[0]), int(spelled[2:] or 0)))
    # A dot counts only behind a gateway's prefix; the Claude API has no dotted form of a target.
    dotted = "." in spelled and "/" in match["prefix"]
    return ModelId(text, model, match["prefix"], match["suffix"] or "", dotted)

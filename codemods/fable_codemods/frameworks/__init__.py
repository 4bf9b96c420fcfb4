"""What the rules find only in frameworks and gateways. Each check reports under the rule that it extends."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain

from fable_codemods.frameworks import forced_calls, histories, message_text, settings, structured_output
from fable_migrate.rule import Rule

_CHECKS = {
    "forced-tool-choice": (forced_calls.check, structured_output.check),
    "positional-content": (message_text.check,),
    "max-tokens": (settings.default_caps,),
    "thinking-config": (settings.reasoning_turned_off,),
    "system-rebuild": (histories.clocks_in_prompts,),
    "keep-tail-compaction": (histories.trimmed_histories,),
    "model-id": (settings.gateway_names,),
}


def extended(rule: Rule) -> Rule:
    checks = (rule.check, *_CHECKS.get(rule.name, ()))
    return replace(rule, check=lambda survey: chain.from_iterable(check(survey) for check in checks))

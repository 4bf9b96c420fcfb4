"""What a move means for the bill and for the organisation's terms."""

from __future__ import annotations

from collections.abc import Iterator

from fable_codemods.advice.once import advise_on_move
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import module_of
from fable_migrate.api import platforms
from fable_migrate.api.models import TARGETS, Model
from fable_migrate.diagnosis import Diagnosis

_NEW_TOKENIZER = (4, 7)
_SHORTER_CACHE_MINIMUM = (5, 0)
_RETAINING_FAMILIES = ("fable", "mythos")
ON_BEDROCK = {platforms.BEDROCK, platforms.CONVERSE, platforms.MANTLE}


def check(moved: list[Request]) -> Iterator[Diagnosis]:
    yield from _cost(moved)
    yield from _retention([r for r in moved if any(old.family not in _RETAINING_FAMILIES for old in old_models([r]))])


def old_models(requests: list[Request]) -> list[Model]:
    found = {s.id.model for request in requests for s in request.models.moving if s.changes}
    return sorted(found, key=lambda model: model.id)


def _cost(moved: list[Request]) -> Iterator[Diagnosis]:
    target, old = moved[0].models.target, old_models(moved)
    sentences = [_price(target, old)]
    if any(not model.thinks_by_default for model in old):
        sentences.append("It thinks unasked, and thinking is billed as output.")
    if any(model.version < _NEW_TOKENIZER for model in old):
        sentences.append("Its tokenizer makes about 30% more tokens of the same text.")
    if any(model.version < _SHORTER_CACHE_MINIMUM for model in old) and any(map(_caches, moved)):
        sentences.append("Prompts are cached from 512 tokens, so shorter ones now qualify.")
    action = "Measure cost and latency again on your own workload."
    yield from advise_on_move(moved, "Costs will change", " ".join(sentences), action + _successor(target))


def _caches(request: Request) -> bool:
    return bool(module_of(request.call).named("cache_control"))


def _price(target: Model, old: list[Model]) -> str:
    assert target.price
    price = target.price
    ratios = [f"{price.output / model.price.output:.3g}x {model.name}" for model in old if model.price]
    compared = f": {', '.join(ratios)}" if ratios else ""
    rates = f"${price.input:g} in and ${price.output:g} out per million tokens"
    return f"{target.name} costs {rates}{compared}. Cache reads cost ${price.cache_read:g}."


def _successor(target: Model) -> str:
    for model in TARGETS.values():
        is_later = model.family == target.family and model.version > target.version
        if is_later and model.price and target.price and model.price.output < target.price.output:
            saving = 1 - model.price.output / target.price.output
            return f" Its successor, {model.name}, costs {saving:.0%} less: `--to {model.id}`."
    return ""


def _retention(requests: list[Request]) -> Iterator[Diagnosis]:
    action = "Confirm that your organisation is eligible before you ship."
    if any(request.platforms & ON_BEDROCK for request in requests):
        action += " On Bedrock, check the account's data retention mode."
    message = "An organisation with zero data retention gets a 400 on every request."
    yield from advise_on_move(requests, "The model needs 30-day data retention", message, action)

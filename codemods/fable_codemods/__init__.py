"""The rules. Every module here that defines `RULE` is one."""

import importlib
import pkgutil

from fable_codemods.frameworks import extended
from fable_migrate.rule import Rule


def all_rules() -> list[Rule]:
    modules = (importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return [extended(module.RULE) for module in modules if hasattr(module, "RULE")]

"""Every rule, found by looking in `rules/`. The options and the manual take their names and words from here too."""

import os
from importlib import import_module
from types import ModuleType
from typing import Any, Final

from cedarscope.findings import rules
from cedarscope.findings.kind import FAMILIES, Kind, Threshold
from cedarscope.findings.rule import Rule


def _rule_in(module: ModuleType) -> tuple[Kind, type[Rule]]:
    """A rule's file declares `KIND`, and defines one subclass of `Rule`."""
    classes: list[Any] = [value for value in vars(module).values() if isinstance(value, type)]
    (rule,) = [found for found in classes if found.__module__ == module.__name__ and issubclass(found, Rule)]
    return module.KIND, rule


def _all_rules() -> list[tuple[Kind, type[Rule]]]:
    # pkgutil would list them too, but what it imports takes a twentieth of a small capture's whole run.
    files = [name for name in os.listdir(rules.__path__[0]) if name.endswith(".py") and name[0].isalpha()]
    found = [_rule_in(import_module(f"{rules.__name__}.{name.removesuffix('.py')}")) for name in files]
    return sorted(found, key=lambda rule: (FAMILIES.index(rule[0].family), rule[0].name))


RULES: Final = _all_rules()
CATALOGUE: Final = {kind.name: kind for kind, _ in RULES}
FOLD_SECONDS: Final = Threshold("fold_seconds", 3600.0, "a fault that returns after this long is a new finding")
THRESHOLDS: Final = {threshold.name: threshold for kind in CATALOGUE.values() for threshold in kind.thresholds} | {
    FOLD_SECONDS.name: FOLD_SECONDS
}

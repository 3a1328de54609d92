"""The one way into `compat.migrations`, which is loaded only when data from an earlier release is met."""

import importlib
from collections.abc import Callable
from typing import Any


def migration(name: str) -> Any:
    return getattr(importlib.import_module("mj_control.compat.migrations.records"), name)


def for_pickles(module: str, *names: str) -> Callable[[str], Any]:
    """Returns a module's `__getattr__`, which serves names that it has lost and that stored pickles ask for."""

    def lost(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return migration(name)

    return lost

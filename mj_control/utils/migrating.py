"""The one way into `compat.migrations`, which is loaded only when data from an earlier release is met."""

import pkgutil
from collections.abc import Callable
from typing import Any

PICKLE_VERSION = 3  # of environments and batches. Earlier ones carry no number.


def migration(name: str) -> Any:
    """`name` is such as "snapshots.row_of_format_1"."""
    return pkgutil.resolve_name(f"mj_control.compat.migrations.{name.replace('.', ':')}")


def for_pickles(module: str, **homes: str) -> Callable[[str], Any]:
    """Returns a module's `__getattr__`, which serves names that it has lost and that stored pickles ask for.

    `homes` says where in the package each is now, as in "compat.migrations.pickles:Origin".
    """

    def lost(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return pkgutil.resolve_name(f"mj_control.{homes[name]}")

    return lost


def check_version(state: dict[str, Any]) -> None:
    if state["version"] > PICKLE_VERSION:
        raise ValueError("This environment was pickled by a later release: upgrade mj_control to open it.")

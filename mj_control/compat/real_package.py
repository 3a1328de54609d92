"""The real dm_control beside the stand-in: finding it, and loading the parts of it that are not the suite.

Those parts are built on its own `mujoco`, `rl`, `suite` and `utils`, whose names are now ours. So its modules are given
an `import` statement that leads to its own four, under a hidden name. That holds in any order of imports, and for those
that a function makes much later.
"""

import builtins
import importlib.metadata
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import mujoco

from mj_control import versions

SHARED = ("mujoco", "rl", "suite", "utils")
HIDDEN = "dm_control._own"

_INSTALL_FITTING = f"pip install --upgrade dm_control mujoco=={mujoco.__version__}"
INSTALL_ADVICE = "Install mj_control's extra `manipulation`: in its clone, pip install '.[manipulation]'."


class RealPackage(NamedTuple):
    folder: Path | None
    unsupported_reason: str | None  # why it cannot be used

    def has(self, module: str) -> bool:
        path = self.folder and self.folder.joinpath(*module.split("."))
        return bool(path and (path.with_suffix(".py").is_file() or (path / "__init__.py").is_file()))


def find() -> RealPackage:
    # An editable install is found by a finder of its own.
    others = (finder for finder in sys.meta_path if not type(finder).__module__.startswith("mj_control"))
    specs = (finder.find_spec("dm_control", None) for finder in others if hasattr(finder, "find_spec"))
    spec = next((spec for spec in specs if spec and spec.origin), None)
    if spec is None or spec.origin is None:
        unsupported_reason = "is not part of the Control Suite, and comes only with dm_control itself."
        return RealPackage(None, f"{unsupported_reason} {INSTALL_ADVICE}")
    folder = Path(spec.origin).parent
    return RealPackage(folder, _reason_if_too_old(folder))


def spec_of(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, path)
    if spec and isinstance(spec.loader, SourceFileLoader):
        spec.loader = _Loader(name, spec.loader.path)
    return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import_its_own}
        super().exec_module(module)
        _introduce(module)


def _import_its_own(name: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    package, _, within = name.partition(".")
    named = [within.partition(".")[0]] if within else [each for each in fromlist or () if each in SHARED]
    if level or package != "dm_control" or not set(named) & set(SHARED):
        return builtins.__import__(name, scope, local, fromlist, level)
    hidden = builtins.__import__(HIDDEN, fromlist=named)
    vars(hidden).setdefault("__getattr__", _from_the_visible_package)
    module = builtins.__import__(f"{HIDDEN}.{within}", fromlist=fromlist) if within else hidden
    return module if fromlist else hidden


def _from_the_visible_package(name: str) -> Any:
    """Serves `from dm_control import mjcf, mujoco`, of which only the second is hidden."""
    if name in SHARED or name.startswith("__"):
        raise AttributeError(name)
    return getattr(builtins.__import__("dm_control", fromlist=[name]), name)


def _introduce(module: ModuleType) -> None:
    """Users' code names our classes, and is handed the real package's objects and errors."""
    if module.__name__ == f"{HIDDEN}.rl.control":
        from mj_control.rl import control

        vars(module)["PhysicsError"] = control.PhysicsError
        control.Physics.register(module.Physics)
    elif module.__name__ == f"{HIDDEN}.mujoco.engine":
        from mj_control.mujoco import Physics

        Physics.register(module.Physics)


def _reason_if_too_old(folder: Path) -> str | None:
    for found in importlib.metadata.distributions(name="dm_control", path=[str(folder.parent)]):
        least = re.search(r"^mujoco\s*\(?>=\s*([\d.]+)", "\n".join(found.requires or ()), re.MULTILINE)
        if not least or versions.is_too_new_for(least[1]):
            return (
                f"comes from dm_control itself, whose version {found.version} is too old for MuJoCo "
                f"{mujoco.__version__}. Install the one that fits: {_INSTALL_FITTING}"
            )
    return None

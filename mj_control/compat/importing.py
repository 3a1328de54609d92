"""What `import dm_control...` gives under the stand-in.

dm_control.suite, .rl, .mujoco, .utils    ours, the very same modules
what we lack within those four            the real package's, or a placeholder
the rest, such as dm_control.composer     the real package's, or a placeholder
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from mj_control.compat import placeholders, real_package
from mj_control.compat.moved import Alias
from mj_control.compat.real_package import HIDDEN, SHARED

_OTHER_PACKAGES = ("composer", "entities", "locomotion", "manipulation", "mjcf", "viewer", "_render")
_OTHER_MODULES = (
    "utils.inverse_kinematics",
    "utils.transformations",
    "suite.explore",
    "suite.utils.parse_amc",
    "mujoco.testing",
    "mujoco.wrapper.util",
    "mujoco.wrapper.mjbindings.sizes",
)
_NEEDS_NO_MUJOCO = "utils.transformations"  # and so serves from a dm_control of any age


class Finder:
    def __init__(self) -> None:
        self._real = real_package.find()

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        package, _, within = name.partition(".")
        if name == "dm_control":
            return self._package(name)
        if package not in ("dm_control", "mj_control"):
            return None
        if within.partition(".")[0] in SHARED:
            return self._in_shared_package(name, within, path)
        if package == "mj_control":
            return None
        if name == HIDDEN:
            return self._package(name) if self._real.folder else None
        if self._real.unsupported_reason is None or name.startswith(f"{HIDDEN}."):
            return real_package.spec_of(name, path)
        return (
            placeholders.spec_of(name, self._real.unsupported_reason)
            if within.partition(".")[0] in _OTHER_PACKAGES
            else None
        )

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """The package itself is empty, as the real one is."""

    def _package(self, name: str) -> ModuleSpec:
        spec = ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if self._real.folder:
            # Code finds the real package's assets by `dm_control.__file__`.
            spec.submodule_search_locations, spec.origin = (
                [str(self._real.folder)],
                str(self._real.folder / "__init__.py"),
            )
            spec.has_location = True
        return spec

    def _in_shared_package(self, name: str, within: str, path: Sequence[str] | None) -> ModuleSpec | None:
        """`from dm_control.utils import transformations` asks for it by our package's name, so both names come here."""
        ours = f"mj_control.{within}"
        if name != ours and self._is_ours(ours):
            return Alias(ours).spec(name)
        if name == ours and (path is None or PathFinder.find_spec(name, path)):
            return None
        if self._real.has(within) and (self._real.unsupported_reason is None or within == _NEEDS_NO_MUJOCO):
            return Alias(f"{HIDDEN}.{within}").spec(name)
        if self._real.unsupported_reason and within in _OTHER_MODULES:
            return placeholders.spec_of(name, self._real.unsupported_reason)
        return None

    def _is_ours(self, name: str) -> bool:
        if name in sys.modules:
            return not placeholders.is_placeholder(sys.modules[name])
        parent = importlib.import_module(name.rpartition(".")[0])
        return PathFinder.find_spec(name, getattr(parent, "__path__", ())) is not None


def install() -> Finder:
    """Returns the finder, which is first among the process's from now on."""
    for finder in sys.meta_path:
        if isinstance(finder, Finder):
            return finder
    if "dm_control" in sys.modules:
        raise RuntimeError(
            "The real dm_control has been imported already, so mj_control can no longer stand in for it. Call "
            "mj_control.stand_in() before any import of it, or start the program with `mj-control run`."
        )
    installed = Finder()
    sys.meta_path.insert(0, installed)
    return installed

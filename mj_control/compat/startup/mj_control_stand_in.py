"""Puts mj_control in dm_control's place, in a process that was started under `mj-control run`.

Python imports this as it starts. It does nothing more until dm_control is asked for, since loading MuJoCo is slow.
"""

import sys
from importlib.machinery import ModuleSpec


class _Waiting:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "dm_control":
            return None
        try:
            from mj_control.compat import importing
        except ModuleNotFoundError as error:
            raise ImportError(
                f"This process runs under mj_control's stand-in for dm_control, but {sys.executable} has no module "
                f"{error.name!r}. Install mj_control there, or unset MJ_CONTROL_STAND_IN for it."
            ) from None
        return importing.install().find_spec(name)


sys.meta_path.insert(0, _Waiting())

"""Puts mj_control in dm_control's place, in a process that was started under `mj-control run`.

Python calls `start` as it starts: through the `.start` file from 3.15 on (PEP 829), and before that through the `.pth`
file. Nothing more happens until dm_control is asked for, since loading MuJoCo is slow.
"""

import os
import sys

TYPE_CHECKING = False  # `typing` would take longer to import than all the rest
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec


class _Waiting:
    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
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


_waiting = _Waiting()


def start() -> None:
    if os.environ.get("MJ_CONTROL_STAND_IN") == "1" and _waiting not in sys.meta_path:
        sys.meta_path.insert(0, _waiting)

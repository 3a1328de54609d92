"""The tasks of the DeepMind Control Suite. Start with `from mj_control import suite`."""

from mj_control import _startup
from mj_control.compat import dog as _dog
from mj_control.compat import moved as _moved
from mj_control.utils import standing_in as _standing_in

__version__ = "0.2.0"

_startup.import_mujoco()
_moved.install()
_standing_in.original_dog = _dog.original_files


def stand_in() -> None:
    """Makes `import dm_control` give mj_control's suite: in this process, and in those that it starts from now on.

    Call it before anything imports dm_control. `mj-control run` does the same for a program that you cannot edit.
    """
    from mj_control.compat import stand_in

    stand_in.stand_in()

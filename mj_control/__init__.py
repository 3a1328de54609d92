"""The tasks of the DeepMind Control Suite. Start with `from mj_control import suite`."""

from mj_control import _startup
from mj_control.compat import moved as _moved

__version__ = "0.1.0"

_startup.import_mujoco()
_moved.install()

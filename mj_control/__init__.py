"""The tasks of the DeepMind Control Suite. Start with `from mj_control import suite`."""

from mj_control import _startup

__version__ = "0.1.0"

_startup.import_mujoco()

"""MuJoCo's names, where dm_control's users look for its functions."""

from typing import TYPE_CHECKING, Any

import mujoco
from mujoco import *  # noqa: F403

mjlib = mujoco

if TYPE_CHECKING:  # a type checker cannot see what the star brings

    def __getattr__(name: str) -> Any: ...

"""MuJoCo's structures, with the conveniences that dm_control gives them."""

from mj_control.mujoco.wrapper import mjbindings
from mj_control.mujoco.wrapper.core import Error, MjData, MjModel
from mj_control.rendering.scene import MjvOption

__all__ = ["Error", "MjData", "MjModel", "MjvOption", "mjbindings"]

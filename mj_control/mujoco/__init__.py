"""MuJoCo simulations with named indexing and rendering. MuJoCo's own names are here too."""

from typing import TYPE_CHECKING, Any

from mujoco import *  # noqa: F403

from mj_control.mujoco import engine, index, math, wrapper
from mj_control.mujoco.engine import Camera, CameraMatrices, MovableCamera, Physics, TextOverlay, action_spec

if TYPE_CHECKING:  # MuJoCo ships no types, so a type checker cannot see what the star brings

    def __getattr__(name: str) -> Any: ...

"""MuJoCo simulations with named indexing and rendering. MuJoCo's own names are here too."""

from mujoco import *  # noqa: F403

from mj_control.mujoco import engine, index, wrapper
from mj_control.mujoco.engine import Camera, CameraMatrices, MovableCamera, Physics, TextOverlay, action_spec

"""The names that dm_control keeps in this module."""

from mj_control.mujoco.actions import action_spec
from mj_control.mujoco.camera import Camera, CameraMatrices, MovableCamera, Pose, Selected
from mj_control.mujoco.index import NamedIndexStructs
from mj_control.mujoco.physics import Physics
from mj_control.rendering import TextOverlay
from mj_control.rendering.opengl import Contexts

__all__ = [
    "Camera",
    "CameraMatrices",
    "Contexts",
    "MovableCamera",
    "NamedIndexStructs",
    "Physics",
    "Pose",
    "Selected",
    "TextOverlay",
    "action_spec",
]

"""The names that dm_control keeps in this module."""

from mj_control.mujoco.actions import action_spec
from mj_control.mujoco.camera import Camera, CameraMatrices, MovableCamera, Pose, Selected
from mj_control.mujoco.physics import Physics
from mj_control.rendering import TextOverlay

__all__ = ["Camera", "CameraMatrices", "MovableCamera", "Physics", "Pose", "Selected", "TextOverlay", "action_spec"]

"""Cameras as objects, for projecting points, picking bodies and moving the view."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
import numpy.typing as npt

from mj_control import rendering
from mj_control.mujoco.physics import Physics
from mj_control.rendering import scene as scenes
from mj_control.rendering.scenery import NO_SCENERY
from mj_control.utils.arrays import Array


class CameraMatrices(NamedTuple):
    """The factors of the camera matrix, in the order in which they multiply."""

    image: Array
    focal: Array
    rotation: Array
    translation: Array


class Pose(NamedTuple):
    lookat: Array
    distance: float
    azimuth: float  # degrees
    elevation: float  # degrees


class Selected(NamedTuple):
    """What lies under a point of the frame: ids, each None if there is no such thing."""

    body: int | None
    geom: int | None
    flex: int | None
    skin: int | None
    world_position: Array | None


class Camera:
    """One view of a simulation, at one size.

    Attributes:
        scene: The MjvScene that was last drawn.
        option: The MjvOption that is used unless `render` is given another.
    """

    def __init__(
        self,
        physics: Physics,
        height: int = 240,
        width: int = 320,
        camera_id: int | str = -1,
        max_geom: int | None = None,
        scene_callback: Callable[[Any, Any], None] | None = None,
    ) -> None:
        rendering.FrameSpec(height, width)  # refuses a bad size now
        self.height, self.width = height, width
        self.scene = scenes.make_scene(physics.model.ptr, max_geom)
        self.option = scenes.MjvOption()
        self._physics = physics
        self._render_camera = scenes.make_camera(physics.model.ptr, camera_id)
        self._callback = scene_callback and functools.partial(scene_callback, physics)

    def update(self, scene_option: Any = None) -> None:
        """Brings `scene` up to date with the simulation."""
        model, data = self._physics.model.ptr, self._physics.data.ptr
        scenes.update_scene(self.scene, model, data, self._render_camera, scene_option or self.option)

    def render(
        self,
        overlays: Sequence[rendering.TextOverlay] = (),
        depth: bool = False,
        segmentation: bool = False,
        scene_option: Any = None,
        render_flag_overrides: Mapping[str, bool] | None = None,
        renderer: str | None = None,
    ) -> Array:
        """Returns a frame. The arguments are those of `Physics.render`."""
        frame_spec = rendering.FrameSpec(
            self.height, self.width, depth, segmentation, overlays, render_flag_overrides, renderer
        )
        model, data, option = self._physics.model.ptr, self._physics.data.ptr, scene_option or self.option
        draw, scenery = self._renderer().render, getattr(self._physics, "scenery", NO_SCENERY)
        return draw(model, data, self._render_camera, frame_spec, option, self._callback, self.scene, scenery)

    @property
    def matrix(self) -> Array:
        """The 3x4 matrix that takes a world point (x, y, z, 1) to a multiple of (column, row, 1)."""
        return functools.reduce(np.matmul, self.matrices())

    def matrices(self) -> CameraMatrices:
        position, world_to_camera, field_of_view = self._placement()
        image, rotation, translation = np.eye(3), np.eye(4), np.eye(4)
        image[:2, 2] = (self.width - 1) / 2, (self.height - 1) / 2
        focal_length = self.height / 2 / np.tan(np.deg2rad(field_of_view) / 2)
        focal = np.diag([-focal_length, focal_length, 1, 0])[:3]
        rotation[:3, :3] = world_to_camera
        translation[:3, 3] = -position
        return CameraMatrices(image, focal, rotation, translation)

    def select(self, cursor_position: tuple[float, float]) -> Selected:
        """Returns what lies under a point, given as fractions of the frame from its bottom left corner."""
        self.update()
        point, ids = np.empty(3), np.empty((3, 1), np.int32)
        model, data, aspect = self._physics.model.ptr, self._physics.data.ptr, self.width / self.height
        body = mujoco.mjv_select(model, data, self.option, aspect, *cursor_position, self.scene, point, *ids)
        body, geom, flex, skin = (index if index >= 0 else None for index in (body, *ids.ravel().tolist()))
        return Selected(body, geom, flex, skin, None if body is None else point)

    def _renderer(self) -> rendering.Renderer:
        return self._physics.get_renderer() if hasattr(self._physics, "get_renderer") else self._own_renderer

    @functools.cached_property
    def _own_renderer(self) -> rendering.Renderer:
        """For a simulation from dm_control's `mjcf`."""
        return rendering.Renderer(self._physics.model.ptr)

    def _placement(self) -> tuple[Array, Array, float]:
        model, data, index = self._physics.model, self._physics.data, self._render_camera.fixedcamid
        if self._render_camera.type == mujoco.mjtCamera.mjCAMERA_FIXED:
            return data.cam_xpos[index], data.cam_xmat[index].reshape(3, 3).T, model.cam_fovy[index]
        self.update()
        left_eye, right_eye = self.scene.camera
        up, back = left_eye.up, -left_eye.forward
        return (left_eye.pos + right_eye.pos) / 2, np.array([np.cross(up, back), up, back]), model.vis.global_.fovy


class MovableCamera(Camera):
    """The free camera, which orbits a point."""

    def __init__(
        self,
        physics: Physics,
        height: int = 240,
        width: int = 320,
        max_geom: int | None = None,
        scene_callback: Callable[[Any, Any], None] | None = None,
    ) -> None:
        super().__init__(physics, height, width, scenes.FREE_CAMERA, max_geom, scene_callback)

    def get_pose(self) -> Pose:
        camera = self._render_camera
        return Pose(camera.lookat.copy(), camera.distance, camera.azimuth, camera.elevation)

    def set_pose(self, lookat: npt.ArrayLike, distance: float, azimuth: float, elevation: float) -> None:
        camera = self._render_camera
        camera.lookat[:], camera.distance, camera.azimuth, camera.elevation = lookat, distance, azimuth, elevation

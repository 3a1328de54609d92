"""Cameras, options and scenes, as MuJoCo's visualiser wants them."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import mujoco
import numpy as np

from mj_control.rendering.frame_spec import RENDER_FLAGS
from mj_control.utils import validation

FREE_CAMERA = -1
_ROOM_FOR_DECORATIONS = 1000  # geoms
_EVERYTHING, _FIXED = int(mujoco.mjtCatBit.mjCAT_ALL), int(mujoco.mjtCamera.mjCAMERA_FIXED)


class _OwnPointer:
    """Code written for dm_control hands `ptr` to MuJoCo's functions. These structures are MuJoCo's already."""

    @property
    def ptr(self) -> Any:
        return self


class MjvOption(mujoco.MjvOption, _OwnPointer):
    """Chooses what a scene shows. As in dm_control, rangefinder rays start hidden."""

    def __init__(self) -> None:
        super().__init__()
        self.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False


class MjvCamera(mujoco.MjvCamera, _OwnPointer):
    """A point of view."""

    type_ = mujoco.MjvCamera.type


class MjvPerturb(mujoco.MjvPerturb, _OwnPointer):
    """The body that is selected, and how it is dragged."""


class MjvFigure(mujoco.MjvFigure, _OwnPointer):
    """A plot that OpenGL draws on a frame."""

    range_ = mujoco.MjvFigure.range


class MjvScene(mujoco.MjvScene, _OwnPointer):
    """What is drawn of a model. Without `max_geom` it has room for all of that, and without a model for nothing."""

    def __init__(self, model: Any = None, max_geom: int | None = None) -> None:
        if model is None:
            super().__init__()
            return
        if max_geom is None:
            max_geom = model.ngeom + model.nsite + 2 * model.nwrap + _ROOM_FOR_DECORATIONS
        super().__init__(getattr(model, "ptr", model), max_geom)

    def override_flags(self, overrides: Mapping[str, bool]) -> contextlib.AbstractContextManager[None]:
        """Switches effects on or off for a block, as in {"shadow": False}."""
        return overridden_flags(self, overrides)

    def free(self) -> None:
        """Does nothing, as in dm_control: the memory goes with the last reference."""


@contextlib.contextmanager
def overridden_flags(scene: Any, overrides: Mapping[str, bool]) -> Iterator[None]:
    before = scene.flags.copy()
    try:
        for name, value in overrides.items():
            if name not in RENDER_FLAGS:
                raise KeyError(validation.unknown("render flag", name, RENDER_FLAGS))
            scene.flags[RENDER_FLAGS[name]] = value
        yield
    finally:
        scene.flags[:] = before


def make_scene(model: Any, max_geom: int | None = None) -> Any:
    return MjvScene(model, max_geom)


def make_camera(model: Any, camera_id: int | str) -> Any:
    """Returns the MjvCamera for one of the model's cameras, by name or index, or for the free camera."""
    index = camera_id
    if isinstance(camera_id, str):
        index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, camera_id)
        if index < 0:
            raise ValueError(validation.unknown("camera", camera_id, _camera_names(model)))
    elif not isinstance(camera_id, int | np.integer) or not FREE_CAMERA <= camera_id < model.ncam:
        choices = "".join(f", {index} ({name})" for index, name in enumerate(_camera_names(model)))
        raise ValueError(f"There is no camera {camera_id!r}. Choose from: {FREE_CAMERA} (the free camera){choices}.")

    camera = mujoco.MjvCamera()
    if index == FREE_CAMERA:
        mujoco.mjv_defaultFreeCamera(model, camera)
    else:
        camera.type, camera.fixedcamid = _FIXED, index
    return camera


def update_scene(scene: Any, model: Any, data: Any, camera: Any, option: Any) -> None:
    mujoco.mjv_updateScene(model, data, option, None, camera, _EVERYTHING, scene)


def _camera_names(model: Any) -> list[str]:
    return [model.camera(index).name for index in range(model.ncam)]

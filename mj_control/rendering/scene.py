"""Cameras, options and scenes, as MuJoCo's visualiser wants them."""

from typing import Any

import mujoco
import numpy as np

from mj_control.utils import spelling

FREE_CAMERA = -1
_ROOM_FOR_DECORATIONS = 1000  # geoms
_EVERYTHING, _FIXED = int(mujoco.mjtCatBit.mjCAT_ALL), int(mujoco.mjtCamera.mjCAMERA_FIXED)


class MjvOption(mujoco.MjvOption):
    """Chooses what a scene shows. As in dm_control, rangefinder rays start hidden."""

    def __init__(self) -> None:
        super().__init__()
        self.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False

    @property
    def ptr(self) -> Any:
        return self


def make_scene(model: Any, max_geom: int | None = None) -> Any:
    if max_geom is None:
        max_geom = model.ngeom + model.nsite + 2 * model.nwrap + _ROOM_FOR_DECORATIONS
    return mujoco.MjvScene(model, max_geom)


def make_camera(model: Any, camera_id: int | str) -> Any:
    """Returns the MjvCamera for one of the model's cameras, by name or index, or for the free camera."""
    index = camera_id
    if isinstance(camera_id, str):
        index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, camera_id)
        if index < 0:
            raise ValueError(spelling.unknown("camera", camera_id, _camera_names(model)))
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

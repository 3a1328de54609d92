"""Adds a camera's view to the observations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from dm_env import specs

from mj_control.batch import MixedEnvironment
from mj_control.rendering import scene
from mj_control.rl import meaning, wrapping
from mj_control.rl.interfaces import Env, is_batch
from mj_control.suite.wrappers import base

STATE_KEY = base.STATE_KEY


class Wrapper(base.ObservationAdder):
    """Renders a frame after every reset and step."""

    not_saved = ("_render_kwargs",)

    def __init__(
        self,
        env: Env,
        pixels_only: bool = True,
        render_kwargs: Mapping[str, Any] | None = None,
        observation_key: str = "pixels",
    ) -> None:
        """`render_kwargs` go to `render`. With `pixels_only`, nothing else is observed."""
        self._env = env
        self._render_kwargs = render_kwargs or {}
        frame = self._entry()[0] if is_batch(env) else self._entry()
        super().__init__(env, specs.Array(frame.shape, frame.dtype, name=observation_key), alone=pixels_only)
        _check_camera(env, self._render_kwargs.get("camera_id", scene.FREE_CAMERA))

    def render_arguments(self) -> Mapping[str, Any]:
        return self._render_kwargs

    def config_fields(self, config: Any) -> dict[str, Any]:
        height, width = self._observation_spec[self._observation_key].shape[:2]
        camera = self._render_kwargs.get("camera_id", scene.FREE_CAMERA)
        view = {"height": height, "width": width, "frame_stack": 1, "channels_first": False}
        return {"pixels": True, "pixels_only": self._alone, **view, **camera_field(config, self, camera)}

    def _entry(self) -> Any:
        return (self._env if is_batch(self._env) else self._env.physics).render(**self._render_kwargs)

    def _meaning(self, spec: specs.Array) -> meaning.Meaning:
        if self._render_kwargs.get("depth"):
            return meaning.unnamed(spec.name, spec.shape, "A camera's view by row and column, as depths in m.")
        content = "ids and types" if self._render_kwargs.get("segmentation") else "red, green and blue from 0 to 255"
        return meaning.unnamed(spec.name, spec.shape, f"A camera's view by row and column, as {content}.")


def _check_camera(env: Env, camera_id: int | str) -> None:
    for layer in wrapping.layers(env):
        if hasattr(type(layer), "check_camera"):
            layer.check_camera(camera_id)


def default_camera(env: Env) -> Any:
    """Returns the camera that agents look through, or for a mixed batch one for each task.

    That is the first, or the free one if the model has none. The quadruped's first is far away, so papers take 2.
    """
    bare = wrapping.unwrapped(env)
    if isinstance(bare, MixedEnvironment):
        return tuple(default_camera(bare.first_part_of(task_id)) for task_id in range(len(bare.tasks)))
    model = getattr(bare, "prototype", bare).physics.model
    return 2 if model.name == "quadruped" and model.ncam > 2 else 0 if model.ncam else scene.FREE_CAMERA


def camera_field(config: Any, env: Env, camera_id: Any) -> dict[str, Any]:
    """Returns the field that makes a config look through this camera, unless it does already."""
    return {} if np.array_equal(config.camera_of(env), camera_id) else {"camera_id": camera_id}

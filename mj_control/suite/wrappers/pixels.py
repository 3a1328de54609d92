"""Adds a camera's view to the observations."""

from collections.abc import Mapping
from typing import Any

from dm_env import specs

from mj_control.rendering import scene
from mj_control.rl import meaning, wrapping
from mj_control.suite.wrappers import base

STATE_KEY = base.STATE_KEY


class Wrapper(base.ObservationAdder):
    """Renders a frame after every reset and step."""

    not_saved = ("_render_kwargs", "_batched")

    def __init__(
        self,
        env: Any,
        pixels_only: bool = True,
        render_kwargs: Mapping[str, Any] | None = None,
        observation_key: str = "pixels",
    ) -> None:
        """`render_kwargs` go to `render`. With `pixels_only`, nothing else is observed."""
        self._env = env
        self._render_kwargs = render_kwargs or {}
        self._batched = hasattr(env, "num_envs")
        frame = self._entry()[0] if self._batched else self._entry()
        super().__init__(env, specs.Array(frame.shape, frame.dtype, name=observation_key), alone=pixels_only)
        _check_camera(env, self._render_kwargs.get("camera_id", scene.FREE_CAMERA))

    def render_arguments(self) -> Mapping[str, Any]:
        return self._render_kwargs

    def _entry(self) -> Any:
        return (self._env if self._batched else self._env.physics).render(**self._render_kwargs)

    def _meaning(self, spec: specs.Array) -> meaning.Meaning:
        if self._render_kwargs.get("depth"):
            return meaning.unnamed(spec.name, spec.shape, "A camera's view by row and column, as depths in m.")
        content = "ids and types" if self._render_kwargs.get("segmentation") else "red, green and blue from 0 to 255"
        return meaning.unnamed(spec.name, spec.shape, f"A camera's view by row and column, as {content}.")


def _check_camera(env: Any, camera_id: int | str) -> None:
    for layer in wrapping.layers(env):
        if hasattr(type(layer), "check_camera"):
            layer.check_camera(camera_id)


def default_camera(env: Any) -> int:
    """Returns the model's first camera, or the free one if it has none."""
    return 0 if getattr(env, "prototype", env).physics.model.ncam else -1

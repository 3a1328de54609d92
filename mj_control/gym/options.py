"""What the single and the vector environment can be asked for."""

import dataclasses
from typing import Any

import numpy as np

from mj_control.suite import wrappers
from mj_control.suite.base import Kwargs
from mj_control.suite.wrappers.distractions import Choice, Distractions, Location, Videos
from mj_control.utils import spelling


@dataclasses.dataclass(frozen=True)
class Options:
    """The keywords of `make`. With the defaults, observations and actions are exactly the task's own."""

    flat_observation: bool = False  # one array in place of a dict
    float32: bool = False  # for observations and actions
    scale_actions: bool = False  # to [-1, 1]
    action_repeat: int = 1

    pixels: bool = False  # observe the camera's view, as "pixels"
    pixels_only: bool = True
    height: int = 84
    width: int = 84
    frame_stack: int = 1
    channels_first: bool = True

    camera_id: int | str | None = None  # for pixels and for `render`; by default the first, or else the free one
    render_height: int = 240
    render_width: int = 320

    task_kwargs: Kwargs = None
    environment_kwargs: Kwargs = None
    visualize_reward: bool = False

    step_limit: int | None = None  # in actions, in place of the task's own limit; -1 for none

    distractions: Choice = None  # such as "easy-dynamic" or "video_hard"
    videos: Videos = None  # for those; by default generated, as are the colours
    colors: Location = None

    @classmethod
    def of(cls, keywords: dict[str, Any]) -> "Options":
        known = [field.name for field in dataclasses.fields(cls)]
        if unknown := [keyword for keyword in keywords if keyword not in known]:
            # Python's own wording: TorchRL looks for it, and then tries again without that keyword.
            found = f"The environment got an unexpected keyword argument {unknown[0]!r}."
            raise TypeError(f"{found} {spelling.unknown('option', unknown[0], known)}")
        return cls(**keywords)

    def __post_init__(self) -> None:
        spelling.require_count("action_repeat", self.action_repeat, 1)
        if spelling.require_count("frame_stack", self.frame_stack, 1) > 1 and not self.pixels:
            raise ValueError("frame_stack stacks images, so it needs pixels=True.")
        if self.flat_observation and self.pixels and not self.pixels_only:
            raise ValueError("Pixels and the state cannot be one array. Leave out flat_observation, or pixels_only.")

    def for_loading(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("task_kwargs", "environment_kwargs", "visualize_reward")}

    def wrap(self, env: Any, render_mode: str | None = None) -> Any:
        """Returns an environment or a batch inside the wrappers that these options call for."""
        if distractions := Distractions.of(self.distractions, self.videos, self.colors):
            if not (self.pixels or render_mode):
                raise ValueError("Distractions change only what is seen. Give pixels=True, or render_mode='rgb_array'.")
            env = distractions.wrap(env, self.camera(env), self.action_repeat)
        if self.pixels:
            view = self.height, self.width, self.camera(env)
            env = wrappers.from_pixels(
                env, *view, self.action_repeat, self.frame_stack, self.channels_first, self.pixels_only
            )
        elif self.action_repeat > 1:
            env = wrappers.action_repeat.Wrapper(env, self.action_repeat)
        set_step_limit(env, self.step_limit)
        return env

    def camera(self, env: Any) -> int | str:
        return wrappers.pixels.default_camera(env) if self.camera_id is None else self.camera_id

    def render_arguments(self, env: Any, render_mode: str) -> dict[str, Any]:
        size = {"height": self.render_height, "width": self.render_width}
        return {**size, "camera_id": self.camera(env), "depth": render_mode == "depth_array"}


def set_step_limit(env: Any, steps: int | None) -> None:
    """As with Gymnasium's `max_episode_steps`, None leaves the limit as it is, and -1 lifts it."""
    if steps is not None:
        env.step_limit = None if steps == -1 else steps


def metadata_for(env: Any, render_mode: str | None, shared: dict[str, Any]) -> dict[str, Any]:
    """Returns an instance's own copy of its class's metadata, with the rate at which its frames show true speed."""
    if render_mode is not None and render_mode not in shared["render_modes"]:
        raise ValueError(spelling.unknown("render_mode", render_mode, shared["render_modes"]))
    fps = round(1 / float(np.ravel(env.control_timestep())[0]), 9)  # a mixed batch has one for each row
    return {**shared, "render_fps": int(fps) if fps.is_integer() else fps}

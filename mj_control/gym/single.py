"""One task as a `gymnasium.Env`."""

import functools
import warnings
from typing import Any

import gymnasium

from mj_control.gym import adapter, tasks
from mj_control.gym.adapter import Adapter
from mj_control.gym.spaces import space_of
from mj_control.rendering import window


class Env(Adapter, gymnasium.Env[Any, Any]):
    """A `gymnasium.Env`. The time limit is `truncated`, and an ending with a discount below 1 `terminated`."""

    metadata: dict[str, Any] = {"render_modes": ["human", "rgb_array", "depth_array"]}  # noqa: RUF012

    def __init__(self, task: str, seed: int | None = None, render_mode: str | None = None, **options: Any) -> None:
        """`task` is a name such as "walker-walk". `seed` is for the first reset and for the action space."""
        self._build(
            functools.partial(tasks.load, *tasks.parse_task(task)), adapter.task_seed(seed), render_mode, options
        )
        self.observation_space = space_of(self.presented.observation_spec())
        self.action_space = space_of(self.presented.action_spec())
        self._window: window.Window | None = None
        self._in_episode = False
        if seed is not None:
            super().reset(seed=int(seed))
            self.action_space.seed(int(seed))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        time_step = self.presented.reset() if seed is None else self.presented.reset(seed=adapter.task_seed(seed))
        super().reset(seed=seed and int(seed))
        self._in_episode = True
        if self.render_mode == "human":
            self._show("")
        return time_step.observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        time_step = self.presented.step(action) if self._may_step() else None
        if time_step is None or time_step.reward is None:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset first.")
        terminated = truncated = False
        info = {}
        if time_step.last():
            terminated = bool(time_step.discount < 1)
            truncated, self._in_episode = not terminated, False
            if getattr(self.presented, "diverged", False):
                info["diverged"] = True
        if self.render_mode == "human":
            self._show(f"{time_step.reward:.3f}")
        return time_step.observation, float(time_step.reward), terminated, truncated, info

    def render(self) -> Any:
        if self.render_mode is None:
            warnings.warn("There is nothing to render. Make the environment with a render_mode.", stacklevel=2)
        elif self.render_mode != "human":
            return self.presented.physics.render(**self._view, depth=self.render_mode == "depth_array")
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
        self.presented.close()

    def _may_step(self) -> bool:
        # A restored snapshot takes an episode up again without a reset.
        return self._in_episode or (hasattr(self.presented, "is_in_episode") and self.presented.is_in_episode())

    def _show(self, reward: str) -> None:
        if not window.has_display():  # a warning, so that Gymnasium's checker can try every mode on a headless node
            warnings.warn("There is no display to show a window on. Use render_mode='rgb_array'.", stacklevel=3)
            return
        physics = self.presented.physics
        self._window = self._window or window.Window(self._view["camera_id"])
        self._window.show(physics.model.ptr, physics.data.ptr, {"Reward": reward}, self.presented.control_timestep())

"""One task as a `gymnasium.Env`."""

import warnings
from typing import Any

import gymnasium

from mj_control.gym import seeds, tasks
from mj_control.gym.options import Options, metadata_for
from mj_control.gym.translation import Translator
from mj_control.rendering import window


class Env(gymnasium.Env[Any, Any]):
    """An ending with a discount below 1 is `terminated`. Any other, such as the time limit, is `truncated`.

    Attributes:
        dm_env: The suite's environment inside, with its `physics`, `snapshot` and the rest.
    """

    metadata: dict[str, Any] = {"render_modes": ["human", "rgb_array", "depth_array"]}  # noqa: RUF012

    def __init__(self, task: str, seed: int | None = None, render_mode: str | None = None, **options: Any) -> None:
        """`task` is a name such as "walker-walk". `seed` is for the first reset and for the action space."""
        self.options = Options.of(options)
        domain, name = tasks.parse_task(task)
        if self.options.distractions and tasks.is_manipulation(domain):
            raise ValueError("dm_control's manipulation tasks take no distractions. Leave them out.")
        bare = tasks.load(domain, name, seeds.for_task(seed), **self.options.for_loading())
        self.dm_env = self.options.wrap(bare, render_mode)
        self.render_mode, self.metadata = render_mode, metadata_for(self.dm_env, render_mode, self.metadata)
        self._translator = Translator(self.dm_env, self.options)
        self.observation_space, self.action_space = self._translator.observation_space, self._translator.action_space
        self._window: window.Window | None = None
        self._in_episode = False
        if seed is not None:
            super().reset(seed=int(seed))
            self.action_space.seed(int(seed))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        time_step = self.dm_env.reset() if seed is None else self.dm_env.reset(seed=seeds.for_task(seed))
        super().reset(seed=seed and int(seed))
        self._in_episode = True
        if self.render_mode == "human":
            self._show("")
        return self._translator.observation(time_step.observation), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        time_step = self.dm_env.step(self._translator.action(action)) if self._may_step() else None
        if time_step is None or time_step.reward is None:
            raise gymnasium.error.ResetNeeded("No episode is running. Call reset first.")
        terminated = truncated = False
        info = {}
        if time_step.last():
            terminated = bool(time_step.discount < 1)
            truncated, self._in_episode = not terminated, False
            if getattr(self.dm_env, "diverged", False):
                info["diverged"] = True
        if self.render_mode == "human":
            self._show(f"{time_step.reward:.3f}")
        return self._translator.observation(time_step.observation), float(time_step.reward), terminated, truncated, info

    def render(self) -> Any:
        if self.render_mode is None:
            warnings.warn("There is nothing to render. Make the environment with a render_mode.", stacklevel=2)
        elif self.render_mode != "human":
            return self.dm_env.physics.render(**self.options.render_arguments(self.dm_env, self.render_mode))
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
        self.dm_env.close()

    def _may_step(self) -> bool:
        # A restored snapshot takes an episode up again without a reset.
        return self._in_episode or (hasattr(self.dm_env, "is_in_episode") and self.dm_env.is_in_episode())

    def _show(self, reward: str) -> None:
        if not window.has_display():  # a warning, so that Gymnasium's checker can try every mode on a headless node
            warnings.warn("There is no display to show a window on. Use render_mode='rgb_array'.", stacklevel=3)
            return
        physics = self.dm_env.physics
        self._window = self._window or window.Window(self.options.camera(self.dm_env))
        self._window.show(physics.model.ptr, physics.data.ptr, {"Reward": reward}, self.dm_env.control_timestep())

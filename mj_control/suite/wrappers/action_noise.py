"""Adds Gaussian noise to actions."""

from typing import Any

import dm_env
import numpy as np

from mj_control.batch.multi_task import action_bounds
from mj_control.rl.interfaces import Env, is_batch
from mj_control.suite.wrappers import base


class Wrapper(base.Wrapper):
    """Adds noise to each action, then clips it to its bounds.

    The noise comes from the task's generator, so it also changes how later episodes start.
    """

    not_saved = ("_minimum", "_maximum", "_noise_std")

    def __init__(self, env: Env, scale: float = 0.01) -> None:
        """`scale` is the standard deviation, as a fraction of each action's range."""
        super().__init__(env)
        spec = env.action_spec()
        if not np.isfinite([spec.minimum, spec.maximum]).all():
            raise ValueError(f"Action noise needs finite action bounds, but the spec is {spec}.")
        self._minimum, self._maximum = action_bounds(env)
        self._noise_std = scale * (self._maximum - self._minimum)

    @property
    def scale(self) -> float:
        ranges = self._maximum - self._minimum
        return float(f"{self._noise_std.sum() / ranges.sum():.12g}")

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        action = self._shaped(action)
        if is_batch(self._env):
            noise, generators = np.zeros(action.shape), self._env.generators
            for row in self._env.rows_of(rows.get("mask")):
                if self._noise_std.shape == noise.shape:  # in a mixed batch, a row draws for its own actuators only
                    used = self._env.action_mask[row]
                    noise[row, used] = generators[row].normal(scale=self._noise_std[row, used])
                else:
                    noise[row] = generators[row].normal(scale=self._noise_std)
        else:
            noise = self._env.task.random.normal(scale=self._noise_std)
        noisy = action + noise
        # Clipping would make an infinite action look valid.
        return self._env.step(np.where(np.isinf(noisy), noisy, np.clip(noisy, self._minimum, self._maximum)), **rows)

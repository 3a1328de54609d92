"""Holds each action for several steps."""

from typing import Any

import dm_env
import numpy as np

from mj_control.suite.wrappers import base


class Wrapper(base.Wrapper):
    """Repeats each action `num_repeats` times, or until the episode ends, and adds up the rewards.

    Put it inside a pixel wrapper, so that the steps in between are not rendered.
    """

    def __init__(self, env: Any, num_repeats: int) -> None:
        super().__init__(env)
        self._num_repeats = base.positive_count("num_repeats", num_repeats)
        self._rewards: Any = 0.0  # the last that a batch returned

    def control_timestep(self) -> float:
        return float(self._num_repeats * self._env.control_timestep())

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        time_step = self._env.step(action, **rows)
        if np.ndim(time_step.step_type):
            return self._repeat_in_batch(time_step, action, rows.get("mask"))
        reward = time_step.reward
        for _ in range(1, self._num_repeats):
            if not time_step.mid():
                break
            time_step = self._env.step(action)
            reward += time_step.reward
        return time_step._replace(reward=reward)

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        time_step = self._env.reset(*args, **kwargs)
        if not np.ndim(time_step.step_type):
            return time_step
        return self._with_rewards(time_step, time_step.reward, time_step.first())

    def _repeat_in_batch(self, time_step: dm_env.TimeStep, actions: Any, mask: Any) -> dm_env.TimeStep:
        chosen = going = np.ones(len(time_step.reward), bool) if mask is None else np.asarray(mask)
        reward = time_step.reward
        for _ in range(1, self._num_repeats):
            going = going & time_step.mid()  # a row that has just started or ended waits for the others
            if going.all():
                time_step = self._env.step(actions)
            elif going.any():
                time_step = self._env.step(actions, mask=going)
            reward = np.where(going, reward + time_step.reward, reward)
        return self._with_rewards(time_step, reward, chosen)

    def _with_rewards(self, time_step: dm_env.TimeStep, reward: Any, fresh: Any) -> dm_env.TimeStep:
        """Rows that took no part repeat their last time step, and so their last sum."""
        self._rewards = np.where(fresh, reward, self._rewards)
        return time_step._replace(reward=self._rewards.copy())

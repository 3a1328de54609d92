"""Policies that need neither training nor planning."""

from collections.abc import Sequence

import dm_env
import numpy as np

from mj_control.mujoco import actions
from mj_control.rl.interfaces import Env, is_batch
from mj_control.suite import lqr, lqr_solver
from mj_control.suite.wrappers.base import unwrapped
from mj_control.utils.arrays import Array

_DRAWN_AHEAD = 100  # steps


class RandomPolicy:
    """Draws actions uniformly within their bounds, or within [-1, 1] where there are none."""

    batched = True

    def __init__(self, env: Env) -> None:
        self._low, self._high = actions.usable_bounds(env.action_spec())
        self.reset(None)

    def reset(self, seed: int | None) -> None:
        self._generator = np.random.default_rng(seed)
        self._row_generators: list[np.random.Generator] = []

    def reset_rows(self, seeds: Sequence[int]) -> None:
        """Makes each row of a batch act as a single environment's policy does after `reset(seed)`."""
        self._row_generators = [np.random.default_rng(seed) for seed in seeds]
        self._drawn: list[Array] = []

    def __call__(self, time_step: dm_env.TimeStep) -> Array:
        if not self._row_generators:
            return self._generator.uniform(self._low, self._high, np.shape(time_step.step_type) + self._low.shape)
        if not self._drawn:
            shape = (_DRAWN_AHEAD, *self._low.shape)
            by_row = [generator.uniform(self._low, self._high, shape) for generator in self._row_generators]
            self._drawn = list(np.stack(by_row, axis=1)[::-1])
        return self._drawn.pop()


class ZeroPolicy:
    """Does nothing."""

    batched = True

    def __init__(self, env: Env) -> None:
        self._shape = env.action_spec().shape

    def __call__(self, time_step: dm_env.TimeStep) -> Array:
        return np.zeros(np.shape(time_step.step_type) + self._shape)


class LqrPolicy:
    """The optimal policy for the lqr tasks, from the true state."""

    def __init__(self, env: Env) -> None:
        self._env = unwrapped(env)
        if not isinstance(getattr(self._env, "task", None), lqr.LQRLevel) or is_batch(env):
            raise ValueError("The policy 'lqr' plays a single environment of the lqr domain. For others try 'planner'.")
        self._gain: Array | None = None

    def __call__(self, time_step: dm_env.TimeStep) -> Array:
        if self._gain is None or time_step.first():  # a new seed brings new springs
            self._gain = lqr_solver.solve(self._env)[1]
        return self._gain @ self._env.physics.state()

"""Policies that need no training. A policy is a callable from a time step to an action."""

from collections.abc import Callable
from typing import Any

import dm_env
import mujoco
import numpy as np

from mj_control.utils import spelling
from mj_control.utils.vectors import Array

Policy = Callable[[dm_env.TimeStep], Any]


class RandomPolicy:
    """Draws actions uniformly within their bounds, or within [-1, 1] where there are none."""

    def __init__(self, env: Any) -> None:
        spec = env.action_spec()
        self._low = np.where(spec.minimum <= -mujoco.mjMAXVAL, -1.0, spec.minimum)
        self._high = np.where(spec.maximum >= mujoco.mjMAXVAL, 1.0, spec.maximum)
        self._shape = spec.shape
        self.reset(None)

    def reset(self, seed: int | None) -> None:
        self._generator = np.random.default_rng(seed)

    def __call__(self, time_step: dm_env.TimeStep) -> Array:
        return self._generator.uniform(self._low, self._high, np.shape(time_step.step_type) + self._shape)


class ZeroPolicy:
    """Does nothing."""

    def __init__(self, env: Any) -> None:
        self._shape = env.action_spec().shape

    def __call__(self, time_step: dm_env.TimeStep) -> Array:
        return np.zeros(np.shape(time_step.step_type) + self._shape)


_BUILT_IN: dict[str, Callable[[Any], Policy]] = {"random": RandomPolicy, "zero": ZeroPolicy}


def make_policy(name: str, env: Any, seed: int | None = None) -> Policy:
    """Returns the policy "random" or "zero" for an environment, single or batched."""
    if name not in _BUILT_IN:
        raise ValueError(spelling.unknown("policy", name, _BUILT_IN))
    policy = _BUILT_IN[name](env)
    if hasattr(policy, "reset"):
        policy.reset(seed)
    return policy

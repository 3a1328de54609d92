"""Adds the time spent in MuJoCo's steps to the observations."""

from typing import Any

import mujoco
import numpy as np
from dm_env import specs

from mj_control.suite.wrappers import base

STATE_KEY = base.STATE_KEY


class Wrapper(base.ObservationAdder):
    """Observes the seconds that this episode's physics steps have taken, and their number."""

    def __init__(self, env: Any, observation_key: str = "step_timing") -> None:
        if hasattr(env, "num_envs"):
            raise TypeError("MuJoCo does not time the rows of a batch. Profile a single environment.")
        env.physics.enable_profiling()
        super().__init__(env, specs.Array((2,), np.float64, name=observation_key))

    def _entry(self) -> Any:
        timer = self._env.physics.data.timer[int(mujoco.mjtTimer.mjTIMER_STEP)]
        return np.array([timer.duration, timer.number])

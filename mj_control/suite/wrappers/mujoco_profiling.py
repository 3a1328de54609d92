"""Adds the time spent in MuJoCo's steps to the observations."""

from typing import Any

import mujoco
import numpy as np
from dm_env import specs

from mj_control.rl import meaning
from mj_control.rl.interfaces import Env, is_batch
from mj_control.rl.snapshot import Snapshot
from mj_control.suite.wrappers import base

STATE_KEY = base.STATE_KEY


class Wrapper(base.ObservationAdder):
    """Observes the seconds that this episode's physics steps have taken, and their number."""

    def __init__(self, env: Env, observation_key: str = "step_timing") -> None:
        if is_batch(env):
            raise TypeError("MuJoCo does not time the environments of a batch. Profile a single environment.")
        env.physics.enable_profiling()
        super().__init__(env, specs.Array((2,), np.float64, name=observation_key))

    def _entry(self) -> Any:
        timer = self._timer()
        return np.array([timer.duration, timer.number])

    def _meaning(self, spec: specs.Array) -> meaning.Meaning:
        return meaning.Meaning("This episode's time in MuJoCo's steps, in s, and their number.", ("seconds", "steps"))

    def snapshot(self, row: int | None = None) -> Snapshot:
        return super().snapshot(row).with_entry("step_timing", [self._entry()])

    def restore(self, snapshot: Snapshot, mask: Any = None) -> None:
        super().restore(snapshot, mask)
        timer, (seconds, steps) = self._timer(), snapshot.rows[0].memory.get("step_timing", (0, 0))
        timer.duration, timer.number = seconds, int(steps)

    def _timer(self) -> Any:
        return self._env.physics.data.timer[int(mujoco.mjtTimer.mjTIMER_STEP)]

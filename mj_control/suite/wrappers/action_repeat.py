"""Holds each action for several steps."""

import math
from typing import Any

import dm_env
import numpy as np

from mj_control.batch import DivergenceError
from mj_control.rl import wrapping
from mj_control.rl.interfaces import Batch, Env, is_batch
from mj_control.rl.snapshot import Snapshot
from mj_control.suite.wrappers import base
from mj_control.utils import validation


class Wrapper(base.Wrapper):
    """Repeats each action `num_repeats` times, or until the episode ends, and adds up the rewards.

    Put it inside a pixel wrapper, so that the steps in between are not rendered.
    """

    not_saved = ("_num_repeats", "_rewards")  # the latter is saved row by row

    def __init__(self, env: Env, num_repeats: int) -> None:
        super().__init__(env)
        self._num_repeats = validation.check_int("num_repeats", num_repeats, 1)
        self._rewards: Any = 0.0  # the last that a batch returned
        for layer in wrapping.layers(env):
            if hasattr(type(layer), "hold_actions_for"):  # it counts the agent's actions, and sees only steps
                layer.hold_actions_for(wrapping.action_repeat_of(self))

    def config_fields(self, config: Any) -> dict[str, Any]:
        return {"action_repeat": config.action_repeat * self._num_repeats}

    def control_timestep(self) -> Any:
        return self._num_repeats * self._env.control_timestep()

    @property
    def step_limit(self) -> int | None:
        """In actions, each of which is several steps of the inner environment."""
        return self._env.step_limit and math.ceil(self._env.step_limit / self._num_repeats)

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        self._env.step_limit = (
            None if steps is None else validation.check_int("step_limit", steps, 1) * self._num_repeats
        )

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        if is_batch(self._env):
            return self._repeat_in_batch(self._env, action, rows.get("mask"))
        reward = None
        for _ in range(self._num_repeats):
            time_step = self._env.step(action)
            reward = time_step.reward if reward is None else reward + time_step.reward
            if not time_step.mid():
                break
        return time_step._replace(reward=reward)

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        time_step = self._env.reset(*args, **kwargs)
        if not np.ndim(time_step.step_type):
            return time_step
        return self._with_rewards(time_step, time_step.reward, time_step.first())

    def snapshot(self, row: int | None = None) -> Snapshot:
        snapshot = super().snapshot(row)
        if not is_batch(self._env):
            return snapshot
        rewards = np.broadcast_to(self._rewards, self._env.num_envs).tolist()
        return snapshot.with_entry(self._memory_key(), rewards if row is None else [rewards[row]])

    def restore(self, snapshot: Snapshot, mask: Any = None) -> None:
        super().restore(snapshot, mask)
        if is_batch(self._env):
            self._rewards = np.broadcast_to(self._rewards, self._env.num_envs).copy()
            for rows, state in snapshot.for_rows(self._env.rows_of(mask), self._env.num_envs):
                self._rewards[rows] = state.memory.get(self._memory_key(), 0.0)

    def _memory_key(self) -> str:
        return f"last reward of {wrapping.memory_key(self)}"

    def _repeat_in_batch(self, envs: Batch, actions: Any, mask: Any) -> dm_env.TimeStep:
        going = np.zeros(envs.num_envs, bool)
        going[envs.rows_of(mask)] = True
        chosen, reward, failure = going.copy(), np.zeros(len(going)), None
        for _ in range(self._num_repeats):
            try:
                time_step = envs.step(actions) if going.all() else envs.step(actions, mask=going)
            except DivergenceError as error:  # the other rows finish their action first
                error.rows = sorted(error.rows + (failure.rows if failure else []))
                failure, time_step, going[error.rows] = error, error.time_step, False
            reward = np.where(going, reward + time_step.reward, reward)
            going = going & time_step.mid()  # a row that has just started or ended waits for the others
            if not going.any():
                break
        time_step = self._with_rewards(time_step, reward, chosen)
        if failure:
            failure.time_step = time_step
            raise failure
        return time_step

    def _with_rewards(self, time_step: dm_env.TimeStep, reward: Any, fresh: Any) -> dm_env.TimeStep:
        """Rows that took no part repeat their last time step, and so their last sum."""
        self._rewards = np.where(fresh, reward, self._rewards)
        return time_step._replace(reward=self._rewards.copy())

"""From dm_env's specs and values to Gymnasium's spaces and values, for one environment or a batch."""

import math
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
from dm_env import specs
from gymnasium import spaces

from mj_control.batch.mixed.environment import action_bounds
from mj_control.gym.options import Options
from mj_control.mujoco import actions
from mj_control.rl import flattening


class Translator:
    """Converts observations on their way out, and actions on their way in. Its spaces describe one row."""

    def __init__(self, env: Any, options: Options) -> None:
        self._float32 = options.float32
        self._rows = (env.num_envs,) if hasattr(env, "num_envs") else ()

        spec = env.observation_spec()
        self._unflattened = self._space_of(spec)
        self._flat_keys = None
        self.observation_space: Any = self._unflattened
        if options.flat_observation and isinstance(spec, Mapping):
            self._flat_keys = flattening.flattening_order(spec)
            parts = [self._unflattened[key] for key in self._flat_keys]
            self.observation_space = parts[0] if options.pixels else _joined(parts)

        spec = env.action_spec()
        self.action_space: Any = self._space_of(spec)
        self._scaling = None
        if options.scale_actions:
            low, high = actions.within_reach(*action_bounds(env))
            self.action_space = spaces.Box(-1, 1, spec.shape, self.action_space.dtype)
            if np.any(low != -1) or np.any(high != 1):
                self._scaling = (low + high) / 2, (high - low) / 2

    def observation(self, observation: Any) -> Any:
        if self._flat_keys is None:
            return _as_elements(observation, self._unflattened)
        if len(self.observation_space.shape) > 1:
            return observation["pixels"]
        columns = [np.reshape(observation[key], (*self._rows, -1)) for key in self._flat_keys]
        return np.concatenate(columns, axis=-1, dtype=self.observation_space.dtype)

    def action(self, action: Any) -> Any:
        if self._scaling is None or np.shape(action) != (*self._rows, *self.action_space.shape):
            return action  # the environment reports a wrong shape, which arithmetic would hide
        centre, reach = self._scaling
        return centre + reach * action

    def _space_of(self, spec: Any) -> Any:
        if isinstance(spec, Mapping):
            return spaces.Dict([(key, self._space_of(entry)) for key, entry in spec.items()])  # a dict would be sorted
        if isinstance(spec, specs.DiscreteArray):
            return spaces.Discrete(spec.num_values)
        dtype = np.dtype(np.float32 if self._float32 and spec.dtype.kind == "f" else spec.dtype)
        low, high = _range_of(dtype)
        if isinstance(spec, specs.BoundedArray):
            # MuJoCo's "no limit" is 1e10. As a bound, it would make every sampled action wreck the simulation.
            low = np.where(spec.minimum <= -mujoco.mjMAXVAL, low, spec.minimum)
            high = np.where(spec.maximum >= mujoco.mjMAXVAL, high, spec.maximum)
        low, high = (np.broadcast_to(bound, spec.shape).astype(dtype) for bound in (low, high))
        return spaces.Box(low, high, spec.shape, dtype.type)


def row_of(observations: Any, row: int) -> Any:
    """Returns a copy of one row's observation."""
    if isinstance(observations, dict):
        return {key: row_of(value, row) for key, value in observations.items()}
    return np.array(observations[row])


def _as_elements(value: Any, space: Any) -> Any:
    if space.dtype is None:
        return {key: _as_elements(value[key], part) for key, part in space.spaces.items()}
    return np.asarray(value, space.dtype)


def _joined(boxes: list[spaces.Box]) -> spaces.Box:
    low, high = (np.concatenate(bounds, axis=None) for bounds in zip(*((b.low, b.high) for b in boxes), strict=True))
    dtype = np.result_type(*([box.dtype for box in boxes if box.dtype.kind == "f"] or [low.dtype]))
    return spaces.Box(low.astype(dtype), high.astype(dtype), dtype=dtype.type)


def _range_of(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    if dtype.kind == "f":
        return -math.inf, math.inf
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)

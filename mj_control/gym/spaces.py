"""From dm_env's specs to Gymnasium's spaces."""

import math
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
from dm_env import specs
from gymnasium import spaces


def space_of(spec: Any) -> Any:
    if isinstance(spec, Mapping):
        return spaces.Dict([(key, space_of(entry)) for key, entry in spec.items()])
    if isinstance(spec, specs.DiscreteArray):
        return spaces.Discrete(spec.num_values)
    low, high = _range_of(spec.dtype)
    if isinstance(spec, specs.BoundedArray):
        # MuJoCo's "no limit" is 1e10. As a bound, it would make every sampled action wreck the simulation.
        low = np.where(spec.minimum <= -mujoco.mjMAXVAL, low, spec.minimum)
        high = np.where(spec.maximum >= mujoco.mjMAXVAL, high, spec.maximum)
    low, high = (np.broadcast_to(bound, spec.shape).astype(spec.dtype) for bound in (low, high))
    return spaces.Box(low, high, spec.shape, spec.dtype.type)


def _range_of(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    if dtype.kind == "f":
        return -math.inf, math.inf
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)

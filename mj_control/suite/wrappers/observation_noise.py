"""Adds Gaussian noise to the observed state."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import dm_env
import numpy as np

from mj_control.rl.interfaces import Env
from mj_control.suite.wrappers.perturbing import Perturbation
from mj_control.utils import validation
from mj_control.utils.arrays import Array


class Wrapper(Perturbation):
    """Adds independent noise to every real number that is observed. Frames, and other whole numbers, are left alone."""

    not_saved = ("_std", "_columns", "_sizes")

    def __init__(self, env: Env, std: float) -> None:
        """`std` is the noise's standard deviation."""
        self._std = validation.check_number("observation_noise", std)
        spec, size = env.observation_spec(), 0
        self._columns: dict[Any, slice] = {}  # of a row's noise, by key; an observation that is one array has None
        for key, entry in spec.items() if isinstance(spec, Mapping) else [(None, spec)]:
            if isinstance(entry, Mapping):
                raise ValueError(f"Noise cannot be added to {key!r}, which is a dict within the observation.")
            if entry.dtype.kind == "f":
                self._columns[key] = slice(size, size := size + math.prod(entry.shape))
        super().__init__(env, noise=np.zeros(size))
        # In a mixed batch, a row draws for its own task's numbers only, and its padding stays 0.
        mask = getattr(self._bare, "observation_mask", np.ones_like(self._memory["noise"], bool))
        self._sizes = mask.sum(axis=1).tolist()

    def config_fields(self, config: Any) -> dict[str, Any]:
        return {"observation_noise": self._std}

    def _observed(self, time_step: dm_env.TimeStep, fresh: Array) -> dm_env.TimeStep:
        noise = self._memory["noise"]
        for row in np.flatnonzero(fresh).tolist():
            self._generators[row].standard_normal(out=noise[row, : self._sizes[row]])
        if None in self._columns:
            return time_step._replace(observation=self._noisy(time_step.observation, noise))
        observation = copy.copy(time_step.observation)
        for key, columns in self._columns.items():
            observation[key] = self._noisy(observation[key], noise[:, columns])
        return time_step._replace(observation=observation)

    def _noisy(self, value: Any, noise: Array) -> Any:
        value = np.asarray(value)
        return (value + self._std * noise.reshape(value.shape)).astype(value.dtype, copy=False)

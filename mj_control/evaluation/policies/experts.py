"""The trained policies that come with the package. `examples/train_expert.py` made them."""

import functools
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dm_env
import numpy as np

from mj_control.mujoco import actions
from mj_control.rl.interfaces import Env, is_batch
from mj_control.rl.observations import FLAT_OBSERVATION_KEY
from mj_control.suite.wrappers.base import unwrapped
from mj_control.utils.arrays import Array

WEIGHTS_VERSION = 1

_FOLDER = Path(__file__).with_name("weights")
_LAYER_NORM_EPSILON = np.float32(1e-5)

EXPERT_TASKS = tuple(sorted(path.name.removesuffix(".expert.npz") for path in _FOLDER.glob("*.expert.npz")))


class Network:
    """Two hidden layers, from the state as one vector to actions between -1 and 1. Its arrays have PyTorch's names."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        if arrays.get("version", WEIGHTS_VERSION) > WEIGHTS_VERSION:
            raise ValueError("These weights have a later version of the format: upgrade mj_control to read them.")
        self._mean, self._scale = arrays["mean"], arrays["scale"]
        self._gain, self._shift = arrays["1.weight"], arrays["1.bias"]
        self._layers = [(np.ascontiguousarray(arrays[f"{n}.weight"].T), arrays[f"{n}.bias"]) for n in (0, 3, 5)]
        self.inputs, self.outputs = len(self._mean), len(self._layers[-1][1])

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Network":
        try:
            with np.load(path, allow_pickle=False) as arrays:
                return cls(dict(arrays))
        except (KeyError, TypeError, zipfile.BadZipFile):
            raise ValueError(f"{path} is not a file of weights. `examples/train_expert.py` writes those.") from None

    def __call__(self, states: Array) -> Array:
        """Each row is multiplied by itself, so that its action has the same bits in a batch of any size."""
        (first, first_bias), (second, second_bias), (last, last_bias) = self._layers
        hidden = ((states.astype(np.float32) - self._mean) / self._scale)[..., None, :] @ first + first_bias
        hidden -= hidden.sum(-1, keepdims=True) / np.float32(len(first_bias))
        variance = (hidden * hidden).sum(-1, keepdims=True) / np.float32(len(first_bias))
        hidden = np.maximum(hidden / np.sqrt(variance + _LAYER_NORM_EPSILON) * self._gain + self._shift, 0)
        hidden = np.maximum(hidden @ second + second_bias, 0)
        return np.tanh((hidden @ last + last_bias)[..., 0, :].astype(np.float64))


class Expert:
    """Plays one of `EXPERT_TASKS` well, alone or in a batch. Where only pixels are observed, it reads the state.

    `weights` is a file of your own from `examples/train_expert.py`, for any task.
    """

    batched = True
    level = "expert"

    def __init__(self, env: Env, weights: str | os.PathLike[str] | None = None) -> None:
        self._bare, config = unwrapped(env), getattr(env, "config", None)
        self._network = Network.read(weights) if weights else shipped(getattr(config, "task", None), self.level)
        spec = self._bare.observation_spec()
        self._keys, self._rows = list(spec), (env.num_envs,) if is_batch(env) else ()
        sizes = sum(int(np.prod(entry.shape)) for entry in spec.values()), env.action_spec().shape
        if sizes != (self._network.inputs, (self._network.outputs,)):
            raise ValueError(
                f"This {self.level} takes {self._network.inputs} numbers and gives {self._network.outputs}, but the "
                f"task has {sizes[0]} and {sizes[1][0]}. Leave out the task_kwargs that change it, or try 'planner'."
            )
        low, high = actions.usable_bounds(env.action_spec())
        self._centre, self._reach = (low + high) / 2, (high - low) / 2
        self._is_flattened = bool(config and config.flat_observation and not config.pixels)

    def __call__(self, time_step: dm_env.TimeStep) -> Array:
        return self._centre + self._reach * self._network(self._state(time_step.observation))

    def _state(self, observation: Any) -> Array:
        """Takes what is observed, if that has the state, so that the policy meets any noise on it."""
        if self._is_flattened:
            return observation[FLAT_OBSERVATION_KEY] if isinstance(observation, Mapping) else observation
        if isinstance(observation, Mapping) and all(key in observation for key in self._keys):
            entries = [observation[key] for key in self._keys]
        else:
            bare = self._bare
            entries = list((bare.observe() if self._rows else bare.task.get_observation(bare.physics)).values())
        return np.concatenate([np.asarray(entry).reshape(*self._rows, -1) for entry in entries], axis=-1)


class Medium(Expert):
    """The expert as it was part of the way through its training, when it earned about half as much."""

    level = "medium"


@functools.cache
def shipped(task: str | None, level: str) -> Network:
    if task is None:
        raise ValueError(f"The policy {level!r} plays one task of the suite, and this environment names none.")
    if task not in EXPERT_TASKS:
        raise ValueError(
            f"There is no {level} for {task}: no policy of ours plays it well enough. Try the policy 'planner', "
            "which needs no training. `evaluation.EXPERT_TASKS` lists the tasks that have one."
        )
    return Network.read(_FOLDER / f"{task}.{level}.npz")

"""A vectorized batch as rows of numbers, which is how JAX meets it."""

import functools
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import mujoco
import numpy as np

from mj_control.batch.backend import ArrayBackend, RowArrays, RowSeeds
from mj_control.batch.environment import LAST, BatchEnvironment
from mj_control.jax.layout import Layout
from mj_control.mujoco.actions import random_actions
from mj_control.mujoco.fields import read_field
from mj_control.mujoco.source import shared_textures
from mj_control.rl import observations
from mj_control.rl.control import Environment
from mj_control.suite import EnvConfig, base
from mj_control.utils.arrays import Array

# MuJoCo's integration state, in its order.
_STATE_FIELDS = (
    *("time", "qpos", "qvel", "act", "history", "qacc_warmstart", "ctrl", "qfrc_applied", "xfrc_applied"),
    *("eq_active", "mocap_pos", "mocap_quat", "userdata", "plugin_state", "plastic"),
)
_OUTCOME = {"reward": np.float64(0), "final_discount": np.float64(0), "diverged": np.False_}


class UnforeseenWriteError(ValueError):
    """A task has changed something for which the state has no room."""


def single(config: EnvConfig, seed: int) -> Environment:
    with shared_textures():
        return config.load_bare(seed)


class HostRows:
    """The rows of a vectorized batch, which never reset by themselves."""

    def __init__(self, envs: BatchEnvironment, data_fields: Iterable[str]) -> None:
        self.count, self.backend = envs.num_envs, cast(ArrayBackend, envs.backend)
        self.backend.keep(name for name in data_fields if name not in _STATE_FIELDS)
        self._shared_model = envs.prototype.physics.model
        self._state_size = self.backend.get_arrays().states.shape[1]
        self._table = functools.lru_cache(1)(functools.partial(_Table, self.count))

    @classmethod
    def load(
        cls, config: EnvConfig, count: int, seed: int, data_fields: Iterable[str], num_threads: int | None
    ) -> "HostRows":
        """Returns rows that know no time limit."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This batch runs its environments one by one")
            envs = config.load_bare_batch(count, seed, num_threads)
        if not envs.vectorized:
            raise ValueError(f"{config.task} cannot run in JAX, because {envs.why_looped}")
        envs.step_limit = None
        return cls(envs, data_fields)

    def start(self, count: int, seeds: RowSeeds = None) -> None:
        """Starts an episode in the first rows."""
        self.backend.reset(np.arange(count), seeds)

    def memory(self) -> dict[str, np.dtype[Any]]:
        """Starts and steps the rows, and returns the dtype that each attribute which steps assign comes to have.

        A start may store 0 for what becomes a float only some steps later, so this goes on until no dtype changes.
        """
        self.start(self.count)
        spec, generator = self.backend.example.action_spec(), np.random.RandomState(0)
        dtypes: dict[str, np.dtype[Any]] = {}
        while True:  # which ends, since dtypes only grow
            before, known = self.backend.get_arrays().task, dict(dtypes)
            self.backend.step(random_actions(spec, self.count, generator), None)
            for name, values in self.backend.get_arrays().task.items():
                if values is not before.get(name):
                    dtypes[name] = np.result_type(values, dtypes.get(name, values))
            if dtypes == known:
                return dtypes

    def layout(self, single: Environment, derived: Sequence[str], memory: Mapping[str, Any]) -> Layout:
        """Returns one with room for the state, these `derived` fields of the data, and what has differed by row."""
        model, data, arrays = single.physics.model.ptr, single.physics.data.ptr, self.backend.get_arrays()
        parts = [name for bit, name in enumerate(_STATE_FIELDS) if mujoco.mj_stateSize(model, 1 << bit) or bit < 4]
        if type(single.task).before_step is not base.Task.before_step:  # which may read any of what the hooks do
            derived = (*derived, *arrays.data)
        examples: dict[str, dict[str, Any]] = {
            "data": {name: np.array(getattr(data, name)) for name in (*parts, "ctrl", *derived)},
            "model": {name: np.array(read_field(model, name)) for name in sorted(arrays.model)},
            "task": {name: _example(name, arrays.task[name], memory, single) for name in sorted(arrays.task)},
            "obs": {key: values[0] for key, values in entries_in_order(self.backend.observe()).items()},
            "metrics": {name: values[0] for name, values in self.backend.reward_terms().items()},
        }
        return Layout({**examples, "outcome": _OUTCOME})

    def read(self, layout: Layout) -> Array:
        """Returns the numbers of the rows' episodes and observations, which the next call overwrites."""
        table, arrays = self._table(layout), self.backend.get_arrays()
        for group, names in (("model", arrays.model), ("task", arrays.task)):
            if unforeseen := names.keys() - layout.slots[group].keys():
                raise UnforeseenWriteError(
                    f"initialize_episode has changed {group}.{min(unforeseen)}, which it never did in the first pool "
                    "of initial states, so the state has no room for it. Load the task with a larger pool_size."
                )
        table.numbers[:, : arrays.states.shape[1]] = arrays.states
        for name in _derived(layout):
            table.views["data"][name][:] = arrays.data[name]
        table.fill("model", lambda name: arrays.model.get(name, read_field(self._shared_model, name)))
        table.fill("task", lambda name: arrays.task.get(name, getattr(self.backend.example.task, name)))
        table.fill("obs", entries_in_order(self.backend.observe()).__getitem__)
        return table.numbers

    def step(self, layout: Layout, episodes: Array, actions: Array) -> Array:
        """Returns the numbers of these episodes after one step, which the next call overwrites."""
        data = {name: layout.slots["data"][name].of(episodes) for name in _derived(layout)}
        task = {name: slot.of(episodes).astype(slot.dtype) for name, slot in layout.slots["task"].items()}
        self.backend.set_arrays(
            RowArrays(episodes[:, : self._state_size], data, layout.unpack("model", episodes), task)
        )
        (step_type, reward, discount), diverged, errors = self.backend.step(actions, None)

        table = self._table(layout)
        table.fill("metrics", self.backend.reward_terms().__getitem__)
        outcome = table.views["outcome"]
        outcome["reward"][:], outcome["diverged"][:] = reward, False
        outcome["final_discount"][:] = np.where(step_type == LAST, discount, np.nan)
        if diverged or errors:
            outcome["diverged"][[*diverged, *errors]] = True
        return self.read(layout)


class _Table:
    """Rows of a layout's numbers, with a view of each of its arrays."""

    def __init__(self, count: int, layout: Layout) -> None:
        self.numbers = np.zeros((count, layout.size))
        self.views = {
            group: {name: self.numbers[:, slot.columns].reshape(count, *slot.shape) for name, slot in slots.items()}
            for group, slots in layout.slots.items()
        }

    def fill(self, group: str, values_of: Callable[[str], Any]) -> None:
        """A value may lack the rows' axis, where they all have the same."""
        for name, view in self.views[group].items():
            view[:] = values_of(name)


def entries_in_order(observation: Any) -> Mapping[str, Array]:
    """Returns an observation's entries, in the order in which they are flattened."""
    if not isinstance(observation, Mapping):
        return {observations.FLAT_OBSERVATION_KEY: observation}
    return {key: observation[key] for key in observations.flattening_order(observation)}


def _example(name: str, by_row: Any, memory: Mapping[str, Any], single: Environment) -> Array:
    if isinstance(by_row, list) or by_row.dtype.kind not in "biuf":
        raise ValueError(
            f"{type(single.task).__name__} cannot run in JAX, because its initialize_episode stores task.{name}, "
            "which is not an array of one shape. Store numbers instead, such as an index in place of a name."
        )
    return np.array(by_row[0], np.result_type(by_row, memory.get(name, by_row)))


def _derived(layout: Layout) -> list[str]:
    return [name for name in layout.slots["data"] if name not in _STATE_FIELDS]

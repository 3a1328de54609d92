"""A plain batch, read and written as rows of numbers."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from mj_control.batch.environment import LAST, DivergenceError
from mj_control.jax.layout import Layout
from mj_control.mujoco.fields import read_field
from mj_control.mujoco.source import shared_textures
from mj_control.rl import flattening
from mj_control.rl.attributes import Attributes
from mj_control.suite import EnvConfig, base
from mj_control.utils.vectors import Array

# MuJoCo's integration state, in its order.
_STATE_FIELDS = (
    *("time", "qpos", "qvel", "act", "history", "qacc_warmstart", "ctrl", "qfrc_applied", "xfrc_applied"),
    *("eq_active", "mocap_pos", "mocap_quat", "userdata", "plugin_state", "plastic"),
)
_OUTCOME = {"reward": np.float64(0), "final_discount": np.float64(0), "diverged": np.False_}
_LATE_DRAWS = 1 << 31  # of randomised physics, which no environment lives to make


class UnforeseenWriteError(ValueError):
    """A start has changed something for which the state has no room."""


def single(config: EnvConfig, seed: int) -> Any:
    with shared_textures():
        return config.load_bare(seed)


class HostRows:
    """`count` rows of a task, which know no time limit."""

    def __init__(
        self, config: EnvConfig, count: int, seed: int, data_fields: Iterable[str], num_threads: int | None
    ) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This batch runs its rows one by one")
            self.envs: Any = config.load_bare_batch(count, seed, num_threads)
        if not self.envs.vectorized:
            raise ValueError(f"{config.task} cannot run in JAX, because {self.envs.why_looped}")
        self.count, self.envs.step_limit = count, None
        self._simulations = self.envs.physics.simulations
        self._stored = Attributes({"task": self.envs.task})
        self.envs.physics.keep(*(name for name in data_fields if name not in _STATE_FIELDS))

    def start_numbered(self, seed: int, serials: Sequence[int]) -> Any:
        """Starts the first rows from random numbers that no other seed and serial has, nor any `suite.load`."""
        edits = self._simulations.edits
        for row, (serial, generator) in enumerate(zip(serials, self.envs.generators, strict=False)):
            generator.seed([seed, *divmod(serial, _LATE_DRAWS)])
            edits[row] = edits[row].replace(stream=seed, draws=_LATE_DRAWS + serial % _LATE_DRAWS)
        return self.envs.reset(np.arange(self.count) < len(serials))

    def written(self) -> set[tuple[str, str]]:
        """Returns the group and name of all that has differed by row or by episode."""
        stored = (label.removeprefix("task.") for label in self.envs.stored_by_row())
        return {("model", name) for name in self._simulations.varying} | {("task", name) for name in stored}

    def layout(self, time_step: Any, single: Any, derived: Any) -> Layout:
        """Returns one with room for the state, these `derived` fields of the data, and what has been written."""
        model, data, written = single.physics.model.ptr, single.physics.data.ptr, self.written()
        parts = [name for bit, name in enumerate(_STATE_FIELDS) if mujoco.mj_stateSize(model, 1 << bit) or bit < 4]
        if type(single.task).before_step is not base.Task.before_step:  # which may read any of what the hooks do
            derived = (*derived, *self._simulations.outputs)
        examples: dict[str, dict[str, Array]] = {
            "data": {name: np.array(getattr(data, name)) for name in (*parts, "ctrl", *derived)},
            "model": {name: np.array(read_field(model, name)) for group, name in sorted(written) if group == "model"},
            "task": {name: self._stored_example(name, single) for group, name in sorted(written) if group == "task"},
            "obs": {key: values[0] for key, values in _entries(time_step.observation).items()},
            "metrics": {name: values[0] for name, values in self.envs.reward_terms().items()},
        }
        return Layout({**examples, "outcome": _OUTCOME})  # type: ignore[dict-item]

    def read_start(self, layout: Layout, time_step: Any) -> Array:
        for group, name in sorted(self.written()):
            if name not in layout.slots[group]:
                raise UnforeseenWriteError(
                    f"A start has changed {group}.{name}, which none in the first pool did, so the state has no room "
                    "for it. Load the task with a larger pool_size."
                )
        numbers, stored = np.zeros((self.count, layout.size)), self._stored.read()
        _fill(numbers, layout, "model", self._model_field)
        _fill(numbers, layout, "task", lambda name: stored[f"task.{name}"])
        self._read_simulations(numbers, layout, time_step)
        return numbers

    def step(self, layout: Layout, episodes: Array, actions: Array) -> Array:
        """Returns the numbers of these episodes after one step."""
        self._write(layout, episodes)
        diverged = np.zeros(self.count, bool)
        try:
            time_step = self.envs.step(actions)
        except DivergenceError as error:
            time_step, diverged[error.rows] = error.time_step, True
        numbers = np.empty((self.count, layout.size))
        numbers[:, : layout.episode_size] = episodes
        self._read_simulations(numbers, layout, time_step)
        _fill(numbers, layout, "metrics", self.envs.reward_terms().__getitem__)
        final_discount = np.where(time_step.step_type == LAST, time_step.discount, np.nan)
        outcome = time_step.reward, final_discount, diverged | self.envs.diverged
        _fill(numbers, layout, "outcome", dict(zip(_OUTCOME, outcome, strict=True)).__getitem__)
        return numbers

    def _read_simulations(self, numbers: Array, layout: Layout, time_step: Any) -> None:
        states = self._simulations.states
        numbers[:, : states.shape[1]] = states
        for name in _derived(layout):
            numbers[:, layout.slots["data"][name].columns] = self._simulations.data_field(name).reshape(self.count, -1)
        _fill(numbers, layout, "obs", _entries(time_step.observation).__getitem__)

    def _write(self, layout: Layout, episodes: Array) -> None:
        simulations, stored = self._simulations, {}
        simulations.states[:] = episodes[:, : simulations.states.shape[1]]
        for name in _derived(layout):
            simulations.outputs[name][:] = layout.slots["data"][name].of(episodes)
        for name, values in layout.unpack("model", episodes).items():
            differs = values != self._model_field(name)
            if differs.any():
                rows = np.flatnonzero(differs.reshape(self.count, -1).any(axis=1))
                simulations.set_model_field(name, rows, values[rows])
        for name, slot in layout.slots["task"].items():
            values = slot.of(episodes).astype(slot.dtype)
            if np.any(values != self._stored.read()[f"task.{name}"]):
                stored[f"task.{name}"] = values
        self.envs.resume(stored)

    def _model_field(self, name: str) -> Array:
        varying = self._simulations.varying
        return varying[name] if name in varying else read_field(self._simulations.model, name)

    def _stored_example(self, name: str, single: Any) -> Array:
        by_row = self.envs.stored_by_row().get(f"task.{name}")
        example = np.array(single.stored().read()[f"task.{name}"] if by_row is None else by_row[0])
        if isinstance(by_row, list) or example.dtype.kind not in "biuf":
            raise ValueError(
                f"{type(single.task).__name__} cannot run in JAX, because its starts store task.{name}, which is not "
                "an array of one shape. Store numbers instead, such as an index in place of a name."
            )
        return example


def _derived(layout: Layout) -> list[str]:
    return [name for name in layout.slots["data"] if name not in _STATE_FIELDS]


def _entries(observation: Any) -> Mapping[str, Array]:
    if not isinstance(observation, Mapping):
        return {flattening.FLAT_OBSERVATION_KEY: observation}
    return {key: observation[key] for key in flattening.flattening_order(observation)}


def _fill(numbers: Array, layout: Layout, group: str, values_of: Callable[[str], Any]) -> None:
    """A value may lack the rows' axis, where they all have the same."""
    for name, slot in layout.slots[group].items():
        numbers[:, slot.columns].reshape(len(numbers), *slot.shape)[:] = values_of(name)

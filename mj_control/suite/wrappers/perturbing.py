"""What the wrappers that perturb a task have in common: a memory for each row, and random numbers of their own."""

import abc
import zlib
from collections.abc import Sequence
from typing import Any, ClassVar

import dm_env
import numpy as np

from mj_control.rl import wrapping
from mj_control.rl.interfaces import Env, is_batch
from mj_control.rl.snapshot import Snapshot
from mj_control.rl.tracking import stream_of
from mj_control.suite.wrappers import base
from mj_control.utils import serialization
from mj_control.utils.arrays import Array


class Perturbation(base.Wrapper):
    """A single environment counts as a batch of one row, so both run the same lines.

    `_memory` has arrays with an entry for each row. Each row's generator follows from its seed, and is not the task's.
    Snapshots hold both.
    """

    not_saved: ClassVar[tuple[str, ...]] = ("_bare", "_is_batch", "_memory", "_generators")

    def __init__(self, env: Env, **first_values: Any) -> None:
        """`first_values` has what each row's memory holds before its first episode."""
        if any(type(layer) is type(self) for layer in wrapping.layers(env)):  # which no config could describe
            raise ValueError(f"This environment has {type(self).__module__.rpartition('.')[2]} already. Give it once.")
        super().__init__(env)
        self._bare = base.unwrapped(env)
        self._is_batch = is_batch(self._bare)
        seed = base.seed_of(self._bare)
        seed = stream_of(getattr(getattr(self._bare, "task", None), "random", None)) if seed is None else seed
        self._generators = [self._generator(seed + row) for row in range(getattr(self._bare, "num_envs", 1))]
        values = {"has_begun": False, "has_ended": True, **first_values}
        self._memory = {name: np.array([value] * len(self._generators)) for name, value in values.items()}

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        time_step = self._env.reset(*args, **kwargs)
        rows = self._chosen(args[0] if args else kwargs.get("mask"))
        for row, seed in base.seeded_rows(kwargs.get("seed"), rows):
            self._generators[row] = self._generator(seed)
        return self._followed(time_step, rows)

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        chosen = self._chosen(rows.get("mask"))
        action = self._before_step(action, chosen & ~self._memory["has_ended"])
        return self._step_then(lambda time_step: self._followed(time_step, chosen), action, rows)

    def snapshot(self, row: int | None = None) -> Snapshot:
        rows = range(len(self._generators)) if row is None else [row]
        entries = (
            {name: values[each] for name, values in self._memory.items()} | {"generator": self._generators[each]}
            for each in rows
        )
        return super().snapshot(row).with_entry(wrapping.memory_key(self), list(map(serialization.freeze, entries)))

    def restore(self, snapshot: Snapshot, mask: Any = None) -> None:
        wrapping.require_fit(self, snapshot, mask)
        key, chosen = wrapping.memory_key(self), self._chosen(mask)
        parts = list(snapshot.for_rows(np.flatnonzero(chosen), len(chosen)))
        for saved in (state.memory.get(key, {}) for _, state in parts):
            if any(name not in saved or np.shape(saved[name]) != each.shape[1:] for name, each in self._memory.items()):
                raise ValueError(f"This snapshot is not from {self.config_fields(None)}. Take it with the same config.")
        if not (chosen | self._memory["has_begun"]).all():
            self.reset()
        super().restore(snapshot, mask)
        for rows, state in parts:
            for name, values in self._memory.items():
                values[rows] = state.memory[key][name]
            for row in rows:
                serialization.thaw(state.memory[key]["generator"], reuse=self._generators[row])

    @abc.abstractmethod
    def config_fields(self, config: Any) -> dict[str, Any]:
        """Returns the fields of an `EnvConfig` that stand for this wrapper."""

    def _before_step(self, action: Any, stepping: Array) -> Any:
        """Returns the action to pass on. `stepping` marks the rows that will take it, and not wait or start anew."""
        return action

    def _begin_episodes(self, rows: Sequence[int]) -> None:
        """Is called when these rows have started an episode."""

    def _observed(self, time_step: dm_env.TimeStep, fresh: Array) -> dm_env.TimeStep:
        """Returns the time step to pass on. The rows that are not `fresh` repeat their last."""
        return time_step

    def _followed(self, time_step: dm_env.TimeStep, chosen: Array) -> dm_env.TimeStep:
        fresh = chosen | ~self._memory["has_begun"]  # a batch's first call starts every row
        self._memory["has_begun"][:], self._memory["has_ended"][:] = True, time_step.last()
        if (started := fresh & time_step.first()).any():
            self._begin_episodes(np.flatnonzero(started).tolist())
        return self._observed(time_step, fresh)

    def _chosen(self, mask: Any) -> Array:
        chosen = np.full(len(self._generators), mask is None)
        if mask is not None:
            chosen[self._bare.rows_of(mask)] = True
        return chosen

    def _generator(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed, zlib.crc32(wrapping.memory_key(self).encode())])

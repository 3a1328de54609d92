"""The two backends of a batch of several tasks. Both cut actions to each task's size, and pad its observations."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import dm_env
import numpy as np

from mj_control.batch.backend import DivergenceError, Poser, RowSeeds, Step
from mj_control.batch.environment import BatchEnvironment, by_name
from mj_control.batch.looped import LoopedBackend
from mj_control.rl.control import Environment
from mj_control.rl.interfaces import ChangeRequest, Record
from mj_control.rl.observations import flat_entries, row_of
from mj_control.rl.snapshot import EpisodeState, Snapshot
from mj_control.utils.arrays import Array

_T = TypeVar("_T")


class JoinedSingles(LoopedBackend):
    """Single environments, whose Python is quicker than a batch's for a few rows.

    Attributes:
        parts: The environment of each row.
        observation_sizes: Of each row.
    """

    def __init__(self, parts: Sequence[Environment], observation_sizes: Sequence[int], num_threads: int) -> None:
        super().__init__(parts, parts[0], num_threads, "each task has only a few rows, for which that is quicker.")
        self.parts, self.observation_sizes = self.envs, observation_sizes
        self._action_sizes = [math.prod(getattr(env.action_spec(), "shape", ())) for env in parts]
        widest = max(observation_sizes)
        self._padding = [np.zeros(widest - size) for size in observation_sizes]

    def step(self, actions: Array, rows: Array | None) -> Step:
        return super().step([action[:size] for action, size in zip(actions, self._action_sizes, strict=True)], rows)

    def observe(self) -> Array:
        pieces: list[Any] = []
        for observation, padding in zip(self._last_observations(), self._padding, strict=True):
            pieces += [*flat_entries(observation), padding]
        return np.concatenate(pieces, axis=None, dtype=np.float64).reshape(self.num_envs, -1)

    def change_physics(self, request: ChangeRequest) -> None:
        _change_each(self.parts, self.parts, request)

    def reward_terms(self) -> dict[str, Array]:
        return by_name([env.reward_terms() for env in self.envs])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.parts, self.observation_sizes, self.num_threads), {"observations": self.observations}


class JoinedBatches:
    """A batch for each task, all of one size. They take turns, each on all threads.

    Attributes:
        parts: The batches.
        observation_sizes: Of each row.
    """

    def __init__(self, parts: Sequence[BatchEnvironment], num_threads: int) -> None:
        self.parts, self.num_threads, self._size = tuple(parts), num_threads, parts[0].num_envs
        self.num_envs, self.example = self._size * len(parts), parts[0].backend.example
        self.singles: Sequence[Environment] = [env for part in parts for env in part.backend.singles]
        self.why_looped = next((part.why_looped for part in parts if not part.vectorized), None)
        sizes = [sum(math.prod(spec.shape) for spec in flat_entries(part.observation_spec())) for part in parts]
        self.observation_sizes: Sequence[int] = np.repeat(sizes, self._size).tolist()
        self._action_sizes = [math.prod(part.action_spec().shape) for part in parts]
        self._observations = np.zeros((len(parts), self._size, max(sizes)))
        self._unobserved = set(range(len(parts)))  # the parts that have changed since their last time step

    def reset(self, rows: Array, seeds: RowSeeds) -> None:
        for index, mask in self._masks(rows):
            own_seeds = seeds and list(seeds[index * self._size : (index + 1) * self._size])
            self._note_observation(index, self.parts[index].reset(mask, seed=own_seeds))

    def step(self, actions: Array, rows: Array | None) -> Step:
        outcome, actions = np.zeros((3, len(self.parts), self._size)), actions.reshape(len(self.parts), self._size, -1)
        diverged = np.zeros(outcome.shape[1:], bool)
        errors: dict[int, str] = {}
        for index, mask in self._masks(rows):
            part = self.parts[index]
            try:
                time_step = part.step(actions[index, :, : self._action_sizes[index]], mask)
            except DivergenceError as error:
                time_step = error.time_step
                errors |= {index * self._size + row: error.args[1] for row in error.rows}
            outcome[:, index], diverged[index] = time_step[:3], part.diverged
            self._note_observation(index, time_step)
        step_types, rewards, discounts = outcome.reshape(3, -1)[:, slice(None) if rows is None else rows]
        return Step((step_types, rewards, discounts), np.flatnonzero(diverged).tolist(), errors)

    def observe(self) -> Array:
        for index in list(self._unobserved):  # a reset of no rows repeats the last time step
            self._note_observation(index, self.parts[index].reset(np.zeros(self._size, bool)))
        return self._observations.reshape(self.num_envs, -1).copy()

    def close(self) -> None:
        for part in self.parts:
            part.close()

    def capture(self, rows: Sequence[int]) -> tuple[Record, list[EpisodeState]]:
        """The rows are of one task."""
        return self.parts[rows[0] // self._size].backend.capture([row % self._size for row in rows])

    def restore(self, rows: Array, shared: Record, state: EpisodeState) -> None:
        for index, mask in self._masks(rows):
            part = self.parts[index]
            part.restore(Snapshot(part.describe_task(), shared, (state,)), mask)
            self._unobserved.add(index)

    def change_physics(self, request: ChangeRequest) -> None:
        _change_each(self.parts, [part.prototype for part in self.parts], request)

    def episode_steps(self) -> Array:
        return np.concatenate([part.episode_steps for part in self.parts])

    def generators(self) -> list[np.random.RandomState]:
        return [generator for part in self.parts for generator in part.generators]

    def reward_terms(self) -> dict[str, Array]:
        by_part = [part.reward_terms() for part in self.parts]
        return by_name([row_of(terms, row) for terms in by_part for row in range(self._size)])

    def drawn_physics(self) -> list[dict[str, Any]]:
        return [drawn for part in self.parts for drawn in part.backend.drawn_physics()]

    def signatures(self, rows: Sequence[int]) -> list[Hashable]:
        found = []
        for index, own_rows in itertools.groupby(rows, lambda row: row // self._size):
            found += self.parts[index].signatures([row % self._size for row in own_rows])
        return found

    def ask_row(self, row: int, question: Callable[[Any], _T]) -> _T:
        return self.parts[row // self._size].ask_row(row % self._size, question)

    def read_row(self, row: int, field: str) -> Array:
        return self.parts[row // self._size].read_row(row % self._size, field)

    def poser(self, with_forces: bool) -> Poser:
        posers = [part.backend.poser(with_forces) for part in self.parts]
        return lambda worker, row: posers[row // self._size](worker, row % self._size)

    def __reduce__(self) -> tuple[Any, ...]:
        return JoinedBatches, (self.parts, self.num_threads)

    def _masks(self, rows: Array | None) -> Iterator[tuple[int, Array | None]]:
        """Yields each part that has any of these rows, with its mask for them, or None if it is all of its rows."""
        if rows is None:
            return ((index, None) for index in range(len(self.parts)))
        masks = np.zeros((len(self.parts), self._size), bool)
        masks.flat[rows] = True
        return ((index, None if mask.all() else mask) for index, mask in enumerate(masks) if mask.any())

    def _note_observation(self, index: int, time_step: dm_env.TimeStep) -> None:
        columns = np.concatenate([each.reshape(self._size, -1) for each in flat_entries(time_step.observation)], 1)
        self._observations[index, :, : columns.shape[1]] = columns
        self._unobserved.discard(index)


def _change_each(parts: Sequence[Any], prototypes: Sequence[Environment], request: ChangeRequest) -> None:
    for prototype in prototypes:  # so that a name which one task lacks changes none
        prototype.plan_change(request)
    for part in parts:
        change = part.randomize_physics if request.are_ranges else part.change_physics
        change(scale=request.scale, **request.parameters)

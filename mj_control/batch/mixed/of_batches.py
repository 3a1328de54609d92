"""A mixed batch with a plain batch for each task. They take turns, each on all threads."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import dm_env
import numpy as np

from mj_control.batch.environment import BatchEnvironment, DivergenceError, RowSeeds
from mj_control.batch.mixed.environment import MixedEnvironment
from mj_control.rendering.scenery import Scenery
from mj_control.rl.flattening import flat_entries
from mj_control.rl.snapshot import Snapshot
from mj_control.utils.vectors import Array


class MixedBatches(MixedEnvironment):
    def __init__(self, tasks: Sequence[str], batches: Sequence[BatchEnvironment], num_threads: int) -> None:
        super().__init__(tasks, batches, batches[0].num_envs, batches[0].seed, num_threads)
        self.why_looped = next((batch.why_looped for batch in batches if not batch.vectorized), None)
        self.vectorized = self.why_looped is None
        self._slices = [
            slice(start, start + self.envs_per_task) for start in range(0, self.num_envs, self.envs_per_task)
        ]
        self._action_sizes = [batch.action_spec().shape[0] for batch in batches]
        self._observations = np.zeros(self.observation_mask.shape)
        self._unobserved: set[int] = set()  # tasks, since a restore

    @property
    def generators(self) -> list[np.random.RandomState]:
        return [generator for batch in self.parts for generator in batch.generators]

    @property
    def episode_steps(self) -> Array:
        return np.concatenate([batch.episode_steps for batch in self.parts])

    def read_row(self, row: int, field: str) -> Array:
        task_id, own_row = divmod(row, self.envs_per_task)
        return self.parts[task_id].read_row(own_row, field)

    def _draw_into(self, frames: Array, camera_id: Any, sceneries: Sequence[Scenery] | None, options: Any) -> None:
        for batch, rows in zip(self.parts, self._slices, strict=True):
            view = *frames.shape[1:3], self.camera_of(rows.start, camera_id)
            frames[rows] = batch.render(*view, sceneries=sceneries and sceneries[rows], **options)

    def _observation_size(self, task_id: int) -> int:
        spec = self.parts[task_id].observation_spec()
        return sum(math.prod(entry.shape) for entry in flat_entries(spec))

    def _start(self, rows: Array, seeds: RowSeeds) -> None:
        for task_id, mask in self._masks(rows):
            own_seeds = seeds and list(seeds[self._slices[task_id]])
            self._note_observation(task_id, self.parts[task_id].reset(mask, seed=own_seeds))

    def _advance(self, actions: Array, rows: Array | None) -> DivergenceError | None:
        failures: dict[int, str] = {}
        for task_id, mask in self._masks(rows):
            batch, own = self.parts[task_id], self._slices[task_id]
            try:
                time_step = batch.step(actions[own, : self._action_sizes[task_id]], mask)
            except DivergenceError as error:
                time_step = error.time_step
                failures |= {own.start + row: error.args[1] for row in error.rows}
            self._step_type[own], self._reward[own], self._discount[own], _ = time_step
            self._diverged[own] = batch.diverged
            self._note_observation(task_id, time_step)
        return DivergenceError.of(failures)

    def _observe(self) -> Array:
        for task_id in list(self._unobserved):
            self._note_observation(task_id, self.parts[task_id].reset(np.zeros(self.envs_per_task, bool)))
        return self._observations.copy()

    def _ask_rows(self, question: Callable[[Any], Mapping[str, Any]]) -> list[dict[str, Any]]:
        return [_row_of(answer, row) for answer in map(question, self.parts) for row in range(self.envs_per_task)]

    def _snapshot_of_row(self, row: int) -> Snapshot:
        task_id, own_row = divmod(row, self.envs_per_task)
        return self.parts[task_id].snapshot(own_row)

    def _restore_row(self, row: int, snapshot: Snapshot) -> None:
        task_id, own_row = divmod(row, self.envs_per_task)
        self.parts[task_id].restore(snapshot, np.arange(self.envs_per_task) == own_row)
        self._unobserved.add(task_id)

    def _masks(self, rows: Array | None) -> Iterator[tuple[int, Array | None]]:
        """Yields each task that has any of these rows, with its mask for them, or None if it is all of its rows."""
        if rows is None:
            return ((task_id, None) for task_id in range(len(self.tasks)))
        masks = np.zeros((len(self.tasks), self.envs_per_task), bool)
        masks.flat[rows] = True
        return ((task_id, None if mask.all() else mask) for task_id, mask in enumerate(masks) if mask.any())

    def _note_observation(self, task_id: int, time_step: dm_env.TimeStep) -> None:
        columns = np.concatenate(
            [each.reshape(self.envs_per_task, -1) for each in flat_entries(time_step.observation)], 1
        )
        self._observations[self._slices[task_id], : columns.shape[1]] = columns
        self._unobserved.discard(task_id)


def _row_of(values: Any, row: int) -> Any:
    return {key: _row_of(value, row) for key, value in values.items()} if isinstance(values, Mapping) else values[row]

"""A mixed batch of single environments, whose Python is quicker than a batch's for a few rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mj_control.batch.environment import MID, DivergenceError, RowSeeds
from mj_control.batch.mixed.environment import MixedEnvironment
from mj_control.batch.mixed.sharing import SharedPhysics
from mj_control.mujoco.fields import read_array
from mj_control.rl import control, wrapping
from mj_control.rl.flattening import flat_entries
from mj_control.rl.snapshot import Snapshot
from mj_control.utils.vectors import Array
from mj_control.utils.workers import Workers


class MixedSingles(MixedEnvironment):
    """The tasks' code runs on the caller's thread, while other threads step the heavier simulations."""

    vectorized = False
    why_looped = "each task has only a few rows, for which that is quicker."

    def __init__(
        self, tasks: Sequence[str], envs: Sequence[Any], examples: Sequence[Any], seed: int, num_threads: int
    ) -> None:
        """`examples` has an observation of each task."""
        self._examples = examples
        super().__init__(tasks, envs, len(envs) // len(tasks), seed, num_threads)
        self._action_sizes = self.action_mask.sum(axis=1).tolist()
        self._padding = [np.zeros(np.count_nonzero(~mask)) for mask in self.observation_mask]
        self._observations: list[Any] = [None] * self.num_envs  # None after a restore
        self._starters = Workers(num_threads, worthwhile_seconds=300e-6)
        self._shared = SharedPhysics(self.parts, num_threads)

    @property
    def generators(self) -> list[np.random.RandomState]:
        return [env.task.random for env in self.parts]

    @property
    def episode_steps(self) -> Array:
        return np.array([env.episode_steps for env in self.parts])

    def read_row(self, row: int, field: str) -> Array:
        return read_array(self.parts[row].physics, field)

    def close(self) -> None:
        super().close()
        self._starters.close()
        self._shared = SharedPhysics(self.parts, 1)  # which lets the threads go

    def _observation_size(self, task_id: int) -> int:
        return sum(map(np.size, flat_entries(self._examples[task_id])))

    def _start(self, rows: Array, seeds: RowSeeds) -> None:
        def start(_: int, row: int) -> None:
            env, seed = self.parts[row], seeds[row] if seeds else None
            self._observations[row] = (env.reset() if seed is None else env.reset(seed=seed)).observation

        self._starters.map(start, rows.tolist())

    def _advance(self, actions: Array, rows: Array | None) -> DivergenceError | None:
        chosen = range(self.num_envs) if rows is None else rows.tolist()
        results = self._shared.step({row: actions[row, : self._action_sizes[row]] for row in chosen})
        place, failures = slice(None) if rows is None else rows, {}
        self._step_type[place], self._discount[place], self._diverged[place] = MID, 1.0, False
        for row, result in results.items():
            if isinstance(result, control.PhysicsError):
                failures[row], self._reward[row] = str(result), 0.0
                continue
            step_type, self._reward[row], discount, self._observations[row] = result
            if step_type != MID or discount != 1.0:
                self._step_type[row], self._discount[row] = step_type, discount
                self._diverged[row] = self.parts[row].diverged
        return DivergenceError.of(failures)

    def _observe(self) -> Array:
        pieces: list[Any] = []
        for row, observation in enumerate(self._observations):
            if observation is None:
                observation = self._observations[row] = self.parts[row].observe_again()
            pieces += flat_entries(observation)
            pieces.append(self._padding[row])
        return np.concatenate(pieces, axis=None, dtype=np.float64).reshape(self.observation_mask.shape)

    def _physics_for_rendering(self, with_forces: bool) -> Callable[[int, int], Any]:
        return lambda _, row: self.parts[row].physics

    def _ask_rows(self, question: Callable[[Any], Mapping[str, Any]]) -> list[dict[str, Any]]:
        return [dict(question(env)) for env in self.parts]

    def _snapshot_of_row(self, row: int) -> Snapshot:
        return wrapping.snapshot_of(self.parts[row])

    def _restore_row(self, row: int, snapshot: Snapshot) -> None:
        wrapping.restore_into(self.parts[row], snapshot)
        self._observations[row] = None

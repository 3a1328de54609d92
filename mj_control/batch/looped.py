"""A batch of ordinary environments, for tasks whose code takes one simulation at a time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mj_control.batch.environment import MID, BatchEnvironment, DivergenceError
from mj_control.rl import control
from mj_control.utils.vectors import Array
from mj_control.utils.workers import Workers


class LoopedEnvironment(BatchEnvironment):
    """Steps each row's own environment. Where the physics is heavy enough, threads share the rows.

    Attributes:
        envs: The single environment of each row.
    """

    vectorized = False

    def __init__(self, envs: Sequence[Any], seed: int, num_threads: int) -> None:
        super().__init__(envs[0], len(envs), seed, num_threads)
        self.envs = tuple(envs)
        self._observations: list[Any] = [None] * len(envs)
        self._starters = Workers(num_threads, worthwhile_seconds=300e-6)
        self._steppers = Workers(num_threads, worthwhile_seconds=120e-6)

    @property
    def generators(self) -> list[np.random.RandomState]:
        return [env.task.random for env in self.envs]

    def close(self) -> None:
        super().close()
        self._starters.close()
        self._steppers.close()
        for env in self.envs:
            env.close()

    def _start(self, rows: Array) -> None:
        def start(_: int, row: int) -> None:
            self._observations[row] = self.envs[row].reset().observation

        self._starters.map(start, rows.tolist())

    def _advance(self, actions: Array, rows: Array | None) -> DivergenceError | None:
        failures: dict[int, str] = {}

        def step(_: int, row: int) -> None:
            try:
                result = self.envs[row].step(actions[row])
            except control.PhysicsError as error:
                failures[row] = str(error).removeprefix("The simulation is invalid: ")
                result = MID, 0.0, 1.0, self._observations[row]
            self._step_type[row], self._reward[row], self._discount[row], self._observations[row] = result

        self._steppers.map(step, range(self.num_envs) if rows is None else rows.tolist())
        return DivergenceError(sorted(failures), failures[min(failures)]) if failures else None

    def _physics_for_rendering(self, with_forces: bool) -> Callable[[int, int], Any]:
        return lambda _, row: self.envs[row].physics

    def _observe(self) -> Any:
        return _stacked(self._observations)


def _stacked(observations: list[Any]) -> Any:
    first: Any = observations[0]
    if isinstance(first, Mapping):
        mapping: Any = type(first)
        return mapping((key, _stacked([observation[key] for observation in observations])) for key in first)
    return np.array(observations, order="C")

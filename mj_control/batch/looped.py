"""A batch of ordinary environments, for tasks whose code takes one simulation at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mj_control.batch.environment import MID, BatchEnvironment, DivergenceError, RowSeeds, stacked
from mj_control.rl import control, replay
from mj_control.rl.snapshot import Record, Snapshot
from mj_control.utils import plain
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

    @property
    def physics(self) -> Any:
        raise AttributeError("This task runs row by row, so each row has its own physics: use envs.envs[row].physics.")

    @property
    def episode_steps(self) -> Array:
        return np.array([env.episode_steps for env in self.envs])

    def drawn_physics(self) -> dict[str, Any]:
        return stacked([env.drawn_physics() for env in self.envs])

    def reward_terms(self) -> dict[str, Array]:
        return stacked([env.reward_terms() for env in self.envs])

    def close(self) -> None:
        super().close()
        self._starters.close()
        self._steppers.close()
        for env in self.envs:
            env.close()

    def _start(self, rows: Array, seeds: RowSeeds) -> None:
        def start(_: int, row: int) -> None:
            env, seed = self.envs[row], seeds[row] if seeds else None
            self._observations[row] = (env.reset() if seed is None else env.reset(seed=seed)).observation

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
            self._diverged[row] = getattr(self.envs[row], "diverged", False)

        self._steppers.map(step, range(self.num_envs) if rows is None else rows.tolist())
        return DivergenceError(sorted(failures), failures[min(failures)]) if failures else None

    def _singles(self) -> Sequence[Any]:
        return self.envs

    def _ask_first_row(self, question: Callable[[Any], Any]) -> Any:
        return question(self.envs[0])

    def _capture(self, rows: Sequence[int]) -> tuple[Record, list[Record]]:
        shared, records = self.envs[rows[0]].physics.capture()[0], []
        for row in rows:
            snapshot, watcher = self.envs[row].snapshot(), self.envs[row].physics._watcher
            if snapshot.shared["layout"] != shared["layout"]:
                raise ValueError("The rows' models differ in size. Take their snapshots apart: envs.snapshot(row).")
            [record] = snapshot.rows
            physics = {**record["physics"], "fields": watcher.changes_since(shared["reading"])}
            records.append({**record, "physics": physics, "observation": plain.freeze(self._observations[row])})
        return shared, records

    def _restore_rows(self, rows: Array, shared: Record, record: Record) -> None:
        for row in rows:
            env = self.envs[row]
            env.restore(Snapshot(replay.describe_task(env), shared, (record,)))
            observation = record.get("observation")
            self._observations[row] = env._observe() if observation is None else observation

    def _change_parameters(self, key: str, scale: bool, requests: dict[str, Any]) -> None:
        if len({id(env.physics.model.ptr) for env in self.envs}) < self.num_envs:
            raise ValueError(
                "This task cannot vary by row, since its rows share one model. Give each a model of its own."
            )
        plan = self._prototype.physics.plan_change(self._prototype.task, key, scale, requests)
        for env in self.envs:
            env.physics.change_parameters(key, *plan)

    def _physics_for_rendering(self, with_forces: bool) -> Callable[[int, int], Any]:
        return lambda _, row: self.envs[row].physics

    def _observe(self) -> Any:
        return stacked(self._observations)

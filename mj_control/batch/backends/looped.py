"""A batch of ordinary environments, for tasks whose code takes one simulation at a time."""

import copy
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mj_control.batch.environment import MID, BatchEnvironment, DivergenceError, RowSeeds, stacked
from mj_control.mujoco import callbacks
from mj_control.mujoco.fields import read_array
from mj_control.mujoco.state import SimulationState
from mj_control.rl import control, wrapping
from mj_control.rl.interfaces import ChangeRequest, Record
from mj_control.rl.snapshot import Snapshot
from mj_control.rl.state import EpisodeState
from mj_control.utils.vectors import Array
from mj_control.utils.workers import Workers


class LoopedEnvironment(BatchEnvironment):
    """Steps each row's own environment. Where the physics is heavy enough, threads share the rows.

    Attributes:
        envs: The single environment of each row.
        reason: The error that kept it from being vectorized.
    """

    vectorized = False
    reason: Exception | None = None

    def __init__(self, envs: Sequence[Any], example: Any, seed: int, num_threads: int, reason: Exception) -> None:
        super().__init__(envs[0], example, len(envs), seed, 1 if callbacks.installed() else num_threads)
        self.envs, self.reason, self.why_looped = tuple(envs), reason, str(reason)
        self._observations: list[Any] = [None] * len(envs)
        self._starters = Workers(self.num_threads, worthwhile_seconds=300e-6)
        self._steppers = Workers(self.num_threads, worthwhile_seconds=120e-6)

    @property
    def generators(self) -> list[np.random.RandomState]:
        return [env.task.random for env in self.envs]

    @property
    def physics(self) -> Any:
        raise AttributeError("This task runs row by row, so each row has its own physics: use envs.envs[row].physics.")

    @property
    def episode_steps(self) -> Array:
        return np.array([env.episode_steps for env in self.envs])

    def reward_terms(self) -> dict[str, Array]:
        return stacked([env.reward_terms() for env in self.envs])

    def read_row(self, row: int, field: str) -> Array:
        return read_array(self.envs[row].physics, field)

    def close(self) -> None:
        super().close()
        self._starters.close()
        self._steppers.close()
        for env in self.envs:
            env.close()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_prototype" in state:  # from the first release
            self.prototype = self.__dict__.pop("_prototype")
            self._example, self.why_looped = copy.deepcopy(self.prototype), "it was pickled so."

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
                failures[row] = str(error)
                result = MID, 0.0, 1.0, self._observations[row]
            self._step_type[row], self._reward[row], self._discount[row], self._observations[row] = result
            self._diverged[row] = getattr(self.envs[row], "diverged", False)

        self._steppers.map(step, range(self.num_envs) if rows is None else rows.tolist())
        return DivergenceError.of(failures)

    def _singles(self) -> Sequence[Any]:
        return self.envs

    def ask_row(self, row: int, question: Callable[[Any], Any]) -> Any:
        return question(self.envs[row])

    def _drawn_by_row(self) -> list[dict[str, Any]]:
        return [env.drawn_physics() for env in self.envs]

    def _capture(self, rows: Sequence[int]) -> tuple[Record, list[EpisodeState]]:
        states: list[EpisodeState] = []
        for row in rows:
            snapshot = wrapping.snapshot_of(self.envs[row])
            if not states:
                shared = snapshot.shared
            [state] = snapshot.rows
            if isinstance(state.simulation, SimulationState):
                if snapshot.shared["layout"] != shared["layout"]:
                    raise ValueError("The rows' models differ in size. Take their snapshots apart: envs.snapshot(row).")
                fields = self.envs[row].physics.model_watcher.changes_since(shared["reading"])
                state = dataclasses.replace(state, simulation=dataclasses.replace(state.simulation, fields=fields))
            states.append(state.remembering("observation", copy.deepcopy(self._observations[row])))
        return shared, states

    def _restore_rows(self, rows: Array, shared: Record, state: EpisodeState) -> None:
        observation = state.memory.get("observation")
        for row in rows:
            env = self.envs[row]
            wrapping.restore_into(env, Snapshot(wrapping.unwrapped(env).describe_task(), shared, (state,)))
            self._observations[row] = observation

    def _change_parameters(self, request: ChangeRequest) -> None:
        if len({id(env.physics.model.ptr) for env in self.envs}) < self.num_envs:
            raise ValueError(
                "This task cannot vary by row, since its rows share one model. Give each a model of its own."
            )
        plan = self.prototype.plan_change(request)
        for env in self.envs:
            env.physics.apply_change(plan)

    def _physics_for_rendering(self, with_forces: bool) -> Callable[[int, int], Any]:
        return lambda _, row: self.envs[row].physics

    def _observe(self) -> Any:
        for row, observation in enumerate(self._observations):
            if observation is None:  # it waits, after a restore from a single environment
                self._observations[row] = self.envs[row].observe_again()
        return stacked(self._observations)

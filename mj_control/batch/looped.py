"""The backend for any task: each row is an ordinary environment."""

import copy
import dataclasses
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from mj_control.batch.backend import Poser, RowSeeds, Step
from mj_control.mujoco import callbacks
from mj_control.mujoco.fields import read_array
from mj_control.mujoco.state import SimulationState
from mj_control.rl import episode, wrapping
from mj_control.rl.control import Environment, PhysicsError
from mj_control.rl.interfaces import ChangeRequest, Record
from mj_control.rl.observations import stack_rows
from mj_control.rl.snapshot import EpisodeState, Snapshot
from mj_control.utils import migrating
from mj_control.utils.arrays import Array
from mj_control.utils.workers import Workers

__getattr__ = migrating.for_pickles(__name__, LoopedEnvironment="compat.migrations.pickles:LoopedEnvironment")

_T = TypeVar("_T")


class LoopedBackend:
    """Steps each row's own environment. Where the physics is heavy enough, threads share the rows.

    Attributes:
        envs: The single environment of each row.
        observations: The last of each row, or None after a restore that brought none.
    """

    def __init__(self, envs: Sequence[Environment], example: Environment, num_threads: int, why_looped: str) -> None:
        self.envs = tuple(envs)
        self.singles: Sequence[Environment] = self.envs
        self.example, self.num_envs = example, len(envs)
        self.why_looped: str | None = why_looped
        self.num_threads = 1 if callbacks.installed() else num_threads
        self.observations: list[Any] = [None] * len(envs)
        self._starters = Workers(self.num_threads, worthwhile_seconds=300e-6)
        self._steppers = Workers(self.num_threads, worthwhile_seconds=120e-6)

    def reset(self, rows: Array, seeds: RowSeeds) -> None:
        def reset_row(_: int, row: int) -> None:
            env, seed = self.envs[row], seeds[row] if seeds else None
            self.observations[row] = (env.reset() if seed is None else env.reset(seed=seed)).observation

        self._starters.map(reset_row, rows.tolist())

    def step(self, actions: Any, rows: Array | None) -> Step:
        diverged, errors = [], {}

        def step_row(_: int, row: int) -> episode.Outcome:
            try:
                step_type, reward, discount, self.observations[row] = self.envs[row].step(actions[row])
            except PhysicsError as error:
                errors[row] = str(error)
                return episode.NOT_STEPPED
            if step_type == episode.LAST and getattr(self.envs[row], "diverged", False):
                diverged.append(row)
            return step_type, reward, discount

        outcomes = self._steppers.map(step_row, range(self.num_envs) if rows is None else rows.tolist())
        step_types, rewards, discounts = zip(*outcomes, strict=True)
        return Step((step_types, rewards, discounts), diverged, errors)

    def observe(self) -> Any:
        return stack_rows(self._last_observations())

    def close(self) -> None:
        self._starters.close()
        self._steppers.close()
        for env in self.envs:
            env.close()

    def capture(self, rows: Sequence[int]) -> tuple[Record, list[EpisodeState]]:
        states: list[EpisodeState] = []
        for row in rows:
            snapshot = wrapping.snapshot_of(self.envs[row])
            if not states:
                shared = snapshot.shared
            [state] = snapshot.rows
            if isinstance(state.simulation, SimulationState):
                if snapshot.shared["layout"] != shared["layout"]:
                    raise ValueError(
                        "The environments' models differ in size. Take a snapshot of each with envs.snapshot(row)."
                    )
                fields = self.envs[row].physics.model_watcher.changes_since(shared["reading"])
                state = dataclasses.replace(state, simulation=dataclasses.replace(state.simulation, fields=fields))
            states.append(state.remembering("observation", copy.deepcopy(self.observations[row])))
        return shared, states

    def restore(self, rows: Array, shared: Record, state: EpisodeState) -> None:
        observation = state.memory.get("observation")
        for row in rows:
            env = self.envs[row]
            wrapping.restore_into(env, Snapshot(wrapping.unwrapped(env).describe_task(), shared, (state,)))
            self.observations[row] = observation

    def change_physics(self, request: ChangeRequest) -> None:
        if len({id(env.physics.model.ptr) for env in self.envs}) < self.num_envs:
            raise ValueError(
                "The physics of this batch cannot change, since its environments share one model. Have the task's "
                "factory build a new model at each call."
            )
        plan = self.envs[0].plan_change(request)
        for env in self.envs:
            env.physics.apply_change(plan)

    def episode_steps(self) -> Array:
        return np.array([env.episode_steps for env in self.envs])

    def generators(self) -> list[np.random.RandomState]:
        return [env.task.random for env in self.envs]

    def reward_terms(self) -> dict[str, Array]:
        return stack_rows([env.reward_terms() for env in self.envs])

    def drawn_physics(self) -> list[dict[str, Any]]:
        return [env.drawn_physics() for env in self.envs]

    def signatures(self, rows: Sequence[int]) -> list[Hashable]:
        return [wrapping.unwrapped(self.envs[row]).signature() for row in rows]

    def ask_row(self, row: int, question: Callable[[Any], _T]) -> _T:
        return question(self.envs[row])

    def read_row(self, row: int, field: str) -> Array:
        return read_array(self.envs[row].physics, field)

    def poser(self, with_forces: bool) -> Poser:
        self.envs[0].physics.get_renderer()  # which notices edited textures
        return lambda _, row: self.envs[row].physics

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.envs, self.example, self.num_threads, self.why_looped
        return type(self), arguments, {"observations": self.observations}

    def _last_observations(self) -> list[Any]:
        for row, observation in enumerate(self.observations):
            if observation is None:
                self.observations[row] = self.envs[row].observe_again()
        return self.observations

"""A batch whose task runs once a step for all rows, over arrays that MuJoCo's threads fill."""

import copy
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mj_control.batch.environment import LAST, MID, BatchEnvironment, DivergenceError, RowSeeds, stacked
from mj_control.batch.frames import RowPoser
from mj_control.batch.physics import BatchPhysics
from mj_control.batch.rows import RowEditor, Scratch
from mj_control.batch.simulations import Simulations
from mj_control.batch.tasks import RowTasks
from mj_control.mujoco import replayable
from mj_control.rl import control, flattening, meaning, replay
from mj_control.rl.snapshot import Record
from mj_control.utils.vectors import Array


class VectorizedEnvironment(BatchEnvironment):
    """For tasks and Physics classes that are declared `@batched`.

    Attributes:
        physics: The domain's Physics, with a leading axis on its data and on all that is computed from it.
        task: The task. What its starts store has a leading axis too.
    """

    vectorized = True

    def __init__(
        self, prototype: Any, simulations: Simulations, tasks: RowTasks, rehearsal: Scratch, seed: int, num_threads: int
    ) -> None:
        super().__init__(prototype, simulations.count, seed, num_threads)
        self.physics = BatchPhysics.like(prototype.physics, simulations)
        self.task = tasks.task
        self._tasks = tasks
        self._editor = RowEditor(prototype, simulations, tasks, num_threads)
        # One clock serves all rows, so that the usual step, where no episode ends, counts nothing row by row.
        self._clock = 0
        self._started_at = np.zeros(self.num_envs, int)
        self._earliest_start = 0
        self._poser = RowPoser(prototype.physics, simulations)
        if not prototype.physics.legacy_step:  # such poses lag the state, so they could not be worked out later
            self._poser.keep_poses(rehearsal.physics.data)
        self._rehearse(rehearsal)

    @property
    def generators(self) -> list[np.random.RandomState]:
        return self._tasks.generators()

    @property
    def episode_steps(self) -> Array:
        return self._clock - self._started_at

    def drawn_physics(self) -> dict[str, Any]:
        return stacked([replayable.drawn_parameters(ledger) for ledger in self.physics.simulations.ledgers])

    def reward_terms(self) -> dict[str, Array]:
        terms = meaning.reward_terms(self.task, self.physics)
        return {name: np.broadcast_to(values, self.num_envs).copy() for name, values in terms.items()}

    def close(self) -> None:
        if not self._closed:
            self._editor.close()
            self.physics.simulations.close()
            self.physics._named_at_layout = None
        super().close()

    def _rehearse(self, rehearsal: Scratch) -> None:
        """Runs the task's hooks once, so that the fields they read are kept for each row from the first start on."""
        task, physics = copy.copy(rehearsal.env.task), self.physics
        vars(physics.data)["example"] = rehearsal.physics.data
        shapes = {"reward": (np.shape(task.get_reward(physics)), ())}
        single = task.get_observation(rehearsal.physics)
        for key, value in _entries(task.get_observation(physics)):
            shapes[f"observation {key!r}"] = np.shape(value), np.shape(dict(_entries(single))[key])
        task.get_termination(physics)
        task._visualize_reward, states = False, physics.simulations.states.copy()
        task.before_step(np.zeros(self._action_shape), physics)
        task.after_step(physics)
        physics.simulations.states[:] = states
        for name in physics.lagging_fields():  # snapshots need these, and they cannot be worked out later
            getattr(physics.data, name)
        vars(physics.data)["example"] = None

        for what, (shape, row_shape) in shapes.items():
            if shape not in ((self.num_envs, *row_shape), row_shape):
                raise ValueError(
                    f"{type(task).__name__} is declared @batched, but its {what} has shape {shape} for "
                    f"{self.num_envs} rows and {row_shape} for one. Index trailing axes, or remove the declaration."
                )
        self._shapes = {key: (self.num_envs, *np.shape(value)) for key, value in _entries(single)}

    def _start(self, rows: Array, seeds: RowSeeds) -> None:
        self._editor.start(rows, seeds)
        self._started_at[rows] = self._clock
        self._earliest_start = int(self._started_at.min())

    def _advance(self, actions: Array, rows: Array | None) -> DivergenceError | None:
        if rows is None:
            return self._advance_rows(actions, None)
        # The task's hooks see every row, so what they write for those that wait has to be put back.
        waiting = np.setdiff1d(np.arange(self.num_envs), rows, assume_unique=True)
        records = self.physics.simulations.states, self._step_type, self._reward, self._discount
        before = [record[waiting] for record in records]
        colours = self.physics.simulations.varying.get("mat_rgba")
        colours = None if colours is None else colours[waiting]
        failure = self._advance_rows(actions, rows)
        if colours is not None:
            self.physics.simulations.set_model_field("mat_rgba", waiting, colours)
        for record, values in zip((self.physics.simulations.states, *records[1:]), before, strict=True):
            record[waiting] = values
        self._started_at[waiting] += 1
        return failure

    def _advance_rows(self, actions: Array, rows: Array | None) -> DivergenceError | None:
        task, physics, failure = self.task, self.physics, None
        task.before_step(actions, physics)
        physics.stepping = rows
        try:
            physics.step(self._prototype._n_sub_steps)
        except DivergenceError as error:
            failure = error
        finally:
            physics.stepping = None
        if failure and self._prototype._ends_on_divergence:
            self._editor.edit(np.array(failure.rows), lambda env, _: env.physics.reset())
        task.after_step(physics)

        self._reward[:] = task.get_reward(physics)
        self._step_type.fill(MID)
        self._discount.fill(1.0)
        final_discount = task.get_termination(physics)
        if final_discount is not None:
            terminated = ~np.isnan(final_discount)
            np.copyto(self._step_type, LAST, where=terminated)
            np.copyto(self._discount, final_discount, where=terminated)
        self._clock += 1
        if self._clock - self._earliest_start >= self._prototype._step_limit:
            out_of_time = self._clock - self._started_at >= self._prototype._step_limit
            self._step_type[out_of_time], self._discount[out_of_time] = LAST, 1.0
        if not failure:
            return None
        self._started_at[failure.rows] += 1  # as in a single environment, that step does not count
        ends = self._diverged[failure.rows] = self._prototype._ends_on_divergence
        result = (LAST, 0.0, 0.0) if ends else (MID, 0.0, 1.0)
        self._step_type[failure.rows], self._reward[failure.rows], self._discount[failure.rows] = result
        return None if ends else failure

    def _singles(self) -> Sequence[Any]:
        return [self._prototype]

    def _ask_first_row(self, question: Callable[[Any], Any]) -> Any:
        return self._editor.inspect(0, question)

    def _capture(self, rows: Sequence[int]) -> tuple[Record, list[Record]]:
        simulations, lagging = self.physics.simulations, self.physics.lagging_fields()
        self._tasks.take_up_assignments()
        return self._prototype.physics._watcher.record(), [
            {
                "physics": {
                    "state": simulations.states[row].copy(),
                    "lagging": {name: simulations.outputs[name][row].copy() for name in lagging},
                    "fields": {name: np.array(values[row]) for name, values in simulations.varying.items()},
                    "ledger": simulations.ledgers[row],
                },
                "task": replay.frozen_attributes(self._tasks.attributes(row)),
                "step_count": int(self._clock - self._started_at[row]),
                "ended": bool(self._step_type[row] == LAST),
                "diverged": bool(self._diverged[row]),
            }
            for row in rows
        ]

    def _restore_rows(self, rows: Array, shared: Record, record: Record) -> None:
        self._editor.restore(rows, shared, record)
        self._started_at[rows] = self._clock - record["step_count"]
        self._earliest_start = min(self._earliest_start, self._clock - record["step_count"])

    def _change_parameters(self, key: str, scale: bool, requests: dict[str, Any]) -> None:
        plan = self._ask_first_row(lambda env: env.physics.plan_change(env.task, key, scale, requests))
        self._editor.edit(self.rows_of(None), lambda env, _: env.physics.change_parameters(key, *plan))

    def _physics_for_rendering(self, with_forces: bool) -> Callable[[int, int], Any]:
        self._poser.keep_poses()
        self._poser.notice_edits()
        return functools.partial(self._poser.pose, with_forces=with_forces)

    def _observe(self) -> Any:
        observation = self.task.get_observation(self.physics)
        if not isinstance(observation, Mapping):
            return self._for_every_row(None, observation)
        mapping: Any = type(observation)
        entries = mapping([(key, self._for_every_row(key, value)) for key, value in observation.items()])
        if not self._prototype._flat_observation:
            return entries
        columns = [entries[key].reshape(self.num_envs, -1) for key in flattening.flattening_order(entries)]
        return mapping([(control.FLAT_OBSERVATION_KEY, np.concatenate(columns, axis=1))])

    def _for_every_row(self, key: Any, value: Any) -> Array:
        """Returns an array for the caller to keep. The task may give a view, or one value where rows are alike."""
        shape = self._shapes[key]
        if not isinstance(value, np.ndarray) or value.shape != shape:
            return np.broadcast_to(value, shape).copy()
        return value if value.base is None and value.flags.c_contiguous else value.copy()


def _entries(observation: Any) -> Any:
    return observation.items() if isinstance(observation, Mapping) else [(None, observation)]

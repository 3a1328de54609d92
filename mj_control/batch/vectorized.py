"""A batch whose task runs once a step for all rows, over arrays that MuJoCo's threads fill."""

import copy
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mj_control.batch.environment import LAST, MID, BatchEnvironment, DivergenceError
from mj_control.batch.frames import RowPoser
from mj_control.batch.physics import BatchPhysics
from mj_control.batch.simulations import Simulations
from mj_control.batch.starts import Scratch, Starter
from mj_control.batch.tasks import RowTasks
from mj_control.rl import control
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
        self._starter = Starter(prototype, simulations, tasks, num_threads)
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
        return list(self.task.random)

    def close(self) -> None:
        if not self._closed:
            self._starter.close()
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
        vars(physics.data)["example"] = None

        for what, (shape, row_shape) in shapes.items():
            if shape not in ((self.num_envs, *row_shape), row_shape):
                raise ValueError(
                    f"{type(task).__name__} is declared @batched, but its {what} has shape {shape} for "
                    f"{self.num_envs} rows and {row_shape} for one. Index trailing axes, or remove the declaration."
                )
        self._shapes = {key: (self.num_envs, *np.shape(value)) for key, value in _entries(single)}

    def _start(self, rows: Array) -> None:
        self._starter.start(rows)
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
        if failure:  # as in a single environment, a step that raises does not count
            self._started_at[failure.rows] += 1
            self._step_type[failure.rows], self._reward[failure.rows], self._discount[failure.rows] = MID, 0.0, 1.0
        return failure

    def _physics_for_rendering(self, with_forces: bool) -> Callable[[int, int], Any]:
        self._poser.keep_poses()
        return functools.partial(self._poser.pose, with_forces=with_forces)

    def _observe(self) -> Any:
        observation = self.task.get_observation(self.physics)
        if not isinstance(observation, Mapping):
            return self._for_every_row(None, observation)
        mapping: Any = type(observation)
        entries = mapping([(key, self._for_every_row(key, value)) for key, value in observation.items()])
        if not self._prototype._flat_observation:
            return entries
        columns = [entries[key].reshape(self.num_envs, -1) for key in control.flattening_order(entries)]
        return mapping([(control.FLAT_OBSERVATION_KEY, np.concatenate(columns, axis=1))])

    def _for_every_row(self, key: Any, value: Any) -> Array:
        """Returns an array for the caller to keep. The task may give a view, or one value where rows are alike."""
        shape = self._shapes[key]
        if not isinstance(value, np.ndarray) or value.shape != shape:
            return np.broadcast_to(value, shape).copy()
        return value if value.base is None and value.flags.c_contiguous else value.copy()


def _entries(observation: Any) -> Any:
    return observation.items() if isinstance(observation, Mapping) else [(None, observation)]

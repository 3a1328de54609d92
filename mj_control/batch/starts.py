"""Episode starts for the rows of a batch. Each runs the task's ordinary code, on a scratch simulation."""

import copy
from collections.abc import Iterable
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mj_control.batch.model_changes import ModelWatcher, read_field, write_field
from mj_control.batch.simulations import STATE, Simulations
from mj_control.batch.tasks import RowTasks
from mj_control.utils.vectors import Array
from mj_control.utils.workers import Workers

_ROWS_AT_A_TIME = 512  # bounds the memory that finished starts hold while they wait to be stored


class Scratch:
    """A single environment that plays one row after another."""

    def __init__(self, prototype: Any) -> None:
        self.env = copy.copy(prototype)
        self.env._physics = self.physics = prototype.physics.copy()
        self._shared_model = prototype.physics.model.ptr
        self._watcher = ModelWatcher(self.physics.model.ptr)

    def start(self, task: Any) -> dict[str, Array]:
        """Starts an episode of `task`, and returns the fields in which the model then differs from the shared one."""
        self.env._task = task
        try:
            self.env._start_episode()
        finally:
            changes = self._watcher.changes()
            for name in changes:
                write_field(self.physics.model.ptr, name, read_field(self._shared_model, name))
        return changes


class _Start(NamedTuple):
    model_fields: dict[str, Array]
    task_attributes: dict[str, Any]


class Starter:
    """Runs starts, on threads if they are long enough to gain from it, and stores them in the batch."""

    def __init__(self, prototype: Any, simulations: Simulations, tasks: RowTasks, num_threads: int) -> None:
        self._prototype = prototype
        self._simulations = simulations
        self._tasks = tasks
        self._workers = Workers(num_threads, worthwhile_seconds=400e-6)
        self._scratches: dict[int, Scratch] = {}

    def start(self, rows: Array) -> None:
        for begin in range(0, len(rows), _ROWS_AT_A_TIME):
            some = rows[begin : begin + _ROWS_AT_A_TIME]
            starts = self._workers.map(self._start_row, some.tolist())
            self._tasks.store(zip(some.tolist(), (start.task_attributes for start in starts), strict=True))
            store_model_fields(self._simulations, some, [start.model_fields for start in starts])

    def close(self) -> None:
        self._workers.close()
        self._scratches.clear()

    def _start_row(self, worker: int, row: int) -> _Start:
        if worker not in self._scratches:
            self._scratches[worker] = Scratch(self._prototype)
        scratch, simulations = self._scratches[worker], self._simulations
        model, data = scratch.physics.model, scratch.physics.data

        task = self._tasks.single(row)
        simulations.write_row_model(row, model.ptr)  # a start sees what the row's earlier starts have written
        model_fields = scratch.start(task)

        mujoco.mj_getState(model.ptr, data.ptr, simulations.states[row], STATE)
        for name, values in simulations.outputs.items():
            values[row] = getattr(data, name)
        return _Start(model_fields, self._tasks.differences(task))


def store_model_fields(simulations: Simulations, rows: Array, fields_by_row: Iterable[dict[str, Array]]) -> None:
    """Gives each row the shared model, but for its own fields."""
    fields_by_row = list(fields_by_row)
    for name in set(simulations.varying).union(*fields_by_row):
        shared = read_field(simulations.model.ptr, name)
        simulations.set_model_field(name, rows, np.array([fields.get(name, shared) for fields in fields_by_row]))

"""Running single-environment code for the rows of a batch, on scratch simulations: episode starts above all."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mj_control.batch.environment import RowSeeds
from mj_control.batch.simulations import Simulations
from mj_control.batch.tasks import RowTasks
from mj_control.mujoco.model_changes import read_field, write_field
from mj_control.mujoco.replayable import STATE
from mj_control.rl import replay
from mj_control.rl.snapshot import Record
from mj_control.utils.vectors import Array
from mj_control.utils.workers import Workers

_ROWS_AT_A_TIME = 512  # bounds the memory that finished rows hold while they wait to be stored


class Scratch:
    """A single environment that plays one row after another. Between rows, its model is the shared one."""

    def __init__(self, prototype: Any) -> None:
        self.env = copy.copy(prototype)
        self.env._physics = self.physics = prototype.physics.copy()
        self._shared_model = prototype.physics.model.ptr
        self._as_shared = self.physics._watcher.read()

    def take_model_fields(self, names: Iterable[str] | None = None) -> dict[str, Array]:
        """Returns these fields, or else all that differ from the shared model's, and puts the shared values back."""
        model = self.physics.model.ptr
        if names is None:
            fields = self.physics._watcher.changes_since(self._as_shared)
        else:
            fields = {name: np.array(read_field(model, name)) for name in names}
        for name in fields:
            write_field(model, name, read_field(self._shared_model, name))
        return fields


class _Outcome(NamedTuple):
    model_fields: dict[str, Array]
    task_attributes: dict[str, Any]


class RowEditor:
    """Loads rows into scratch environments and stores what became of them, on threads if that takes long enough."""

    def __init__(self, prototype: Any, simulations: Simulations, tasks: RowTasks, num_threads: int) -> None:
        self._prototype = prototype
        self._simulations = simulations
        self._tasks = tasks
        self._workers = Workers(num_threads, worthwhile_seconds=400e-6)
        self._scratches: dict[int, Scratch] = {}

    def start(self, rows: Array, seeds: RowSeeds) -> None:
        def start_row(env: Any, row: int) -> None:
            if seeds and (seed := seeds[row]) is not None:
                replay.reseed(env, seed)
            env._start_episode()

        # The ledger says which fields an ordinary start has written, which spares a search for them.
        self._edit(rows, start_row, with_state=False, search=seeds is not None)

    def edit(self, rows: Array, job: Callable[[Any, int], object]) -> None:
        """Calls `job` with each row as a single environment, and its number."""
        self._edit(rows, job, with_state=True, search=True)

    def inspect(self, row: int, question: Callable[[Any], Any]) -> Any:
        """Returns the answer to a question about a row as a single environment, which it must not change."""
        self._tasks.take_up_assignments()
        scratch = self._load(0, row, with_state=True)
        try:
            return question(scratch.env)
        finally:
            scratch.take_model_fields()

    def restore(self, rows: Array, shared: Record, record: Record) -> None:
        """Puts one record into any number of rows, at little more than the cost of one."""
        scratch, simulations = self._scratch(0), self._simulations
        try:
            scratch.physics.restore(shared, record["physics"])
        finally:
            fields = scratch.take_model_fields()
        for name in {*simulations.varying, *fields}:
            simulations.set_model_field(name, rows, fields.get(name, read_field(simulations.model.ptr, name)))
        simulations.states[rows] = record["physics"]["state"]
        for name, values in simulations.outputs.items():
            values[rows] = getattr(scratch.physics.data, name)
        simulations.ledgers[rows] = [record["physics"]["ledger"]]
        self._tasks.assign(rows, record["task"])

    def close(self) -> None:
        self._workers.close()
        self._scratches.clear()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_scratches": {}}

    def _edit(self, rows: Array, job: Callable[[Any, int], object], with_state: bool, search: bool) -> None:
        simulations = self._simulations

        def edit_row(worker: int, row: int) -> _Outcome:
            scratch = self._load(worker, row, with_state)
            physics = scratch.physics
            try:
                job(scratch.env, row)
            except BaseException:
                del self._scratches[worker]  # there is no telling what state it is in
                raise
            mujoco.mj_getState(physics.model.ptr, physics.data.ptr, simulations.states[row], STATE)
            for name, values in simulations.outputs.items():
                values[row] = getattr(physics.data, name)
            ledger = simulations.ledgers[row] = physics._ledger
            names = None if search else {*simulations.varying, *ledger["written"], *ledger["tuned"]}
            return _Outcome(scratch.take_model_fields(names), self._tasks.differences(scratch.env.task))

        self._tasks.take_up_assignments()
        for begin in range(0, len(rows), _ROWS_AT_A_TIME):
            some = rows[begin : begin + _ROWS_AT_A_TIME]
            outcomes = self._workers.map(edit_row, some.tolist())
            self._tasks.store(zip(some.tolist(), (outcome.task_attributes for outcome in outcomes), strict=True))
            store_model_fields(simulations, some, [outcome.model_fields for outcome in outcomes])

    def _scratch(self, worker: int) -> Scratch:
        if worker not in self._scratches:
            self._scratches[worker] = Scratch(self._prototype)
        return self._scratches[worker]

    def _load(self, worker: int, row: int, with_state: bool) -> Scratch:
        scratch, simulations = self._scratch(worker), self._simulations
        env, physics = scratch.env, scratch.physics
        env._task, env._step_limit = self._tasks.single(row), self._prototype._step_limit
        simulations.write_row_model(row, physics.model.ptr)  # a start sees what the row's earlier starts have written
        physics._ledger = simulations.ledgers[row]
        if with_state:
            mujoco.mj_setState(physics.model.ptr, physics.data.ptr, simulations.states[row], STATE)
            physics._refresh(simulations.outputs_of(row))
        return scratch


def store_model_fields(simulations: Simulations, rows: Array, fields_by_row: Iterable[dict[str, Array]]) -> None:
    """Gives each row the shared model, but for its own fields."""
    fields_by_row = list(fields_by_row)
    for name in set(simulations.varying).union(*fields_by_row):
        shared = read_field(simulations.model.ptr, name)
        simulations.set_model_field(name, rows, np.array([fields.get(name, shared) for fields in fields_by_row]))

"""Running single-environment code for the rows of a batch, on scratch simulations: episode starts above all."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import mujoco
import numpy as np

from mj_control.batch.backends.threads import requirements
from mj_control.batch.backends.threads.simulations import Simulations
from mj_control.batch.backends.threads.tasks import RowTasks, Watched
from mj_control.batch.environment import RowSeeds
from mj_control.mujoco import state as simulation_states
from mj_control.mujoco.fields import STATE, read_field, write_field
from mj_control.mujoco.state import SimulationState
from mj_control.rl.account import copy_of
from mj_control.rl.interfaces import Record
from mj_control.rl.state import EpisodeState
from mj_control.utils.frozen import Frozen
from mj_control.utils.vectors import Array
from mj_control.utils.workers import Workers

_ROWS_AT_A_TIME = 512  # bounds the memory that finished rows hold while they wait to be stored


class Scratch:
    """A single environment that plays one row after another. Between rows, its model is the shared one."""

    def __init__(self, prototype: Any) -> None:
        self.env = copy_of(prototype)
        self.physics, self.model, self.spare_task = self.env.physics, self.env.physics.model, self.env.task
        self.physics_as_built = requirements.frozen_physics(self.env)
        self._shared_model = prototype.physics.model.ptr
        self._as_shared = self.physics.model_watcher.read()

    def require_fit(self) -> None:
        """Raises if a start, or a restore, has done what cannot be kept for one row."""
        requirements.require(requirements.objection_to_start(self.env, self.model))
        requirements.require(requirements.objection_to_stored(self.env, self.physics_as_built))

    def take_model_fields(self, names: Iterable[str] | None = None) -> dict[str, Array]:
        """Returns these fields, or else all that differ from the shared model's, and puts the shared values back."""
        model = self.physics.model.ptr
        if names is None:
            fields = self.physics.model_watcher.changes_since(self._as_shared)
        else:
            fields = {name: np.array(read_field(model, name)) for name in names}
        for name in fields:
            write_field(model, name, read_field(self._shared_model, name))
        return fields


class Rows:
    """Loads rows into scratch environments and stores what became of them, on threads if that takes long enough.

    Attributes:
        watched_physics: The attributes of the batch's physics.
    """

    def __init__(self, prototype: Any, physics: Any, tasks: RowTasks, num_threads: int, checks_starts: bool) -> None:
        self.watched_physics = Watched("physics", physics)
        self.watched_physics.mark(self.watched_physics.stored.read())
        self._prototype = prototype
        self._simulations: Simulations = physics.simulations
        self._tasks = tasks
        self._checks_starts = checks_starts
        self._workers = Workers(num_threads, worthwhile_seconds=400e-6)
        self._scratches: dict[int, Scratch] = {}

    def start(self, rows: Array, seeds: RowSeeds) -> None:
        def start_row(scratch: Scratch, row: int) -> None:
            if seeds and (seed := seeds[row]) is not None:
                scratch.env.rewind_to_seed(seed)
            scratch.env.run_start()
            if self._checks_starts:
                scratch.require_fit()

        # The model's edits say which fields an ordinary start has written, which spares a search for them.
        self._edit(rows, start_row, with_state=False, search=seeds is not None)
        self._simulations.note_filled(rows)

    def edit(self, rows: Array, job: Callable[[Any, int], object]) -> None:
        """Calls `job` with each row as a single environment, and its number."""
        self._edit(rows, lambda scratch, row: job(scratch.env, row), with_state=True, search=True)

    def inspect(self, row: int, question: Callable[[Any], Any]) -> Any:
        """Returns the answer to a question about a row as a single environment, which it must not change."""
        self.take_up_edits()
        scratch = self._load(0, row, with_state=True)
        try:
            return question(scratch.env)
        finally:
            scratch.take_model_fields()

    def capture(self, rows: Iterable[int]) -> list[EpisodeState]:
        """The states say nothing of the rows' progress, which the environment keeps."""
        self.take_up_edits()
        env, states = self._prototype, []
        of_physics, stored = requirements.frozen_physics(env), env.stored()
        for row in rows:
            values, written = Frozen({**self._tasks.frozen(row).values, **of_physics.values}), self._tasks.written[row]
            not_portable = env.account.not_portable(stored, values, written)
            simulation = self._simulations.state_of(row, env.physics.legacy_step)
            states.append(EpisodeState(simulation, values, written, 0, False, False, not_portable=not_portable))
        return states

    def restore(self, rows: Array, shared: Record, state: EpisodeState) -> None:
        """Puts one state into any number of rows, at little more than the cost of one."""
        self.take_up_edits()
        scratch, simulations, saved = self._scratch(0), self._simulations, SimulationState.of(state.simulation)
        scratch.env.set_task(scratch.spare_task)
        try:
            scratch.env.restore_episode(shared, dataclasses.replace(state, simulation=saved))
            scratch.require_fit()
        except BaseException:
            del self._scratches[0]
            raise
        fields = scratch.take_model_fields()
        for name in {*simulations.varying, *fields}:
            simulations.set_model_field(name, rows, fields.get(name, read_field(simulations.model.ptr, name)))
        simulations.states[rows], simulations.edits[rows] = saved.integration, [saved.edits]
        for name, values in simulations.outputs.items():
            values[rows] = getattr(scratch.physics.data, name)
        simulations.forget_whole_data(rows)
        if saved.whole_data:
            simulations.whole_data |= dict.fromkeys(rows.tolist(), saved.whole_data)
        stored, written = scratch.env.stored(), scratch.env.account.written
        of_task = {label: value for label, value in stored.read(written).items() if label.startswith("task.")}
        self._tasks.restore(rows, stored.freeze(of_task), written)

    def take_up_edits(self) -> bool:
        """Passes on what the user has stored on the batch's task and physics. Returns whether the physics had any."""
        self._tasks.take_up_edits()
        labels = self.watched_physics.edited()
        if labels:
            values = self.watched_physics.stored.read()
            self._prototype.stored().write({k: values[k] for k in labels if k in values}, set(labels) - values.keys())
            self.watched_physics.mark(labels)
            self._scratches.clear()
        return bool(labels)

    def close(self) -> None:
        self._workers.close()
        self._scratches.clear()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_scratches": {}}

    def _edit(self, rows: Array, job: Callable[[Scratch, int], object], with_state: bool, search: bool) -> None:
        simulations = self._simulations

        def edit_row(worker: int, row: int) -> dict[str, Array]:
            scratch = self._load(worker, row, with_state)
            physics = scratch.physics
            try:
                job(scratch, row)
            except BaseException:
                del self._scratches[worker]  # there is no telling what state it is in
                raise
            mujoco.mj_getState(physics.model.ptr, physics.data.ptr, simulations.states[row], STATE)
            for name, values in simulations.outputs.items():
                values[row] = getattr(physics.data, name)
            edits = simulations.edits[row] = physics.model_edits
            self._tasks.written[row] = scratch.env.account.written
            names = {*simulations.varying, *edits.undo_episodes.fields, *edits.undo_changes.fields}
            return scratch.take_model_fields(None if search else names)

        self.take_up_edits()
        for begin in range(0, len(rows), _ROWS_AT_A_TIME):
            some = rows[begin : begin + _ROWS_AT_A_TIME]
            model_fields = self._workers.map(edit_row, some.tolist())
            self._tasks.show_rows(some.tolist())
            store_model_fields(simulations, some, model_fields)
            simulations.forget_whole_data(some)

    def _scratch(self, worker: int) -> Scratch:
        if worker not in self._scratches:
            self._scratches[worker] = Scratch(self._prototype)
        return self._scratches[worker]

    def _load(self, worker: int, row: int, with_state: bool) -> Scratch:
        scratch, simulations = self._scratch(worker), self._simulations
        env, physics = scratch.env, scratch.physics
        env.set_task(self._tasks.single(row))
        env.set_loop_settings(self._prototype.loop_settings())
        env.account.written, physics.model_edits = self._tasks.written[row], simulations.edits[row]
        simulations.write_row_model(row, physics.model.ptr)  # a start sees what the row's earlier starts have written
        if with_state:
            simulation_states.restore(physics.data, simulations.state_of(row, physics.legacy_step))
        return scratch


def store_model_fields(simulations: Simulations, rows: Array, fields_by_row: Iterable[dict[str, Array]]) -> None:
    """Gives each row the shared model, but for its own fields."""
    fields_by_row = list(fields_by_row)
    for name in set(simulations.varying).union(*fields_by_row):
        shared = read_field(simulations.model.ptr, name)
        simulations.set_model_field(name, rows, np.array([fields.get(name, shared) for fields in fields_by_row]))

"""Running single-environment code for the rows of a batch, on scratch simulations: starts, snapshots and frames."""

import copy
import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import mujoco
import numpy as np

from mj_control.batch.backend import RowSeeds, require
from mj_control.batch.threaded import requirements
from mj_control.batch.threaded.physics import BatchPhysics
from mj_control.batch.threaded.row_tasks import ChangeFinder, RowTasks
from mj_control.batch.threaded.simulations import Simulations
from mj_control.mujoco import state as simulation_states
from mj_control.mujoco.edits.watcher import visuals_reader
from mj_control.mujoco.fields import STATE, read_field, write_field
from mj_control.mujoco.physics import Physics
from mj_control.mujoco.state import SimulationState
from mj_control.rl.environment import Environment, copy_of
from mj_control.rl.interfaces import Record
from mj_control.rl.observations import stack_rows
from mj_control.rl.snapshot import EpisodeState
from mj_control.rl.tracking import Assignments
from mj_control.utils.arrays import Array
from mj_control.utils.frozen import Frozen
from mj_control.utils.workers import Workers

_T = TypeVar("_T")

# The fields of MjData that an ordinary scene is made from, by the size of the model that calls for them.
_POSES = {
    "ngeom": ("geom_xpos", "geom_xmat"),
    "nsite": ("site_xpos", "site_xmat"),
    "ncam": ("cam_xpos", "cam_xmat"),
    "nlight": ("light_xpos", "light_xdir"),
    "ntendon": ("ten_wrapadr", "ten_wrapnum", "ten_length", "wrap_xpos", "wrap_obj"),
    "nskin": ("xpos", "xquat"),
    "nflex": ("flexvert_xpos",),
}
_ROWS_AT_A_TIME = 512  # bounds the memory that finished rows hold while they wait to be stored


class Scratch:
    """A single environment that plays one row after another. Between rows, its model is the shared one."""

    def __init__(self, prototype: Environment) -> None:
        self.env = copy_of(prototype)
        self.physics, self.model, self.spare_task = self.env.physics, self.env.physics.model, self.env.task
        self.physics_as_built = requirements.frozen_physics(self.env)
        self._shared_model = prototype.physics.model.ptr
        self._as_shared = self.physics.model_watcher.read()

    def require_fit(self) -> None:
        """Raises if a start, or a restore, has done what cannot be kept for one row."""
        require(requirements.unsupported_start(self.env, self.model))
        require(requirements.unsupported_stored(self.env, self.physics_as_built))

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
        physics_changes: Finds edits of the attributes of the batch's physics.
    """

    def __init__(
        self, prototype: Environment, physics: BatchPhysics, tasks: RowTasks, num_threads: int, checks_starts: bool
    ) -> None:
        self.physics_changes = ChangeFinder("physics", physics)
        self.physics_changes.mark(self.physics_changes.stored.read())
        self._prototype = prototype
        self._simulations = physics.simulations
        self._tasks = tasks
        self._checks_starts = checks_starts
        self._workers = Workers(num_threads, worthwhile_seconds=400e-6)
        self._scratches: dict[int, Scratch] = {}

    def start(self, rows: Array, seeds: RowSeeds) -> None:
        def start_row(scratch: Scratch, row: int) -> None:
            scratch.env.start_episode(seeds[row] if seeds else None)
            if self._checks_starts:
                scratch.require_fit()

        # The model's edits say which fields an ordinary start has written, which spares a search for them.
        self._edit(rows, start_row, with_state=False, compare_whole_model=seeds is not None)
        self._simulations.note_filled(rows)

    def edit(self, rows: Array, job: Callable[[Environment, int], object]) -> None:
        """Calls `job` with each row as a single environment, and its number."""
        self._edit(rows, lambda scratch, row: job(scratch.env, row), with_state=True, compare_whole_model=True)

    def inspect(self, row: int, question: Callable[[Environment], _T]) -> _T:
        """Returns the answer to a question about a row as a single environment, which it must not change."""
        self.sync_to_rows()
        scratch = self._load(0, row, with_state=True)
        try:
            return question(scratch.env)
        finally:
            scratch.take_model_fields()

    def capture(self, rows: Iterable[int]) -> list[EpisodeState]:
        """The states say nothing of the rows' progress, which the backend keeps."""
        self.sync_to_rows()
        env, states = self._prototype, []
        of_physics, stored = requirements.frozen_physics(env), env.stored()
        for row in rows:
            values = Frozen({**self._tasks.frozen(row).values, **of_physics.values})
            assignments = self.assignments_of(row)
            states.append(env.state_tracker.capture(stored, values, assignments, self._simulations.state_of(row)))
        return states

    def restore(self, rows: Array, shared: Record, state: EpisodeState) -> None:
        """Puts one state into any number of rows, at little more than the cost of one."""
        self.sync_to_rows()
        scratch, simulations, saved = self._scratch(0), self._simulations, SimulationState.of(state.simulation)
        scratch.env.set_task(scratch.spare_task, self.assignments_of(rows[0]))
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
        stored, assignments = scratch.env.stored(), scratch.env.state_tracker.assignments
        of_task = {k: v for k, v in stored.read(assignments.by_hooks).items() if k.startswith("task.")}
        self._tasks.restore(rows, stored.freeze(of_task), copy.deepcopy(assignments))

    def sync_to_rows(self) -> bool:
        """Passes on what the user has stored on the batch's task and physics. Returns whether the physics had any."""
        self._tasks.sync_to_rows()
        labels = self.physics_changes.changed()
        if labels:
            values = self.physics_changes.stored.read()
            self._prototype.stored().write({k: values[k] for k in labels if k in values}, set(labels) - values.keys())
            self._prototype.updated_tracker()  # which notes them as the user's
            self.physics_changes.mark(labels)
            self._scratches.clear()
        return bool(labels)

    def close(self) -> None:
        self.physics_changes.mark(())  # which lets go of the physics' arrays, and so of MuJoCo's threads
        self._workers.close()
        self._scratches.clear()

    def assignments_of(self, row: int) -> Assignments:
        """The task's are the row's own, and those on the physics are all rows'."""
        of_physics = self._prototype.state_tracker.assignments.by_user
        assignments = self._tasks.assignments[row]
        if not of_physics:
            return assignments
        return assignments.with_users({k: v for k, v in of_physics.items() if k.startswith("physics.")})

    def _edit(
        self, rows: Array, job: Callable[[Scratch, int], object], with_state: bool, compare_whole_model: bool
    ) -> None:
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
            self._tasks.assignments[row] = scratch.env.state_tracker.assignments
            names = {*simulations.varying, *edits.undo_episodes.fields, *edits.undo_changes.fields}
            return scratch.take_model_fields(None if compare_whole_model else names)

        self.sync_to_rows()
        for begin in range(0, len(rows), _ROWS_AT_A_TIME):
            some = rows[begin : begin + _ROWS_AT_A_TIME]
            model_fields = self._workers.map(edit_row, some.tolist())
            self._tasks.stack_rows(some.tolist())
            store_model_fields(simulations, some, model_fields)
            simulations.forget_whole_data(some)

    def _scratch(self, worker: int) -> Scratch:
        if worker not in self._scratches:
            self._scratches[worker] = Scratch(self._prototype)
        return self._scratches[worker]

    def _load(self, worker: int, row: int, with_state: bool) -> Scratch:
        scratch, simulations = self._scratch(worker), self._simulations
        env, physics = scratch.env, scratch.physics
        env.set_task(self._tasks.synced_task(row), self.assignments_of(row))
        env.set_loop_settings(self._prototype.loop_settings())
        physics.model_edits = simulations.edits[row]
        simulations.write_row_model(row, physics.model.ptr)  # a start sees what the row's earlier starts have written
        if with_state:
            simulation_states.restore(physics.data, simulations.state_of(row))
        return scratch


class RowPoser:
    """Puts one row after another into a single simulation, far enough for that to be rendered."""

    def __init__(self, prototype: Physics, simulations: Simulations) -> None:
        self._prototype = prototype
        self._simulations = simulations
        self._fields = [name for size, names in _POSES.items() if getattr(prototype.model, size) for name in names]
        self._scratches: dict[int, Physics] = {}
        self._read_visuals = visuals_reader(simulations.model.ptr)
        self._visuals = self._read_visuals()

    def keep_poses(self, example: Any = None) -> None:
        """From now on the batch keeps every row's poses. That costs a little at each step, so it waits to be asked."""
        for name in self._fields:
            self._simulations.keep(name, example)

    def notice_edits(self) -> None:
        """The scratch models are copies, which an edit of the shared `vis` or `stat` does not reach."""
        if (visuals := self._read_visuals()) != self._visuals:
            self._visuals = visuals
            self._scratches.clear()

    def pose(self, worker: int, row: int, with_forces: bool) -> Physics:
        if worker not in self._scratches:
            self._scratches[worker] = self._prototype.copy()
        physics, simulations = self._scratches[worker], self._simulations
        simulations.write_row_model(row, physics.model.ptr)
        if with_forces:  # contacts, sensors and all else that an MjvOption can show
            mujoco.mj_setState(physics.model.ptr, physics.data.ptr, simulations.states[row], STATE)
            mujoco.mj_forward(physics.model.ptr, physics.data.ptr)
        for name in self._fields:
            target: Array = getattr(physics.data, name)
            target[...] = simulations.outputs[name][row]
        return physics


class RowByRowHooks:
    """Stands for one of our tasks, once a user's start has made an argument of it vary by row.

    Our hooks may branch on that. They store and write nothing, so each row can be asked alone.
    """

    def __init__(self, single: Physics, tasks: RowTasks) -> None:
        self._single, self._tasks = single.copy(), tasks

    def before_step(self, actions: Array, physics: BatchPhysics) -> None:
        self._tasks.sync_to_rows()
        self._tasks.task.before_step(actions, physics)

    def after_step(self, physics: BatchPhysics) -> None:
        def colours(task: Any) -> Array:
            task.after_step(self._single)
            return self._single.model.mat_rgba.copy()

        if getattr(self._tasks.task, "visualize_reward", False):
            physics.model.mat_rgba = self._each(physics, colours)

    def get_reward(self, physics: BatchPhysics) -> Array:
        return np.array(self._each(physics, lambda task: task.get_reward(self._single)))

    def get_termination(self, physics: BatchPhysics) -> Array:
        return np.array(self._each(physics, lambda task: task.get_termination(self._single)), float)  # None is NaN

    def get_observation(self, physics: BatchPhysics) -> Any:
        return stack_rows(self._each(physics, lambda task: copy.deepcopy(task.get_observation(self._single))))

    def _each(self, physics: BatchPhysics, question: Callable[[Any], Any]) -> list[Any]:
        answers = []
        for row in range(physics.simulations.count):
            physics.simulations.write_row(row, self._single)
            answers.append(question(self._tasks.synced_task(row)))
        return answers


def store_model_fields(simulations: Simulations, rows: Array, fields_by_row: Iterable[dict[str, Array]]) -> None:
    """Gives each row the shared model, but for its own fields."""
    fields_by_row = list(fields_by_row)
    for name in set(simulations.varying).union(*fields_by_row):
        shared = read_field(simulations.model.ptr, name)
        simulations.set_model_field(name, rows, np.array([fields.get(name, shared) for fields in fields_by_row]))

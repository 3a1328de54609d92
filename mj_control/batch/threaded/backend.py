"""The step of a vectorized batch."""

import contextlib
import copy
import dataclasses
import enum
import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import mujoco
import numpy as np

from mj_control.batch.backend import DivergenceError, Poser, RowArrays, RowSeeds, Step, require
from mj_control.batch.threaded import filling, requirements
from mj_control.batch.threaded.physics import BatchPhysics, blank_like
from mj_control.batch.threaded.row_tasks import RowTasks, copies_of
from mj_control.batch.threaded.rows import RowByRowHooks, RowPoser, Rows
from mj_control.batch.threaded.simulations import Simulations
from mj_control.batch.verifier import CheckedHooks, call_on_batch
from mj_control.mujoco.actions import random_actions
from mj_control.mujoco.edits import fingerprint as model_fingerprint
from mj_control.mujoco.fields import DATA_EXTENTS, STATE, read_field
from mj_control.mujoco.state import integration_state
from mj_control.rl import episode, fingerprint, meaning, observations
from mj_control.rl.attributes import GENERATOR
from mj_control.rl.control import Environment, PhysicsError
from mj_control.rl.environment import copy_of
from mj_control.rl.interfaces import ChangeRequest, Record
from mj_control.rl.snapshot import EpisodeState
from mj_control.rl.tracking import Assignments
from mj_control.utils import frozen, warning
from mj_control.utils.arrays import Array
from mj_control.utils.batching import steps_with_our_code
from mj_control.utils.caching import LazilyCompiled

if TYPE_CHECKING:
    from mj_control.mujoco.compiling.rows import CompiledRows

STEPS_BEFORE_COMPILING = 1000  # which have by then cost about as much more as compiling does

# These cannot be worked out from the state, so the batch keeps them whether or not the task reads them.
_LAGGING = ("sensordata",)
_LAGGING_WITHOUT_LEGACY_STEP = (
    *_LAGGING,
    *("xpos", "xquat", "xmat", "xipos", "cvel", "subtree_com", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat"),
    *("cam_xpos", "cam_xmat", "light_xpos", "light_xdir", "ten_wrapadr", "ten_wrapnum", "ten_length", "wrap_xpos"),
)
_LATE_DRAWS = 1 << 31  # of randomised physics, which no environment lives to make
_T = TypeVar("_T")


class Checks(enum.IntEnum):
    """How much of a task is checked while it runs. Each level includes those before it."""

    NOTHING = 0
    STARTS = 1
    SOME_ROWS = 2  # the other hooks too, each time on a few rows
    ALL_ROWS = 3

    @classmethod
    def needed_by(cls, env: Environment, starts_with_our_code: bool) -> "Checks":
        if not (steps_with_our_code(env.task) and steps_with_our_code(env.physics)):
            return cls.SOME_ROWS
        return cls.NOTHING if starts_with_our_code else cls.STARTS


class ThreadedBackend:
    """An `ArrayBackend` for tasks and Physics classes that are declared `@batched`.

    Attributes:
        physics: The domain's Physics, with a leading axis on its data and on all that is computed from it.
        task: The task. What its starts store has a leading axis too.
    """

    why_looped: str | None = None

    def __init__(
        self,
        prototype: Environment,
        example: Environment,
        simulations: Simulations,
        tasks: RowTasks,
        checks: Checks,
        physics: BatchPhysics | None = None,
    ) -> None:
        """`filling` makes the arguments. `physics` is a blank one to fill in."""
        self.singles: Sequence[Environment] = [prototype]
        self.example, self.num_envs, self.num_threads = example, simulations.count, simulations.num_threads
        self.physics, self.task = physics or blank_like(type(prototype.physics)), tasks.task
        self.physics.attach_rows(prototype.physics, simulations)
        self._prototype, self._simulations, self._tasks, self._checks = prototype, simulations, tasks, checks
        self._rows = Rows(prototype, self.physics, tasks, self.num_threads, checks_starts=checks >= Checks.STARTS)
        self._poser = RowPoser(prototype.physics, simulations)
        # A row's episode has had `_clock - _began[row]` steps. So the usual step adds to no array, and compares none.
        self._clock, self._began, self._earliest = 0, np.zeros(self.num_envs, int), 0

        # What is called in a step: the task itself, or something that stands for it.
        self._hooks: Any = self.task
        self._checked_hooks: CheckedHooks | None = None
        if checks >= Checks.SOME_ROWS:
            self._check_hooks()
        self._compiled: LazilyCompiled[CompiledRows] = LazilyCompiled(STEPS_BEFORE_COMPILING)
        self._has_just_stepped = False
        self._keep_what_hooks_read()
        self._tried_by_row, self._attribute_count = tasks.labels_by_row(), len(vars(self.task))

    # Episodes.

    def reset(self, rows: Array, seeds: RowSeeds) -> None:
        with self._editing():
            self._rows.start(rows, seeds)
        self._set_steps(rows, 0)

    def step(self, actions: Array, rows: Array | None) -> Step:
        if len(self.task.__dict__) != self._attribute_count:
            self._notice_patches()
        if self._checked_hooks:
            self._checked_hooks.sync_to_rows()
        if rows is None or len(rows) == self.num_envs:
            return self._step(actions, None)
        with self._holding_still(np.setdiff1d(np.arange(self.num_envs), rows, assume_unique=True)):
            (step_type, reward, discount), diverged, errors = self._step(actions, rows)
        step_type, reward, discount = (np.broadcast_to(v, self.num_envs)[rows] for v in (step_type, reward, discount))
        return Step((step_type, reward, discount), diverged, errors)

    def _step(self, actions: Array, rows: Array | None) -> Step:
        """The hooks see every row, and MuJoCo steps only these."""
        settings = self._prototype.loop_settings()
        if self._checked_hooks:
            self._checked_hooks.set_stepping(rows)
        self._hooks.before_step(actions, self.physics)
        errors = self._step_physics(rows, settings.n_sub_steps)
        failed = list(errors)
        if failed:  # as in a single environment, their step does not count, and `after_step` assigns nothing for them
            rows = np.setdiff1d(np.arange(self.num_envs) if rows is None else rows, failed)
            if self._checked_hooks:
                self._checked_hooks.set_stepping(rows)
            if settings.ends_on_divergence:
                self._rows.edit(np.array(failed), lambda env, _: env.physics.reset())

        reward, termination = self._assess()
        if rows is None:
            self._clock += 1
        else:
            self._set_steps(rows, self.episode_steps()[rows] + 1)
        is_due = self._clock - self._earliest >= settings.step_limit
        out_of_time = self.episode_steps() >= settings.step_limit if is_due else False
        outcome = episode.outcome(reward, termination, out_of_time)
        return Step(outcome, failed, {}) if settings.ends_on_divergence else Step(outcome, [], errors)

    def _step_physics(self, rows: Array | None, n_sub_steps: int) -> dict[int, str]:
        """Returns MuJoCo's message for each row that diverged."""
        errors: dict[int, str] = {}
        # A row that was restored to a state written with no `forward()` must step from the old poses. MuJoCo's threads
        # would recompute those, so it steps as a single simulation.
        if self._simulations.whole_data:
            rows = np.arange(self.num_envs) if rows is None else rows
            apart = np.intersect1d(rows, list(self._simulations.whole_data))
            rows = np.setdiff1d(rows, apart)
            self._simulations.note_filled(apart)
            self._rows.edit(apart, lambda env, row: errors.update(_step_alone(env, row, n_sub_steps)))
        try:
            self.physics.step_rows(rows, n_sub_steps)
        except DivergenceError as error:
            errors |= dict.fromkeys(error.rows, error.args[1])
        return errors

    def _assess(self) -> tuple[Any, Any]:
        """Returns what `get_reward` and `get_termination` do. Our tasks' are compiled once they have run often."""
        hooks, physics, compiled = self._hooks, self.physics, self._compiled.code
        if compiled and (results := compiled.outcome(hooks, physics)):
            self._has_just_stepped = True
            return results
        self._compiled.code = None
        hooks.after_step(physics)
        if hooks is self.task and self._tasks.labels_by_row() == {GENERATOR}:
            self._compiled.count_uncompiled_step(self._compile)
        return hooks.get_reward(physics), hooks.get_termination(physics)

    def observe(self) -> Any:
        compiled, has_just_stepped, self._has_just_stepped = self._compiled.code, self._has_just_stepped, False
        if compiled and (observation := compiled.observation(self._hooks, self.physics, has_just_stepped)):
            return observation
        observation = self._hooks.get_observation(self.physics)
        if not isinstance(observation, Mapping):
            return self._for_every_row(None, observation)
        mapping: Any = type(observation)
        entries = mapping([(key, self._for_every_row(key, value)) for key, value in observation.items()])
        if not self._prototype.loop_settings().flat_observation:
            return entries
        columns = [each.reshape(self.num_envs, -1) for each in observations.flat_entries(entries)]
        return mapping([(observations.FLAT_OBSERVATION_KEY, np.concatenate(columns, axis=1))])

    def close(self) -> None:
        self._compiled.code = None
        self._rows.close()
        self.physics.close()

    # Snapshots and changed physics.

    def capture(self, rows: Sequence[int]) -> tuple[Record, list[EpisodeState]]:
        with self._editing():
            states = self._rows.capture(rows)
        steps = self.episode_steps()
        states = [dataclasses.replace(s, step_count=int(steps[row])) for row, s in zip(rows, states, strict=True)]
        return self._prototype.physics.model_watcher.record(), states

    def restore(self, rows: Array, shared: Record, state: EpisodeState) -> None:
        with self._editing():
            self._rows.restore(rows, shared, state)
        self._set_steps(rows, state.step_count)

    def change_physics(self, request: ChangeRequest) -> None:
        plan = self.ask_row(0, lambda env: env.plan_change(request))
        with self._editing():
            self._rows.edit(np.arange(self.num_envs), lambda env, _: env.physics.apply_change(plan))

    def __getstate__(self) -> dict[str, Any]:
        """The rows go as a snapshot. The task and the physics go too, since others in the pickle may hold them."""
        shared, states = self.capture(range(self.num_envs))
        return {
            "prototype": self._prototype,
            "task": self.task,
            "physics": self.physics,
            "common": sorted(self._tasks.common),
            "num_threads": self.num_threads,
            "checks": int(self._checks),
            "kept": list(self._simulations.outputs),
            "shared": shared,
            "rows": states,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        first, count, common = state["prototype"], len(state["rows"]), state["common"]
        example, persistent = filling.started_copy(first), requirements.should_persist(first, count)
        simulations = filling.new_simulations(first, example, count, state["num_threads"], persistent)
        own_tasks = copies_of(first.task, [np.random.RandomState(0) for _ in range(count)], common)
        tasks = RowTasks(state["task"], own_tasks, [first.state_tracker.assignments] * count, common)
        ThreadedBackend.__init__(self, first, example, simulations, tasks, Checks(state["checks"]), state["physics"])
        for name in state["kept"]:
            simulations.keep(name, example.physics.data)
        for row, row_state in enumerate(state["rows"]):
            self.restore(np.array([row]), state["shared"], row_state)

    # Looking at rows.

    def episode_steps(self) -> Array:
        return self._clock - self._began

    def generators(self) -> list[np.random.RandomState]:
        return self._tasks.generators()

    def reward_terms(self) -> dict[str, Array]:
        if (compiled := self._compiled.code) and (terms := compiled.reward_terms(self.task, self.physics)):
            return terms
        terms = meaning.reward_terms(self.task, self.physics)
        return {name: np.broadcast_to(values, self.num_envs).copy() for name, values in terms.items()}

    def drawn_physics(self) -> list[dict[str, Any]]:
        return [edits.drawn_parameters() for edits in self._simulations.edits]

    def signatures(self, rows: Sequence[int]) -> list[Hashable]:
        simulations, prototype = self._simulations, self._prototype
        with self._editing():
            self._rows.sync_to_rows()
        varying = {name: values for name, values in simulations.varying.items() if model_fingerprint.is_physical(name)}
        return [
            (
                fingerprint.signature(prototype, self._rows.assignments_of(row)),
                model_fingerprint.signature({k: values[row] for k, values in varying.items()}, simulations.edits[row]),
            )
            for row in rows
        ]

    def ask_row(self, row: int, question: Callable[[Any], _T]) -> _T:
        return self._rows.inspect(row, question)

    def read_row(self, row: int, field: str) -> Array:
        if field in DATA_EXTENTS:
            return self._simulations.data_field(field)[row]
        varying = self._simulations.varying
        return varying[field][row] if field in varying else getattr(self._simulations.model, field)

    def poser(self, with_forces: bool) -> Poser:
        self._prototype.physics.get_renderer()  # which notices edited textures
        self._poser.keep_poses()
        self._poser.notice_edits()
        return functools.partial(self._poser.pose, with_forces=with_forces)

    # The rows as arrays.

    def keep(self, fields: Iterable[str]) -> None:
        self.physics.keep(*fields)

    def get_arrays(self) -> RowArrays:
        labels = self._tasks.labels_by_row() - {GENERATOR}
        stored = self._tasks.changes.stored.read() if labels else {}
        by_row = {label.removeprefix("task."): stored[label] for label in labels}
        return RowArrays(self._simulations.states, self._simulations.outputs, self._simulations.varying, by_row)

    def set_arrays(self, arrays: RowArrays) -> None:
        simulations = self._simulations
        simulations.states[:] = arrays.states
        for name, values in arrays.data.items():
            simulations.outputs[name][:] = values
        for name, values in arrays.model.items():
            differs = values != simulations.varying.get(name, read_field(simulations.model, name))
            if differs.any():
                rows = np.flatnonzero(differs.reshape(self.num_envs, -1).any(axis=1))
                simulations.set_model_field(name, rows, values[rows])
        if arrays.task:
            self._tasks.set_memory({f"task.{name}": values for name, values in arrays.task.items()})
        if self._checked_hooks:
            self._checked_hooks.note_states()

    def pose(self, physics_states: Array, controls: Array | None) -> list[int]:
        single, data, count = self._prototype.physics, self.physics.data, len(physics_states)
        self._simulations.states[:] = integration_state(single.model.ptr, single.data.ptr)
        edges = [single.model.nq, single.model.nq + single.model.nv]
        data.qpos[:count], data.qvel[:count], data.act[:count] = np.split(physics_states, edges, axis=1)
        failed = self._simulations.forward()
        if controls is not None:
            data.ctrl[:count] = controls
        if self._checked_hooks:
            self._checked_hooks.note_states()
            self._checked_hooks.next_sample()
        return [row for row in failed if row < count]

    def rewards(self) -> Array:
        return np.broadcast_to(self._hooks.get_reward(self.physics), self.num_envs)

    def seed_rows(self, stream: int, episodes: Sequence[int]) -> None:
        edits = self._simulations.edits
        for row, (number, generator) in enumerate(zip(episodes, self.generators(), strict=False)):
            generator.seed([stream, *divmod(number, _LATE_DRAWS)])
            edits[row] = edits[row].replace(stream=stream, draws=_LATE_DRAWS + number % _LATE_DRAWS)

    # Helpers.

    def _keep_what_hooks_read(self) -> None:
        """Runs the task's hooks once, so that the fields they read are kept for each row from the first start on."""
        example, physics, simulations = self.example, self.physics, self._simulations
        if not physics.legacy_step:  # such poses lag the state, so they could not be worked out later
            self._poser.keep_poses(example.physics.data)
        task: Any = self._tasks.trial_task(example.task, example.state_tracker.assignments.by_hooks)
        task.visualize_reward, states = False, simulations.states.copy()
        simulations.example = example.physics.data
        simulations.states[:] = example.physics.get_state(STATE)
        actions = random_actions(example.action_spec(), self.num_envs, np.random.RandomState(0))
        shown = self._tasks.changes.stored.read()
        of_caller = {label: shown[label] for label in self._tasks.common}
        before = frozen.freeze(of_caller)
        call_on_batch(task, "before_step", actions, physics)
        for hook in ("after_step", "get_reward", "get_termination", "get_observation"):
            call_on_batch(task, hook, physics)
        if changed := requirements.differing(before, frozen.freeze(of_caller, borrow=True)):
            require(
                f"its methods change {changed[0]} during a step, and all environments share that value. List it in "
                "not_saved if that is only a log."
            )
        for name in _LAGGING if physics.legacy_step else _LAGGING_WITHOUT_LEGACY_STEP:
            getattr(physics.data, name)
        simulations.example, simulations.states[:] = None, states
        entries = observations.entries_of(example.task.get_observation(example.physics))
        self._shapes = {key: (self.num_envs, *np.shape(value)) for key, value in entries.items()}

    def _for_every_row(self, key: Any, value: Any) -> Array:
        """Returns an array for the caller to keep. The task may give a view, or one value where rows are alike."""
        shape = self._shapes[key]
        if not isinstance(value, np.ndarray) or value.shape != shape:
            return np.broadcast_to(value, shape).copy()
        return value if value.base is None and value.flags.c_contiguous else value.copy()

    def _compile(self) -> "CompiledRows":
        from mj_control.mujoco.compiling import rows  # LLVM takes a while to import

        flat = self._prototype.loop_settings().flat_observation
        return rows.compile_rows(self.task, self.physics, flat, self.observe(), self.reward_terms())

    def _set_steps(self, rows: Array, steps: int | Array) -> None:
        self._began[rows] = self._clock - steps
        self._earliest = int(self._began.min())

    def _check_hooks(self) -> None:
        every_row = self._checks is Checks.ALL_ROWS
        self._checked_hooks = CheckedHooks(self._prototype.physics, self.physics, self._tasks, self._rows, every_row)
        self._hooks = self._checked_hooks

    @contextlib.contextmanager
    def _holding_still(self, rows: Array) -> Iterator[None]:
        """Takes back what the hooks write for rows that wait: their controls, and the colours of their reward."""
        simulations = self._simulations
        states = simulations.states[rows]
        colours = simulations.varying["mat_rgba"][rows] if "mat_rgba" in simulations.varying else None
        try:
            yield
        finally:
            if colours is not None:
                simulations.set_model_field("mat_rgba", rows, colours)
            simulations.states[rows] = states

    @contextlib.contextmanager
    def _editing(self) -> Iterator[None]:
        """Keeps what this does to the rows' states from being taken for the user's writes."""
        self._has_just_stepped = False
        if self._checked_hooks:
            self._checked_hooks.sync_to_rows()
        try:
            yield
        finally:
            self._notice_patches()
            self._notice_untried_values()
            if self._checked_hooks:
                self._checked_hooks.note_states()

    def _notice_patches(self) -> None:
        """Hooks that replace ours after the batch was built are checked from then on."""
        self._attribute_count = len(vars(self.task))
        if not self._checked_hooks and not steps_with_our_code(self.task):
            self._check_hooks()

    def _notice_untried_values(self) -> None:
        """Our hooks may branch on an argument, which a user's start or a restore can make differ by row."""
        untried = self._tasks.labels_by_row() - self._tried_by_row
        if self._hooks is self.task and (
            labels := untried & self._prototype.state_tracker.initial.values.values.keys()
        ):
            warning.warn(
                "This batch now computes rewards and observations for one environment at a time, which is slower, "
                f"because {min(labels)} differs between environments."
            )
            self._hooks = RowByRowHooks(self._prototype.physics, self._tasks)


def for_posing(started: Environment, count: int, num_threads: int) -> ThreadedBackend:
    """Returns a backend for `pose`, whose rows all have this environment's task and model, with the actuators off."""
    require(requirements.unsupported_stored(started))
    prototype = copy_of(started)
    prototype.set_loop_settings(started.loop_settings()._replace(flat_observation=False))
    prototype.physics.reset()
    prototype.physics.model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
    simulations = Simulations(prototype.physics.model, count, num_threads, persistent=False, legacy_step=True)
    tasks = RowTasks(copy.copy(prototype.task), [prototype.task] * count, [Assignments()] * count)
    return ThreadedBackend(prototype, prototype, simulations, tasks, Checks.needed_by(started, True))


def _step_alone(env: Environment, row: int, n_sub_steps: int) -> dict[int, str]:
    """Returns why the row diverged, if it did."""
    try:
        env.physics.step(n_sub_steps)
    except PhysicsError as error:
        return {row: str(error)}
    return {}

"""A batch whose task runs once a step for all rows, over arrays that MuJoCo's threads fill."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import dm_env
import numpy as np

from mj_control.batch.backends.threads.checks import CheckedHooks, Checks, call_on_batch, entries_of
from mj_control.batch.backends.threads.frames import RowPoser
from mj_control.batch.backends.threads.physics import BatchPhysics
from mj_control.batch.backends.threads.row_by_row import RowByRowHooks
from mj_control.batch.backends.threads.rows import Rows
from mj_control.batch.backends.threads.simulations import Simulations
from mj_control.batch.backends.threads.tasks import RowTasks
from mj_control.batch.environment import LAST, MID, BatchEnvironment, DivergenceError, RowSeeds
from mj_control.mujoco.actions import random_actions
from mj_control.mujoco.edits.fingerprint import is_physical
from mj_control.mujoco.edits.fingerprint import signature as model_signature
from mj_control.mujoco.fields import DATA_EXTENTS, STATE
from mj_control.rl import control, fingerprint, flattening, meaning
from mj_control.rl.attributes import GENERATOR, Attributes
from mj_control.rl.interfaces import ChangeRequest, Record
from mj_control.rl.state import EpisodeState
from mj_control.utils import warning
from mj_control.utils.batching import steps_with_our_code
from mj_control.utils.vectors import Array

if TYPE_CHECKING:
    from mj_control.mujoco.compiling.rows import CompiledRows

# These cannot be worked out from the state, so the batch keeps them whether or not the task reads them.
_LAGGING = ("sensordata",)
_LAGGING_WITHOUT_LEGACY_STEP = (
    *_LAGGING,
    *("xpos", "xquat", "xmat", "xipos", "cvel", "subtree_com", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat"),
    *("cam_xpos", "cam_xmat", "light_xpos", "light_xdir", "ten_wrapadr", "ten_wrapnum", "ten_length", "wrap_xpos"),
)


class VectorizedEnvironment(BatchEnvironment):
    """For tasks and Physics classes that are declared `@batched`.

    Attributes:
        physics: The domain's Physics, with a leading axis on its data and on all that is computed from it.
        task: The task. What its starts store has a leading axis too.
    """

    vectorized = True
    _compiled: "CompiledRows | None" = None
    _plain_steps = 0
    _compiles_after = 1000  # plain steps, which have by then cost about as much more as compiling does

    def __init__(
        self, prototype: Any, example: Any, simulations: Simulations, tasks: RowTasks, seed: int, checks: Checks
    ) -> None:
        super().__init__(prototype, example, simulations.count, seed, simulations.num_threads)
        self.physics = BatchPhysics.like(prototype.physics, simulations)
        self.task = tasks.task
        self._tasks = tasks
        self._rows = Rows(prototype, self.physics, tasks, self.num_threads, checks_starts=checks >= Checks.STARTS)
        self._checks: CheckedHooks | None = None
        if checks >= Checks.SOME_ROWS:
            self._checks = CheckedHooks(prototype, self.physics, tasks, self._rows, checks is Checks.ALL_ROWS)
        self._hooks: Any = self._checks or self.task
        self._flat_observation = prototype.loop_settings().flat_observation
        # One clock serves all rows, so that the usual step, where no episode ends, counts nothing row by row.
        self._clock = 0
        self._started_at = np.zeros(self.num_envs, int)
        self._earliest_start = 0
        self._poser = RowPoser(prototype.physics, simulations)
        if not prototype.physics.legacy_step:  # such poses lag the state, so they could not be worked out later
            self._poser.keep_poses(example.physics.data)
        self._keep_what_hooks_read()
        self._tried_by_row, self._attribute_count = tasks.labels_by_row(), len(vars(self.task))

    @property
    def generators(self) -> list[np.random.RandomState]:
        return self._tasks.generators()

    @property
    def episode_steps(self) -> Array:
        return self._clock - self._started_at

    def step_unobserved(self, actions: Any) -> dm_env.TimeStep:
        """Is `step`, but a time step in which all rows are MID may have None for its observation."""
        if self._checks or not self._started or self._closed or (self._step_type == LAST).any():
            return self.step(actions)
        failure = self._advance(self._checked(actions, None), None)
        if failure:
            failure.time_step = self._time_step()
            raise failure
        if self._checks or (self._step_type != MID).any():
            return self._time_step()
        return dm_env.TimeStep(self._step_type.copy(), self._reward.copy(), self._discount.copy(), None)

    def reward_terms(self) -> dict[str, Array]:
        terms = meaning.reward_terms(self.task, self.physics)
        return {name: np.broadcast_to(values, self.num_envs).copy() for name, values in terms.items()}

    def read_row(self, row: int, field: str) -> Array:
        simulations = self.physics.simulations
        if field in DATA_EXTENTS:
            return simulations.data_field(field)[row]
        return simulations.varying[field][row] if field in simulations.varying else getattr(simulations.model, field)

    def ask_row(self, row: int, question: Callable[[Any], Any]) -> Any:
        self._require_open()
        return self._rows.inspect(row, question)

    def present_config(self) -> Any:
        return self._last_config if self._closed else super().present_config()

    def signatures(self, rows: Sequence[int]) -> list[Hashable]:
        simulations, stored = self.physics.simulations, Attributes({"task": self.task, "physics": self.physics})
        shared = fingerprint.signature(self.prototype, stored, ignored=self._tasks.labels_by_row())
        varying = {name: values for name, values in simulations.varying.items() if is_physical(name)}
        return [
            (shared, model_signature({name: values[row] for name, values in varying.items()}, simulations.edits[row]))
            for row in rows
        ]

    def stored_by_row(self) -> dict[str, Any]:
        """Returns what differs among the rows' tasks, or has done so, by label. The generators are left out."""
        values = Attributes({"task": self.task}).read()
        return {label: values[label] for label in self._tasks.labels_by_row() - {GENERATOR}}

    def resume(self, stored: Mapping[str, Any]) -> None:
        """Takes every row to be within an episode, in the state that it has been given, and with these values."""
        self._step_type.fill(MID)
        self._diverged.fill(False)
        if stored:
            Attributes({"task": self.task}).write(stored)
            self._tasks.take_up_edits()
        if self._checks:
            self._checks.note_states()

    def close(self) -> None:
        if not self._closed:
            self._compiled, self._last_config = None, self.present_config()
            self._rows.close()
            self.physics.close()
        super().close()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_compiled": None, "_plain_steps": 0}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(
            state["_editor"].upgraded(state) if "_editor" in state else state
        )  # from the first release

    def _keep_what_hooks_read(self) -> None:
        """Runs the task's hooks once, so that the fields they read are kept for each row from the first start on."""
        example, physics = self._example, self.physics
        task, states = self._tasks.like(example.task), physics.simulations.states.copy()
        task.visualize_reward = False
        vars(physics.data)["example"] = example.physics.data
        physics.simulations.states[:] = example.physics.get_state(STATE)
        actions = random_actions(example.action_spec(), self.num_envs, np.random.RandomState(0))
        call_on_batch(task, "before_step", actions, physics)
        for hook in ("after_step", "get_reward", "get_termination", "get_observation"):
            call_on_batch(task, hook, physics)
        for name in _LAGGING if physics.legacy_step else _LAGGING_WITHOUT_LEGACY_STEP:
            getattr(physics.data, name)
        vars(physics.data)["example"], physics.simulations.states[:] = None, states
        observation = example.task.get_observation(example.physics)
        self._shapes = {key: (self.num_envs, *np.shape(value)) for key, value in entries_of(observation).items()}

    def _start(self, rows: Array, seeds: RowSeeds) -> None:
        with self._editing():
            self._rows.start(rows, seeds)
        self._started_at[rows] = self._clock
        self._earliest_start = int(self._started_at.min())

    def _advance(self, actions: Array, rows: Array | None) -> DivergenceError | None:
        if len(self.task.__dict__) != self._attribute_count:
            self._notice_patches()
        if self._checks:
            self._checks.take_up_edits()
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
        task, physics, settings = self._hooks, self.physics, self.prototype.loop_settings()
        task.before_step(actions, physics)
        failure = self._step_physics(rows, settings.n_sub_steps)
        if failure and settings.ends_on_divergence:
            self._rows.edit(np.array(failure.rows), lambda env, _: env.physics.reset())

        self._reward[:], final_discount = self._outcome()
        self._step_type.fill(MID)
        self._discount.fill(1.0)
        if final_discount is not None:
            terminated = ~np.isnan(final_discount)
            np.copyto(self._step_type, LAST, where=terminated)
            np.copyto(self._discount, final_discount, where=terminated)
        self._clock += 1
        if self._clock - self._earliest_start >= settings.step_limit:
            out_of_time = self._clock - self._started_at >= settings.step_limit
            self._step_type[out_of_time], self._discount[out_of_time] = LAST, 1.0
        if not failure:
            return None
        self._started_at[failure.rows] += 1  # as in a single environment, that step does not count
        ends = self._diverged[failure.rows] = settings.ends_on_divergence
        result = (LAST, 0.0, 0.0) if ends else (MID, 0.0, 1.0)
        self._step_type[failure.rows], self._reward[failure.rows], self._discount[failure.rows] = result
        return None if ends else failure

    def _outcome(self) -> tuple[Any, Any]:
        """Returns the rewards and the final discounts, once the physics has stepped."""
        task, physics = self._hooks, self.physics
        if self._compiled and (outcome := self._compiled.outcome(task, physics)):
            return outcome
        self._compiled = None
        task.after_step(physics)
        self._plain_steps += 1
        if self._plain_steps >= self._compiles_after:  # a task that keeps changing waits twice as long each time
            self._plain_steps, self._compiles_after = 0, 2 * self._compiles_after
            if task is self.task and self._tasks.labels_by_row() == {GENERATOR}:
                with contextlib.suppress(Exception):  # the uncompiled hooks will say what they have to
                    self._compile()
        return task.get_reward(physics), task.get_termination(physics)

    def _compile(self) -> None:
        from mj_control.mujoco.compiling import rows, tracing  # LLVM takes a while to import

        task, physics = self.task, self.physics
        compiled = rows.CompiledRows(task, physics, self._flat_observation)
        outcome, observation = compiled.outcome(task, physics), compiled.observation(task, physics)
        tracing.require_same(outcome and outcome[0], task.get_reward(physics))
        for key, values in self._observe().items():
            tracing.require_same(observation[key], values)
        self._compiled = compiled

    def _step_physics(self, rows: Array | None, n_sub_steps: int) -> DivergenceError | None:
        physics, failures = self.physics, {}
        if physics.simulations.whole_data:  # MuJoCo's threads would begin afresh, so those rows step on their own
            rows = self.rows_of(None) if rows is None else rows
            apart = np.intersect1d(rows, list(physics.simulations.whole_data))
            rows = np.setdiff1d(rows, apart)
            physics.simulations.note_filled(apart)
            self._rows.edit(apart, lambda env, row: failures.update(_step_alone(env, row, n_sub_steps)))
        physics.stepping = rows
        try:
            physics.step(n_sub_steps)
        except DivergenceError as error:
            failures |= dict.fromkeys(error.rows, error.args[1])
        finally:
            physics.stepping = None
        return DivergenceError.of(failures)

    @contextlib.contextmanager
    def _editing(self) -> Iterator[None]:
        """Keeps what this does to the rows' states from being taken for the user's writes."""
        if self._checks:
            self._checks.take_up_edits()
        try:
            yield
        finally:
            self._notice_patches()
            self._notice_untried_values()
            if self._checks:
                self._checks.note_states()

    def _notice_patches(self) -> None:
        """Hooks that replace ours after the batch was built are checked from then on."""
        self._attribute_count = len(vars(self.task))
        if not self._checks and not steps_with_our_code(self.task):
            self._hooks = self._checks = CheckedHooks(self.prototype, self.physics, self._tasks, self._rows, False)

    def _notice_untried_values(self) -> None:
        """Our hooks may branch on an argument, which a user's start or a restore can make differ by row."""
        untried = self._tasks.labels_by_row() - self._tried_by_row
        if self._hooks is self.task and (labels := untried & self.prototype.account.as_built.values.values.keys()):
            warning.warn(f"This batch now rewards and observes row by row, because {min(labels)} varies by row.")
            self._hooks = RowByRowHooks(self.prototype, self._tasks)

    def _singles(self) -> Sequence[Any]:
        return [self.prototype]

    def _drawn_by_row(self) -> list[dict[str, Any]]:
        return [edits.drawn_parameters() for edits in self.physics.simulations.edits]

    def _capture(self, rows: Sequence[int]) -> tuple[Record, list[EpisodeState]]:
        with self._editing():
            states = self._rows.capture(rows)
        steps, ended = self.episode_steps.tolist(), (self._step_type == LAST).tolist()
        return self.prototype.physics.model_watcher.record(), [
            dataclasses.replace(state, step_count=steps[row], ended=ended[row], diverged=bool(self._diverged[row]))
            for row, state in zip(rows, states, strict=True)
        ]

    def _restore_rows(self, rows: Array, shared: Record, state: EpisodeState) -> None:
        with self._editing():
            self._rows.restore(rows, shared, state)
        self._started_at[rows] = self._clock - state.step_count
        self._earliest_start = min(self._earliest_start, self._clock - state.step_count)

    def _change_parameters(self, request: ChangeRequest) -> None:
        plan = self.ask_row(0, lambda env: env.plan_change(request))
        with self._editing():
            self._rows.edit(self.rows_of(None), lambda env, _: env.physics.apply_change(plan))

    def _physics_for_rendering(self, with_forces: bool) -> Callable[[int, int], Any]:
        self._poser.keep_poses()
        self._poser.notice_edits()
        return functools.partial(self._poser.pose, with_forces=with_forces)

    def _observe(self) -> Any:
        if self._compiled and (observation := self._compiled.observation(self._hooks, self.physics)):
            return observation
        observation = self._hooks.get_observation(self.physics)
        if not isinstance(observation, Mapping):
            return self._for_every_row(None, observation)
        mapping: Any = type(observation)
        entries = mapping([(key, self._for_every_row(key, value)) for key, value in observation.items()])
        if not self._flat_observation:
            return entries
        columns = [entries[key].reshape(self.num_envs, -1) for key in flattening.flattening_order(entries)]
        return mapping([(control.FLAT_OBSERVATION_KEY, np.concatenate(columns, axis=1))])

    def _for_every_row(self, key: Any, value: Any) -> Array:
        """Returns an array for the caller to keep. The task may give a view, or one value where rows are alike."""
        shape = self._shapes[key]
        if not isinstance(value, np.ndarray) or value.shape != shape:
            return np.broadcast_to(value, shape).copy()
        return value if value.base is None and value.flags.c_contiguous else value.copy()


def _step_alone(env: Any, row: int, n_sub_steps: int) -> dict[int, str]:
    """Returns why the row diverged, if it did."""
    try:
        env.physics.step(n_sub_steps)
    except control.PhysicsError as error:
        return {row: str(error)}
    return {}

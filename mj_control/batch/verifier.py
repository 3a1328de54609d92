"""Testing that rows which run together are what they would be alone.

`verify` plays a batch beside single environments. A user's `@batched` task has to pass it before it is vectorized or
traced by JAX, and `mj-control check` runs it for a whole episode. Random actions cannot reach every case, so while
such a batch runs, `CheckedHooks` goes on comparing a few of its rows.
"""

import numbers
from collections.abc import Sequence
from typing import Any, NoReturn

import dm_env
import mujoco
import numpy as np

from mj_control.batch.backend import FalseDeclarationError
from mj_control.batch.environment import BatchEnvironment
from mj_control.batch.threaded.physics import BatchPhysics
from mj_control.batch.threaded.row_tasks import RowTasks, warn_of_precision
from mj_control.batch.threaded.rows import Rows
from mj_control.mujoco.actions import random_actions
from mj_control.mujoco.fields import STATE
from mj_control.mujoco.physics import Physics
from mj_control.mujoco.state import integration_state
from mj_control.rl.attributes import Attributes
from mj_control.rl.control import Environment, PhysicsError, Task
from mj_control.rl.observations import entries_of, named_arrays
from mj_control.utils import warning
from mj_control.utils.arrays import Array

STEPS = 16  # that `verify` plays by default

_RESTART_AT = STEPS // 2
_INPUTS = mujoco.mjtState.mjSTATE_CTRL | mujoco.mjtState.mjSTATE_QFRC_APPLIED | mujoco.mjtState.mjSTATE_XFRC_APPLIED
_ROWS_A_STEP = 2  # a sum or a maximum across rows can be right for one of them, by chance, but hardly for two
# Comparing them costs as much as stepping hundreds of light rows, so a small batch soon does it only now and then.
_MANY_ROWS, _FIRST_STEPS, _STEPS_APART = 512, 100, 7
_ROUNDING, _ROUNDING_IN_FLOAT32 = 1e-12, 1e-5
_MEMORY_RULE = (
    "Only before_step and after_step may assign attributes: numbers and arrays that initialize_episode has stored, "
    "in the same shape. Keep to that"
)
_OR_LOOP = "or take @batched off its class"


def verify(envs: BatchEnvironment, singles: Sequence[Environment], steps: int = STEPS, tolerance: float = 0.0) -> None:
    """Raises a FalseDeclarationError unless each row of a new batch plays as its single environment does.

    The actions are random. Early on the last row is reset, so that the rows are at different steps.
    """
    generator, last, step = np.random.RandomState(0), len(singles) - 1, 0
    try:
        for step in range(steps):
            if step == _RESTART_AT:
                together = envs.reset(np.arange(len(singles)) == last)
                _compare_time_steps(together, last, singles[last].reset(), singles[last].task, tolerance)
            actions = random_actions(envs.action_spec(), len(singles), generator)
            try:
                alone = [env.step(action.copy()) for env, action in zip(singles, actions, strict=True)]
            except PhysicsError:  # random actions were too much for it, and all was well until then
                return
            together = envs.step(actions)
            for row, env in enumerate(singles):
                _compare_time_steps(together, row, alone[row], env.task, tolerance)
    except FalseDeclarationError as error:
        error.step = step
        raise


def _compare_time_steps(together: dm_env.TimeStep, row: int, alone: Any, task: Task, tolerance: float) -> None:
    found = {**named_arrays(together.observation), **together._asdict()}
    expected = {"step_type": alone.step_type, **named_arrays(alone.observation)}
    if not alone.first():
        expected |= {"reward": alone.reward, "discount": alone.discount}
    for key, value in expected.items():
        if key not in found or not _agree(found[key][row], value, tolerance):
            hook = "initialize_episode" if alone.first() else "before_step or after_step"
            raise FalseDeclarationError(
                f"after {type(task).__name__}.{hook}, row {row} differs from a single environment in its {key}. Take "
                "random numbers only from self.random, and keep state only on the task.",
                key,
            )


class CheckedHooks:
    """Stands for a batch's task. Each hook must give some rows what it gives them alone, and write only what it may.

    It also hands what `before_step` and `after_step` assign to `RowTasks.remember`, as the rows' memory.
    """

    def __init__(self, single: Physics, physics: BatchPhysics, tasks: RowTasks, rows: Rows, all_rows: bool) -> None:
        """With `all_rows`, every row is compared, and rounding may not differ either."""
        self._stepping: Array | None = None
        self._prototype, self._tasks, self._rows, self._is_exact = single, tasks, rows, all_rows
        self._simulations = physics.simulations
        self._last_sample = list(
            range(self._simulations.count if all_rows else min(self._simulations.count, _ROWS_A_STEP))
        )
        self._sample, self._steps = self._last_sample, 0
        self._steps_apart = 1 if all_rows or self._simulations.count >= _MANY_ROWS else _STEPS_APART
        self._singles: list[Physics] = []  # for each row of the sample
        self._is_loaded, self._rounding = False, _ROUNDING
        self._is_input = _positions_of_inputs(single.model.ptr)
        self._states = self._simulations.states.tobytes()

    def sync_to_rows(self) -> None:
        """A write to the state between steps counts as followed by `forward()`, which matters if a hook reads poses."""
        if self._rows.sync_to_rows():
            self._singles.clear()
        if self._simulations.states.tobytes() != self._states:
            self._simulations.forward(np.flatnonzero(self._changed_states().any(axis=1)))
        self.note_states()

    def note_states(self) -> None:
        self._states, self._is_loaded = self._simulations.states.tobytes(), False

    def set_stepping(self, rows: Array | None) -> None:
        """Says which rows take the step, or None for all. What the hooks assign for the others is dropped."""
        self._stepping = None if rows is None else np.isin(np.arange(self._simulations.count), rows)

    def next_sample(self) -> None:
        self._last_sample = [(row + len(self._last_sample)) % self._simulations.count for row in self._last_sample]
        self._sample, self._is_loaded = self._last_sample, False

    def before_step(self, actions: Array, physics: BatchPhysics) -> None:
        if actions.dtype == np.float32:  # which a hook may compute in, and remember
            self._rounding = _ROUNDING_IN_FLOAT32
        self._steps += 1
        if self._steps > _FIRST_STEPS and self._steps % self._steps_apart:
            self._sample = []
            self._run("before_step", physics, actions)
            return
        self.next_sample()
        self._load_sample()
        # Taken first, so that they have the memory as it was before the hook.
        own_tasks, own_actions = [self._tasks.synced_task(row) for row in self._sample], actions[self._sample]
        self._run("before_step", physics, actions)
        for task, action, single in zip(own_tasks, own_actions, self._singles, strict=True):
            task.before_step(action, single)
        self._compare_writes("before_step", own_tasks)

    def after_step(self, physics: BatchPhysics) -> None:
        self.note_states()
        own_tasks = [self._tasks.synced_task(row) for row in self._sample]
        self._run("after_step", physics)
        if not self._sample:
            return
        self._load_sample()
        for task, single in zip(own_tasks, self._singles, strict=True):
            task.after_step(single)
        self._compare_writes("after_step", own_tasks)

    def get_reward(self, physics: BatchPhysics) -> Any:
        rewards = self._run("get_reward", physics)
        for row, reward in self._alone("get_reward"):
            self._compare("get_reward", "its reward", row, rewards, reward)
        return rewards

    def get_termination(self, physics: BatchPhysics) -> Any:
        if getattr(self._tasks.task.get_termination, "__func__", None) is Task.get_termination:
            return None
        discounts = self._run("get_termination", physics)
        for row, discount in self._alone("get_termination"):
            if discounts is not None or discount is not None:
                together, alone = (np.nan if each is None else each for each in (discounts, discount))
                self._compare("get_termination", "its final discount", row, together, alone)
        return discounts

    def get_observation(self, physics: BatchPhysics) -> Any:
        if self._simulations.states.tobytes() != self._states:  # rows that waited have been put back
            self.note_states()
        hook, observation = "get_observation", self._run("get_observation", physics)
        together = entries_of(observation)
        for row, single in self._alone(hook):
            alone = entries_of(single)
            if list(alone) != list(together):
                self._fail(hook, "gives other keys in a batch than alone. Return the same keys")
            for key, value in alone.items():
                dtype = np.asarray(value).dtype if isinstance(value, np.ndarray | np.generic | numbers.Number) else None
                if dtype is None or dtype.kind not in "biufc":
                    self._fail(hook, f"gives a {type(value).__name__} as {key!r}. Return arrays of numbers")
                if dtype != np.asarray(together[key]).dtype:
                    self._fail(hook, f"gives {key!r} another dtype in a batch than alone. Return the same dtype")
                self._compare(hook, repr(key or "its observation"), row, together[key], value)
        return observation

    def _run(self, hook: str, physics: BatchPhysics, *actions: Array) -> Any:
        """Calls a hook on the whole batch."""
        simulations = self._simulations
        writes, known_outputs = simulations.writes, len(simulations.outputs)
        result = call_on_batch(self._tasks.task, hook, *actions, physics)
        if simulations.writes != writes:
            self._fail(hook, "writes into the model, or advances the simulation. Do that in initialize_episode")
        if simulations.states.tobytes() != self._states:
            may_change = self._is_input if hook == "before_step" else np.zeros_like(self._is_input)
            if (self._changed_states() & ~may_change).any():
                self._fail(hook, "writes to the simulation's state. Set only controls and forces, in before_step")
            self._states = simulations.states.tobytes()
        for label in self._tasks.changes.changed():
            is_remembered = hook in ("before_step", "after_step") and self._tasks.remember(label, self._stepping)
            if not is_remembered:
                self._fail(hook, f"changes {label}. {_MEMORY_RULE}")
        if labels := self._rows.physics_changes.changed():
            self._fail(hook, f"changes {labels[0]}, which all environments share. Store things on the task")
        for name in list(simulations.outputs)[known_outputs:]:  # fields that it has read for the first time
            for row, single in zip(self._sample, self._singles, strict=False):
                setattr(single.data, name, simulations.outputs[name][row])
        return result

    def _alone(self, hook: str) -> list[tuple[int, Any]]:
        if not self._sample:
            return []
        if not self._is_loaded:
            self._load_sample()
        pairs = zip(self._sample, self._singles, strict=True)
        return [(row, getattr(self._tasks.synced_task(row), hook)(single)) for row, single in pairs]

    def _load_sample(self) -> None:
        self._singles = self._singles or [self._prototype.copy() for _ in self._sample]
        for row, single in zip(self._sample, self._singles, strict=True):
            self._simulations.write_row(row, single)
        self._is_loaded = True

    def _changed_states(self) -> Array:
        states = self._simulations.states.view(np.int64)
        return states != np.frombuffer(self._states, np.int64).reshape(states.shape)

    def _compare_writes(self, hook: str, own_tasks: Sequence[Task]) -> None:
        """Compares the state and the memory that a hook has left in the batch with what it has left in the sample."""
        memory = self._tasks.changes.stored.read() if self._tasks.memory else {}
        for row, task, single in zip(self._sample, own_tasks, self._singles, strict=True):
            if self._stepping is not None and not self._stepping[row]:
                continue
            state = integration_state(single.model.ptr, single.data.ptr)
            self._compare(hook, "its controls or its state", row, self._simulations.states, state)
            own = Attributes({"task": task}).read() if memory else {}
            for label in self._tasks.memory:
                if {memory[label].dtype.type, np.asarray(own.get(label)).dtype.type} == {np.float32, np.float64}:
                    warn_of_precision(label)
                self._compare(hook, label, row, memory[label], own.get(label))

    def _compare(self, hook: str, what: str, row: int, together: Any, alone: Any) -> None:
        together, alone, count = np.asarray(together), np.asarray(alone), self._simulations.count
        if together.shape == (count, *alone.shape):
            together = together[row]
        elif together.shape != alone.shape:
            shapes = f"{together.shape} for {count} rows and {alone.shape} for one"
            self._fail(hook, f"gives {what} the shape {shapes}. Index arrays from their last axis, as in qpos[..., 0]")
        if together.tobytes() == alone.tobytes() or _agree(together, alone, 0.0):
            return
        if not _agree(together, alone, self._rounding):
            self._fail(
                hook,
                f"gives row {row} other values for {what} in a batch than alone. Work on the last axes only, with no "
                "sum, norm or `if` across environments"
                + ("" if self._is_exact else " (earlier steps may be wrong too)"),
            )
        problem = f"rounds {what} differently in a batch than alone. Use utils.vectors, whose sums have a fixed order"
        if self._is_exact:
            self._fail(hook, problem)
        warning.warn(f"{type(self._tasks.task).__name__}.{hook} {problem}, {_OR_LOOP}.")

    def _fail(self, hook: str, problem: str) -> NoReturn:
        raise FalseDeclarationError(f"{type(self._tasks.task).__name__}.{hook} {problem}, {_OR_LOOP}.", _key_of(hook))


def call_on_batch(task: Task, hook: str, *arguments: Any) -> Any:
    """Calls a hook, and says of an error in it that it came from a whole batch."""
    try:
        return getattr(task, hook)(*arguments)
    except PhysicsError:
        raise
    except Exception as error:
        raise FalseDeclarationError(
            f"{type(task).__name__}.{hook} raises {error!r} on a whole batch. Index arrays from their last axis, as "
            f"in qpos[..., 0], and use no `if` on their values, {_OR_LOOP}.",
            _key_of(hook),
        ) from error


def _agree(a: Any, b: Any, tolerance: float) -> bool:
    return np.shape(a) == np.shape(b) and np.allclose(a, b, tolerance, tolerance, equal_nan=True)


def _key_of(hook: str) -> str:
    return hook.removeprefix("get_")


def _positions_of_inputs(model: Any) -> Array:
    """Returns where in the integration state the controls and the applied forces are."""
    parts = [part for part in (1 << bit for bit in range(int(mujoco.mjtState.mjNSTATE))) if part & int(STATE)]
    return np.repeat(
        [bool(part & int(_INPUTS)) for part in parts], [mujoco.mj_stateSize(model, part) for part in parts]
    )

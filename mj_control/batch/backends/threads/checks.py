"""Holding a user's `@batched` hooks to their word, at every step."""

import enum
import numbers
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from mj_control.batch.backends.threads.requirements import FalseDeclarationError
from mj_control.batch.backends.threads.rows import Rows
from mj_control.batch.backends.threads.simulations import Simulations
from mj_control.batch.backends.threads.tasks import RowTasks
from mj_control.mujoco.fields import STATE
from mj_control.mujoco.state import integration_state
from mj_control.rl import control
from mj_control.utils import warning
from mj_control.utils.vectors import Array

_INPUTS = mujoco.mjtState.mjSTATE_CTRL | mujoco.mjtState.mjSTATE_QFRC_APPLIED | mujoco.mjtState.mjSTATE_XFRC_APPLIED
_ROWS_A_STEP = 2  # a sum or a maximum across rows can be right for one of them, by chance, but hardly for two
_ROUNDING = 1e-12
_OR_LOOP = "or take @batched off its class"


class Checks(enum.IntEnum):
    """How much of a task is checked while it runs. Each level includes those before it."""

    NOTHING = 0
    STARTS = 1
    SOME_ROWS = 2  # the other hooks too, each time on a few rows
    ALL_ROWS = 3


class CheckedHooks:
    """Stands for a batch's task. Each hook must write nothing, and give some rows what it gives them alone."""

    def __init__(self, prototype: Any, physics: Any, tasks: RowTasks, rows: Rows, all_rows: bool) -> None:
        self._prototype, self._tasks, self._rows, self._is_exact = prototype, tasks, rows, all_rows
        self._simulations: Simulations = physics.simulations
        self._sample = list(range(self._simulations.count if all_rows else min(self._simulations.count, _ROWS_A_STEP)))
        self._singles: list[Any] = []  # a Physics for each row of the sample
        self._is_loaded = False
        self._is_input = _positions_of_inputs(prototype.physics.model.ptr)
        self._states = self._simulations.states.tobytes()

    def take_up_edits(self) -> None:
        """A write to the state between steps counts as followed by `forward()`, which matters if a hook reads poses."""
        if self._rows.take_up_edits():
            self._singles.clear()
        if self._simulations.states.tobytes() != self._states:
            self._simulations.forward(np.flatnonzero(self._changed_states().any(axis=1)))
        self.note_states()

    def note_states(self) -> None:
        self._states, self._is_loaded = self._simulations.states.tobytes(), False

    def before_step(self, actions: Array, physics: Any) -> None:
        self._sample = [(row + len(self._sample)) % self._simulations.count for row in self._sample]
        self._load_sample()
        own_actions = actions[self._sample]
        self._run("before_step", physics, actions)
        for place, (row, single) in enumerate(zip(self._sample, self._singles, strict=True)):
            self._tasks.single(row).before_step(own_actions[place], single)
        self._compare_states("before_step")

    def after_step(self, physics: Any) -> None:
        self.note_states()
        self._run("after_step", physics)
        self._alone("after_step")
        self._compare_states("after_step")

    def get_reward(self, physics: Any) -> Any:
        rewards = self._run("get_reward", physics)
        for row, reward in self._alone("get_reward"):
            self._compare("get_reward", "its reward", row, rewards, reward)
        return rewards

    def get_termination(self, physics: Any) -> Any:
        discounts = self._run("get_termination", physics)
        for row, discount in self._alone("get_termination"):
            if discounts is not None or discount is not None:
                together, alone = (np.nan if each is None else each for each in (discounts, discount))
                self._compare("get_termination", "its final discount", row, together, alone)
        return discounts

    def get_observation(self, physics: Any) -> Any:
        if self._simulations.states.tobytes() != self._states:  # rows that waited have been put back
            self.note_states()
        observation = self._run("get_observation", physics)
        together = entries_of(observation)
        for row, single in self._alone("get_observation"):
            alone = entries_of(single)
            if list(alone) != list(together):
                self._fail("get_observation", "gives other keys in a batch than alone. Give the same")
            for key, value in alone.items():
                if (
                    not isinstance(value, np.ndarray | np.generic | numbers.Number)
                    or np.asarray(value).dtype.kind not in "biufc"
                ):
                    self._fail(
                        "get_observation", f"gives a {type(value).__name__} as {key!r}. Return arrays of numbers"
                    )
                if np.asarray(value).dtype != np.asarray(together[key]).dtype:
                    self._fail("get_observation", f"gives {key!r} another dtype in a batch than alone. Give the same")
                self._compare("get_observation", repr(key or "its observation"), row, together[key], value)
        return observation

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_singles": [], "_is_loaded": False}

    def _run(self, hook: str, physics: Any, *actions: Array) -> Any:
        simulations = self._simulations
        writes, known_outputs = simulations.writes, len(simulations.outputs)
        result = call_on_batch(self._tasks.task, hook, *actions, physics)
        if simulations.writes != writes:
            self._fail(hook, "writes into the model, or advances the simulation. Do that in initialize_episode")
        if simulations.states.tobytes() != self._states:
            if (self._changed_states() & ~(self._is_input & bool(actions))).any():
                self._fail(
                    hook, "writes to the simulation's state. Set only controls and applied forces, in before_step"
                )
            self._states = simulations.states.tobytes()
        for label in (*self._tasks.watched.edited(), *self._rows.watched_physics.edited()):
            self._fail(hook, f"changes {label}, which all rows share. Store things only in initialize_episode")
        for name in list(simulations.outputs)[known_outputs:]:
            for row, single in zip(self._sample, self._singles, strict=False):
                setattr(single.data, name, simulations.outputs[name][row])
        return result

    def _alone(self, hook: str) -> list[tuple[int, Any]]:
        if not self._is_loaded:
            self._load_sample()
        pairs = zip(self._sample, self._singles, strict=True)
        return [(row, getattr(self._tasks.single(row), hook)(single)) for row, single in pairs]

    def _load_sample(self) -> None:
        self._singles = self._singles or [self._prototype.physics.copy() for _ in self._sample]
        for row, single in zip(self._sample, self._singles, strict=True):
            self._simulations.write_row(row, single)
        self._is_loaded = True

    def _changed_states(self) -> Array:
        states = self._simulations.states.view(np.int64)
        return states != np.frombuffer(self._states, np.int64).reshape(states.shape)

    def _compare_states(self, hook: str) -> None:
        for row, single in zip(self._sample, self._singles, strict=True):
            state = integration_state(single.model.ptr, single.data.ptr)
            self._compare(hook, "its controls or its state", row, self._simulations.states, state)

    def _compare(self, hook: str, what: str, row: int, together: Any, alone: Any) -> None:
        together, alone, count = np.asarray(together), np.asarray(alone), self._simulations.count
        if together.shape == (count, *alone.shape):
            together = together[row]
        elif together.shape != alone.shape:
            shapes = f"{together.shape} for {count} rows and {alone.shape} for one"
            self._fail(hook, f"gives {what} the shape {shapes}. Index trailing axes only")
        if together.tobytes() == alone.tobytes() or np.array_equal(together, alone, equal_nan=True):
            return
        if not np.allclose(together, alone, _ROUNDING, _ROUNDING, equal_nan=True):
            self._fail(
                hook,
                f"gives row {row} other values for {what} in a batch than alone. Work on trailing axes only, with no "
                "sum, norm or branch across rows" + ("" if self._is_exact else " (earlier steps may be wrong too)"),
            )
        problem = f"rounds {what} otherwise in a batch than alone. Use utils.vectors, whose sums have a fixed order"
        if self._is_exact:
            self._fail(hook, problem)
        warning.warn(f"{type(self._tasks.task).__name__}.{hook} {problem}, {_OR_LOOP}.")

    def _fail(self, hook: str, problem: str) -> None:
        raise FalseDeclarationError(f"{type(self._tasks.task).__name__}.{hook} {problem}, {_OR_LOOP}.", hook)


def call_on_batch(task: Any, hook: str, *arguments: Any) -> Any:
    """Calls a hook, and says of an error in it that it came from a whole batch."""
    try:
        return getattr(task, hook)(*arguments)
    except control.PhysicsError:
        raise
    except Exception as error:
        raise FalseDeclarationError(
            f"{type(task).__name__}.{hook} raises {error!r} on a whole batch. Write it over trailing axes, with no "
            f"branch on data and nothing stored or written, {_OR_LOOP}.",
            hook,
        ) from error


def entries_of(observation: Any) -> Mapping[Any, Any]:
    return observation if isinstance(observation, Mapping) else {None: observation}


def _positions_of_inputs(model: Any) -> Array:
    """Returns where in the integration state the controls and the applied forces are."""
    parts = [part for part in (1 << bit for bit in range(int(mujoco.mjtState.mjNSTATE))) if part & int(STATE)]
    return np.repeat(
        [bool(part & int(_INPUTS)) for part in parts], [mujoco.mj_stateSize(model, part) for part in parts]
    )

"""The rules that every batch follows, however its rows are simulated."""

import abc
import copy
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import dm_env
import numpy as np
import numpy.typing as npt

from mj_control.mujoco import actions as action_checks
from mj_control.rendering import FrameSpec
from mj_control.rendering.scenery import NO_SCENERY, Scenery
from mj_control.rl import control, fingerprint, wrapping
from mj_control.rl.interfaces import ChangeRequest, Record
from mj_control.rl.snapshot import Snapshot, require_same_task
from mj_control.rl.state import EpisodeState
from mj_control.utils import memory
from mj_control.utils.caching import Computed
from mj_control.utils.validation import check_int
from mj_control.utils.vectors import Array
from mj_control.utils.workers import Workers

FIRST, MID, LAST = (int(step_type) for step_type in dm_env.StepType)
SEEDS = 1 << 32  # how many there are for a RandomState

RowSeeds = Sequence[int | None] | None


class DivergenceError(control.PhysicsError):
    """Some rows of a batch diverged in a step. The others took it as usual.

    Attributes:
        rows: The rows that diverged. Reset them, or all, to go on.
        time_step: What the step would have returned. It holds for the other rows.
    """

    def __init__(self, rows: Sequence[int], reason: str) -> None:
        super().__init__(rows, reason)
        self.rows = [int(row) for row in rows]
        self.time_step: Any = None

    @classmethod
    def of(cls, reasons: Mapping[int, str]) -> "DivergenceError | None":
        """Returns the error for these rows, if there are any."""
        if not reasons:
            return None
        return cls(sorted(reasons), reasons[min(reasons)].removeprefix("The simulation is invalid: "))

    def __str__(self) -> str:
        listed = ", ".join(map(str, self.rows[:20])) + (f" and {len(self.rows) - 20} more" * (len(self.rows) > 20))
        return f"The simulation is invalid in {'rows' if len(self.rows) > 1 else 'row'} {listed}: {self.args[1]}"


class BatchEnvironment(dm_env.Environment):
    """`num_envs` environments, of which row i is, step for step, the single environment at `seed + i`.

    Every field of a time step has a leading axis of rows, and its arrays are the caller's to keep. Specs describe one
    row. A row that has returned LAST ignores its next action and returns FIRST, with reward 0 and discount 1.

    Attributes:
        num_envs: The number of rows.
        num_threads: How many threads step them.
        seed: The seed of row 0.
        vectorized: Whether the task's code runs once for all rows. If not, it runs for each in turn.
        why_looped: Why it does not, or None.
        prototype: A single environment whose settings, and whose model's looks, are the batch's. Do not step it.
    """

    vectorized: bool
    why_looped: str | None = None

    def __init__(self, prototype: Any, example: Any, num_envs: int, seed: int, num_threads: int) -> None:
        """`example` has been reset and is no row, so asking what it observes disturbs none."""
        self.num_envs, self.seed, self.num_threads = num_envs, seed, num_threads
        self.prototype, self._example = prototype, example
        self._action_shape = (num_envs, *self.action_spec().shape)
        self._started = False
        self._closed = False
        self._painters = Workers(num_threads)
        self._step_type = np.full(num_envs, LAST)
        self._reward = np.zeros(num_envs)
        self._discount = np.ones(num_envs)
        self._diverged = np.zeros(num_envs, bool)

    @property
    def diverged(self) -> Array:
        """For each row, whether its last time step ended an episode because the simulation diverged."""
        return self._diverged.copy()

    @property
    def step_limit(self) -> int | None:
        """The most steps that an episode has, or None. It can be set at any time."""
        return self.prototype.step_limit

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        for env in self._singles():
            env.step_limit = steps

    def reset(
        self, mask: npt.ArrayLike | None = None, *, seed: int | Sequence[int | None] | None = None
    ) -> dm_env.TimeStep:
        """Starts a new episode in every row, or where `mask` is true. The other rows repeat their last time step.

        With a seed, row i starts as an environment loaded at `seed + i` does, whatever ran before. A list gives each
        row a seed of its own, or None to leave its generator be.
        """
        self._require_open()
        rows, seeds = self.rows_of(mask), self._seeds_by_row(seed)
        if not self._started and len(rows) < self.num_envs:
            self._restart(np.setdiff1d(np.arange(self.num_envs), rows))
        self._restart(rows, seeds)
        self._started = True
        if isinstance(seeds, range) and len(rows) == self.num_envs:
            self.seed = seeds.start
        return self._time_step()

    def step(self, actions: npt.ArrayLike, mask: npt.ArrayLike | None = None) -> dm_env.TimeStep:
        """Applies an action to each row; a scalar fills them all. With a `mask`, other rows wait, as in `reset`."""
        if not self._started:
            return self.reset()
        self._require_open()
        idle = self._step_type == LAST
        ended = idle.nonzero()[0]
        if mask is not None:
            ended = np.intersect1d(ended, self.rows_of(mask))
            idle |= np.logical_not(mask)
        idle_count = np.count_nonzero(idle)
        actions = self._checked(actions, idle if idle_count else None)

        failure = None
        if idle_count < self.num_envs:
            failure = self._advance(actions, (~idle).nonzero()[0] if idle_count else None)
        if ended.size:
            self._restart(ended)
        time_step = self._time_step()
        if failure:
            failure.time_step = time_step
            raise failure
        return time_step

    def render(
        self,
        height: int = 240,
        width: int = 320,
        camera_id: int | str = -1,
        *,
        sceneries: Sequence[Scenery] | None = None,
        **options: Any,
    ) -> Array:
        """Returns every row's frame, with a leading axis.

        The arguments are those of `Physics.render`, and for each row what `Physics.show` takes.
        """
        self._require_open()
        frame_spec = FrameSpec(height, width, options.get("depth", False), options.get("segmentation", False))
        shape, dtype = frame_spec.frame_type()
        memory.require_room(f"frames of {height} by {width}", self.num_envs, math.prod(shape) * dtype.itemsize)
        frames = np.empty((self.num_envs, *shape), dtype)
        self._draw_into(frames, camera_id, sceneries, options)
        return frames

    def _draw_into(self, frames: Array, camera_id: Any, sceneries: Sequence[Scenery] | None, options: Any) -> None:
        self.prototype.physics.get_renderer()  # which notices edited textures
        row_physics = self._physics_for_rendering(options.get("scene_option") is not None)
        # Unlike NumPy's, a memoryview's copy keeps the interpreter lock, and so spares the threads a handover.
        row_bytes, memory_of_frames = frames[0].nbytes, frames.data.cast("B")

        def render_row(worker: int, row: int) -> None:
            physics, view = row_physics(worker, row), (*frames.shape[1:3], self.camera_of(row, camera_id))
            if sceneries is None:
                frame = physics.render(*view, **options)
            else:
                physics.show(sceneries[row])
                try:
                    frame = physics.render(*view, **options)
                finally:
                    physics.show(NO_SCENERY)
            memory_of_frames[row * row_bytes : (row + 1) * row_bytes] = frame.data.cast("B")

        self._painters.map(render_row, range(self.num_envs))

    def camera_of(self, row: int, camera_id: Any) -> int | str:
        """Returns the camera through which `render` draws a row. A mixed batch may have one for each task."""
        return camera_id

    def prototype_of(self, row: int) -> Any:
        """Returns the `prototype` of a row's task."""
        return self.prototype

    def which_renderer(self, *args: Any, **kwargs: Any) -> str:
        """Returns "raycast" or "opengl": the renderer that `render` would use, given these same arguments."""
        return self.prototype.physics.which_renderer(*args, **kwargs)

    def refresh_assets(self) -> None:
        """Makes edits of the textures, which all rows share, show."""
        for env in self._singles():
            env.physics.refresh_assets()

    def snapshot(self, row: int | None = None) -> Snapshot:
        """Returns this moment of every row, or of one. That of one row also restores into a single environment."""
        self._require_open()
        if row is not None:
            check_int("row", row, 0, self.num_envs - 1)
        rows = range(self.num_envs) if row is None else [int(row)]
        shared, states = self._capture(rows)
        return self._with_results(Snapshot(self.describe_task(), shared, tuple(states)), rows)

    def require_fit(self, snapshot: Snapshot, mask: npt.ArrayLike | None = None) -> None:
        """Raises unless the snapshot is from the task of these rows."""
        require_same_task(snapshot, self.describe_task())

    def restore(self, snapshot: Snapshot, mask: npt.ArrayLike | None = None) -> None:
        """Takes every row, or those where `mask` is true, back to a snapshot.

        A single environment's goes into each of those rows. Of a whole batch's, each row takes its own part.
        """
        self._require_open()
        self.require_fit(snapshot, mask)
        rows = self.rows_of(mask)
        parts = snapshot.for_rows(rows, self.num_envs)
        if not self._started and len(rows) < self.num_envs:
            self.reset()
        for some, state in parts:
            self._restore_rows(some, snapshot.shared, state)
            step_type = LAST if state.ended else MID if state.step_count else FIRST
            result = state.memory.get("result", (step_type, 0, 1))
            self._step_type[some], self._reward[some], self._discount[some] = result
            self._diverged[some] = state.diverged
        self._started = True

    def change_physics(self, *, scale: bool = False, **parameters: Any) -> None:
        """Does for every row what `Environment.change_physics` does for one."""
        self._change_parameters(ChangeRequest(parameters, scale, are_ranges=False))

    def randomize_physics(self, *, scale: bool = False, **ranges: Any) -> None:
        """Does for every row what `Environment.randomize_physics` does for one. Each row has its own draws."""
        self._change_parameters(ChangeRequest(ranges, scale, are_ranges=True))

    def fingerprint(self, version: int = fingerprint.VERSION) -> str:
        """Returns that of row 0, which is the single environment's."""
        return self.ask_row(0, lambda env: env.fingerprint(version))

    config = Computed(lambda envs: envs.present_config())

    def present_config(self) -> Any:
        """Is `config`: that of row 0, which is the single environment's."""
        return self.ask_row(0, wrapping.config_of)

    def signatures(self, rows: Sequence[int]) -> list[Hashable]:
        """Returns what `Environment.signature` does for these rows."""
        return [self.ask_row(row, lambda env: wrapping.unwrapped(env).signature()) for row in rows]

    @abc.abstractmethod
    def ask_row(self, row: int, question: Callable[[Any], Any]) -> Any:
        """Returns what `question` returns for a row as a single environment, which it must not change."""

    def describe_task(self) -> Record:
        """Returns what a snapshot must have been taken from for this batch to accept it."""
        return self.prototype.describe_task()

    def observation_meanings(self) -> dict[str, Any]:
        """Returns, for each observation, a line on what it is and a name for each of one row's numbers."""
        return self._example.observation_meanings()

    def action_names(self) -> tuple[str, ...]:
        return self.prototype.action_names()

    def drawn_physics(self) -> dict[str, Any]:
        """Returns the numbers that were drawn for each row's episode, or NaN, arranged as their ranges were."""
        return by_name(self._drawn_by_row())

    @abc.abstractmethod
    def reward_terms(self) -> dict[str, Array]:
        """Returns the named parts from which each row's present reward is made."""

    @abc.abstractmethod
    def read_row(self, row: int, field: str) -> Array:
        """Returns one row's array of the data or the model, such as "cam_xpos". Only the state may be written."""

    def shaped(self, actions: npt.ArrayLike) -> Array:
        """Returns actions with a row for each environment, or raises a ValueError that gives both shapes."""
        actions = np.asarray(actions)
        if actions.shape != self._action_shape:
            if actions.ndim:
                raise ValueError(f"The actions have shape {actions.shape}, but the batch takes {self._action_shape}.")
            actions = np.full(self._action_shape, actions)
        return actions

    def rows_of(self, mask: npt.ArrayLike | None) -> Array:
        """Returns the indices that a mask selects, or all for None."""
        if mask is None:
            return np.arange(self.num_envs)
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise ValueError(f"The mask is {mask.dtype} {mask.shape}, but must be bool ({self.num_envs},).")
        return mask.nonzero()[0]

    def action_spec(self) -> Any:
        return self.prototype.action_spec()

    def observation_spec(self) -> Any:
        return self._example.observation_spec()

    def reward_spec(self) -> Any:
        return self.prototype.reward_spec()

    def discount_spec(self) -> Any:
        return self.prototype.discount_spec()

    def control_timestep(self) -> float:
        """Returns the simulated seconds between two actions."""
        return float(self.prototype.control_timestep())

    def close(self) -> None:
        """Stops the threads. Garbage collection does so too."""
        self._closed = True
        self._painters.close()

    @property
    @abc.abstractmethod
    def generators(self) -> list[np.random.RandomState]:
        """Each row's `task.random`."""

    @property
    @abc.abstractmethod
    def episode_steps(self) -> Array:
        """How many steps each row's episode has had, whatever action repeat is wrapped around."""

    @abc.abstractmethod
    def _start(self, rows: Array, seeds: RowSeeds) -> None:
        """Starts an episode in these rows."""

    # A batch of one task gives these three. A mixed one overrides the methods that call them.

    def _singles(self) -> Sequence[Any]:
        """Returns the single environments whose settings the rows follow."""
        raise NotImplementedError

    def _capture(self, rows: Sequence[int]) -> tuple[Record, list[EpisodeState]]:
        """Returns the shared part of a snapshot, and the state of each of these rows."""
        raise NotImplementedError

    def _physics_for_rendering(self, with_forces: bool) -> Callable[[int, int], Any]:
        """Returns a function from a worker's number and a row to a single Physics that looks like that row."""
        raise NotImplementedError

    @abc.abstractmethod
    def _restore_rows(self, rows: Array, shared: Record, state: EpisodeState) -> None:
        """Puts one state into each of these rows."""

    @abc.abstractmethod
    def _change_parameters(self, request: ChangeRequest) -> None:
        """Changes every row, or gives it ranges to draw from."""

    @abc.abstractmethod
    def _drawn_by_row(self) -> list[dict[str, Any]]:
        """Returns each row's `drawn_physics()`."""

    @abc.abstractmethod
    def _advance(self, actions: Array, rows: Array | None) -> DivergenceError | None:
        """Steps these rows, or all, and records their step types, rewards and discounts."""

    @abc.abstractmethod
    def _observe(self) -> Any:
        """Returns the observations of all rows, in new arrays."""

    def _with_results(self, snapshot: Snapshot, rows: Sequence[int]) -> Snapshot:
        results = [(int(self._step_type[i]), float(self._reward[i]), float(self._discount[i])) for i in rows]
        return snapshot.with_entry("result", results)

    def _seeds_by_row(self, seed: Any) -> RowSeeds:
        if seed is None:
            return None
        if not isinstance(seed, list | tuple | range) and not np.ndim(seed):
            require_seed(seed, self.num_envs)
            return range(int(seed), int(seed) + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"There are {len(seed)} seeds for {self.num_envs} rows. Give one number, or one for each.")
        return [None if each is None else check_int("A seed", each, 0, SEEDS - 1) for each in seed]

    def _restart(self, rows: Array, seeds: RowSeeds = None) -> None:
        self._step_type[rows] = LAST  # a start that fails must not be stepped from
        self._start(rows, seeds)
        self._diverged[rows] = False
        self._step_type[rows], self._reward[rows], self._discount[rows] = FIRST, 0.0, 1.0

    def _time_step(self) -> dm_env.TimeStep:
        return dm_env.TimeStep(self._step_type.copy(), self._reward.copy(), self._discount.copy(), self._observe())

    def _numbers(self, actions: npt.ArrayLike) -> Array:
        actions = self.shaped(actions)
        if actions.dtype.kind not in "fiub":
            raise ValueError(f"The actions must be numbers, but their type is {actions.dtype}.")
        return actions

    def _checked(self, actions: npt.ArrayLike, ignored_rows: Array | None) -> Array:
        actions = self._numbers(actions)
        if ignored_rows is not None:
            actions = actions.copy()
            actions[ignored_rows] = 0
        action_checks.require_finite(actions, self.prototype.physics)
        return actions

    def _require_open(self) -> None:
        if self._closed:
            raise RuntimeError("This batch has been closed. Load a new one.")


def require_seed(seed: int, num_envs: int) -> None:
    check_int(f"The seed of a batch of {num_envs}", seed, 0, SEEDS - num_envs)


def stacked(rows: list[Any]) -> Any:
    """Returns the rows' arrays, or nested mappings of arrays, as one with a leading axis."""
    first: Any = rows[0]
    if isinstance(first, Mapping):
        mapping: Any = type(first)
        return mapping((key, stacked([row[key] for row in rows])) for key in first)
    try:
        return np.array(rows, order="C")
    except ValueError:  # their shapes differ
        return np.fromiter(copy.deepcopy(rows), object)


def by_name(rows: list[Any]) -> Any:
    """Returns an array for each name in the rows' nested dicts of numbers, with NaN where a row lacks it."""
    if not any(isinstance(row, dict) for row in rows):
        return np.array(rows, float)  # in which None is NaN
    keys = dict.fromkeys(key for row in rows for key in row or ())
    return {key: by_name([(row or {}).get(key) for row in rows]) for key in keys}

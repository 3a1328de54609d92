"""A batch as its users see it. It applies the rules in `rl.episode` to rows that a `Backend` simulates."""

import dataclasses
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import dm_env
import numpy as np
import numpy.typing as npt

from mj_control.batch.backend import SEEDS, Backend, DivergenceError, RowSeeds
from mj_control.mujoco import actions as action_checks
from mj_control.rendering import FrameSpec
from mj_control.rendering.scenery import NO_SCENERY, Scenery
from mj_control.rl import episode, fingerprint, wrapping
from mj_control.rl.control import Environment
from mj_control.rl.environment import new_time_step
from mj_control.rl.interfaces import ChangeRequest, Record
from mj_control.rl.snapshot import EpisodeState, Snapshot, require_same_task
from mj_control.utils import memory, migrating
from mj_control.utils.arrays import Array
from mj_control.utils.caching import Computed
from mj_control.utils.validation import check_int
from mj_control.utils.workers import Workers

FIRST, MID, LAST = map(int, dm_env.StepType)  # NumPy takes these much sooner than an enum's members

_ALL = slice(None)
_T = TypeVar("_T")


class BatchEnvironment(dm_env.Environment):
    """Environments that step together. Environment i plays the same episodes as a single one with seed `seed + i`.

    Every array of a time step has a row for each environment, and later steps do not change it. The specs describe
    one environment. After LAST, an environment ignores its next action and returns FIRST, with reward 0 and discount 1.

    Attributes:
        num_envs: The number of environments.
        num_threads: How many threads step them.
        seed: The seed of environment 0.
        vectorized: Whether the task's code runs once for all environments, and not for each in turn.
        why_looped: Why the batch is not vectorized, or None.
        backend: What simulates the rows.
        prototype: A single environment that holds the batch's settings and the model's looks. Do not step it.
    """

    def __init__(self, backend: Backend, seed: int) -> None:
        self.backend, self.seed, self.prototype = backend, seed, backend.singles[0]
        self.num_envs, self.num_threads = backend.num_envs, backend.num_threads
        self.vectorized, self.why_looped = backend.why_looped is None, backend.why_looped
        self._action_shape = (self.num_envs, *self.action_spec().shape)
        self._started = self._closed = False
        self._painters = Workers(self.num_threads)
        # Each row's last time step, but for its observation.
        self._step_type = np.full(self.num_envs, LAST)
        self._all_mid = np.full(self.num_envs, MID).tobytes()
        self._reward = np.zeros(self.num_envs)
        self._discount = np.ones(self.num_envs)
        self._diverged = np.zeros(self.num_envs, bool)

    # The loop.

    def reset(
        self, mask: npt.ArrayLike | None = None, *, seed: int | Sequence[int | None] | None = None
    ) -> dm_env.TimeStep:
        """Resets every environment, or those where `mask` is true. The others repeat their last time step.

        With a seed, environment i starts as a new one with the seed `seed + i` does, whatever ran before. A list gives
        each its own seed, where None leaves its random numbers as they are.
        """
        self._require_open()
        rows, seeds = self.rows_of(mask), self._seeds_by_row(seed)
        if isinstance(seeds, range) and len(rows) == self.num_envs:
            self.seed = seeds.start
        if not self._started:  # the other rows have nothing to repeat, so they start too, with no seed
            chosen, rows = set(rows.tolist()), self.rows_of(None)
            if seeds is not None:
                seeds = [each if row in chosen else None for row, each in enumerate(seeds)]
        self._restart(rows, seeds)
        self._started = True
        return self._time_step()

    def step(self, actions: npt.ArrayLike, mask: npt.ArrayLike | None = None) -> dm_env.TimeStep:
        """Applies an action to each environment. A single number is used for all of them.

        With a `mask`, only the environments where it is true take a step. The others repeat their last time step.
        """
        if not self._started:
            return self.reset()
        self._require_open()
        if mask is None and self._step_type.tobytes() == self._all_mid:  # as is usual, and much the quickest test
            errors = self._advance(self._checked(actions, None), None)
        else:
            errors = self._step_or_restart(actions, mask)
        time_step = self._time_step()
        if errors:
            error = DivergenceError.of(errors)
            error.time_step = time_step
            raise error
        return time_step

    def _step_or_restart(self, actions: npt.ArrayLike, mask: npt.ArrayLike | None) -> Mapping[int, str]:
        idle = self._step_type == LAST  # the rows that take no step
        to_reset = idle.nonzero()[0]
        if mask is not None:
            to_reset = np.intersect1d(to_reset, self.rows_of(mask))
            idle |= np.logical_not(mask)
        errors = self._advance(self._checked(actions, idle), (~idle).nonzero()[0] if idle.any() else None)
        if to_reset.size:
            self._restart(to_reset)
        return errors

    def _advance(self, actions: Array, rows: Array | None) -> Mapping[int, str]:
        """Steps these rows, or all. Returns MuJoCo's message for each row whose divergence is to be raised."""
        if rows is not None and not rows.size:
            return {}
        outcome, diverged, errors = self.backend.step(actions, rows)
        self._record(_ALL if rows is None else rows, outcome)
        if diverged:
            self._record(diverged, episode.DIVERGED)
            self._diverged[diverged] = True
        if errors:
            self._record(list(errors), episode.NOT_STEPPED)
        return errors

    def _restart(self, rows: Array, seeds: RowSeeds = None) -> None:
        self._step_type[rows] = LAST  # a start that fails must not be stepped from
        self.backend.reset(rows, seeds)
        self._record(rows, episode.STARTED)
        self._diverged[rows] = False

    def _record(self, rows: Any, outcome: episode.Outcome) -> None:
        step_type, self._reward[rows], self._discount[rows] = outcome
        self._step_type[rows] = MID if step_type is episode.MID else step_type  # the plain number is quicker

    def observe(self) -> Any:
        """Returns the task's observation of every row again, whatever the wrappers around the batch make of it."""
        return self.backend.observe()

    def _time_step(self) -> dm_env.TimeStep:
        observation = self.backend.observe()
        return new_time_step((self._step_type.copy(), self._reward.copy(), self._discount.copy(), observation))

    def close(self) -> None:
        """Stops the threads. Garbage collection does so too."""
        if not self._closed:
            self._last_config, self._closed = self.present_config(), True
            self._painters.close()
            self.backend.close()

    # The rows.

    @property
    def physics(self) -> Any:
        """The domain's Physics, with a row for each environment in its arrays. Only a vectorized batch has it."""
        return self._of_backend(
            "physics", "Each environment of this batch has its own physics: use envs.envs[row].physics."
        )

    @property
    def task(self) -> Any:
        """The task. What resets store on it has a row for each environment. Only a vectorized batch has it."""
        return self._of_backend("task", "Each environment of this batch has its own task: use envs.envs[row].task.")

    @property
    def envs(self) -> Sequence[Environment]:
        """The single environments. Only a looped batch has them."""
        return self._of_backend("envs", "The environments of a vectorized batch share envs.task and envs.physics.")

    @property
    def generators(self) -> list[np.random.RandomState]:
        """Each row's `task.random`."""
        return self.backend.generators()

    @property
    def episode_steps(self) -> Array:
        """The number of environment steps in each episode so far. Each repeat of an action counts."""
        return self.backend.episode_steps()

    @property
    def diverged(self) -> Array:
        """For each environment, whether its last time step ended an episode because the simulation diverged."""
        return self._diverged.copy()

    @property
    def step_limit(self) -> int | None:
        """The most steps that an episode has, or None. It can be set at any time."""
        return self.prototype.step_limit

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        for env in self.backend.singles:
            env.step_limit = steps

    def ask_row(self, row: int, question: Callable[[Any], _T]) -> _T:
        """Returns what `question` returns for a row as a single environment, which it must not change."""
        self._require_open()
        return self.backend.ask_row(row, question)

    def read_row(self, row: int, field: str) -> Array:
        """Returns one row's array of the data or the model, such as "cam_xpos". Only the state may be written."""
        return self.backend.read_row(row, field)

    def prototype_of(self, row: int) -> Environment:
        """Returns the `prototype` of a row's task."""
        return self.prototype

    # Frames.

    def render(
        self,
        height: int = 240,
        width: int = 320,
        camera_id: int | str = -1,
        *,
        sceneries: Sequence[Scenery] | None = None,
        **options: Any,
    ) -> Array:
        """Returns an array with a frame for each environment.

        The arguments are those of `Physics.render`. The wrappers for distractions give `sceneries`, one for each row.
        """
        self._require_open()
        frame_spec = FrameSpec(height, width, options.get("depth", False), options.get("segmentation", False))
        shape, dtype = frame_spec.frame_type()
        memory.require_room(f"frames of {height} by {width}", self.num_envs, math.prod(shape) * dtype.itemsize)
        frames = np.empty((self.num_envs, *shape), dtype)
        pose = self.backend.poser(with_forces=options.get("scene_option") is not None)
        # Unlike NumPy's, a memoryview's copy keeps the interpreter lock, and so spares the threads a handover.
        row_bytes, memory_of_frames = frames[0].nbytes, frames.data.cast("B")

        def render_row(worker: int, row: int) -> None:
            physics, view = pose(worker, row), (height, width, self.camera_of(row, camera_id))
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
        return frames

    def camera_of(self, row: int, camera_id: Any) -> int | str:
        """Returns the camera through which `render` draws a row. A mixed batch may have one for each task."""
        return camera_id

    def which_renderer(self, *args: Any, **kwargs: Any) -> str:
        """Returns "raycast" or "opengl": the renderer that `render` would use, given these same arguments."""
        return self.prototype.physics.which_renderer(*args, **kwargs)

    def refresh_assets(self) -> None:
        """Makes edits of the textures, which all rows share, show."""
        for env in self.backend.singles:
            env.physics.refresh_assets()

    # Replay and physical parameters.

    def snapshot(self, row: int | None = None) -> Snapshot:
        """Returns the state of all environments, or of one. That of one also restores into a single environment."""
        self._require_open()
        rows = range(self.num_envs) if row is None else [check_int("row", row, 0, self.num_envs - 1)]
        shared, states = self.backend.capture(rows)
        task = wrapping.unwrapped(self.prototype_of(rows[0])).describe_task()
        return Snapshot(task, shared, tuple(map(self._with_outcome, rows, states)))

    def require_fit(self, snapshot: Snapshot, mask: npt.ArrayLike | None = None) -> None:
        """Raises unless the snapshot is from the task of these rows."""
        require_same_task(snapshot, self.describe_task())

    def restore(self, snapshot: Snapshot, mask: npt.ArrayLike | None = None) -> None:
        """Takes every environment, or those where `mask` is true, back to a snapshot.

        A snapshot of one environment goes into each of them. From a snapshot of a whole batch, each takes its own part.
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
            outcome = state.memory.get("result", (step_type, 0, 1))
            self._record(some, outcome)
            self._diverged[some] = state.diverged
        self._started = True

    def change_physics(self, *, scale: bool = False, **parameters: Any) -> None:
        """Does `Environment.change_physics` in every environment."""
        self.backend.change_physics(ChangeRequest(parameters, scale, are_ranges=False))

    def randomize_physics(self, *, scale: bool = False, **ranges: Any) -> None:
        """Does `Environment.randomize_physics` in every environment. Each samples its own values."""
        self.backend.change_physics(ChangeRequest(ranges, scale, are_ranges=True))

    def drawn_physics(self) -> dict[str, Any]:
        """Returns the values that `randomize_physics` sampled, in dicts like its arguments, or NaN before a reset."""
        return by_name(self.backend.drawn_physics())

    def _restore_rows(self, rows: Array, shared: Record, state: EpisodeState) -> None:
        self.backend.restore(rows, shared, state)

    def _with_outcome(self, row: int, state: EpisodeState) -> EpisodeState:
        outcome = int(self._step_type[row]), float(self._reward[row]), float(self._discount[row])
        memory = {**state.memory, "result": outcome}
        return dataclasses.replace(state, ended=outcome[0] == LAST, diverged=bool(self._diverged[row]), memory=memory)

    # What it is.

    def fingerprint(self, version: int = fingerprint.VERSION) -> str:
        """Returns that of row 0, which is the single environment's."""
        return self.ask_row(0, lambda env: env.fingerprint(version))

    config = Computed(lambda envs: envs.present_config())

    def present_config(self) -> Any:
        """Is `config`: that of row 0, which is the single environment's."""
        return self._last_config if self._closed else self.ask_row(0, wrapping.config_of)

    def signatures(self, rows: Sequence[int]) -> list[Hashable]:
        """Returns what `Environment.signature` does for these rows."""
        return self.backend.signatures(rows)

    def describe_task(self) -> Record:
        """Returns what a snapshot must have been taken from for this batch to accept it."""
        return self.prototype.describe_task()

    def observation_meanings(self) -> dict[str, Any]:
        """Returns, for each observation, a line on what it is and a name for each of one row's numbers."""
        return self.backend.example.observation_meanings()

    def action_names(self) -> tuple[str, ...]:
        return self.prototype.action_names()

    def reward_terms(self) -> dict[str, Array]:
        """Returns the named parts of each environment's present reward."""
        return self.backend.reward_terms()

    def action_spec(self) -> Any:
        return self.prototype.action_spec()

    def observation_spec(self) -> Any:
        return self.backend.example.observation_spec()

    def reward_spec(self) -> Any:
        return self.prototype.reward_spec()

    def discount_spec(self) -> Any:
        return self.prototype.discount_spec()

    def control_timestep(self) -> float:
        """Returns the simulated seconds between two actions."""
        return float(self.prototype.control_timestep())

    # Pickles and copies.

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": migrating.PICKLE_VERSION,
            "backend": self.backend,
            "seed": self.seed,
            "started": self._started,
            "outcome": (self._step_type, self._reward, self._discount),
            "diverged": self._diverged,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        migrating.check_version(state)
        BatchEnvironment.__init__(self, state["backend"], state["seed"])
        self._record(_ALL, state["outcome"])
        self._started, self._diverged[:] = state["started"], state["diverged"]

    # Checking arguments.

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

    def _seeds_by_row(self, seed: Any) -> RowSeeds:
        if seed is None:
            return None
        if not isinstance(seed, list | tuple | range) and not np.ndim(seed):
            check_seed(seed, self.num_envs)
            return range(int(seed), int(seed) + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(
                f"There are {len(seed)} seeds for {self.num_envs} environments. Give one number, or one for each."
            )
        return [None if each is None else check_int("A seed", each, 0, SEEDS - 1) for each in seed]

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

    def _of_backend(self, name: str, advice: str) -> Any:
        if not hasattr(self.backend, name):
            raise AttributeError(advice)
        return getattr(self.backend, name)


def check_seed(seed: int, num_envs: int) -> None:
    check_int(f"The seed of a batch of {num_envs}", seed, 0, SEEDS - num_envs)


def by_name(rows: list[Any]) -> Any:
    """Returns an array for each name in the rows' nested dicts of numbers, with NaN where a row lacks it."""
    if not any(isinstance(row, dict) for row in rows):
        return np.array(rows, float)  # in which None is NaN
    keys = dict.fromkeys(key for row in rows for key in row or ())
    return {key: by_name([(row or {}).get(key) for row in rows]) for key in keys}

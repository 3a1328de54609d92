"""A batch of several tasks: its padding and masks, and its snapshots of several models."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
from dm_env import specs

from mj_control.batch.environment import BatchEnvironment
from mj_control.batch.multi_task_backends import JoinedBatches, JoinedSingles
from mj_control.mujoco import actions as action_checks
from mj_control.rl import fingerprint, meaning, wrapping
from mj_control.rl.control import Environment
from mj_control.rl.interfaces import Env, Record
from mj_control.rl.snapshot import EpisodeState, Snapshot, require_same_task
from mj_control.utils.arrays import Array

_MIXED = "a mixed batch"
_ORIGIN = "origin in the mixed batch"


class MixedEnvironment(BatchEnvironment):
    """Each task has `envs_per_task` rows, one after the other. Row i is its task's single environment at `seed + i`.

    An observation is the task's flat one with zeros after it. A task takes the first numbers of an action.

    Attributes:
        tasks: Their names, such as "walker-walk".
        task_ids: Each row's index into `tasks`.
        observation_mask: For each row, which numbers of an observation are its task's.
        action_mask: The same for actions.
        action_minimum: For each row, the least action. The spec's bounds are the widest of any task.
        action_maximum: Likewise.
        parts: The single environments or batches inside, in the order of their rows.
    """

    def __init__(self, tasks: Sequence[str], backend: JoinedSingles | JoinedBatches, seed: int) -> None:
        self.tasks, self.envs_per_task = tuple(tasks), backend.num_envs // len(tasks)
        self.parts: tuple[Any, ...] = backend.parts
        self.task_ids = _read_only(np.repeat(np.arange(len(tasks)), self.envs_per_task))
        self._firsts = self.parts[:: len(self.parts) // len(tasks)]  # a part of each task
        self._prototypes = [getattr(part, "prototype", part) for part in self._firsts]
        self._describe_actions([part.action_spec() for part in self._firsts])
        self.observation_mask = self._mask(backend.observation_sizes[:: self.envs_per_task])
        super().__init__(backend, seed)

    def action_spec(self) -> specs.BoundedArray:
        return self._action_spec

    def observation_spec(self) -> specs.Array:
        return specs.Array(self.observation_mask.shape[1:], np.float64, "state")

    def observation_meanings(self) -> dict[str, meaning.Meaning]:
        text = "The task's observations, joined in order, then zeros. Each of `parts` has their meanings."
        return {"state": meaning.unnamed("state", self.observation_mask.shape[1:], text)}

    def action_names(self) -> tuple[str, ...]:
        return meaning.unnamed("action", self._action_spec.shape).elements

    def control_timestep(self) -> Any:
        """Returns the simulated seconds between two actions, for each row."""
        return np.array([part.control_timestep() for part in self._firsts])[self.task_ids]

    @property
    def step_limit(self) -> int | None:
        """The most steps that any row's episode has, or None. Setting it gives all tasks that limit."""
        limits: list[Any] = [part.step_limit for part in self._firsts]
        return None if None in limits else max(limits)

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        for part in self.parts:
            part.step_limit = steps

    @property
    def physics(self) -> Any:
        raise AttributeError("The tasks of a mixed batch each have their own physics: use envs.parts[index].physics.")

    def prototype_of(self, row: int) -> Environment:
        return self._prototypes[self.task_ids[row]]

    def first_part_of(self, task_id: int) -> Any:
        """Returns the single environment or the batch that holds a task's first row."""
        return self._firsts[task_id]

    def camera_of(self, row: int, camera_id: Any) -> int | str:
        if not isinstance(camera_id, list | tuple | np.ndarray):
            return camera_id
        if len(camera_id) != len(self.tasks):
            raise ValueError(
                f"There are {len(camera_id)} cameras for {len(self.tasks)} tasks. Give one camera, or one for each "
                "task."
            )
        return camera_id[self.task_ids[row]]

    def which_renderer(
        self, height: int = 240, width: int = 320, camera_id: Any = -1, *args: Any, **kwargs: Any
    ) -> str:
        """Returns "opengl" if any task's frames would come from that, and else "raycast"."""
        rows = range(0, self.num_envs, self.envs_per_task)
        views = ((self.prototype_of(row).physics, self.camera_of(row, camera_id)) for row in rows)
        return min(physics.which_renderer(height, width, camera, *args, **kwargs) for physics, camera in views)

    def fingerprint(self, version: int = fingerprint.VERSION) -> str:
        """Returns a hash of the tasks' fingerprints, in their order."""
        return hashlib.sha256(" ".join(part.fingerprint(version) for part in self._firsts).encode()).hexdigest()[:12]

    def present_config(self) -> Any:
        """Is `config`: that of the first task, with None for its name."""
        if self._closed:
            return self._last_config
        config = wrapping.config_of(self.parts[0])
        return config and config.replace(task=None)

    def describe_task(self) -> Record:
        return {"class": _MIXED, "tasks": self.tasks, "envs_per_task": self.envs_per_task}

    def snapshot(self, row: int | None = None) -> Snapshot:
        """Returns this moment of every row. That of one row is an ordinary snapshot of its task."""
        if row is not None:
            return super().snapshot(row)
        self._require_open()
        taken = list(map(wrapping.snapshot_of, self.parts))
        states = [state.remembering(_ORIGIN, index) for index, each in enumerate(taken) for state in each.rows]
        shared = {"origins": [(each.task, each.shared) for each in taken]}
        return Snapshot(self.describe_task(), shared, tuple(map(self._with_outcome, range(self.num_envs), states)))

    def require_fit(self, snapshot: Snapshot, mask: npt.ArrayLike | None = None) -> None:
        is_whole = not isinstance(snapshot, Snapshot) or snapshot.task["class"] == _MIXED
        if is_whole:
            require_same_task(snapshot, self.describe_task())
        elif len(snapshot.rows) > 1:
            raise ValueError(
                "A mixed batch can restore only its own snapshots, or that of one environment, from envs.snapshot(row)."
            )
        checked = set()
        for row in self.rows_of(mask).tolist():
            if self.task_ids[row] not in checked:
                checked.add(self.task_ids[row])
                own = _own_snapshot(snapshot.shared, snapshot.rows[row]) if is_whole else snapshot
                require_same_task(own, wrapping.unwrapped(self.prototype_of(row)).describe_task())

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "tasks": self.tasks}

    def __setstate__(self, state: dict[str, Any]) -> None:
        MixedEnvironment.__init__(self, state["tasks"], state["backend"], state["seed"])
        super().__setstate__(state)

    def _restore_rows(self, rows: Array, shared: Record, state: EpisodeState) -> None:
        self.backend.restore(rows, _own_snapshot(shared, state).shared if "origins" in shared else shared, state)

    def _checked(self, actions: npt.ArrayLike, ignored_rows: Array | None) -> Array:
        actions = self._numbers(actions)
        if not np.isfinite(actions).all():
            heeded = self.action_mask if ignored_rows is None else self.action_mask & ~ignored_rows[:, None]
            actions = np.where(heeded, actions, 0)
            if not np.isfinite(actions).all():
                row = int(np.argwhere(~np.isfinite(actions))[0, 0])
                action_checks.require_finite(actions[:, self.action_mask[row]], self.prototype_of(row).physics)
        return actions

    def _describe_actions(self, by_task: Sequence[Any]) -> None:
        for task, spec in zip(self.tasks, by_task, strict=True):
            if not isinstance(spec, specs.BoundedArray) or len(spec.shape) != 1 or spec.dtype.kind != "f":
                raise ValueError(
                    f"{task} cannot be mixed with others: its actions are not one bounded vector of floats."
                )
        self.action_mask = self._mask([spec.shape[0] for spec in by_task])
        least, most = np.full((2, *self.action_mask.shape), np.nan)
        for row, task_id in enumerate(self.task_ids):
            spec = by_task[task_id]
            least[row, : spec.shape[0]], most[row, : spec.shape[0]] = spec.minimum, spec.maximum
        widest = np.nanmin(least, axis=0), np.nanmax(most, axis=0)
        self._action_spec = specs.BoundedArray(least.shape[1:], np.float64, *widest)
        self.action_minimum = _read_only(np.where(self.action_mask, least, widest[0]))
        self.action_maximum = _read_only(np.where(self.action_mask, most, widest[1]))

    def _mask(self, sizes: Sequence[int]) -> Array:
        return _read_only(np.arange(max(sizes)) < np.array(sizes)[self.task_ids, None])


def action_bounds(env: Env) -> tuple[Array, Array]:
    """Returns the least and the greatest action of any environment: for each row, if they are a mixed batch's."""
    spec, bare = env.action_spec(), wrapping.unwrapped(env)
    if isinstance(bare, MixedEnvironment) and spec is bare.action_spec():
        return bare.action_minimum, bare.action_maximum
    return spec.minimum, spec.maximum


def _own_snapshot(shared: Record, state: EpisodeState) -> Snapshot:
    task, own_shared = shared["origins"][state.memory[_ORIGIN]]
    return Snapshot(task, own_shared, (state,))


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array

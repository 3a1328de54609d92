"""What a batch of several tasks adds to the rules of a batch: padding, masks, and snapshots of several models."""

import abc
import hashlib
import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import dm_env
import numpy as np
import numpy.typing as npt
from dm_env import specs

from mj_control.batch.environment import BatchEnvironment, by_name
from mj_control.mujoco import actions as action_checks
from mj_control.rl import fingerprint, meaning, wrapping
from mj_control.rl.interfaces import ChangeRequest, Record
from mj_control.rl.snapshot import Snapshot, require_same_task
from mj_control.rl.state import EpisodeState
from mj_control.utils.validation import check_int
from mj_control.utils.vectors import Array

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

    def __init__(self, tasks: Sequence[str], parts: Sequence[Any], count: int, seed: int, num_threads: int) -> None:
        """Every task has `count` rows, and the same number of `parts`."""
        self.tasks, self.parts, self.envs_per_task = tuple(tasks), tuple(parts), count
        self.task_ids = _read_only(np.repeat(np.arange(len(tasks)), count))
        self._firsts = self.parts[:: len(parts) // len(tasks)]  # a part of each task
        self._prototypes = [getattr(part, "prototype", part) for part in self._firsts]
        self._describe_actions([part.action_spec() for part in self._firsts])
        self.observation_mask = self._mask(list(map(self._observation_size, range(len(tasks)))))
        super().__init__(self._prototypes[0], None, len(self.task_ids), seed, num_threads)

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
        limits = [part.step_limit for part in self._firsts]
        return None if None in limits else max(limits)

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        for part in self.parts:
            part.step_limit = steps

    @property
    def physics(self) -> Any:
        raise AttributeError("The tasks of a mixed batch each have their own physics: use envs.parts[index].physics.")

    def prototype_of(self, row: int) -> Any:
        return self._prototypes[self.task_ids[row]]

    def first_part_of(self, task_id: int) -> Any:
        """Returns the single environment or the batch that holds a task's first row."""
        return self._firsts[task_id]

    def reset(self, mask: npt.ArrayLike | None = None, *, seed: Any = None) -> dm_env.TimeStep:
        if not self._started and len(chosen := self.rows_of(mask)) < self.num_envs:
            # The other rows start too. In two calls, a plain batch inside would start some twice.
            seeds = self._seeds_by_row(seed) or [None] * self.num_envs
            mask, seed = None, [each if row in chosen else None for row, each in enumerate(seeds)]
        return super().reset(mask, seed=seed)

    def camera_of(self, row: int, camera_id: Any) -> int | str:
        if not isinstance(camera_id, list | tuple | np.ndarray):
            return camera_id
        if len(camera_id) != len(self.tasks):
            raise ValueError(f"There are {len(camera_id)} cameras for {len(self.tasks)} tasks. Give one, or one each.")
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
        config = wrapping.config_of(self.parts[0])
        return config and config.replace(task=None)

    def ask_row(self, row: int, question: Callable[[Any], Any]) -> Any:
        part, own_row = self._part_with(row)
        return part.ask_row(own_row, question) if isinstance(part, BatchEnvironment) else question(part)

    def signatures(self, rows: Sequence[int]) -> list[Hashable]:
        if not isinstance(self.parts[0], BatchEnvironment):
            return super().signatures(rows)
        by_part = itertools.groupby(map(self._part_with, rows), lambda pair: pair[0])
        return [each for part, pairs in by_part for each in part.signatures([own_row for _, own_row in pairs])]

    def describe_task(self) -> Record:
        return {"class": _MIXED, "tasks": self.tasks, "envs_per_task": self.envs_per_task}

    def snapshot(self, row: int | None = None) -> Snapshot:
        """Returns this moment of every row. That of one row is an ordinary snapshot of its task."""
        self._require_open()
        if row is not None:
            return self._with_results(self._snapshot_of_row(check_int("row", row, 0, self.num_envs - 1)), [row])
        taken = list(map(wrapping.snapshot_of, self.parts))
        states = [state.remembering(_ORIGIN, index) for index, each in enumerate(taken) for state in each.rows]
        shared = {"origins": [(each.task, each.shared) for each in taken]}
        return self._with_results(Snapshot(self.describe_task(), shared, tuple(states)), range(self.num_envs))

    def require_fit(self, snapshot: Snapshot, mask: npt.ArrayLike | None = None) -> None:
        is_whole = not isinstance(snapshot, Snapshot) or snapshot.task["class"] == _MIXED
        if is_whole:
            require_same_task(snapshot, self.describe_task())
        elif len(snapshot.rows) > 1:
            raise ValueError("A mixed batch takes its own snapshots, or one row's. Take that with envs.snapshot(row).")
        checked = set()
        for row in self.rows_of(mask).tolist():
            if self.task_ids[row] not in checked:
                checked.add(self.task_ids[row])
                own = _own_snapshot(snapshot.shared, snapshot.rows[row]) if is_whole else snapshot
                require_same_task(own, wrapping.unwrapped(self.prototype_of(row)).describe_task())

    def reward_terms(self) -> dict[str, Array]:
        """Returns the named parts of each row's present reward. A part that its task does not have is NaN."""
        return by_name(self._ask_rows(lambda part: part.reward_terms()))

    def refresh_assets(self) -> None:
        for part in self.parts:
            (part if isinstance(part, BatchEnvironment) else part.physics).refresh_assets()

    def close(self) -> None:
        for part in self.parts:
            part.close()
        super().close()

    @abc.abstractmethod
    def _observation_size(self, task_id: int) -> int: ...

    @abc.abstractmethod
    def _ask_rows(self, question: Callable[[Any], Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Returns each row's share of what its part answers."""

    @abc.abstractmethod
    def _snapshot_of_row(self, row: int) -> Snapshot: ...

    @abc.abstractmethod
    def _restore_row(self, row: int, snapshot: Snapshot) -> None: ...

    def _part_with(self, row: int) -> tuple[Any, int]:
        """Returns the part that holds a row, and the row's number there."""
        index, own_row = divmod(row, self.num_envs // len(self.parts))
        return self.parts[index], own_row

    def _restore_rows(self, rows: Array, shared: Record, state: EpisodeState) -> None:
        for row in rows.tolist():
            if "origins" in shared:
                self._restore_row(row, _own_snapshot(shared, state))
            else:
                task = wrapping.unwrapped(self.prototype_of(row)).describe_task()
                self._restore_row(row, Snapshot(task, shared, (state,)))

    def _change_parameters(self, request: ChangeRequest) -> None:
        for prototype in self._prototypes:  # so that a name which one task lacks changes none
            prototype.plan_change(request)
        for part in self.parts:
            change = part.randomize_physics if request.are_ranges else part.change_physics
            change(scale=request.scale, **request.parameters)

    def _drawn_by_row(self) -> list[dict[str, Any]]:
        return self._ask_rows(lambda part: part.drawn_physics())

    def _checked(self, actions: npt.ArrayLike, ignored_rows: Array | None) -> Array:
        actions = self._numbers(actions)
        if not np.isfinite(actions).all():
            heeded = self.action_mask if ignored_rows is None else self.action_mask & ~ignored_rows[:, None]
            actions = np.where(heeded, actions, 0)
            for row in np.flatnonzero(~np.isfinite(actions).all(axis=1))[:1]:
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


def action_bounds(env: Any) -> tuple[Array, Array]:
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

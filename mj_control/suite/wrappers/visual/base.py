"""What the wrappers that change only a task's looks have in common."""

import abc
import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import dm_env
import mujoco
import numpy as np

from mj_control.batch.backend import SEEDS
from mj_control.mujoco.fields import read_array
from mj_control.mujoco.physics import Physics
from mj_control.mujoco.wrapper import MjModel
from mj_control.rendering.scenery import NO_SCENERY, Scenery
from mj_control.rl import wrapping
from mj_control.rl.interfaces import Env, is_batch
from mj_control.rl.snapshot import Snapshot
from mj_control.suite.wrappers import base
from mj_control.utils import serialization, validation
from mj_control.utils.arrays import Array

Memory = dict[str, Any]  # all that one row keeps, as plain data

_KEY = "distractions"


class Row(NamedTuple):
    stage: Any  # what `_set_stages` found out about its model
    read: Callable[[str], Array]  # gives a field of its data or model, as it is with no distraction


class SceneryWrapper(base.Wrapper):
    """Keeps a `Scenery` for a single environment, or for each row of a batch.

    The task never sees it: a single simulation wears its scenery only between steps, and a row only while it is drawn.
    So a row's distractions wait, and catch up with its steps when they are needed.
    """

    not_saved: ClassVar[tuple[str, ...]] = (
        "_bare",
        "_batched",
        "_seed",
        "_memories",
        "_steps",
        "_counted_from",
        "_stages",
    )

    def __init__(self, env: Env, seed: int | None) -> None:
        super().__init__(env)
        self._bare = base.unwrapped(env)
        self._batched = is_batch(self._bare)
        _require_place_inside(env)
        count = self._bare.num_envs if self._batched else 1
        if seed is None:
            seed = base.seed_of(self._bare)
        if seed is None:
            seed = int(np.random.default_rng().integers(SEEDS - count))
        self._seed = validation.check_int("The seed of the distractions", seed, 0, SEEDS - count)
        self._memories: list[Memory | None] = [None] * count  # until the row's first episode
        self._steps = [0] * count  # of each row's episode
        self._counted_from = [0] * count  # its `episode_steps` at the start, which a stored start makes more than 0

    @abc.abstractmethod
    def describe_distractions(self) -> dict[str, Any]:
        """Returns the settings, as JSON's types, with neither paths nor seeds. Equal ones distract alike."""

    def _settings_of(self, row: int) -> dict[str, Any]:
        """Returns what a snapshot must have been taken with for a row to accept it."""
        return self.describe_distractions()

    @abc.abstractmethod
    def _first_memory(self, seed: int) -> Memory:
        """Returns a row's memory before its first episode."""

    @abc.abstractmethod
    def _start(self, memory: Memory, row: Row) -> None:
        """Draws a row's next episode."""

    def _advance(self, memory: Memory, steps: int) -> None:
        """Takes a row through some steps. `memory["steps"]` counts those before."""

    @abc.abstractmethod
    def _scenery(self, memory: Memory, row: Row) -> Scenery:
        """Returns how a row looks now."""

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        mask, seed = args[0] if args else kwargs.get("mask"), kwargs.get("seed")
        with self._undressed():
            time_step = self._env.reset(*args, **kwargs)
            for row, own in base.seeded_rows(seed, np.ones(len(self._memories), bool) if mask is None else mask):
                self._memories[row] = {**self._first_memory(own), "steps": None}
            return self._followed(time_step, mask)

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        if self._batched:
            return self._step_then(functools.partial(self._followed, mask=rows.get("mask")), action, rows)
        physics = self._bare.physics
        physics.show(NO_SCENERY)
        try:
            time_step = self._env.step(action)
            self._follow_row(0, time_step.first(), self._bare.episode_steps)
            return time_step
        finally:
            physics.show(self._scenery_of(0))

    def render(self, *args: Any, **kwargs: Any) -> Array:
        """Returns the frame, or a batch's frames. The arguments are those of `Physics.render`."""
        if not is_batch(self._env):
            return self._bare.physics.render(*args, **kwargs)
        return self._env.render(*args, sceneries=list(map(self._scenery_of, self._rows(None))), **kwargs)

    def snapshot(self, row: int | None = None) -> Snapshot:
        with self._undressed():
            snapshot = super().snapshot(row)
        rows = self._rows(None) if row is None else [row]
        entries = [
            (self._settings_of(row), serialization.freeze(self._caught_up(row)), self._counted_from[row])
            for row in rows
        ]
        return snapshot.with_entry(_KEY, entries)

    def restore(self, snapshot: Snapshot, mask: Any = None) -> None:
        wrapping.require_fit(self, snapshot, mask)
        rows = self._rows(mask)
        parts = list(snapshot.for_rows(np.asarray(rows), len(self._memories)))
        for some, state in parts:
            theirs = state.memory.get(_KEY, ["none"])[0]
            for ours in map(self._settings_of, some):
                if ours != theirs:
                    raise ValueError(
                        f"This snapshot's distractions are {theirs}, and the environment's are {ours}. Take and "
                        "restore it through the same wrappers."
                    )
        if len(rows) < len(self._memories) and None in self._memories:
            self.reset()
        with self._undressed():
            super().restore(snapshot, mask)
            for some, state in parts:
                for row in some:
                    _, memory, self._counted_from[row] = serialization.thaw(state.memory[_KEY])
                    self._memories[row], self._steps[row] = memory, memory["steps"] if memory else 0

    def _set_stages(self, make_stage: Callable[[MjModel, Any], Any], camera_id: Any = None) -> None:
        self._stages = self._by_row(make_stage, camera_id)

    def _by_row(self, question: Callable[[MjModel, Any], Any], camera_id: Any) -> list[Any]:
        """Returns what `question` does for each row's model and camera. It is asked once for each task."""
        if not self._batched:
            return [question(self._bare.physics.model, camera_id)]
        ask, envs = functools.cache(question), self._bare
        return [ask(envs.prototype_of(row).physics.model, envs.camera_of(row, camera_id)) for row in self._rows(None)]

    def _rows(self, mask: Any) -> Sequence[int]:
        return self._bare.rows_of(mask).tolist() if self._batched else [0]

    @contextlib.contextmanager
    def _undressed(self) -> Iterator[None]:
        if self._batched:
            yield
            return
        self._bare.physics.show(NO_SCENERY)
        try:
            yield
        finally:
            self._bare.physics.show(self._scenery_of(0))

    def _followed(self, time_step: dm_env.TimeStep, mask: Any) -> dm_env.TimeStep:
        """Rows outside the mask repeat their last time step, unless they have had none."""
        first, counts = np.atleast_1d(time_step.first()).tolist(), np.atleast_1d(self._bare.episode_steps).tolist()
        for row in self._rows(None if None in self._memories else mask):
            self._follow_row(row, first[row], counts[row])
        return time_step

    def _follow_row(self, row: int, is_first: bool, episode_steps: int) -> None:
        if is_first or self._memories[row] is None:
            memory = self._caught_up(row) or self._first_memory(self._seed + row)  # each step has its draws
            self._start(memory, self._row(row))
            memory["steps"], self._memories[row], self._counted_from[row] = 0, memory, episode_steps
        self._steps[row] = episode_steps - self._counted_from[row]

    def _caught_up(self, row: int) -> Memory | None:
        memory = self._memories[row]
        if memory and memory["steps"] is not None and memory["steps"] < self._steps[row]:
            self._advance(memory, self._steps[row] - memory["steps"])
            memory["steps"] = self._steps[row]
        return memory

    def _scenery_of(self, row: int) -> Scenery:
        memory = self._caught_up(row)
        return self._scenery(memory, self._row(row)) if memory and memory["steps"] is not None else NO_SCENERY

    def _row(self, row: int) -> Row:
        if self._batched:
            return Row(self._stages[row], functools.partial(self._bare.read_row, row))
        return Row(self._stages[row], functools.partial(read_array, self._bare.physics))


def sky_of(model: MjModel) -> int:
    if skies := np.flatnonzero(model.ptr.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX).tolist():
        return skies[0]
    raise ValueError(
        f'The model {model.name!r} has no sky to show videos on. Add <include file="./common/skybox.xml"/> to its '
        'MJCF, or any <texture type="skybox">.'
    )


def _require_place_inside(env: Env) -> None:
    for layer in wrapping.layers(env):
        if isinstance(layer, SceneryWrapper):
            raise ValueError("This environment has distractions already. Use one wrapper; `kinds` chooses several.")
        if hasattr(type(layer), "render_arguments"):
            raise ValueError(
                "This environment renders its observations already, so they would show no distractions. Wrap the task "
                "first, and then add pixels: wrappers.from_pixels(distracting.Wrapper(env))."
            )
    bare = base.unwrapped(env)
    if not isinstance(getattr(getattr(bare, "prototype", bare), "physics", None), Physics):
        raise TypeError(
            f"Distractions are for what suite.load or suite.load_batch returns, not a {type(bare).__name__}."
        )
    rows = getattr(bare, "envs", ())
    if len({id(row.physics.model.ptr) for row in rows}) < len(rows):
        raise ValueError(
            "This batch's environments share one model, so they cannot differ in colour. Have the task's factory "
            "build a new model at each call."
        )

"""Shows the last few frames at once, from which an agent can tell speeds."""

import copy
import itertools
from collections.abc import Mapping
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from mj_control.rl import meaning, wrapping
from mj_control.rl.interfaces import Env, is_batch
from mj_control.rl.snapshot import Snapshot
from mj_control.suite.wrappers import base
from mj_control.utils import memory, validation
from mj_control.utils.arrays import Array

_COPIES = 3  # ours, the observation, and the one before, which the caller still holds
_OVERHEAD_BYTES = 150  # of an array


class Wrapper(base.Wrapper):
    """Joins the last `num_frames` frames along their channels, oldest first. An episode's first frame fills them all.

    Frames of (84, 84, 3) become (9, 84, 84), or (84, 84, 9) without `channels_first`.
    """

    # The frames are saved row by row.
    not_saved = ("_num_frames", "_channels_first", "_observation_key", "_frame_shape", "_observation_spec", "_frames")

    def __init__(
        self, env: Env, num_frames: int = 3, channels_first: bool = True, observation_key: str = "pixels"
    ) -> None:
        super().__init__(env)
        self._num_frames = validation.check_int("num_frames", num_frames, 1)
        self._channels_first = channels_first
        self._observation_key = observation_key
        inner: Any = env.observation_spec()
        if not isinstance(inner, Mapping) or observation_key not in inner:
            message = validation.unknown("observation", observation_key, inner if isinstance(inner, Mapping) else ())
            raise ValueError(f"{message} To stack frames, put pixels.Wrapper inside this one.")
        frame = inner[observation_key]
        if len(frame.shape) not in (2, 3):
            raise ValueError(f"Only images can be stacked, but {observation_key!r} has shape {frame.shape}.")
        self._frame_shape = (*frame.shape, 1)[:3]  # depth has one channel
        height, width, channels = self._frame_shape
        held = getattr(env, "num_envs", 1) * height * width * channels * frame.dtype.itemsize
        memory.require_room("stacked frames", num_frames, _COPIES * held + _OVERHEAD_BYTES)
        shape = (num_frames * channels, height, width) if channels_first else (height, width, num_frames * channels)
        self._observation_spec: Any = copy.copy(env.observation_spec())
        self._observation_spec[observation_key] = specs.Array(shape, frame.dtype, observation_key)
        self._frames: list[Array] = []  # oldest first, each with a leading axis; a single environment is one row

    def config_fields(self, config: Any) -> dict[str, Any]:
        return {"frame_stack": self._num_frames, "channels_first": self._channels_first}

    def observation_spec(self) -> Any:
        return self._observation_spec

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        return self._stacked(self._env.reset(*args, **kwargs), stepped=False)

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        mask = rows.get("mask")
        stepped = True if mask is None else np.asarray(mask)
        return self._step_then(lambda time_step: self._stacked(time_step, stepped), action, rows)

    def observation_meanings(self) -> dict[str, meaning.Meaning]:
        meanings, key = self._env.observation_meanings(), self._observation_key
        where = "first" if self._channels_first else "last"
        description = f"{meanings[key].description} The last {self._num_frames}, oldest first, with channels {where}."
        meanings[key] = meaning.unnamed(key, self._observation_spec[key].shape, description)
        return meanings

    def snapshot(self, row: int | None = None) -> Snapshot:
        snapshot = super().snapshot(row)
        rows = range(len(snapshot.rows)) if row is None else [row]
        stacks = [np.array([frame[index] for frame in self._frames]) for index in rows]
        return snapshot.with_entry(f"frames of {self._observation_key}", stacks)

    def restore(self, snapshot: Snapshot, mask: Any = None) -> None:
        wrapping.require_fit(self, snapshot, mask)
        height, width, channels = self._frame_shape
        shape = (self._num_frames, *((channels, height, width) if self._channels_first else self._frame_shape))
        key, count = f"frames of {self._observation_key}", getattr(self._env, "num_envs", 1)
        if any(np.shape(state.memory.get(key, ())) != shape and not state.ended for state in snapshot.rows):
            raise ValueError(
                f"This snapshot has no stack of frames of shape {shape}. Take it through the same wrappers."
            )
        rows = self._env.rows_of(mask) if is_batch(self._env) else np.arange(1)
        parts = snapshot.for_rows(rows, count)

        if not self._frames and len(rows) < count:
            self.reset()
        super().restore(snapshot, mask)
        dtype = self._observation_spec[self._observation_key].dtype
        self._frames = self._frames or list(np.zeros((self._num_frames, count, *shape[1:]), dtype))
        for some, state in parts:
            if (
                np.shape(state.memory.get(key, ())) == shape
            ):  # else its episode is over, and the next step fills the stack
                for frame, saved in zip(self._frames, state.memory[key], strict=True):
                    frame[some] = saved

    def _stacked(self, time_step: dm_env.TimeStep, stepped: Any) -> dm_env.TimeStep:
        observation, key = copy.copy(time_step.observation), self._observation_key
        newest = observation[key].reshape(-1, *self._frame_shape)
        newest = (newest.transpose(0, 3, 1, 2) if self._channels_first else newest).copy()
        if not self._frames:
            self._frames = [newest.copy() for _ in range(self._num_frames)]
        elif stepped is True:
            self._frames = [*self._frames[1:], newest]
        elif stepped is not False:
            for older, newer in itertools.pairwise([*self._frames, newest]):
                older[stepped] = newer[stepped]
        first = np.flatnonzero(time_step.first())
        if first.size:
            for frame in self._frames:
                frame[first] = newest[first]

        stack = np.concatenate(self._frames, axis=1 if self._channels_first else 3)
        observation[key] = stack if np.ndim(time_step.step_type) else stack[0]
        return time_step._replace(observation=observation)

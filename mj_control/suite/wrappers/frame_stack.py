"""Shows the last few frames at once, from which an agent can tell speeds."""

import copy
from collections.abc import Mapping
from typing import Any

import dm_env
import numpy as np
from dm_env import specs

from mj_control.suite.wrappers import base
from mj_control.utils import spelling
from mj_control.utils.vectors import Array


class Wrapper(base.Wrapper):
    """Joins the last `num_frames` frames along their channels, oldest first. An episode's first frame fills them all.

    Frames of (84, 84, 3) become (9, 84, 84), or (84, 84, 9) without `channels_first`.
    """

    def __init__(
        self, env: Any, num_frames: int = 3, channels_first: bool = True, observation_key: str = "pixels"
    ) -> None:
        super().__init__(env)
        self._num_frames = base.positive_count("num_frames", num_frames)
        self._channels_first = channels_first
        self._observation_key = observation_key
        inner: Any = env.observation_spec()
        if not isinstance(inner, Mapping) or observation_key not in inner:
            message = spelling.unknown("observation", observation_key, inner if isinstance(inner, Mapping) else ())
            raise ValueError(f"{message} To stack frames, put pixels.Wrapper inside this one.")
        frame = inner[observation_key]
        if len(frame.shape) not in (2, 3):
            raise ValueError(f"Only images can be stacked, but {observation_key!r} has shape {frame.shape}.")
        self._frame_shape = (*frame.shape, 1)[:3]  # depth has one channel
        height, width, channels = self._frame_shape
        shape = (num_frames * channels, height, width) if channels_first else (height, width, num_frames * channels)
        self._observation_spec: Any = copy.copy(env.observation_spec())
        self._observation_spec[observation_key] = specs.Array(shape, frame.dtype, observation_key)
        self._frames: Array | None = None  # (rows, frames, channels, height, width); a single environment is one row

    def observation_spec(self) -> Any:
        return self._observation_spec

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        return self._stacked(self._env.reset(*args, **kwargs), stepped=False)

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        mask = rows.get("mask")
        return self._stacked(self._env.step(action, **rows), stepped=True if mask is None else np.asarray(mask))

    def _stacked(self, time_step: dm_env.TimeStep, stepped: Any) -> dm_env.TimeStep:
        observation, key = copy.copy(time_step.observation), self._observation_key
        newest = observation[key].reshape(-1, 1, *self._frame_shape).transpose(0, 1, 4, 2, 3)
        if self._frames is None:
            self._frames = np.repeat(newest, self._num_frames, axis=1).copy()
        frames = self._frames
        if stepped is not False:
            rows = slice(None) if stepped is True else stepped
            for index in range(1, self._num_frames):
                frames[rows, index - 1] = frames[rows, index]
            frames[rows, -1:] = newest[rows]
        first = np.flatnonzero(time_step.first())
        frames[first] = newest[first]

        ordered = frames if self._channels_first else frames.transpose(0, 3, 4, 1, 2)
        observation[key] = ordered.copy().reshape(np.shape(time_step.step_type) + self._observation_spec[key].shape)
        return time_step._replace(observation=observation)

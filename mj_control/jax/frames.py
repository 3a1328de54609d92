"""Frames of JAX's rows. They are drawn on the host's threads, inside a compiled function or outside."""

import collections
import dataclasses
import functools
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from mj_control.jax.callbacks import on_host
from mj_control.jax.layout import Codec, rows_of
from mj_control.jax.state import Episode
from mj_control.mujoco.fields import STATE, write_field
from mj_control.mujoco.physics import Physics
from mj_control.suite import EnvConfig
from mj_control.utils import memory
from mj_control.utils.arrays import Array
from mj_control.utils.workers import Workers


class Painter:
    """Puts each row into a simulation of the thread's own, and renders that."""

    def __init__(self, physics: Physics, codec: Codec, num_threads: int) -> None:
        self._codec, self._workers = codec, Workers(num_threads)
        # A renderer keeps memory for each thread, and XLA's threads lose theirs, with a crash, after each callback.
        self._thread = ThreadPoolExecutor(1, "mj_control")
        self._scratch = functools.cache(lambda worker: physics.copy())
        self._state_size = mujoco.mj_stateSize(physics.model.ptr, STATE)

    def frames(self, episodes: Episode, wanted: Any, *args: Any, **kwargs: Any) -> Any:
        """Returns a frame for each row, from the arguments of `Physics.render`. Those not `wanted` hold anything."""
        example = self._thread.submit(self._scratch(0).render, *args, **kwargs).result()
        rows = episodes.exact.shape[:-1]
        if episodes.exact.shape[-1] != self._codec.exact_size:  # as in a state from another engine
            episodes = dataclasses.replace(episodes, exact=np.zeros((*rows, self._codec.exact_size), np.uint32))
        words = self._codec.send(episodes)
        memory.require_room("frames", int(np.prod(rows)), example.nbytes)

        def fill(frames: Array, words: Array, wanted: Array) -> None:
            flat = frames.reshape(-1, *example.shape), rows_of(words), np.flatnonzero(wanted)
            self._thread.submit(self._paint, *flat, args, kwargs).result()

        if isinstance(words, jax.core.Tracer):
            frame_type = jax.ShapeDtypeStruct((*rows, *example.shape), example.dtype)
            return on_host(fill, frame_type, words, jnp.broadcast_to(wanted, rows))
        fill(frames := np.empty((*rows, *example.shape), example.dtype), words, np.broadcast_to(wanted, rows))
        return frames

    def _paint(self, frames: Array, words: Array, rows: Array, args: Any, kwargs: Any) -> None:
        numbers, _ = self._codec.receive(words[rows])
        model = self._codec.layout.unpack("model", numbers)

        def paint_row(worker: int, place: int) -> None:
            physics = self._scratch(worker)
            pointers = physics.model.ptr, physics.data.ptr
            for name, values in model.items():
                write_field(pointers[0], name, values[place])
            mujoco.mj_setState(*pointers, numbers[place, : self._state_size], STATE)
            mujoco.mj_forward(*pointers)
            frames[rows[place]] = physics.render(*args, **kwargs)

        self._workers.map(paint_row, range(len(rows)))


class FrameStack:
    """The pixels of a config's observation, as `wrappers.frame_stack` arranges them."""

    def __init__(self, config: EnvConfig) -> None:
        self._config, self._axis = config, -3 if config.channels_first else -1
        size, channels = (config.height, config.width), 3 * config.frame_stack
        self.shape = (channels, *size) if config.channels_first else (*size, channels)

    def first(self, frame: Any) -> Any:
        return jnp.concatenate([self._arranged(frame)] * self._config.frame_stack, self._axis)

    def next(self, stack: Any, frame: Any) -> Any:
        return jnp.concatenate(
            [jax.lax.slice_in_dim(stack, 3, None, axis=self._axis), self._arranged(frame)], self._axis
        )

    def joined(self, of_state: Any, stack: Any) -> Any:
        """Returns the whole observation."""
        return stack if self._config.flat_observation else collections.OrderedDict(of_state, pixels=stack)

    def split(self, obs: Any) -> tuple[Any, Any]:
        if self._config.flat_observation:
            return collections.OrderedDict(), obs
        of_state = collections.OrderedDict(obs)
        return of_state, of_state.pop("pixels")

    def _arranged(self, frame: Any) -> Any:
        return jnp.moveaxis(frame, -1, self._axis)

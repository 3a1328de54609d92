"""Our vectorized batch behind a callback. Between steps it keeps nothing: each call is given the whole of every row."""

import functools
import threading
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from mj_control.jax.engines.interface import Options, Outcome
from mj_control.jax.layout import Codec, rows_of
from mj_control.jax.starts import Starts
from mj_control.jax.state import Episode
from mj_control.utils.arrays import Array

_SIZES_KEPT = 4  # as for training and for evaluating


class CpuEngine:
    name = "cpu"
    is_exact = True

    def __init__(self, starts: Starts) -> None:
        self._layout = starts.layout
        self._codec, self._lock = Codec(starts.layout, keeps_exact=True), threading.Lock()
        self._rows = functools.lru_cache(_SIZES_KEPT)(starts.host_rows)

    def advance(self, episode: Episode, action: Any) -> Outcome:
        codec, layout = self._codec, self._layout
        sent = codec.send(episode, action)
        if jax.default_backend() == "cpu":  # where JAX can lend us its own buffers, which spares several copies
            words = buffer_callback(self._step_into, codec.result_type(), vmap_method="expand_dims")(sent)
        else:
            words = jax.pure_callback(self._step, codec.result_type(), sent, vmap_method="expand_dims")
        after, numbers = codec.decode(words)
        obs, metrics, outcome = (
            numbers[layout.columns["obs"]],
            *(layout.unpack(g, numbers) for g in ("metrics", "outcome")),
        )
        return Outcome(after.data, after.task, after.exact, obs, metrics=metrics, overflow=jnp.array(False), **outcome)

    def _step(self, words: Any) -> Array:
        result = np.empty((*words.shape[:-1], self._codec.size), np.uint32)
        self._step_into(None, result, words)
        return result

    def _step_into(self, _: Any, result: Any, words: Any) -> None:
        episodes, actions = self._codec.receive(rows_of(words))
        with self._lock:  # each of several devices calls from a thread of its own
            numbers = self._rows(len(episodes)).step(self._layout, episodes, actions)
        self._codec.encode(numbers, rows_of(result))


def build(starts: Starts, options: Options) -> CpuEngine:
    return CpuEngine(starts)

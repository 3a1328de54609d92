"""Our vectorized batch behind a callback. Between steps it keeps nothing: each call is given the whole of every row."""

import functools
import threading
from typing import Any

import jax.numpy as jnp

from mj_control.jax.callbacks import on_host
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
        after, numbers = codec.decode(on_host(self._step, codec.result_type(), codec.send(episode, action)))
        obs, metrics, outcome = (
            numbers[layout.columns["obs"]],
            *(layout.unpack(g, numbers) for g in ("metrics", "outcome")),
        )
        return Outcome(after.data, after.task, after.exact, obs, metrics=metrics, overflow=jnp.array(False), **outcome)

    def _step(self, result: Array, words: Array) -> None:
        episodes, actions = self._codec.receive(rows_of(words))
        with self._lock:  # each of several devices calls from a thread of its own
            numbers = self._rows(len(episodes)).step(self._layout, episodes, actions)
            self._codec.encode(numbers, rows_of(result))


def build(starts: Starts, options: Options) -> CpuEngine:
    return CpuEngine(starts)

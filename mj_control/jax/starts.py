"""True starts, made on the host by the task's own code."""

import functools
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from mj_control.jax.host import HostRows, Recipe, UnforeseenWriteError
from mj_control.jax.layout import Layout
from mj_control.utils import memory
from mj_control.utils.spelling import require_count
from mj_control.utils.vectors import Array

MAX_POOL_SIZE = 1 << 24
_ROWS = 64  # that start together. It is fixed, so that a pool does not depend on the machine.


class Starts:
    """The pool holds successive starts of `load_batch(..., 64, seed)`.

    Where the seed reaches the model, as in lqr, it holds those of `load(..., seed)` alone, so that all have its model.

    Attributes:
        example: A single environment at that seed, which has been reset.
        layout: Has room for all that the first pool's starts wrote.
        pool: A row of numbers for each start.
    """

    layout: Layout
    pool: Array

    def __init__(self, recipe: Recipe, seed: int, size: int, derived: Sequence[str]) -> None:
        require_count("pool_size", size, 1, MAX_POOL_SIZE)
        self._recipe, self._lock = recipe, threading.Lock()
        self._rows = many = HostRows(recipe, _ROWS, seed)
        self.example = recipe.single(seed)
        self.example.reset()
        if many.seed_reaches_model():
            many.envs.reset()
            self._rows = HostRows(recipe, 1, seed)
        time_step = self._rows.envs.reset()
        while True:  # which ends, since what has been written only grows
            self.layout = self._rows.layout(time_step, self.example, many.written() | self._rows.written(), derived)
            try:
                self._fill(size, time_step)
                return
            except UnforeseenWriteError:
                time_step = self._rows.envs.reset(seed=seed)

    def renew(self, size: int) -> None:
        with self._lock:
            self._fill(require_count("pool_size", size, 1, MAX_POOL_SIZE), self._rows.envs.reset())

    def at_seeds(self, seeds: Sequence[int]) -> Array:
        """Returns the first start of an environment that is loaded at each seed."""
        memory.require_room("starts", len(seeds), 8 * self.layout.size)
        numbers = np.empty((len(seeds), self.layout.size))
        with self._lock:
            for first in range(0, len(seeds), _ROWS):
                some, rows = seeds[first : first + _ROWS], self._seeded_rows
                time_step = rows.envs.reset(np.arange(_ROWS) < len(some), seed=[*some, *[None] * (_ROWS - len(some))])
                numbers[first : first + _ROWS] = rows.read_start(self.layout, time_step)[: len(some)]
        return numbers

    @functools.cached_property
    def _seeded_rows(self) -> HostRows:
        rows = HostRows(self._recipe, _ROWS, 0)
        rows.prepare_to_step(self.layout)
        return rows

    def _fill(self, size: int, time_step: Any) -> None:
        memory.require_room("starts in the pool", size, 8 * self.layout.size)
        pool, rows = np.empty((size, self.layout.size)), self._rows
        for first in range(0, size, rows.count):
            time_step = rows.envs.reset() if first else time_step
            pool[first : first + rows.count] = rows.read_start(self.layout, time_step)[: size - first]
        self.pool = pool

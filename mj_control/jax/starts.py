"""Initial states, made on the host by the task's own code."""

import contextlib
import functools
import threading
from collections.abc import Iterable, Sequence

import jax
import numpy as np

from mj_control.jax.host import HostRows, UnforeseenWriteError, single
from mj_control.jax.layout import Layout
from mj_control.suite import EnvConfig
from mj_control.utils import memory
from mj_control.utils.arrays import Array
from mj_control.utils.batching import steps_with_our_code
from mj_control.utils.validation import check_int

MAX_POOL_SIZE = 1 << 24
_ROWS = 64  # that start together. It is fixed, so that a pool does not depend on the machine.
_MOST_KEPT_BYTES = 512 << 20


class Starts:
    """A pool of numbered initial states of the task as `seed` loads it, each from random numbers of its own.

    Those of our tasks are made when they are first drawn. A user's task may remember its earlier starts, or write a
    field only now and then, so all of its pool is made at once, in order.

    Attributes:
        example: A single environment at that seed, which has been reset.
        layout: Has room for all that the first pool's starts wrote.
        size: Of the pool.
    """

    layout: Layout
    size: int
    _whole: tuple[Array, Array, Array] | None

    def __init__(
        self, config: EnvConfig, seed: int, size: int, derived: Sequence[str], num_threads: int | None
    ) -> None:
        self.config, self._seed, self._num_threads, self._lock = config, seed, num_threads, threading.Lock()
        self._rows = rows = HostRows.load(config, _ROWS, seed, derived, num_threads)
        self.num_threads = rows.backend.num_threads
        self.example = single(config, seed)
        as_loaded = self.example.snapshot()
        self.example.reset()
        of_steps = {} if steps_with_our_code(self.example.task) else rows.memory()
        _require_set_by_every_start(config, seed, of_steps)
        while True:  # which ends, since what has been written only grows
            rows.start(_ROWS)
            self.layout = rows.layout(self.example, derived, of_steps)
            # All rows get the model of `seed`, as matters in lqr.
            rows.backend.restore(np.arange(_ROWS), as_loaded.shared, as_loaded.rows[0])
            with contextlib.suppress(UnforeseenWriteError):
                self._begin_pool(0, size)
                return

    def renew(self, size: int) -> None:
        with self._lock:
            is_compiled_in = self._whole is not None
            self._begin_pool(self._first + self.size, size)
        if is_compiled_in:
            jax.clear_caches()

    def draw(self, draws: Array) -> Array:
        """Returns a row of numbers for each random integer."""
        with self._lock:
            places, order = np.unique(draws % self.size, return_inverse=True)
            can_keep = places < len(self._kept)
            is_made = can_keep.copy()
            is_made[can_keep] = self._is_made[places[can_keep]]
            numbers = np.empty((len(places), self.layout.size))
            numbers[is_made] = self._kept[places[is_made]]
            numbers[~is_made] = self._make(self._first + places[~is_made].astype(np.int64))
            self._kept[places[can_keep]], self._is_made[places[can_keep]] = numbers[can_keep], True
            return numbers[order]

    def whole_pool(self) -> tuple[Array, Array, Array]:
        """Returns the first start, the columns in which any other differs from it, and those columns of them all."""
        if self._whole is None:
            memory.require_room("starts in the pool", self.size, 8 * self.layout.size, "Give a smaller pool_size")
            numbers = self.draw(np.arange(self.size))
            varied = np.flatnonzero((numbers != numbers[0]).any(axis=0))
            self._whole = numbers[0].copy(), varied, numbers[:, varied]
        return self._whole

    def at_seeds(self, seeds: Sequence[int]) -> Array:
        """Returns the first start of an environment that is loaded at each seed."""
        memory.require_room("starts", len(seeds), 8 * self.layout.size)
        numbers = np.empty((len(seeds), self.layout.size))
        with self._lock:
            for first in range(0, len(seeds), _ROWS):
                some, rows = seeds[first : first + _ROWS], self._seeded_rows
                rows.start(len(some), some)
                numbers[first : first + _ROWS] = rows.read(self.layout)[: len(some)]
        return numbers

    def host_rows(self, count: int) -> HostRows:
        """Returns a new batch that can hold these starts."""
        rows = HostRows.load(self.config, count, 0, self.layout.slots["data"], self._num_threads)
        rows.start(count)
        return rows

    @functools.cached_property
    def _seeded_rows(self) -> HostRows:
        return self.host_rows(_ROWS)

    def _begin_pool(self, first: int, size: int) -> None:
        size, row_bytes = check_int("pool_size", size, 1, MAX_POOL_SIZE), 8 * self.layout.size
        is_lazy = self.config.is_built_in
        count = min(size, _MOST_KEPT_BYTES // row_bytes) if is_lazy else size
        memory.require_room("starts in the pool", count, row_bytes, "Give a smaller pool_size")
        self._kept = np.empty((count, self.layout.size)) if is_lazy else self._make(first + np.arange(size))
        self._is_made = np.full(count, not is_lazy)
        self._first, self.size, self._whole = first, size, None

    def _make(self, serials: Array) -> Array:
        numbers = np.empty((len(serials), self.layout.size))
        for first in range(0, len(serials), _ROWS):
            some = serials[first : first + _ROWS].tolist()
            self._rows.backend.seed_rows(self._seed, some)
            self._rows.start(len(some))
            numbers[first : first + _ROWS] = self._rows.read(self.layout)[: len(some)]
        return numbers


def _require_set_by_every_start(config: EnvConfig, seed: int, names: Iterable[str]) -> None:
    """A row's next episode begins from the pool, so it cannot inherit anything from the last."""
    for name in names:
        usual, disturbed = single(config, seed), single(config, seed)
        usual.reset()
        disturbed.reset()
        value = np.asarray(getattr(disturbed.task, name))
        setattr(disturbed.task, name, np.logical_not(value).astype(value.dtype))
        usual.reset()
        disturbed.reset()
        if not np.array_equal(getattr(usual.task, name), getattr(disturbed.task, name), equal_nan=True):
            raise ValueError(
                f"{config.task} cannot run in JAX, because task.{name} lasts from one episode to the next. Set it in "
                "initialize_episode."
            )

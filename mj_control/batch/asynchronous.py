"""Ordinary batches behind a queue, so that some rows are simulated while the caller's policy works on others."""

import collections
import contextlib
import dataclasses
import functools
import math
import secrets
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

import dm_env
import numpy as np
import numpy.typing as npt
import tree
from typing_extensions import Self

from mj_control.batch.backend import SEEDS, DivergenceError, name_rows
from mj_control.batch.building import MAX_ENVS
from mj_control.batch.environment import LAST, check_seed
from mj_control.mujoco.actions import require_finite
from mj_control.rl import episode, wrapping
from mj_control.rl.interfaces import Batch
from mj_control.rl.observations import map_arrays
from mj_control.utils import memory, warning
from mj_control.utils.arrays import Array
from mj_control.utils.background import PATIENCE, Background, Job
from mj_control.utils.validation import check_int

_MOST_GROUPS = 4  # each has a model and threads of its own, and a few large ones step faster than many small ones
_COPIES_OF_OBSERVATIONS = 3  # a wrapper's, the one in the queue, and the caller's


def groups_of(num_envs: int, batch_size: int) -> list[range]:
    """Returns the rows of each of the ordinary batches."""
    batch_size = check_int("batch_size", batch_size, 1, num_envs)
    size = batch_size * math.ceil(num_envs / (batch_size * _MOST_GROUPS))
    return [range(num_envs)[first : first + size] for first in range(0, num_envs, size)]


class AsyncDivergenceError(DivergenceError):
    """Some of the rows that `recv` would have returned have diverged. All of them count as received.

    Attributes:
        rows: The ids of those that diverged. They are LAST in `time_step`, with reward 0 and discount 0.
        ids: Which rows `time_step` holds.
    """

    ids: Array


@dataclasses.dataclass(eq=False)
class _Group:
    """An ordinary batch that holds the rows from `first` on."""

    envs: Batch
    first: int
    size: int
    sent: list[tuple[Array, Array]] = dataclasses.field(default_factory=list)  # rows and actions, for its next step
    waiting: int = 0  # how many rows those are

    def __post_init__(self) -> None:
        self.rows, self.ids = np.arange(self.size), list(range(self.first, self.first + self.size))

    def mask_of(self, rows: Array) -> dict[str, Array]:
        """Returns no keyword for all rows, since a user's wrapper need not know of masks."""
        return {} if len(rows) == self.size else {"mask": np.isin(self.rows, rows)}


@dataclasses.dataclass(eq=False)
class _Delivery:
    """A step or a reset of a group, and the rows of it that have yet to be received."""

    group: _Group
    rows: Array  # ascending, and counted from the group's first
    job: Job


class AsyncBatch:
    """`num_envs` environments, of which `recv` hands out `batch_size` at a time while the others are simulated.

    Row i is, step for step, the single environment at `seed + i`. Which rows `recv` returns follows from the calls
    alone, and not from timing, so a seeded run repeats. Specs describe one row. One thread at a time may use it.

    Attributes:
        num_envs: The number of rows.
        batch_size: How many `recv` returns.
        seed: The seed of row 0.
    """

    def __init__(
        self, make_batch: Callable[[int, int], Any], num_envs: int, batch_size: int, seed: int | None = None
    ) -> None:
        """`make_batch` builds an ordinary batch, wrapped or not, from its number of rows and the seed of its row 0."""
        self.num_envs = num_envs = check_int("num_envs", num_envs, 1, MAX_ENVS)
        self.batch_size = batch_size = check_int("batch_size", batch_size, 1, num_envs)
        seed = secrets.randbelow(SEEDS - num_envs) if seed is None else seed
        check_seed(seed, num_envs)
        self.seed = int(seed)
        groups = groups_of(num_envs, batch_size)
        self._group_size = len(groups[0])
        self._groups: list[_Group] = []
        with contextlib.ExitStack() as on_failure:
            for rows in groups:
                envs = _require_batch(make_batch(len(rows), self.seed + rows[0]), len(rows))
                on_failure.callback(envs.close)
                self._groups.append(_Group(envs, rows[0], len(rows)))
                specs = tree.flatten(envs.observation_spec())  # which may be stacks of frames
                observed = sum(math.prod(spec.shape) * spec.dtype.itemsize for spec in specs)
                memory.require_room("observations", num_envs, _COPIES_OF_OBSERVATIONS * observed)
            # Asked now, since later the batch may be in the middle of a step.
            self._action_spec, self._observation_spec = envs.action_spec(), envs.observation_spec()
            self._reward_spec, self._discount_spec = envs.reward_spec(), envs.discount_spec()
            self.config = getattr(envs, "config", None)
            on_failure.pop_all()

        # A row is with the caller, or waits in its group's `sent`, or is in the queue.
        self._received: set[int] = set()
        self._queue: collections.deque[_Delivery] = collections.deque()
        self._ended = np.zeros(num_envs, bool)  # as of each row's last `recv`
        self._diverged: set[int] = set()
        self._started = self._closed = False
        self._background = Background()
        self._stop = weakref.finalize(self, self._background.stop)

    def async_reset(self, ids: npt.ArrayLike | None = None, *, seed: int | None = None) -> None:
        """Begins a new episode in every row, and drops whatever has not been received. `recv` gives the first steps.

        With `ids`, only those rows do so, in place of a `send`. With a seed, row i starts as at `seed + i`.
        """
        self._require_open()
        if seed is not None:
            check_seed(seed, self.num_envs)
        if ids is not None:
            self._restart(self._checked_ids(ids), seed)
            return
        self._queue.clear()
        for group in self._groups:
            group.sent, group.waiting = [], 0
        self._restart(np.arange(self.num_envs), seed)
        self._started, self.seed = True, self.seed if seed is None else int(seed)

    def recv(self) -> tuple[dm_env.TimeStep, Array]:
        """Waits for the next `batch_size` rows. Returns their time step, whose arrays are yours, and their ids.

        If some have diverged, it raises a DivergenceError, whose `time_step` and `ids` are what it would have returned.
        Any other error of the task's is raised here too, once, and the rows that it struck start new episodes.
        """
        self._require_started()
        if self.num_envs - len(self._received) < self.batch_size:
            raise RuntimeError(
                f"recv would wait for ever: it returns {self.batch_size} rows, and {len(self._received)} of the "
                f"{self.num_envs} are received and not sent: {name_rows(sorted(self._received))}. Send those first."
            )
        incomplete = [group for group in self._groups if group.sent]
        for group in incomplete:
            if not any(delivery.group is group for delivery in self._queue):
                self._step(group)  # the caller has its other rows, and may never send them
        self._fill_queue(incomplete)
        parts = self._wait_for_rows()
        time_step, ids, failure = self._joined(parts)

        # Nothing has been taken until here, so Ctrl-C in the wait loses nothing.
        for delivery, rows in parts:
            delivery.rows = delivery.rows[len(rows) :]
            if not len(delivery.rows):
                self._queue.popleft()
        self._received.update(ids.tolist())
        self._ended[ids] = time_step.step_type == LAST
        self._fill_queue(incomplete)
        if failure:
            self._diverged.update(failure.rows)
            raise failure
        return time_step, ids

    def send(self, actions: npt.ArrayLike, ids: npt.ArrayLike) -> None:
        """Gives `actions[k]` to row `ids[k]`, and returns at once. The rows are any that have been received.

        A row that has returned LAST ignores its action, and returns FIRST. If this raises, nothing has been sent.
        """
        ids = self._checked_ids(ids)
        actions = self._checked_actions(actions, ids)
        if self._diverged:
            diverged = np.isin(ids, list(self._diverged))
            self._restart(ids[diverged])
            actions, ids = actions[~diverged], ids[~diverged]
        self._received.difference_update(listed := ids.tolist())
        if listed and listed == (group := self._groups[listed[0] // self._group_size]).ids:  # as is usual
            self._submit(group, group.rows, functools.partial(group.envs.step, actions.copy()))
            return
        for group, chosen in self._by_group(ids):
            rows = ids[chosen] - group.first
            group.sent.append((rows, actions[chosen]))
            group.waiting += len(rows)
            if group.waiting == group.size:
                self._step(group)

    def action_spec(self) -> Any:
        return self._action_spec

    def observation_spec(self) -> Any:
        return self._observation_spec

    def reward_spec(self) -> Any:
        return self._reward_spec

    def discount_spec(self) -> Any:
        return self._discount_spec

    def close(self) -> None:
        """Drops the work in flight, and stops the threads. Garbage collection and exit stop them too."""
        if self._closed:
            return
        self._closed = True
        if self._stop() is False:
            warning.warn(f"A step was still running {PATIENCE:g} s after close, and is left to end by itself.")
            return
        for group in self._groups:
            group.envs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"An asynchronous batch has no {name!r}. Use async_reset(), recv() and send(actions, ids), and put "
            "wrappers inside it: suite.load_async(..., wrap=lambda envs: wrappers.from_pixels(envs))."
        )

    def __reduce__(self) -> NoReturn:
        raise TypeError("An asynchronous batch cannot be pickled or copied. Load one in the process that will use it.")

    def _by_group(self, ids: Array) -> list[tuple[_Group, Array]]:
        """Returns the groups that these rows are in, each with a mask over `ids`."""
        owners = ids // self._group_size
        return [(self._groups[owner], owners == owner) for owner in dict.fromkeys(owners.tolist())]

    def _restart(self, ids: Array, seed: int | None = None) -> None:
        self._received.difference_update(ids.tolist())
        self._diverged.difference_update(ids.tolist())
        for group, chosen in self._by_group(ids):
            rows = np.sort(ids[chosen]) - group.first
            seeding = {} if seed is None else {"seed": int(seed) + group.first}
            self._submit(group, rows, functools.partial(group.envs.reset, **group.mask_of(rows), **seeding))

    def _step(self, group: _Group) -> None:
        """Steps the rows that have been sent. A step of only some costs nearly as much, so it is put off if it can."""
        rows, given = map(np.concatenate, zip(*group.sent, strict=True))
        actions = np.zeros((group.size, *given.shape[1:]), given.dtype)
        actions[rows] = given
        group.sent, group.waiting = [], 0
        self._submit(group, np.sort(rows), functools.partial(group.envs.step, actions, **group.mask_of(rows)))

    def _submit(self, group: _Group, rows: Array, call: Callable[[], Any]) -> None:
        self._queue.append(_Delivery(group, rows, self._background.submit(call)))

    def _fill_queue(self, incomplete: list[_Group]) -> None:
        """Steps these groups, as far as the next `recv` needs their rows."""
        while incomplete and (group := max(incomplete, key=lambda group: group.waiting)).waiting:
            if sum(len(delivery.rows) for delivery in self._queue) >= self.batch_size:
                return
            self._step(group)

    def _wait_for_rows(self) -> list[tuple[_Delivery, Array]]:
        parts, missing = [], self.batch_size
        for delivery in self._queue:
            while not delivery.job.wait(0.1):  # on Windows, Ctrl-C does not end a longer wait
                self._require_open()
            self._require_open()  # since another thread's `close` drops jobs
            error = delivery.job.error
            if error is not None and not (isinstance(error, DivergenceError) and error.time_step is not None):
                self._queue.remove(delivery)
                ids = delivery.rows + delivery.group.first
                self._restart(ids)
                note = (
                    f"This was raised in the step or reset of {name_rows(ids.tolist())}, which will start a new "
                    "episode."
                )
                vars(error).setdefault("__notes__", []).append(note)  # `add_note`, which Python 3.10 lacks
                raise error
            parts.append((delivery, delivery.rows[:missing]))
            if not (missing := missing - len(parts[-1][1])):
                return parts
        raise RuntimeError(
            "Some environments' steps were lost when a call was interrupted. Call async_reset() to go on."
        )

    def _joined(self, parts: list[tuple[_Delivery, Array]]) -> tuple[dm_env.TimeStep, Array, DivergenceError | None]:
        delivery, rows = parts[0]
        if len(rows) == delivery.group.size == self.batch_size and not delivery.job.error:  # which needs no copy
            return delivery.job.result, rows + delivery.group.first, None
        steps, reason = [], ""
        diverged: list[int] = []
        for delivery, rows in parts:
            error: Any = delivery.job.error
            steps.append(delivery.job.result if error is None else error.time_step)
            if error is not None and (own := np.intersect1d(error.rows, rows)).size:
                diverged, reason = diverged + (own + delivery.group.first).tolist(), error.args[1]
        ids = np.concatenate([rows + delivery.group.first for delivery, rows in parts])

        def gather(*arrays: Array) -> Array:
            return np.concatenate([array[rows] for array, (_, rows) in zip(arrays, parts, strict=True)])

        time_step = dm_env.TimeStep(*(map_arrays(gather, *field) for field in zip(*steps, strict=True)))
        if not diverged:
            return time_step, ids, None
        ends = np.isin(ids, diverged)
        time_step.step_type[ends], time_step.reward[ends], time_step.discount[ends] = episode.DIVERGED
        failure = AsyncDivergenceError(sorted(diverged), reason)
        failure.time_step, failure.ids = time_step, ids
        return time_step, ids, failure

    def _checked_ids(self, ids: npt.ArrayLike) -> Array:
        self._require_started()
        ids = np.asarray(ids)
        if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):
            raise ValueError(f"The ids must be a list of whole numbers, as from recv, not {ids.dtype} {ids.shape}.")
        listed = ids.tolist()
        if not self._received.issuperset(listed):
            if unknown := [row for row in listed if not 0 <= row < self.num_envs]:
                raise ValueError(f"There is no row {unknown[0]}: the ids go from 0 to {self.num_envs - 1}.")
            raise ValueError(
                f"No action is due for {name_rows(sorted(set(listed) - self._received))}: send one action for each id "
                "that recv returns. Nothing was sent."
            )
        if len(set(listed)) < len(listed):
            twice = collections.Counter(listed).most_common(1)[0][0]
            raise ValueError(f"Row {twice} is among the ids more than once. Give it one action. Nothing was sent.")
        return ids.astype(int, copy=False)

    def _checked_actions(self, actions: npt.ArrayLike, ids: Array) -> Array:
        actions, shape = np.asarray(actions), (len(ids), *self._action_spec.shape)
        if actions.shape != shape:
            if actions.ndim and (actions.size or ids.size):
                raise ValueError(f"The actions have shape {actions.shape}, but these {len(ids)} ids take {shape}.")
            actions = np.resize(actions, shape)
        if actions.dtype.kind not in "fiub":
            raise ValueError(f"The actions must be numbers, but their type is {actions.dtype}.")
        if np.count_nonzero(np.isfinite(actions)) < actions.size:
            by_id = np.zeros((self.num_envs, *shape[1:]), actions.dtype)  # so that the error names the row's id
            by_id[ids] = actions
            by_id[self._ended] = 0
            require_finite(by_id, wrapping.unwrapped(self._groups[0].envs).prototype.physics)
            return by_id[ids]
        return actions

    def _require_started(self) -> None:
        self._require_open()
        if not self._started:
            raise RuntimeError("No environment has started yet. Call async_reset() first, and then recv().")

    def _require_open(self) -> None:
        if self._background.stopped:
            cause = "has been closed" if self._closed else f"was forked in a step of over {PATIENCE:g} s"
            raise RuntimeError(f"This batch {cause}. Load a new one.")


def _require_batch(envs: Batch, size: int) -> Any:
    if not hasattr(envs, "__dict__") or getattr(wrapping.unwrapped(envs), "num_envs", None) != size:
        raise TypeError(f"wrap must return the batch that it is given, or a wrapper of it, not {envs!r}.")
    return envs

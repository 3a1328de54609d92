"""Threads that survive a fork, which leaves all other threads behind."""

import ctypes
import os
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from mj_control.utils import cgroups
from mj_control.utils.validation import check_int

THREADS_VARIABLE = "MJ_CONTROL_THREADS"

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


_abandoned: "weakref.WeakValueDictionary[int, object]" = weakref.WeakValueDictionary()
_locks: "weakref.WeakSet[Lock]" = weakref.WeakSet()


def usable_cores() -> int:
    """Returns how many cores this process may use: fewer than the machine has under Slurm, taskset or a CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = min([cores, *cgroups.cpu_quotas()])
    limit = os.environ.get(THREADS_VARIABLE) or str(cores)
    return min(cores, check_int(THREADS_VARIABLE, int(limit) if limit.isdecimal() else limit, 1))


class Workers:
    """Threads for jobs that spend most of their time outside the interpreter lock. They survive a fork."""

    def __init__(self, count: int, worthwhile_seconds: float = 0.0) -> None:
        """Jobs shorter than `worthwhile_seconds` stay on the caller's thread: they would only fight for the lock."""
        self.count = count
        self._worthwhile_seconds = worthwhile_seconds
        self._job_seconds = 0.0  # of processor time: the mean of the last call
        self._pool: ThreadPoolExecutor | None = None
        self._pool_process = 0

    def map(self, job: Callable[[int, _Item], _Result], items: Sequence[_Item]) -> list[_Result]:
        """Returns `job(worker, item)` for every item. No two jobs with one `worker` number run at the same time."""
        results: list[Any] = [None] * len(items)
        waiting = iter(range(len(items)))  # shared: each `next` is atomic

        def work(worker: int) -> float:
            started = time.thread_time()
            try:
                for index in waiting:
                    results[index] = job(worker, items[index])
            finally:
                for _ in waiting:  # after a failure, leave nothing for the others
                    pass
            return time.thread_time() - started

        threads = min(self.count, len(items)) if self._job_seconds >= self._worthwhile_seconds else 1
        helpers = [self._executor().submit(work, worker) for worker in range(1, threads)]
        try:
            seconds = work(0)
        finally:
            futures.wait(helpers)
        self._job_seconds = (seconds + sum(helper.result() for helper in helpers)) / max(1, len(items))
        return results

    def close(self) -> None:
        if self._pool is not None and self._pool_process == os.getpid():
            self._pool.shutdown()
        self._pool = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}

    def _executor(self) -> ThreadPoolExecutor:
        if self._pool is None or self._pool_process != os.getpid():  # a fork leaves the threads behind
            self._pool, self._pool_process = ThreadPoolExecutor(self.count - 1, "mj_control"), os.getpid()
        return self._pool


def abandon_in_children(handle: object) -> None:
    """Keeps a forked child from ever destroying `handle`, which would wait for ever for threads that are not there."""
    _abandoned[id(handle)] = handle


class Lock:
    """A re-entrant lock that is free in a forked child, whichever of the parent's threads held it."""

    def __init__(self) -> None:
        self.renew()
        _locks.add(self)

    def renew(self) -> None:
        """Forgets whoever holds the lock, which is safe only where their thread is gone."""
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def _after_fork() -> None:
    for lock in _locks:
        lock.renew()
    for handle in list(_abandoned.values()):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(handle))  # a Python reference would be dropped at exit


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)

"""Spreading a loop over threads."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import Any, TypeVar

from mj_control.utils.validation import check_int

THREADS_VARIABLE = "MJ_CONTROL_THREADS"

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def usable_cores() -> int:
    """Returns how many cores this process may use: fewer than the machine has under Slurm, taskset or a limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get(THREADS_VARIABLE) or str(cores)
    return min(cores, check_int(THREADS_VARIABLE, int(limit) if limit.isdecimal() else limit, 1))


class Workers:
    """Threads for jobs that spend most of their time outside the interpreter lock. They survive a fork."""

    def __init__(self, count: int, worthwhile_seconds: float = 0.0) -> None:
        """Jobs shorter than `worthwhile_seconds` stay on the caller's thread: they would only fight for the lock."""
        self.count = count
        self._worthwhile_seconds = worthwhile_seconds
        self._job_seconds = 0.0  # the running mean
        self._pool: futures.ThreadPoolExecutor | None = None
        self._pool_process = 0

    def map(self, job: Callable[[int, _Item], _Result], items: Sequence[_Item]) -> list[_Result]:
        """Returns `job(worker, item)` for every item. No two jobs with one `worker` number run at the same time."""
        results: list[Any] = [None] * len(items)
        waiting = iter(range(len(items)))  # shared: each `next` is atomic

        def work(worker: int) -> None:
            try:
                for index in waiting:
                    results[index] = job(worker, items[index])
            finally:
                for _ in waiting:  # after a failure, leave nothing for the others
                    pass

        threads = min(self.count, len(items))
        if threads > 1 and self._worthwhile_seconds:
            index, started = next(waiting), time.perf_counter()
            results[index] = job(0, items[index])
            self._job_seconds += (time.perf_counter() - started - self._job_seconds) / 2
            if self._job_seconds < self._worthwhile_seconds:
                threads = 1

        helpers = [self._executor().submit(work, worker) for worker in range(1, threads)]
        try:
            work(0)
        finally:
            futures.wait(helpers)
        for helper in helpers:
            helper.result()
        return results

    def close(self) -> None:
        if self._pool is not None and self._pool_process == os.getpid():
            self._pool.shutdown()
        self._pool = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}

    def _executor(self) -> futures.ThreadPoolExecutor:
        if self._pool is None or self._pool_process != os.getpid():  # a fork leaves the threads behind
            self._pool, self._pool_process = futures.ThreadPoolExecutor(self.count - 1, "mj_control"), os.getpid()
        return self._pool

"""Hands episodes to worker processes as they come free, and outlives any of them."""

import logging
import math
import multiprocessing.connection
import sys
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mj_control.evaluation.running import processes
from mj_control.evaluation.running.playing import Episode, Match

_POLL_SECONDS = 1.0  # a worker's own children can hold its connection open after it has died


class Job(NamedTuple):
    """Episodes that a batched policy plays together. Those that are not wanted keep the batch as it always is."""

    match: Match
    seeds: range
    wanted: frozenset[int]


class Failure(NamedTuple):
    policy: str
    task: str
    seed: int
    reason: str  # a traceback, if there is one


class _Worker:
    def __init__(self, threads: int, modules: Sequence[str]) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        with theirs:  # what a policy prints goes to standard error, so that it cannot spoil --json
            descriptor = theirs.fileno()
            self.process = processes.start(
                "mj_control.evaluation.running.worker", [descriptor], threads, [descriptor], stdout=2
            )
        self.connection.send((sys.path, modules))
        self.job: Job | None = None
        self.match: Match | None = None  # the one that it has loaded
        self.idle = False
        self.deadline = math.inf

    def stop(self) -> None:
        processes.kill(self.process)
        self.connection.close()


class Pool:
    def __init__(self, size: int, threads: int, modules: Sequence[str], timeout: float | None) -> None:
        """Each worker has so many threads, and first imports these modules of the user's."""
        self._size, self._threads, self._modules, self._timeout = size, threads, modules, timeout
        self._workers: list[_Worker] = []
        self._singles: list[Job] = []  # from jobs that have been split

    def fill(self) -> None:
        """Starts workers until there are enough."""
        while len(self._workers) < self._size:
            self._workers.append(_Worker(self._threads, self._modules))

    def run(self, jobs: Iterator[Job]) -> Iterator[tuple[Match, Episode | Failure]]:
        """Yields what became of every wanted episode."""
        upcoming = next(jobs, None)
        while upcoming or self._singles or any(worker.job for worker in self._workers):
            if upcoming or self._singles:
                self.fill()
            for worker in self._workers:
                if worker.idle and self._singles:
                    loaded = (job for job in self._singles if job.match == worker.match)
                    self._singles.remove(job := next(loaded, self._singles[0]))
                    self._assign(worker, job)
                elif worker.idle and upcoming:
                    self._assign(worker, upcoming)
                    upcoming = next(jobs, None)
            yield from self._listen()

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def _assign(self, worker: _Worker, job: Job) -> None:
        worker.job, worker.match, worker.idle = job, job.match, False
        try:
            worker.connection.send(tuple(job))
        except ConnectionError:  # it died while idle, which is no fault of this job's
            worker.job = None
            self._singles.append(job)

    def _listen(self) -> Iterator[tuple[Match, Episode | Failure]]:
        patience = min(_POLL_SECONDS, *(worker.deadline - time.monotonic() for worker in self._workers))
        multiprocessing.connection.wait([worker.connection for worker in self._workers], max(0, patience))
        for worker in list(self._workers):
            try:
                message = worker.connection.recv() if worker.connection.poll() else None
            except (EOFError, ConnectionError):
                message, _ = None, worker.process.wait()
            if message:
                yield from self._handle(worker, *message)
            elif (status := worker.process.poll()) is not None:
                if worker.match is None and not worker.idle:
                    raise OSError(f"A worker {processes.describe_exit(status)} while importing. See the lines above.")
                yield from self._replace(worker, f"The worker process {processes.describe_exit(status)}.")
            elif time.monotonic() > worker.deadline:
                yield from self._replace(worker, f"The episode took longer than the timeout of {self._timeout:g} s.")

    def _handle(self, worker: _Worker, kind: str, detail: object) -> Iterator[tuple[Match, Episode | Failure]]:
        job = worker.job
        if kind == "broken":
            raise ValueError(f"A worker could not import your code.\n{detail}")
        if kind == "clock":
            worker.deadline = time.monotonic() + self._timeout if detail and self._timeout else math.inf
        elif job and isinstance(detail, Episode):
            worker.job = job._replace(wanted=job.wanted - {detail.seed})
            yield job.match, detail
        else:
            worker.job, worker.idle, worker.deadline = None, True, math.inf
            if job and kind != "ready":
                yield from self._split_or_fail(job, str(detail))

    def _replace(self, worker: _Worker, reason: str) -> Iterator[tuple[Match, Failure]]:
        worker.stop()
        self._workers.remove(worker)
        if worker.job:
            yield from self._split_or_fail(worker.job, reason)

    def _split_or_fail(self, job: Job, reason: str) -> Iterator[tuple[Match, Failure]]:
        """Episodes that failed together are tried again apart, so that only those at fault are lost."""
        if len(job.seeds) > 1 and job.wanted:
            message = "A batch of %s failed, so its episodes are played one by one, and may come out differently:\n%s"
            logging.getLogger(__name__).warning(message, job.match.setup.task, reason)
        for seed in sorted(job.wanted):
            if len(job.seeds) > 1:
                self._singles.append(Job(job.match, range(seed, seed + 1), frozenset([seed])))
            else:
                yield job.match, Failure(job.match.policy, job.match.setup.task, seed, reason)

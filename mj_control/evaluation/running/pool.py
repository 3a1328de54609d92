"""Hands episodes to worker processes as they come free, and outlives any of them."""

import logging
import math
import multiprocessing.connection
import pickle
import sys
import time
import types
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from mj_control import suite
from mj_control.evaluation import user_code
from mj_control.evaluation.running.options import PolicyOptions
from mj_control.evaluation.running.playing import Episode, RolloutSpec
from mj_control.rl.snapshot import Snapshot
from mj_control.suite import EnvConfig
from mj_control.utils import containers, subprocesses

_POLL_SECONDS = 1.0  # a worker's own children can hold its connection open after it has died


class Shipment(NamedTuple):
    modules: list[str]  # to import
    tasks: dict[str, bytes]  # the pickled factory of each task that no module defines
    policies: list[bytes | None]  # likewise

    @classmethod
    def of(cls, imports: Sequence[str], configs: Iterable[EnvConfig], policies: Sequence[PolicyOptions]) -> "Shipment":
        factories = {config.task: config.factory for config in configs}
        homes = {task: user_code.home_of(factory) for task, factory in factories.items()}
        modules = [*imports, *filter(None, homes.values())]
        modules += [each.name.rpartition(":")[0] for each in policies if ":" in each.name and not each.pickled]
        tasks = {task: user_code.pickled(factories[task], f"The task {task}") for task in homes if not homes[task]}
        return cls(list(dict.fromkeys(modules)), tasks, [each.pickled for each in policies])

    def unpack(self) -> list[Any]:
        """Imports the modules and registers the tasks. Returns the factory of each policy that was pickled."""
        for name in self.modules:
            user_code.import_user_module(name)
        for task, pickled in self.tasks.items():
            domain = task.partition("-")[0]
            if domain not in suite.domains():
                suite.register_domain(domain, types.SimpleNamespace(SUITE=containers.TaggedTasks()))
            tasks = suite.domains()[domain].SUITE
            tasks.allow_overriding_keys = True  # as the user did, if there is one of that name
            tasks.add()(pickle.loads(pickled))
        return [pickled and pickle.loads(pickled) for pickled in self.policies]


class EpisodeBatch(NamedTuple):
    """Episodes that a batched policy plays together. Those that are not wanted keep the batch as it always is."""

    spec: RolloutSpec
    seeds: range
    wanted: frozenset[int]
    starts: Mapping[int, Snapshot] | None = None  # by seed, in place of the seeds' own


class EpisodeFailure(NamedTuple):
    policy: str
    task: str
    seed: int
    reason: str  # a traceback, if there is one


class _Worker:
    def __init__(self, threads: int, shipment: Shipment) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        with theirs:  # what a policy prints goes to standard error, so that it cannot spoil --json
            self.process = subprocesses.start_module(
                "mj_control.evaluation.running.worker", [], threads, theirs, stdout=2
            )
        self.connection.send((sys.path, shipment))
        self.batch: EpisodeBatch | None = None
        self.spec: RolloutSpec | None = None  # the one that it has loaded
        self.idle = False
        self.deadline = math.inf

    def stop(self) -> None:
        subprocesses.kill(self.process)
        self.connection.close()


class Pool:
    def __init__(self, size: int, threads: int, shipment: Shipment, timeout: float | None) -> None:
        """Each worker has so many threads, and first loads the user's code."""
        self._size, self._threads, self._shipment, self._timeout = size, threads, shipment, timeout
        self._workers: list[_Worker] = []
        self._singles: list[EpisodeBatch] = []  # from batches that have been split

    def fill(self) -> None:
        """Starts workers until there are enough."""
        while len(self._workers) < self._size:
            self._workers.append(_Worker(self._threads, self._shipment))

    def run(self, batches: Iterator[EpisodeBatch]) -> Iterator[tuple[RolloutSpec, Episode | EpisodeFailure]]:
        """Yields what became of every wanted episode."""
        upcoming = next(batches, None)
        while upcoming or self._singles or any(worker.batch for worker in self._workers):
            if upcoming or self._singles:
                self.fill()
            for worker in self._workers:
                if worker.idle and self._singles:
                    loaded = (batch for batch in self._singles if batch.spec == worker.spec)
                    self._singles.remove(batch := next(loaded, self._singles[0]))
                    self._assign(worker, batch)
                elif worker.idle and upcoming:
                    self._assign(worker, upcoming)
                    upcoming = next(batches, None)
            yield from self._listen()

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def _assign(self, worker: _Worker, batch: EpisodeBatch) -> None:
        worker.batch, worker.spec, worker.idle = batch, batch.spec, False
        try:
            worker.connection.send(tuple(batch))
        except ConnectionError:  # it died while idle, which is no fault of this batch's
            worker.batch = None
            self._singles.append(batch)

    def _listen(self) -> Iterator[tuple[RolloutSpec, Episode | EpisodeFailure]]:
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
                if worker.spec is None and not worker.idle:
                    raise OSError(
                        f"A worker {subprocesses.describe_exit(status)} while importing. See the lines above."
                    )
                yield from self._replace(worker, f"The worker process {subprocesses.describe_exit(status)}.")
            elif time.monotonic() > worker.deadline:
                yield from self._replace(worker, f"The episode took longer than the timeout of {self._timeout:g} s.")

    def _handle(
        self, worker: _Worker, kind: str, detail: object
    ) -> Iterator[tuple[RolloutSpec, Episode | EpisodeFailure]]:
        batch = worker.batch
        if kind == "broken":
            raise ValueError(f"A worker could not import your code.\n{detail}")
        if kind == "no room":  # which is no fault of the episode's, and would be every other's too
            raise cast(OSError, detail)
        if kind == "clock":
            worker.deadline = time.monotonic() + self._timeout if detail and self._timeout else math.inf
        elif batch and isinstance(detail, Episode):
            worker.batch = batch._replace(wanted=batch.wanted - {detail.seed})
            yield batch.spec, detail
        else:
            worker.batch, worker.idle, worker.deadline = None, True, math.inf
            if batch and kind == "one at a time":  # the policy is not batched, which is no failure
                self._split(batch)
            elif batch and kind != "ready":
                yield from self._split_or_fail(batch, str(detail))

    def _replace(self, worker: _Worker, reason: str) -> Iterator[tuple[RolloutSpec, EpisodeFailure]]:
        worker.stop()
        self._workers.remove(worker)
        if worker.batch:
            yield from self._split_or_fail(worker.batch, reason)

    def _split_or_fail(self, batch: EpisodeBatch, reason: str) -> Iterator[tuple[RolloutSpec, EpisodeFailure]]:
        """Episodes that failed together are tried again apart, so that only those at fault are lost."""
        if len(batch.seeds) > 1 and batch.wanted:
            message = "A batch of %s failed, so its episodes are played one by one, and may come out differently:\n%s"
            logging.getLogger(__name__).warning(message, batch.spec.title, reason)
            self._split(batch)
        else:
            for seed in batch.wanted:
                yield batch.spec, EpisodeFailure(batch.spec.policy, batch.spec.title, seed, reason)

    def _split(self, batch: EpisodeBatch) -> None:
        for seed in sorted(batch.wanted):
            starts = batch.starts and {seed: batch.starts[seed]}
            self._singles.append(EpisodeBatch(batch.spec, range(seed, seed + 1), frozenset([seed]), starts))

"""A thread that does jobs in order while its owner goes on. It survives a fork, and never keeps a process alive."""

import collections
import os
import queue
import threading
import weakref
from collections.abc import Callable
from typing import Any

PATIENCE = 5.0  # seconds that closing, exiting and forking wait for a job, which may be a user's endless loop
_POLL = 0.1  # seconds. On Windows, Ctrl-C does not end a wait.

_living: "weakref.WeakSet[Background]" = weakref.WeakSet()
_forking = threading.local()


class Job:
    """A call, and what came of it once it is `done`."""

    def __init__(self, call: Callable[[], Any]) -> None:
        self.done = False
        self.result: Any = None
        self.error: BaseException | None = None
        self._call = call
        self._unfinished = threading.Lock()  # unlike an Event, it cannot be left locked by Ctrl-C
        self._unfinished.acquire()

    def run(self) -> None:
        try:
            self.result = self._call()
        except BaseException as error:
            self.error = error
        self.done = True
        self._unfinished.release()

    def wait_a_little(self) -> None:
        self._unfinished.acquire(timeout=_POLL)


class Background:
    """Its thread starts with the first job, and runs until `stop`."""

    def __init__(self) -> None:
        self.stopped = False
        self._jobs: collections.deque[Job] = collections.deque()  # those not begun
        self._begin_afresh()
        _living.add(self)

    def submit(self, job: Job) -> None:
        self._jobs.append(job)
        self._wake()

    def wait(self, job: Job) -> None:
        """Returns when the job is done, or when another thread has called `stop`."""
        while not (job.done or self.stopped):
            if self._thread is None:
                self._wake()
            job.wait_a_little()

    def stop(self) -> bool:
        """Drops the jobs that have not begun. Returns whether the one that has, if any, has ended in time."""
        self.stopped = True
        self._bell.put(None)
        if self._thread is None:
            return True
        if self._thread is not threading.current_thread():  # garbage collection may run on any
            self._thread.join(PATIENCE)
        return not self._thread.is_alive()

    def pause(self) -> bool:
        """Holds the thread between two jobs, and returns whether that succeeded."""
        return self._busy.acquire(timeout=PATIENCE)

    def resume(self) -> None:
        self._busy.release()

    def survive_fork(self, was_paused: bool) -> None:
        self.stopped |= not was_paused  # half of a job cannot be finished
        self._begin_afresh()

    def _begin_afresh(self) -> None:
        self._thread: threading.Thread | None = None
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._busy = threading.RLock()  # a job itself may fork

    def _wake(self) -> None:
        self._bell.put(None)
        if self._thread is None:
            thread = threading.Thread(target=self._work, name="mj_control background", daemon=True)
            thread.start()
            self._thread = thread

    def _work(self) -> None:
        while not self.stopped:
            self._bell.get()
            while self._run_next():
                pass

    def _run_next(self) -> bool:
        with self._busy:
            if self.stopped or not self._jobs:
                return False
            self._jobs.popleft().run()
            return True


def _before_fork() -> None:
    _forking.paused = []
    for background in list(_living):
        if not background.stopped and background.pause():
            _forking.paused.append(background)


def _after_fork_in_parent() -> None:
    while _forking.paused:
        _forking.paused.pop().resume()


def _after_fork_in_child() -> None:
    for background in list(_living):
        background.survive_fork(background in _forking.paused)
    _forking.paused = []


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)

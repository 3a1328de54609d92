"""A thread that runs jobs in order. An executor's futures would cost a light batch a fifth of its step."""

import os
import queue
import threading
import weakref
from collections.abc import Callable
from typing import Any

PATIENCE = 5.0  # seconds that stopping and forking wait for a job, which may be a user's endless loop


class Job:
    """A call that will have a `result` or an `error`, unless it is dropped."""

    result: Any = None
    error: BaseException | None = None
    is_done = False

    def __init__(self, call: Callable[[], Any]) -> None:
        self._call: Callable[[], Any] | None = call
        self._unfinished = threading.Lock()
        self._unfinished.acquire()

    def wait(self, seconds: float) -> bool:
        """Returns whether it is done."""
        if not self.is_done and self._unfinished.acquire(timeout=seconds):
            self._unfinished.release()
        return self.is_done

    def finish(self, is_wanted: bool) -> None:
        call, self._call = self._call, None
        try:
            self.result = call() if call and is_wanted else None
        except BaseException as error:
            self.error = error
        self.is_done = True
        self._unfinished.release()


class Background:
    """Runs jobs in order, on one thread, while its owner goes on.

    Attributes:
        stopped: Whether `stop` was called, or a fork has cut a job short.
    """

    def __init__(self) -> None:
        self.stopped, self._is_idle = False, True
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        _backgrounds.add(self)

    def submit(self, call: Callable[[], Any]) -> Job:
        if self._thread is None:
            thread = threading.Thread(target=self._work, name="mj_control", daemon=True)
            thread.start()
            self._thread = thread
        self._jobs.put(job := Job(call))
        return job

    def stop(self) -> bool:
        """Drops the jobs that have not begun. Returns whether the one that has, if any, has ended in time."""
        self.stopped = True
        self._jobs.put(None)
        if thread := self._other_thread():
            thread.join(PATIENCE)
        return not (self._thread and self._thread.is_alive())

    def before_fork(self) -> None:
        """Waits for all jobs, since the child could not finish half of one."""
        self._is_idle = self.stopped or not self._other_thread() or self.submit(int).wait(PATIENCE)

    def after_fork_in_child(self) -> None:
        self.stopped |= not self._is_idle
        self._jobs, self._thread = queue.SimpleQueue(), None

    def _work(self) -> None:
        while job := self._jobs.get():
            job.finish(is_wanted=not self.stopped)
            del job  # whose error may lead to the owner, which could then never be collected

    def _other_thread(self) -> threading.Thread | None:
        """A job may fork, and garbage collection may run on any thread."""
        return None if self._thread is threading.current_thread() else self._thread


def _for_each(method: Callable[[Background], None]) -> None:
    for background in list(_backgrounds):
        method(background)


_backgrounds: "weakref.WeakSet[Background]" = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _for_each(Background.before_fork),
        after_in_child=lambda: _for_each(Background.after_fork_in_child),
    )

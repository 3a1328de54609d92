"""Surviving a fork, which leaves all other threads behind."""

import ctypes
import os
import threading
import weakref

_abandoned: "weakref.WeakValueDictionary[int, object]" = weakref.WeakValueDictionary()
_locks: "weakref.WeakSet[Lock]" = weakref.WeakSet()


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

"""Native objects that own threads, which a forked child does not inherit."""

import ctypes
import os
import weakref

_abandoned: "weakref.WeakValueDictionary[int, object]" = weakref.WeakValueDictionary()


def abandon_in_children(handle: object) -> None:
    """Keeps a forked child from ever destroying `handle`, which would wait for ever for threads that are not there."""
    _abandoned[id(handle)] = handle


def _leak_all() -> None:
    for handle in list(_abandoned.values()):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(handle))  # a Python reference would be dropped at exit


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leak_all)

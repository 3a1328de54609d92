"""Child processes that end with their parent. Each has as its input a pipe, whose other end only the parent holds."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from typing import IO, Any

_held: "weakref.WeakSet[IO[bytes]]" = weakref.WeakSet()


def start(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """The child must call `die_with_parent`. Closing its input kills it, and so does `communicate`."""
    process = subprocess.Popen(command, stdin=subprocess.PIPE, **options)
    assert process.stdin
    _held.add(process.stdin)
    return process


def run(command: Sequence[str], **options: Any) -> subprocess.CompletedProcess[bytes]:
    """Waits for such a child, and returns what it has printed."""
    with start(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:
        lifeline, process.stdin = process.stdin, None  # which `communicate` would close
        assert lifeline
        with lifeline:
            output = process.communicate()
    return subprocess.CompletedProcess(command, process.returncode, *output)


def die_with_parent() -> None:
    """In a child: kills it once the parent ends, even by kill -9. If it leads a process group, that goes too."""
    if os.name != "posix":
        return
    import fcntl

    lifeline, victims = os.dup(0), -os.getpid() if os.getpgrp() == os.getpid() else os.getpid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "linux":  # whose kernel can do it, even while C code keeps the interpreter lock from the thread
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, victims)
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        os.read(lifeline, 1)
        os.kill(victims, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def _let_go() -> None:
    """A fork of the parent, such as a data loader, would keep its children alive."""
    for end in list(_held):
        with contextlib.suppress(OSError):
            end.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go)

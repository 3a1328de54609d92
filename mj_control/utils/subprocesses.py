"""Child processes that keep to their share of the cores, and end with their parent.

Each has as its input a pipe, whose other end only the parent holds.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import IO, Any

from mj_control.utils import workers

_held: "weakref.WeakSet[IO[bytes]]" = weakref.WeakSet()


THREAD_VARIABLES = (
    workers.THREADS_VARIABLE,
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
LEAST_BYTES = 40_000_000  # that a child has to itself, once it has loaded a task
_CHILD_VARIABLE = "MJ_CONTROL_CHILD"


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


def start_module(
    module: str,
    arguments: Sequence[object],
    threads: int,
    inherited: Sequence[int] = (),
    variables: Mapping[str, str] | None = None,
    **options: Any,
) -> subprocess.Popen[bytes]:
    """Runs a module of ours in a new Python. Unlike multiprocessing, it neither forks nor imports the main script."""
    if os.environ.get(_CHILD_VARIABLE) == "importing":
        raise RuntimeError("Your file starts a run when it is imported. Put that under `if __name__ == '__main__':`.")
    ours = dict.fromkeys(THREAD_VARIABLES, str(threads)) | {_CHILD_VARIABLE: "importing"}
    # In a session of its own, Ctrl-C reaches only the parent, and `kill` reaches what the child has started too.
    return start(
        [sys.executable, "-P", "-u", "-m", module, *map(str, arguments)],
        env={**os.environ, **ours, **(variables or {})},
        pass_fds=inherited,
        start_new_session=True,
        **options,
    )


def kill(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def finish_importing() -> None:
    """In a child: from here on, the user's code may start_module runs of its own."""
    os.environ.pop(_CHILD_VARIABLE, None)


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
    return f"was killed by signal {-status} ({signal.strsignal(-status)}){hint}"

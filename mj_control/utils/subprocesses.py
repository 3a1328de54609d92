"""Child processes that keep to their share of the cores, and end with their parent.

Each has as its input a pipe, whose other end only the parent holds.
"""

import contextlib
import multiprocessing.connection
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


def python_code(code: str) -> list[str]:
    """Returns a command that runs it with no working folder on the path, where users' modules could hide others."""
    return [sys.executable, "-u", "-c", f"import sys; sys.path[:] = filter(None, sys.path)\n{code}"]


def python_module(name: str) -> list[str]:
    return python_code(f"import runpy; runpy.run_module({name!r}, run_name='__main__', alter_sys=True)")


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
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "linux":  # whose kernel can do it, even while C code keeps the interpreter lock from the thread
        import fcntl

        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid() if os.getpgrp() == os.getpid() else os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        os.read(lifeline, 1)
        _kill_group(os.getpid())
        os._exit(1)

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
    connection: Any = None,
    variables: Mapping[str, str] | None = None,
    **options: Any,
) -> subprocess.Popen[bytes]:
    """Runs a module of ours in a new Python. Unlike multiprocessing, it neither forks nor imports the main script.

    A `connection` is one end of a `multiprocessing.Pipe`, which the child gets from `connection_to_parent`.
    """
    if os.environ.get(_CHILD_VARIABLE) == "importing":
        raise RuntimeError("Your file starts a run when it is imported. Put that under `if __name__ == '__main__':`.")
    ours = dict.fromkeys(THREAD_VARIABLES, str(threads)) | {_CHILD_VARIABLE: "importing"}
    handles = [] if connection is None else [connection.fileno()]
    command = [*python_module(module), *map(str, [*arguments, *handles])]
    return start(command, env={**os.environ, **ours, **(variables or {})}, **_in_own_group(handles), **options)


def connection_to_parent() -> Any:
    if sys.platform == "win32":
        return multiprocessing.connection.PipeConnection(int(sys.argv[-1]))
    return multiprocessing.connection.Connection(int(sys.argv[-1]))


def kill(process: subprocess.Popen[bytes]) -> None:
    """Ends a child of `start_module`, and whatever it has started."""
    if sys.platform != "win32" or process.poll() is None:  # on Windows, only a living process leads to its children
        _kill_group(process.pid)
    process.communicate()


def _in_own_group(handles: list[int]) -> dict[str, Any]:
    """Returns the options of a child that inherits these, and that Ctrl-C does not reach: its parent ends it."""
    if sys.platform == "win32":
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        inherited = subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})
        return {"startupinfo": inherited, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"pass_fds": handles, "start_new_session": True}


def _kill_group(leader: int) -> None:
    if sys.platform == "win32":
        import psutil

        with contextlib.suppress(psutil.Error):
            for process in [*psutil.Process(leader).children(recursive=True), psutil.Process(leader)]:
                with contextlib.suppress(psutil.Error):
                    process.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def finish_importing() -> None:
    """In a child: from here on, the user's code may start runs of its own."""
    os.environ.pop(_CHILD_VARIABLE, None)


def describe_exit(status: int) -> str:
    if sys.platform == "win32" or status >= 0:
        return f"exited with status {status}"
    hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
    return f"was killed by signal {-status} ({signal.strsignal(-status)}){hint}"

"""Child processes that keep to their share of the cores, and do not outlive their parent."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from mj_control.utils import subprocesses, workers

THREAD_VARIABLES = (
    workers.THREADS_VARIABLE,
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
LEAST_BYTES = 40_000_000  # that a child has to itself, once it has loaded a task
_CHILD_VARIABLE = "MJ_CONTROL_CHILD"


def start(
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
    return subprocesses.start(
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


def die_with_parent() -> None:
    """In a child: takes with it all that it has started, since it leads a session."""
    subprocesses.die_with_parent()


def finish_importing() -> None:
    """In a child: from here on, the user's code may start runs of its own."""
    os.environ.pop(_CHILD_VARIABLE, None)


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    hint = ", as happens when memory runs out" * (-status == signal.SIGKILL)
    return f"was killed by signal {-status} ({signal.strsignal(-status)}){hint}"

"""Switching the stand-in for dm_control on: for this process, and for all that it starts."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from mj_control.compat import importing
from mj_control.utils.standing_in import VARIABLE

_STARTUP_FOLDER = str(Path(__file__).with_name("startup"))


def stand_in() -> None:
    importing.install()
    os.environ.update(_variables(os.environ))


def run(command: Sequence[str]) -> NoReturn:
    """Becomes the command, so that its streams, its signals and its exit status are this process's own."""
    variables = {**os.environ, **_variables(os.environ)}
    sys.stdout.flush()
    if sys.platform == "win32":  # which has no true `exec`, so this process waits, and leaves Ctrl-C to the command
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call([shutil.which(command[0]) or command[0], *command[1:]], env=variables))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], list(command), variables)


def _variables(present: Mapping[str, str]) -> dict[str, str]:
    """Either reaches most children. The first outlasts a script that sets PYTHONPATH; the second needs no install."""
    folders = [folder for folder in present.get("PYTHONPATH", "").split(os.pathsep) if folder != _STARTUP_FOLDER]
    return {VARIABLE: "1", "PYTHONPATH": os.pathsep.join([_STARTUP_FOLDER, *(folders if any(folders) else ())])}

"""`mj-control run`: any program, with mj_control in dm_control's place."""

import shutil
import sys
from pathlib import Path

import typer

from mj_control.compat import stand_in

_FORMS = "mj-control run SCRIPT ARGS..., mj-control run -m MODULE ARGS... or mj-control run -- COMMAND ARGS..."


def run(context: typer.Context) -> None:
    """Run a program that imports dm_control on mj_control, unedited.

    Give SCRIPT ARGS..., or -m MODULE ARGS..., or -- COMMAND ARGS... for any command. The processes that it starts run
    on mj_control too.
    """
    run_arguments(context.args)


def run_arguments(arguments: list[str]) -> None:
    """The arguments are the program's, so no parser of ours may read them."""
    first, rest = (arguments or [""])[0], arguments[1:]
    if first == "--" and rest:
        if not shutil.which(rest[0]):
            print(f"Error: There is no command {rest[0]!r}, or it may not be run.", file=sys.stderr)
            sys.exit(127)
        stand_in.run(rest)
    if (first == "-m" and rest) or (first and not first.startswith("-") and Path(first).exists()):
        stand_in.run([sys.executable, *arguments])
    if not first or first.startswith("-"):
        raise ValueError(f"Say what to run: {_FORMS}")
    hint = f" To run the command of that name: mj-control run -- {first} ..." if shutil.which(first) else ""
    raise FileNotFoundError(f"There is no script {first!r}.{hint}")

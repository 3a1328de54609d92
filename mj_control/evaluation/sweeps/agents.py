"""Keeping the runs of two functions from passing for seeds of one agent."""

import os
from pathlib import Path

from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.sweeps.jobs import Job


def require_same_function(out: Path, job: Job) -> None:
    """Refuses a folder in which another function has logged runs under this job's name, in whatever grid."""
    for header_path in sorted(out.glob(f"*/*/seed-*/{run_folder.HEADER}")):
        other = job._replace(folder=header_path.parent)
        if not other.has_results():
            continue
        header, attempt = run_folder.read_header(other.folder), other.attempt()
        # Version 0.1 named the function only in the attempt of an unfinished run.
        function = header.get("function") or (attempt and attempt["job"]["function"])
        name = job.settings["agent"]
        if function and header["settings"].get("agent") == name and _spelt(function) != _spelt(job.function):
            raise ValueError(
                f"{other.folder} holds a run of another agent named {name!r}: its agent is {function!r}, not "
                f"{job.function!r}. To go on with that sweep, repeat its agent. For a new one, use another folder."
            )


def _spelt(function: str) -> str:
    """Gives "./agents/ppo.py:train" and "agents.ppo:train" one spelling."""
    module, _, name = function.rpartition(":")
    if module.endswith(".py"):
        module = os.path.relpath(Path(module).expanduser().resolve()).removesuffix(".py").replace(os.sep, ".")
    return f"{module}:{name}"

"""A run as a piece of work, and the files in its folder that say how that work stands."""

import contextlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.runs.run_folder import Record
from mj_control.utils import files

ATTEMPT, OUTPUT = "attempt.json", "output.log"
NO_ROOM = "no-room"  # takes the attempt's place, since a full disk still lets a file be renamed
DISK_FULL = "There was no room to write: the disk or the quota is full, or a file is too large. Make room, and rerun."
NOTHING_LOGGED = (
    "Its function returned, but logged no episode. Play at least one to its end, in an environment from "
    "run.make_env, run.make_batch, run.make_gym or run.make_gym_vec."
)


class Job(NamedTuple):
    """All that a new process needs to do a run."""

    folder: Path
    function: str
    imports: list[str]
    working_folder: str
    settings: Record  # as in its run.json
    plan: Record | None = None  # see `Plan.stored`. It may have paths, which run.json never has

    @property
    def is_done(self) -> bool:
        return (self.folder / run_folder.DONE).exists() and self.has_results()

    @property
    def logged_nothing(self) -> bool:
        """Whether its function returned with an empty log, which counts as a failure."""
        return (self.folder / run_folder.DONE).exists() and not self.has_results()

    @property
    def had_no_room(self) -> bool:
        return (self.folder / NO_ROOM).exists()

    def attempt(self) -> Record | None:
        """Returns the attempt that has begun, which has a "failure" once it is known to have failed."""
        try:
            return json.loads((self.folder / ATTEMPT).read_bytes())
        except FileNotFoundError:
            return None
        except (ValueError, RecursionError):
            raise ValueError(f"{self.folder / ATTEMPT} is damaged. Delete it.") from None

    def note_attempt(self, failure: str | None = None) -> None:
        job = self._asdict() | {"folder": str(self.folder)}
        run_folder.write_json(self.folder / ATTEMPT, {"version": 2, "failure": failure, "job": job})

    def note_failure(self, failure: str) -> None:
        try:
            self.note_attempt(failure)
        except files.NoRoomError:
            self.note_no_room()

    def note_no_room(self) -> None:
        with contextlib.suppress(OSError):
            (self.folder / ATTEMPT).replace(self.folder / NO_ROOM)
        with contextlib.suppress(OSError):
            (self.folder / NO_ROOM).touch()

    def forget_attempt(self) -> None:
        for name in (ATTEMPT, NO_ROOM):
            (self.folder / name).unlink(missing_ok=True)

    def has_results(self) -> bool:
        log = self.folder / run_folder.EPISODES
        return log.exists() and log.stat().st_size > 0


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

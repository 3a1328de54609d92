"""Asking Slurm about itself, and about a sweep's jobs. It asks `squeue`, since not every cluster keeps accounts."""

import hashlib
import math
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.sweeps.jobs import Job

_COMMANDS = ("sbatch", "srun", "squeue", "scancel", "sinfo", "scontrol")
_SUBMISSIONS = "submissions.json"
# Slurm's reasons that rest on what the job asks for, and not on what else is running.
_HOPELESS = re.compile(
    r"Partition(Time|Node)Limit|BadConstraints|DependencyNeverSatisfied|Invalid(Account|QOS)|(Account|QOS)NotAllowed"
    r"|MaxMemPerLimit|(QOS|Assoc)(Max\w+Per(Job|Node)|Min)\w*"
)


class NoAnswerError(OSError):
    """One of Slurm's commands failed, as they do now and then when the controller is busy."""


class NodeSize(NamedTuple):
    cpus: int
    megabytes: int


class Placement(NamedTuple):
    """Where a run was last sent."""

    job_id: str
    state: str | None  # Slurm's word, such as PENDING, or None once the job has left the queue
    log: Path
    reason: str | None = None  # Slurm's, for a pending job


def is_installed() -> bool:
    return all(map(shutil.which, _COMMANDS))


def require_installed() -> None:
    for command in _COMMANDS:
        if not shutil.which(command):
            raise FileNotFoundError(
                f"Slurm is not available here: there is no {command}. Use a login node, or --on local."
            )


def array_limit() -> int:
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", _ask("scontrol", "show", "config"))
    return max(1, min(map(int, limits), default=1000))


def node_sizes(partitions: str | None) -> list[NodeSize]:
    """Returns the kinds of node in these partitions, or in the default one."""
    return [NodeSize(int(cpus), int(memory)) for cpus, memory in _about(partitions, "%c %m")]


def time_limit(partitions: str | None) -> float:
    """Returns the most minutes that any of these partitions, or the default one, gives a job."""
    return max((_minutes(limit) for [limit] in _about(partitions, "%l")), default=math.inf)


def never_clears(reason: str) -> bool:
    return _HOPELESS.fullmatch(reason) is not None


def _about(partitions: str | None, fields: str) -> list[list[str]]:
    answer = _ask("sinfo", "--noheader", "--all", "--exact", "-o", f"%P {fields}")
    rows = [line.split() for line in answer.splitlines()]
    names = list(dict.fromkeys(row[0].rstrip("*") for row in rows))
    wanted = partitions.split(",") if partitions else [row[0][:-1] for row in rows if row[0].endswith("*")] or names
    for name in wanted:
        if name not in names:
            raise ValueError(f"The cluster has no partition {name!r}. Choose from: {', '.join(names)}.")
    return [values for name, *values in rows if name.rstrip("*") in wanted]


def _minutes(limit: str) -> float:
    if not (parts := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d\d", limit)):
        return math.inf
    days, hours, minutes = (int(part or 0) for part in parts.groups())
    return (days * 24 + hours) * 60 + minutes


class Submissions:
    """The record, in a sweep's folder, of which Slurm job holds which run."""

    def __init__(self, out: Path) -> None:
        self._out, self.folder = out, out / "slurm"
        digest = hashlib.sha256(os.fsencode(out.resolve())).hexdigest()[:8]
        self.job_name = f"{re.sub('[^A-Za-z0-9_]+', '_', out.resolve().name)[:24]}-{digest}"

    def exist(self) -> bool:
        return self.folder.is_dir()

    def queue(self) -> dict[str, str]:
        """Returns the state of each of the sweep's jobs that Slurm has not finished with."""
        return {job_id: state for job_id, (state, _) in self._states_and_reasons().items()}

    def placements(self, jobs: Sequence[Job]) -> dict[Path, Placement]:
        """Returns, by its folder, where each run that was ever submitted stands."""
        queue, job_ids, placements = self._states_and_reasons(), self._read(), {}
        for job in jobs if job_ids else ():
            if job_id := job_ids.get(self._key(job)):
                state, reason = queue.get(job_id, (None, None))
                placements[job.folder] = Placement(job_id, state, self.folder / f"{job_id}_0_log.out", reason)
        return placements

    def unrecorded(self) -> list[str]:
        """Returns the queued jobs whose submission was cut off, as by a full disk, before they were noted."""
        return sorted(self.queue().keys() - self._read().values())

    def require_all_recorded(self) -> None:
        if unknown := self.unrecorded():
            raise OSError(
                f"Slurm has job {unknown[0]} from a submission that was cut off. Use --cancel, then try again."
            )

    def record(self, job_ids: Sequence[str | None], runs: Sequence[Sequence[Job]]) -> None:
        """Notes that these jobs hold these runs. With None for an id, it forgets them."""
        new = {self._key(job): job_id for job_id, jobs in zip(job_ids, runs, strict=True) for job in jobs}
        kept = {run: job_id for run, job_id in (self._read() | new).items() if job_id}
        run_folder.write_json(self.folder / _SUBMISSIONS, {"version": 1, "jobs": kept})

    def cancel_all(self) -> None:
        if self.queue():
            _ask("scancel", f"--name={self.job_name}")

    def _states_and_reasons(self) -> dict[str, tuple[str, str | None]]:
        if not (self.exist() and is_installed()):
            return {}
        answer = _ask("squeue", "--noheader", "--all", "--array", f"--name={self.job_name}", "-o", "%i %T %r")
        rows = ((*line.split(maxsplit=2), "None")[:3] for line in answer.splitlines())
        return {id: (state, why if state == "PENDING" and why != "None" else None) for id, state, why in rows}

    def _key(self, job: Job) -> str:
        return "/".join(job.folder.parts[len(self._out.parts) :])

    def _read(self) -> dict[str, str]:
        return run_folder.read_note(self.folder / _SUBMISSIONS, "jobs", {})


def _ask(*command: str) -> str:
    # Such variables filter what the commands show, and a queued job must not pass for a finished one.
    filters = "SQUEUE_", "SINFO_", "SCANCEL_"
    variables = {name: value for name, value in os.environ.items() if not name.startswith(filters)}
    answer = subprocess.run(command, capture_output=True, text=True, env=variables, check=False)
    if answer.returncode:
        raise NoAnswerError(f"Slurm did not answer: {' '.join(answer.stderr.split())}")
    return answer.stdout

"""A sweep as a whole: starting what is left of it, following it, and stopping it."""

import contextlib
import itertools
import json
import os
import signal
import socket
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from mj_control.evaluation import user_code
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.sweeps import cluster, grid, jobs, local, sweep_file
from mj_control.evaluation.sweeps.jobs import DISK_FULL, NOTHING_LOGGED, OUTPUT, Job
from mj_control.utils import files, locks, memory, subprocesses, validation, warning
from mj_control.utils.workers import usable_cores

DONE, RUNNING, WAITING, FAILED, NOT_STARTED = ("done", "running", "waiting", "failed", "not started")

_LOCK = "sweep.lock"
_NEVER = "Slurm will never start it"
_OR_NO_ROOM = " The run had not begun, as also happens on a full disk."
_SHORTEST_POLL, _LONGEST_POLL = 0.5, 30.0  # seconds; a cluster's controller is shared
_LONGEST_SILENCE = 1800  # seconds

_Answer = TypeVar("_Answer")
Progress = Callable[[int, int], None] | None


class RunStatus(NamedTuple):
    task: str
    params: dict[str, Any]
    seed: int
    state: str  # one of Sweep.STATES
    folder: Path
    job_id: str | None  # Slurm's
    reason: str | None  # of a failure, or Slurm's for letting the run wait
    log: Path | None  # of a failure


class Sweep:
    """The runs of a sweep file. Making one checks the file and imports the agent, and starts nothing.

    Attributes:
        out: The folder that holds all runs, for `score` and `report`.
        jobs: The runs, each with its `folder` and `settings`.
    """

    STATES = DONE, RUNNING, WAITING, FAILED, NOT_STARTED

    def __init__(
        self,
        file: str | os.PathLike[str],
        out: str | os.PathLike[str] | None = None,
        imports: Iterable[str] = (),
        defaults: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    ) -> None:
        """`defaults` are meta-parameters, or a JSON file of them, for the names that the sweep file leaves out."""
        imports = list(imports)
        for name in imports:
            user_code.import_user_module(name)
        self.file = sweep_file.read(Path(file))
        if defaults is not None:
            self.file = sweep_file.with_defaults(self.file, defaults)
        self.out = grid.results_folder(Path(file)) if out is None else Path(out).absolute()
        self.jobs = grid.plan(self.file, Path(file), self.out, imports)
        self._submissions = cluster.Submissions(self.out)

    def status(self) -> list[RunStatus]:
        """Returns the state of each run, such as done, running or failed."""
        return self._status(self._is_locked() and self._owner().get("on") == "local")

    def require_same_settings(self) -> None:
        """Raises a ValueError if the folder has runs of this grid with another budget, agent or observation kind."""
        for job in filter(Job.has_results, self.jobs):
            wanted = {"kind": run_folder.TRAINING, "settings": job.settings, "fingerprints": {}}
            run_folder.require_same(job.folder, run_folder.read_header(job.folder), wanted)
        jobs.require_same_function(self.out, self.jobs[0])

    def run(self, workers: int | None = None, progress: Progress = None) -> list[RunStatus]:
        """Runs what has failed or has not started. `workers` runs go at a time, by default one for each core."""
        workers = usable_cores() if workers is None else validation.check_int("workers", workers, 1, 1024)
        at_once = max(1, min(workers, len(self.jobs)))
        memory.require_room("workers", at_once, subprocesses.LEAST_BYTES, processes=at_once)
        with self._claim("local") as jobs:
            over, report = itertools.count(len(self.jobs) - len(jobs)), progress or (lambda done, total: None)
            report(next(over), len(self.jobs))
            threads = max(1, usable_cores() // max(1, min(workers, len(jobs))))
            local.run_all(jobs, workers, threads, lambda: report(next(over), len(self.jobs)))
        return self.status()

    def submit(self, **slurm_options: Any) -> int:
        """Submits to Slurm the failed and unstarted runs, and returns the count. Keywords override the `slurm` key."""
        cluster.require_installed()
        options, slurm = self._slurm_options(slurm_options), _slurm()
        options = slurm.fitted(options)  # before anything is written
        with self._claim("slurm") as jobs:
            slurm.submit(slurm.arrange(jobs, options), options, self._submissions)
        return len(jobs)

    def batch_scripts(self, **slurm_options: Any) -> list[str]:
        """Returns the script of each array that `submit` would send."""
        options, slurm = self._slurm_options(slurm_options), _slurm()
        options = slurm.fitted(options)
        arrays = slurm.arrange(self._left(self.status()), options)
        return [slurm.batch_script(options, self._submissions, len(loads)) for loads in arrays]

    def wait(self, progress: Progress = None) -> list[RunStatus]:
        """Returns once nothing is running or waiting. Raises an OSError once all that is left can never start."""
        started = time.monotonic()
        while busy := [run for run in _patiently(self.status) if run.state in (RUNNING, WAITING)]:
            if all(run.reason and run.reason.startswith(_NEVER) for run in busy):
                raise OSError(f"{len(busy):,} run(s) are stuck. {busy[0].reason}")
            if progress:
                progress(len(self.jobs) - len(busy), len(self.jobs))
            time.sleep(min(_LONGEST_POLL, max(_SHORTEST_POLL, (time.monotonic() - started) / 20)))
        return _patiently(self.status)

    def cancel(self) -> int:
        """Stops the runs that are running or waiting, and returns how many they were. Their checkpoints stay."""
        busy = [job for job, run in zip(self.jobs, self.status(), strict=True) if run.state in (RUNNING, WAITING)]
        if self._is_locked() and (owner := self._owner()):
            if owner["host"] != socket.gethostname():
                raise OSError(f"This sweep is running on {owner['host']}. Cancel it there.")
            os.kill(owner["process"], signal.SIGTERM)
        self._submissions.cancel_all()
        while self._is_locked() or _patiently(self._submissions.queue):
            time.sleep(_SHORTEST_POLL)
        for job in busy:
            job.forget_attempt()
        if self._submissions.exist():
            self._submissions.record([None], [busy])
        return len(busy)

    def _status(self, runs_here: bool) -> list[RunStatus]:
        placements = self._submissions.placements(self.jobs)  # before the folders, since a job may end in between
        runs_here = runs_here or (len(placements) < len(self.jobs) and bool(self._submissions.unrecorded()))
        return [_status_of(job, placements.get(job.folder), runs_here) for job in self.jobs]

    def _left(self, status: list[RunStatus]) -> list[Job]:
        return [job for job, run in zip(self.jobs, status, strict=True) if run.state in (FAILED, NOT_STARTED)]

    @contextlib.contextmanager
    def _claim(self, on: str) -> Iterator[list[Job]]:
        """Yields the runs that are left, which nobody else can start meanwhile."""
        with files.naming(self.out):
            self.out.mkdir(parents=True, exist_ok=True)
        message = f"The sweep in {self.out} is running already. See --status, --wait or --cancel."
        with locks.LockedFile(self.out / _LOCK, message) as lock:
            lock.truncate(0)
            lock.append(json.dumps({"on": on, "host": socket.gethostname(), "process": os.getpid()}).encode())
            self._submissions.require_all_recorded()
            self.require_same_settings()
            left = self._left(self._status(runs_here=False))
            for job in left:
                job.forget_attempt()
            if self._submissions.exist():
                self._submissions.record([None], [left])
            yield left

    def _is_locked(self) -> bool:
        return locks.is_locked(self.out / _LOCK)

    def _owner(self) -> dict[str, Any]:
        return json.loads((self.out / _LOCK).read_bytes() or "{}")

    def _slurm_options(self, changes: dict[str, Any]) -> sweep_file.SlurmOptions:
        given = self.file.slurm.model_dump(exclude_unset=True) if self.file.slurm else {}
        changes = {key: value for key, value in changes.items() if value is not None}
        implied = {"layout": "nodes"} if (given | changes).get("runs_per_node") else {}
        return sweep_file.checked(sweep_file.SlurmOptions, implied | given | changes, "Slurm's ")


def _patiently(ask: Callable[[], _Answer]) -> _Answer:
    """A busy or restarting controller does not answer for a while, and the jobs go on meanwhile."""
    started = time.monotonic()
    while True:
        try:
            return ask()
        except cluster.NoAnswerError as error:
            if (waited := time.monotonic() - started) > _LONGEST_SILENCE:
                raise
            warning.warn(f"Trying again for up to {_LONGEST_SILENCE // 60} minutes. {error}")
            time.sleep(min(_LONGEST_POLL, max(_SHORTEST_POLL, waited)))


def _status_of(job: Job, placed: cluster.Placement | None, runs_here: bool) -> RunStatus:
    attempt, in_queue = job.attempt(), placed and placed.state
    reason, log = attempt and attempt["failure"], job.folder / OUTPUT
    if job.is_done:
        state = DONE
    elif job.had_no_room and in_queue in (None, "RUNNING", "COMPLETING"):
        state, reason = FAILED, DISK_FULL
    elif in_queue and not (in_queue == "RUNNING" and attempt):
        state = WAITING
    elif reason:
        state = FAILED
    elif in_queue or runs_here:
        state = RUNNING if attempt else WAITING
    elif job.logged_nothing and not attempt:
        state, reason = FAILED, NOTHING_LOGGED
    elif placed:
        state, reason = FAILED, f"Slurm's job {placed.job_id} ended first: it was killed, or ran out of time or memory."
        reason, log = reason + _OR_NO_ROOM * (not attempt), placed.log
    else:
        state, reason = (FAILED, "The sweep that ran it was killed.") if attempt else (NOT_STARTED, None)
    task, params, seed = (job.settings[name] for name in ("task", "params", "seed"))
    why = (reason, log) if state == FAILED else (_why_it_waits(placed) if state == WAITING else None, None)
    return RunStatus(task, params, seed, state, job.folder, placed.job_id if placed else None, *why)


def _why_it_waits(placed: cluster.Placement | None) -> str | None:
    if not (placed and placed.reason):
        return None
    if cluster.never_clears(placed.reason):
        return f"{_NEVER} ({placed.reason}). Use --cancel, and submit again with what the cluster allows."
    return f"Slurm's reason is {placed.reason}."


def _slurm() -> ModuleType:
    try:
        from mj_control.evaluation.sweeps import slurm
    except ModuleNotFoundError as error:
        raise ValueError(f"Slurm needs {error.name}: install the extra, as in pip install '.[slurm]'.") from None
    return slurm

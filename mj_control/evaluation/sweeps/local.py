"""Doing runs on this machine, each in a process of its own. A Slurm job does its runs this way too."""

import collections
import socket
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence

from mj_control.evaluation.sweeps.jobs import NOTHING_LOGGED, OUTPUT, Job
from mj_control.utils import files, subprocesses

_POLL_SECONDS = 0.05


def run_all(
    jobs: Iterable[Job],
    workers: int,
    threads: int,
    on_end: Callable[[], None] = lambda: None,
    gpus: Sequence[str] = (),
    is_evicted: Callable[[], bool] = lambda: False,
) -> None:
    """Runs at most so many at a time, which take turns at `gpus`. If it is interrupted, it stops them all.

    Once `is_evicted`, no run starts, and those that end unfinished have not failed. Once there is no room to
    start a run, those that are running go on to their ends, and then that error is raised.
    """
    waiting = collections.deque(jobs)
    running: dict[int, tuple[Job, subprocess.Popen[bytes]]] = {}  # by slot
    no_room = None
    try:
        while running or (waiting and not is_evicted()):
            while waiting and len(running) < workers and not is_evicted():
                slot, job = min(set(range(len(running) + 1)) - running.keys()), waiting.popleft()
                try:
                    running[slot] = job, _start(job, threads, gpus[slot % len(gpus)] if gpus else None)
                except files.NoRoomError as error:
                    job.note_no_room()
                    no_room, waiting = error, collections.deque()
            time.sleep(_POLL_SECONDS)
            for slot, (job, process) in list(running.items()):
                if (status := process.poll()) is not None:
                    subprocesses.kill(process)  # and whatever it has left running
                    _note_end(job, status, is_evicted())
                    del running[slot]
                    on_end()
    finally:
        for job, process in running.values():
            subprocesses.kill(process)
            files.delete_dead_drafts(job.folder, patience=0)
            job.forget_attempt()
    if no_room:
        raise no_room


def _note_end(job: Job, status: int, was_evicted: bool) -> None:
    files.delete_dead_drafts(job.folder, patience=0)
    if job.is_done or was_evicted:
        job.forget_attempt()
    elif job.logged_nothing and not status:
        job.note_failure(NOTHING_LOGGED)
    elif not job.had_no_room:
        early = ", before the function returned" if not status else ""
        job.note_failure(f"Its process {subprocesses.describe_exit(status)}{early}.")


def _start(job: Job, threads: int, gpu: str | None) -> subprocess.Popen[bytes]:
    job.note_attempt()
    variables = {"PYTHONFAULTHANDLER": "1"} | ({} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu})
    with files.naming(job.folder / OUTPUT), (job.folder / OUTPUT).open("a", encoding="utf-8") as output:
        print(f"--- Started on {socket.gethostname()}, {time.strftime('%Y-%m-%d %H:%M:%S')}", file=output, flush=True)
        module = "mj_control.evaluation.sweeps.runner"
        return subprocesses.start_module(
            module, [job.folder], threads, variables=variables, stdout=output, stderr=output
        )

"""Doing runs on this machine, each in a process of its own. A Slurm job does its runs this way too."""

import collections
import socket
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence

from mj_control.evaluation.running import processes
from mj_control.evaluation.sweeps.jobs import NOTHING_LOGGED, OUTPUT, Job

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

    Once `is_evicted`, no run starts, and those that end unfinished have not failed.
    """
    waiting = collections.deque(jobs)
    running: dict[int, tuple[Job, subprocess.Popen[bytes]]] = {}  # by slot
    try:
        while running or (waiting and not is_evicted()):
            while waiting and len(running) < workers and not is_evicted():
                slot, job = min(set(range(len(running) + 1)) - running.keys()), waiting.popleft()
                running[slot] = job, _start(job, threads, gpus[slot % len(gpus)] if gpus else None)
            time.sleep(_POLL_SECONDS)
            for slot, (job, process) in list(running.items()):
                if (status := process.poll()) is not None:
                    processes.kill(process)  # and whatever it has left running
                    if job.is_done or is_evicted():
                        job.forget_attempt()
                    elif job.logged_nothing and not status:
                        job.note_attempt(NOTHING_LOGGED)
                    else:
                        early = ", before the function returned" * (not status)
                        job.note_attempt(f"Its process {processes.describe_exit(status)}{early}.")
                    del running[slot]
                    on_end()
    finally:
        for job, process in running.values():
            processes.kill(process)
            job.forget_attempt()


def _start(job: Job, threads: int, gpu: str | None) -> subprocess.Popen[bytes]:
    job.note_attempt()
    variables = {"PYTHONFAULTHANDLER": "1"} | ({} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu})
    with (job.folder / OUTPUT).open("a", encoding="utf-8") as output:
        print(f"--- Started on {socket.gethostname()}, {time.strftime('%Y-%m-%d %H:%M:%S')}", file=output, flush=True)
        module = "mj_control.evaluation.sweeps.runner"
        return processes.start(module, [job.folder], threads, variables=variables, stdout=output, stderr=output)

"""Submitting runs to Slurm, through submitit."""

import contextlib
import dataclasses
import os
import re
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import submitit

from mj_control.evaluation.sweeps import cluster, local
from mj_control.evaluation.sweeps.jobs import Job
from mj_control.evaluation.sweeps.sweep_file import SlurmOptions
from mj_control.utils import warning
from mj_control.utils.workers import usable_cores

_MEGABYTES = {"M": 1, "G": 1 << 10, "T": 1 << 20}
_GUESSED_NODE, _GUESSED_ARRAY_LIMIT = cluster.NodeSize(32, 1 << 30), 1000  # for a dry run away from the cluster
_LONGEST_GRACE = 900  # seconds
# What a surrounding job has set would hold for ours too, its binding to CPUs above all.
_OF_ANOTHER_JOB = "SLURM_", "SLURMD_", "SRUN_", "SUBMITIT_"
_OF_THE_CLUSTER = "SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT", "SLURM_SACK"
# The SBATCH_ variables that are not named after their options.
_VARIABLES = {
    "time": ("TIMELIMIT",),
    "mem": ("MEM_PER_NODE", "MEM_PER_CPU", "MEM_PER_GPU"),
    "requeue": ("NO_REQUEUE",),
}
# With these, the jobs or their logs would not be where a sweep looks for them.
_BREAKING_VARIABLES = "ARRAY_INX", "CLUSTERS", "ERROR", "WAIT"
_BREAKING_OPTIONS = "array", "job-name"
_Item = TypeVar("_Item")


@dataclasses.dataclass
class _Load:
    """What one Slurm job does."""

    jobs: Sequence[Job]
    cpus_each: int
    shares_gpus: bool

    def __call__(self) -> None:
        cores = min(usable_cores(), int(os.environ.get("SLURM_CPUS_ON_NODE", self.cpus_each)))
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if self.shares_gpus else []
        left = [job for job in self.jobs if not job.is_done]
        for job in left:  # after a requeue
            job.forget_attempt()
        evicted = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: evicted.set())
        workers = max(1, cores // self.cpus_each)
        local.run_all(left, workers, self.cpus_each, gpus=list(filter(None, gpus)), is_evicted=evicted.is_set)
        if unfinished := [job.folder for job in left if not job.is_done]:
            if evicted.is_set():  # Slurm is about to end the job, and might not requeue one that has ended by itself
                time.sleep(_LONGEST_GRACE)
            raise RuntimeError(f"{len(unfinished)} run(s) did not finish, such as {unfinished[0]}.")

    def checkpoint(self) -> Any:
        """Having this method makes submitit requeue a job that is preempted, or runs out of time."""
        return submitit.helpers.DelayedSubmission(self)


class _Executor(submitit.SlurmExecutor):
    @classmethod
    def affinity(cls) -> int:
        return 1  # so that a script can be shown where there is no Slurm


def fitted(options: SlurmOptions) -> SlurmOptions:
    """Refuses what Slurm would accept and let wait for ever. The default time is cut to the partition's limit."""
    for name in options.options:
        if name.replace("_", "-") in _BREAKING_OPTIONS:
            raise ValueError(
                f"A sweep follows its jobs by their {name}, so it sets that itself. Take it out of 'options'."
            )
    if not cluster.is_installed():
        return options
    _fitting_nodes(options)
    limit = cluster.time_limit(_partition(options))
    may_be_lifted = {"qos", "time", "time-min", "time_min"} & options.options.keys() or os.environ.get("SBATCH_QOS")
    if options.time <= limit or may_be_lifted:
        return options
    allowed = f"{_partition(options) or 'the default partition'} allows a job {limit:,.0f} minutes"
    if "time" in options.model_fields_set:
        raise ValueError(
            f"A job of {options.time:,} minutes would wait for ever: {allowed}. Give a shorter --time, or another "
            "--partition. A run that keeps checkpoints goes on when its job is requeued."
        )
    warning.warn(f"The jobs ask for less than the usual 24 hours, since {allowed}. Give --time to choose.")
    return options.model_copy(update={"time": int(limit)})


def arrange(jobs: Sequence[Job], options: SlurmOptions) -> list[Sequence[Sequence[Job]]]:
    """Returns the arrays to submit. Each element of one is the runs of a Slurm job."""
    live = cluster.is_installed()
    fitting = _fitting_nodes(options) if live else [_GUESSED_NODE]
    packed = options.runs_per_node or max(1, min(fitting).cpus // options.cpus)
    loads = _chunks(jobs, packed if options.layout == "nodes" else 1)
    return _chunks(loads, cluster.array_limit() if live else _GUESSED_ARRAY_LIMIT)


def submit(arrays: list[Sequence[Sequence[Job]]], options: SlurmOptions, submissions: cluster.Submissions) -> None:
    last_array = None
    for loads in arrays:
        executor = _executor(options, submissions, len(loads))
        if options.concurrency and last_array:  # Slurm's limit holds within one array only
            executor.update_parameters(dependency=f"afterany:{last_array}")
        try:
            with _without(_variables_against(batch_script(options, submissions, len(loads)))):
                queued = executor.submit_array([_Load(jobs, options.cpus, options.layout == "nodes") for jobs in loads])
        except submitit.core.utils.FailedJobError as error:
            raise OSError(f"Slurm refused the jobs: {' '.join(str(error).split())}") from None
        submissions.record([job.job_id for job in queued], loads)
        last_array = queued[0].job_id.partition("_")[0]


def batch_script(options: SlurmOptions, submissions: cluster.Submissions, count: int) -> str:
    executor = _executor(options, submissions, count)
    if count > 1:
        executor.parameters["map_count"] = count
    # submitit has no public way to show a script without submitting it.
    return executor._make_submission_file_text(executor._submitit_command_str, "")  # noqa: SLF001


def _variables_against(script: str) -> set[str]:
    """An SBATCH_ variable beats the script's option. Those that only add a default, such as a QOS, stay."""
    options = re.findall(r"^#SBATCH --([\w-]+)", script, re.MULTILINE)
    beating = [name for option in options for name in (option.upper().replace("-", "_"), *_VARIABLES.get(option, ()))]
    foreign = {name for name in os.environ if name.startswith(_OF_ANOTHER_JOB) and not name.startswith(_OF_THE_CLUSTER)}
    return foreign | {f"SBATCH_{name}" for name in (*beating, *_BREAKING_VARIABLES)}


@contextlib.contextmanager
def _without(variables: set[str]) -> Iterator[None]:
    """submitit gives `sbatch` this process's own environment."""
    hidden = {name: os.environ.pop(name) for name in variables & os.environ.keys()}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _partition(options: SlurmOptions) -> str | None:
    return str(options.options.get("partition") or options.partition or os.environ.get("SBATCH_PARTITION", "")) or None


def _fitting_nodes(options: SlurmOptions) -> list[cluster.NodeSize]:
    nodes = cluster.node_sizes(_partition(options))
    megabytes = int(options.memory[:-1]) * _MEGABYTES[options.memory[-1]] if options.memory else 0
    if not (fitting := [node for node in nodes if node.cpus >= options.cpus and node.megabytes >= megabytes]):
        raise ValueError(
            f"No node has {options.cpus} CPUs{(f' and {options.memory}' if megabytes else '')}: the largest has "
            f"{max(nodes).cpus} CPUs and {max(nodes).megabytes}M. Ask for less, or choose another partition."
        )
    return fitting


def _executor(options: SlurmOptions, submissions: cluster.Submissions, count: int) -> _Executor:
    _require_plain(submissions.folder.resolve())
    whole_nodes, executor = options.layout == "nodes", _Executor(submissions.folder)
    extra = {key: value for key, value in options.options.items() if value is not False}
    executor.update_parameters(
        job_name=submissions.job_name,
        partition=options.partition,
        account=options.account,
        time=options.time,
        signal_delay_s=min(90, 10 * options.time),  # a longer warning would end a short job at once
        ntasks_per_node=1,
        cpus_per_task=options.cpus,
        exclusive=whole_nodes or None,
        srun_args=["--cpu-bind=none", "--whole"] if whole_nodes else None,
        gpus_per_node=options.gpus or None,
        mem=options.memory or ("0" if whole_nodes else None),  # 0 is all that the node has
        array_parallelism=options.concurrency or count,
        stderr_to_stdout=True,
        wckey=None,
        additional_parameters={"requeue": True, **extra},
    )
    return executor


def _require_plain(folder: Path) -> None:
    if not str(folder).isprintable() or set(str(folder)) & set("%\\"):
        raise ValueError(
            f"Slurm cannot take %, \\ or a line break in {str(folder)!r}. Choose another folder with --out."
        )


def _chunks(items: Sequence[_Item], size: int) -> list[Sequence[_Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]

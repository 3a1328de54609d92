"""The subcommand that runs a sweep."""

import collections
import enum
import json
import os
import shlex
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mj_control import evaluation
from mj_control.cli import common
from mj_control.cli.common import Imports, Json, print_columns, print_json, progress_bar
from mj_control.evaluation.runs.run_folder import marks_of

if TYPE_CHECKING:
    from mj_control.evaluation.sweeps.sweeping import RunStatus

_MOST_TAILS, _TAIL_LINES, _TAIL_BYTES = 3, 12, 4096


class Place(str, enum.Enum):
    LOCAL = "local"
    SLURM = "slurm"


def sweep(
    file: Annotated[Path, typer.Argument(help="The sweep file, in JSON.")],
    on: Annotated[Place | None, typer.Option(help="Where to run.  [default: local]")] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder for the runs.  [default: the file's path, under Results]")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(help="How many local runs at a time.  [default: one for each core]")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the runs and Slurm's script, and start nothing.")
    ] = False,
    status: Annotated[bool, typer.Option("--status", help="Show the state of the runs, and start nothing.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Return once no run is running or waiting.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop the runs that are running or waiting.")] = False,
    layout: Annotated[
        str | None, typer.Option(help="Slurm: array gives each run a job; nodes fills whole nodes.")
    ] = None,
    partition: Annotated[str | None, typer.Option(help="Slurm: the partition.")] = None,
    account: Annotated[str | None, typer.Option(help="Slurm: the account to charge.")] = None,
    time: Annotated[str | None, typer.Option(help="Slurm: each job's time limit, in minutes or as 12:00:00.")] = None,
    cpus: Annotated[int | None, typer.Option(help="Slurm: the CPUs for each run.")] = None,
    gpus: Annotated[int | None, typer.Option(help="Slurm: the GPUs for each job.")] = None,
    memory: Annotated[str | None, typer.Option(help="Slurm: the memory for each job, such as 8G.")] = None,
    concurrency: Annotated[int | None, typer.Option(help="Slurm: the most jobs at a time.")] = None,
    runs_per_node: Annotated[
        int | None, typer.Option(help="Slurm: the runs on each node, with --layout nodes.")
    ] = None,
    as_json: Json = False,
    imports: Imports = None,
    defaults: Annotated[
        Path | None, typer.Option(help="A JSON file of meta-parameters that the sweep file leaves out.")
    ] = None,
) -> None:
    """Train an agent over tasks × parameters × seeds. The same command again does only what is left."""
    slurm = {"layout": layout, "partition": partition, "account": account, "time": time, "cpus": cpus, "gpus": gpus}
    slurm |= {"memory": memory, "concurrency": concurrency, "runs_per_node": runs_per_node}
    if dry_run + status + cancel > 1:
        raise ValueError("Give only one of --dry-run, --status and --cancel.")
    if on != Place.SLURM and any(value is not None for value in slurm.values()):
        raise ValueError("Those options are for Slurm. Add --on slurm.")
    grid = evaluation.Sweep(file, out, imports or (), defaults)
    if dry_run or status:
        grid.require_same_settings()
    if dry_run:
        for_slurm = on == Place.SLURM or (on is None and grid.file.slurm is not None)
        return _print_plan(grid.status(), grid.batch_scripts(**slurm) if for_slurm else [], grid.out, as_json)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # which is how --cancel asks
    # A bare --wait must not start, on a login node, the runs that have failed on the cluster.
    only_follows = status or cancel or (wait and on is None and grid.out.exists())
    with progress_bar("Runs") as progress, common.resumable():
        if cancel:
            print(f"Cancelled {grid.cancel()} run(s).", file=sys.stderr)
        elif on == Place.SLURM and not only_follows:
            print(f"Submitted {grid.submit(**slurm)} run(s). Follow them with --status or --wait.", file=sys.stderr)
        elif not only_follows:
            grid.run(workers, progress)
        runs = grid.wait(progress) if wait else grid.status()
    _print_status(runs, grid.out, as_json)
    if (wait or not only_follows) and any(run.state in ("failed", "not started") for run in runs):
        raise typer.Exit(1)


def _print_plan(runs: list["RunStatus"], scripts: list[str], out: Path, as_json: bool) -> None:
    if as_json:
        return print_json({**_as_json(runs, out), "scripts": scripts})
    rows = ([run.task, run.seed, run.state, json.dumps(run.params), run.folder.relative_to(out)] for run in runs)
    print_columns([["task", "seed", "state", "parameters", "folder"], *rows])
    print(f"\n{len(runs):,} run(s), into {out}")
    for script, count in collections.Counter(scripts).items():
        print(f"\n# {count} submission(s) of:\n{script}")


def _print_status(runs: list["RunStatus"], out: Path, as_json: bool) -> None:
    if as_json:
        return print_json(_as_json(runs, out))
    failures = [run for run in runs if run.log]
    for number, run in enumerate(failures):
        print(f"Failed: {run.task}, {json.dumps(run.params)}, seed {run.seed}. {run.reason}\n  Log: {run.log}")
        if number < _MOST_TAILS and run.log and run.log.exists():
            with run.log.open("rb") as log:
                log.seek(max(0, run.log.stat().st_size - _TAIL_BYTES))
                print(
                    *(f"    {line}" for line in log.read().decode(errors="replace").splitlines()[-_TAIL_LINES:]),
                    sep="\n",
                )
    for reason, count in collections.Counter(run.reason for run in runs if run.reason and not run.log).items():
        print(f"Waiting: {count:,} run(s). {reason}")
    for run in runs:
        for mark in marks_of(run.folder):
            print(f"Warning: {run.task}, {json.dumps(run.params)}, seed {run.seed}: {mark}.")
    counts = _counts(runs)
    print(", ".join(f"{count:,} {state}" for state, count in counts.items()))
    if counts["done"] == len(runs):
        print(f"Next: mj-control report {shlex.quote(os.path.relpath(out))}")


def _as_json(runs: list["RunStatus"], out: Path) -> dict[str, object]:
    rows = [
        run._asdict() | {"folder": str(run.folder), "log": run.log and str(run.log), "marks": marks_of(run.folder)}
        for run in runs
    ]
    return {"out": str(out), "counts": _counts(runs), "runs": rows}


def _counts(runs: list["RunStatus"]) -> dict[str, int]:
    return dict.fromkeys(evaluation.Sweep.STATES, 0) | collections.Counter(run.state for run in runs)

"""Sweeps on a real Slurm, whose arrays hold three jobs, whose node has two CPUs, and whose `short` allows 5 minutes."""

import errno
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import cli, episodes_in, notes_in, states, wait_until, write_sweep

from mj_control import evaluation
from mj_control.evaluation import Sweep

pytestmark = [pytest.mark.usefixtures("slurm", "project"), pytest.mark.xdist_group("slurm")]


def test_a_grid_above_the_array_limit_is_split_and_its_settings_are_ranked():
    path = write_sweep(number_of_runs=2, meta_parameters={"a": [1, "$(touch bad)"]}, slurm={"time": 1})
    result = cli("sweep", path, "--on", "slurm", "--wait")
    assert result.returncode == 0, result.stdout + result.stderr
    runs = Sweep(path).status()
    assert len({run.job_id.partition("_")[0] for run in runs}) == 2
    assert len({notes_in(run.folder)[0]["job"] for run in runs}) == 4
    assert not list(Path().rglob("bad"))
    agents = evaluation.report("Results").as_json()["agents"].values()
    assert [(agent["rank"], agent["iqm"]["low"] is not None) for agent in agents] == [(1, True), (2, True)]


def test_a_node_is_packed_with_runs_of_which_one_may_crash():
    Path("trouble").touch()
    grid = Sweep(write_sweep(meta_parameters={"fate": ["crash", 1, 2]}))
    grid.submit(layout="nodes", runs_per_node=3)
    runs = grid.wait()
    assert [run.state for run in runs] == ["failed", "done", "done"]
    assert len({notes_in(run.folder)[0]["job"] for run in runs}) == 1


def test_a_killed_job_has_failed_and_queued_ones_are_not_sent_again():
    Path("trouble").touch()
    grid = Sweep(write_sweep(number_of_runs=2, meta_parameters={"fate": "hang"}, slurm={"concurrency": 1}))
    assert grid.submit() == 2
    wait_until(lambda: states(grid) == ["running", "waiting"])
    assert grid.submit() == 0
    subprocess.run(["scancel", grid.status()[0].job_id], check=True)
    wait_until(lambda: states(grid) == ["failed", "running"])
    assert grid.status()[0].log.exists()
    assert grid.cancel() == 1

    Path("trouble").unlink()
    assert grid.submit(concurrency=2) == 2
    assert [run.state for run in grid.wait()] == ["done", "done"]


@pytest.mark.parametrize(
    "command",
    [["scontrol", "requeue"], pytest.param(["scancel", "--signal=USR2"], marks=pytest.mark.thorough)],
    ids=["preempted", "timed"],
)
def test_a_requeued_run_finds_its_checkpoint(command):
    grid = Sweep(write_sweep(agent="trainers.py:train_with_checkpoints", meta_parameters={"checkpoint": "ours"}))
    grid.submit()
    [run] = grid.status()
    wait_until((run.folder / "hanging.log").exists)
    subprocess.run([*command, run.job_id], check=True)
    wait_until(lambda: subprocess.check_output(["squeue", "-ho", "%T", "-j", run.job_id]).strip() == b"PENDING")
    assert states(grid) == ["waiting"]
    # Slurm would wait two minutes. It refuses a start in the very second of the requeue.
    subprocess.run(["scontrol", "update", f"job={run.job_id}", "StartTime=now+3"], check=True)
    assert [run.state for run in grid.wait()] == ["done"]
    assert [note["began_at"] for note in notes_in(run.folder)] == [0, 2]
    assert [episode["env_steps"] for episode in episodes_in(run.folder)] == [10, 20, 30, 40, 50]


@pytest.mark.parametrize(("options", "message"), [({"cpus": 64}, "No node has 64"), ({"partition": "tset"}, "test")])
def test_what_would_wait_for_ever_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Sweep(write_sweep()).submit(**options)


def test_a_time_above_the_partitions_limit_is_refused_and_the_default_is_cut_to_it(monkeypatch):
    grid = Sweep(write_sweep())
    with pytest.raises(ValueError, match="6 minutes would wait for ever: short allows a job 5 minutes"):
        grid.submit(partition="short", time=6)
    assert not grid.out.exists()
    monkeypatch.setenv("SBATCH_PARTITION", "short")
    with pytest.warns(UserWarning, match="short allows a job 5 minutes"):
        grid.submit()
    assert [run.state for run in grid.wait()] == ["done"]


def test_slurms_reason_is_shown_and_a_wait_for_what_can_never_start_ends():
    path = write_sweep(slurm={"partition": "short", "time": 1, "options": {"time": 10}})
    result = cli("sweep", path, "--on", "slurm", "--wait")
    assert result.returncode == 1 and "never start it (PartitionTimeLimit). Use --cancel" in result.stderr
    assert "Waiting: 1 run(s). Slurm will never start it (PartitionTimeLimit)" in cli("sweep", path, "--status").stdout
    assert Sweep(path).cancel() == 1


def test_variables_beat_no_option_and_hide_no_job(monkeypatch):
    variables = {"PARTITION": "short", "JOB_NAME": "mine", "TIMELIMIT": "9", "ARRAY_INX": "0-1", "OUTPUT": "/dev/null"}
    for name, value in variables.items():
        monkeypatch.setenv(f"SBATCH_{name}", value)
    monkeypatch.setenv("SCANCEL_PARTITION", "short")
    grid = Sweep(write_sweep(number_of_runs=4, slurm={"partition": "test", "time": 7, "options": {"hold": True}}))
    assert (grid.submit(), grid.submit()) == (4, 0)  # an array of three, and a job that is no array
    assert {(run.state, run.reason) for run in grid.status()} == {("waiting", "Slurm's reason is JobHeldUser.")}
    assert subprocess.check_output(["squeue", "-rho", "%P %l"]).split() == [b"test", b"7:00"] * 4
    assert grid.cancel() == 4 and not subprocess.check_output(["squeue", "-h"])


def test_jobs_that_there_was_no_room_to_note_are_still_followed(monkeypatch):
    def record(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    grid = Sweep(write_sweep())
    monkeypatch.setattr(grid._submissions, "record", record)
    with pytest.raises(OSError, match="No space"):
        grid.submit()
    assert [run.state for run in grid.wait()] == ["done"]


def test_a_sweep_is_submitted_from_within_a_job_that_is_bound_to_other_cpus():
    path = write_sweep(number_of_runs=2)
    command = ["srun", "-c1", sys.executable, "-m", "mj_control", "sweep", path, "--on", "slurm", "--wait"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert result.returncode == 0, result.stdout + result.stderr

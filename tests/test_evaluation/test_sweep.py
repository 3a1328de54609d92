"""Sweeps on this machine."""

import json
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, cli, episodes_in, notes_in, states, wait_until, write_sweep

from mj_control import evaluation
from mj_control.evaluation import Sweep
from mj_control.evaluation.runs.run_folder import marks_of
from mj_control.evaluation.sweeps import cluster, sweeping
from mj_control.evaluation.sweeps.resuming import AFTER_UNLOGGED

pytestmark = pytest.mark.usefixtures("project")


def test_the_grid_is_tasks_by_parameters_by_seeds():
    path = write_sweep(task=["balance", "swingup"], number_of_runs=3, meta_parameters={"a": [1, 2], "b": 0.9})
    grid = Sweep(path)
    assert sorted((run.task, run.params["a"], run.params["b"], run.seed) for run in grid.status()) == [
        (f"cartpole-{task}", a, 0.9, seed) for task in ("balance", "swingup") for a in (1, 2) for seed in range(3)
    ]
    assert grid.out == Path.cwd() / "Results/first/sweep"
    assert "12 run(s)" in cli("sweep", path, "--dry-run").stdout
    assert not Path("Results").exists()


def test_a_benchmark_supplies_tasks_seeds_budget_and_observations():
    keys = {"environment": None, "task": None, "number_of_steps": None}
    settings = [job.settings for job in Sweep(write_sweep(benchmark="dmc-100k", **keys)).jobs]
    assert len(settings) == 6 * 10
    assert {(run["budget"], run["observation"]) for run in settings} == {(100_000, "pixels")}
    assert {run["action_repeat"] for run in settings if run["task"] == "cartpole-swingup"} == {8}


def test_values_arrive_as_written_streams_are_apart_and_a_larger_grid_runs_only_what_is_new():
    params = {"small": 1e-12, "whole": 1, "real": 1.0, "text": "$(touch bad) 'a' \"b\" ../c", "more": {"k": [1, 2]}}
    Sweep(write_sweep(meta_parameters=params)).run()
    grid = Sweep(write_sweep(meta_parameters=params, number_of_runs=2))
    assert states(grid) == ["done", "not started"]
    [first], [second] = (notes_in(run.folder) for run in grid.run())
    assert repr(first["params"]) == repr(second["params"]) == repr(params)
    assert len({*first["seeds"], *second["seeds"]}) == 8
    assert not list(Path().rglob("bad"))
    assert [(e["type"], e["env_steps"]) for e in episodes_in(grid.jobs[1].folder)][::2] == [
        ("training", 10),
        ("training", 20),
        ("evaluation", 20),
    ]
    with pytest.raises(ValueError, match="its budget is 20, not 30"):
        Sweep(write_sweep(meta_parameters=params, number_of_steps=30)).run()
    assert "its budget is 20" in cli("sweep", "Experiments/first/sweep.json", "--status").stderr


def test_a_run_that_overshoots_its_budget_is_warned_of():
    Sweep(write_sweep(number_of_steps=12)).run()  # the batch's episodes end at 10 and 20
    report = evaluation.report("Results")
    (agent,) = report.as_json()["agents"].values()
    assert "scored at step 20, not 12" in agent["departures"]
    assert any("scored at step 20, not 12" in warning for warning in report.warnings)


def test_a_failing_run_fails_alone_and_only_it_is_repeated():
    path = write_sweep(meta_parameters={"fate": ["crash", "raise", None]})
    Path("trouble").touch()
    result = cli("sweep", path)
    assert result.returncode == 1
    assert "signal 9" in result.stdout
    assert "the agent's own error" in result.stdout
    status = json.loads(cli("sweep", path, "--status", "--json").stdout)
    assert [run["state"] for run in status["runs"]] == ["failed", "failed", "done"]
    assert "trainers.py" in Path(status["runs"][1]["log"]).read_text()

    Path("trouble").unlink()
    assert cli("sweep", path).returncode == 0
    assert [len(notes_in(job.folder)) for job in Sweep(path).jobs] == [2, 2, 1]


@pytest.mark.parametrize(("checkpoint", "stop"), [("ours", "cancel"), ("own", "kill"), ("unread", "kill")])
def test_a_stopped_run_goes_on_from_its_checkpoint_and_counts_no_step_twice(checkpoint, stop):
    path = write_sweep(agent="trainers.py:train_with_checkpoints", meta_parameters={"checkpoint": checkpoint})
    grid = Sweep(path)
    folder = grid.jobs[0].folder
    with subprocess.Popen([sys.executable, "-m", "mj_control", "sweep", path]) as process:
        try:
            wait_until((folder / "hanging.log").exists)
            assert states(grid) == ["running"]
            with pytest.raises(OSError, match="running already"):
                grid.run()
            grid.cancel() if stop == "cancel" else process.kill()
            assert process.wait(30) == (130 if stop == "cancel" else -signal.SIGKILL)
        finally:
            process.kill()
    assert [run.state for run in grid.run()] == ["done"]
    assert [note["began_at"] for note in notes_in(folder)] == [0, 0 if checkpoint == "unread" else 2]
    assert [episode["env_steps"] for episode in episodes_in(folder)] == [10, 20, 30, 40, 50]
    assert len({episode["return"] for episode in episodes_in(folder)}) == 5  # no start is met twice
    assert marks_of(folder) == []


def test_another_function_is_refused_under_the_same_name():
    Sweep(write_sweep(name="ours")).run()
    Sweep(write_sweep(name="ours", agent="./trainers.py:train")).require_same_settings()
    Sweep(write_sweep(name="ours", agent="trainers:train")).require_same_settings()
    for grid in ({"number_of_runs": 2}, {"task": "swingup"}):
        with pytest.raises(ValueError, match=r"its agent is 'trainers\.py:train', not 'trainers\.py:train_otherwise'"):
            Sweep(write_sweep(name="ours", agent="trainers.py:train_otherwise", **grid)).run()
    assert len(list(Path("Results").rglob("seed-*"))) == 1


def test_a_run_that_logged_nothing_has_failed_and_is_repeated():
    path = write_sweep(agent="trainers.py:train_unlogged")
    Path("trouble").touch()
    result = cli("sweep", path)
    assert result.returncode == 1
    assert "logged no episode" in result.stdout
    assert "0 done" in result.stdout
    grid = Sweep(path)
    grid.jobs[0].forget_attempt()  # as version 0.1 left such a run
    [run] = json.loads(cli("sweep", path, "--status", "--json").stdout)["runs"]
    assert run["state"] == "failed"
    assert "run.make_gym" in run["reason"]
    Path("trouble").unlink()
    assert [(run.state, marks_of(run.folder)) for run in grid.run()] == [("done", [AFTER_UNLOGGED])]


@pytest.mark.needs("mujoco", "4.2")
def test_a_sweep_that_version_0_1_began_is_finished():
    """Of the runs of its `old_agent.py`, one is done, and two failed after four episodes, with checkpoints at two."""
    with zipfile.ZipFile(ROOT / "tests/data/sweep-0.1.zip") as archive:
        archive.extractall()
    folders = sorted(Path("Results").rglob("seed-0"))
    finished, ours, own = before = list(map(episodes_in, folders))
    assert list(map(marks_of, folders)) == [[], [], []]
    Path("other.json").write_text(Path("old.json").read_text().replace("old_agent.py", "trainers.py"))
    with pytest.raises(ValueError, match="another agent named 'old'"):
        Sweep("other.json", "Results/old").run()

    result = cli("sweep", "old.json")
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("declared no resume") == 1
    assert list(map(len, before)) == [5, 4, 4]
    for folder, kept, count in zip(folders, (finished, ours[:2], own), (5, 5, 7), strict=True):
        assert episodes_in(folder)[: len(kept)] == kept
        assert [episode["env_steps"] for episode in episodes_in(folder)] == list(range(10, 10 * count + 1, 10))
    runs = json.loads(cli("sweep", "old.json", "--status", "--json").stdout)["runs"]
    assert [len(run["marks"]) for run in runs] == [0, 0, 1]


def test_the_file_overrides_defaults():
    path, defaults = write_sweep(meta_parameters={"a": [1, 2]}), {"a": [7, 8, 9], "b": [3, 4], "c": "x"}
    expected = [{"a": a, "b": b, "c": "x"} for a in (1, 2) for b in (3, 4)]
    assert [run.params for run in Sweep(path, defaults=defaults).status()] == expected
    Path("defaults.json").write_text(json.dumps(defaults))
    plan = json.loads(cli("sweep", path, "--defaults", "defaults.json", "--dry-run", "--json").stdout)
    assert [run["params"] for run in plan["runs"]] == expected
    Path("defaults.json").write_text("[1]")
    with pytest.raises(ValueError, match=r"defaults\.json: it must hold one object"):
        Sweep(path, defaults="defaults.json")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"number_of_run": 3}, "number_of_run: .*number_of_runs"),
        ({"number_of_runs": "3"}, "number_of_runs: .*integer"),
        ({"task": []}, "task: The list is empty"),
        ({"task": ["balance", "swingp"]}, r"task\[1\]: .*cartpole-swingup"),
        ({"environment": "cartpol"}, "environment: .*cartpole"),
        ({"meta_parameters": {"alpha": []}}, "meta_parameters.alpha: The list is empty"),
        ({"agent": "trainers.py:trian"}, "agent: .*train"),
        ({"agent": "nowhere.py:train"}, "agent: There is no Python file"),
        ({"agent": "broken.py:train"}, "(?s)agent: It cannot be imported.*no_such_package"),
        ({"agent": None}, "agent: It is missing"),
        ({"imports": ["nowhere"]}, r"imports\[0\]"),
        ({"slurm": {"partitoin": "a"}}, "slurm.partitoin: .*partition"),
        ({"slurm": {"account": "a\n#SBATCH --x"}}, "slurm.account: .*one line"),
        ({"meta_parameters": {name: list(range(1000)) for name in "abcd"}}, "the most is 100,000"),
        ({"meta_parameters": {f"a{n}": [0, 1] for n in range(20_000)}}, "about 1e6021 settings .* most is 100,000"),
        ({"number_of_runs": 10**400}, "about 1e400 runs each, and the most is 100,000"),
    ],
)
def test_a_mistake_is_reported_with_its_place(changes, message):
    Path("broken.py").write_text("import no_such_package")
    with pytest.raises(ValueError, match=message):
        Sweep(write_sweep(**changes))


def test_without_slurm_nothing_runs():
    result = cli("sweep", write_sweep(), "--on", "slurm", PATH="")
    assert result.returncode == 1
    assert "Slurm is not available" in result.stderr
    assert not Path("Results").exists()


def test_a_dry_run_shows_the_script_even_without_slurm():
    path = write_sweep(number_of_runs=5, slurm={"partition": "big", "time": "2:00:00", "gpus": 1, "concurrency": 2})
    script = cli("sweep", path, "--on", "slurm", "--dry-run", "--account", "lab", "--memory", "8G", PATH="").stdout
    for option in ("partition=big", "time=120", "gpus-per-node=1", "array=0-4%2", "account=lab", "mem=8G"):
        assert f"#SBATCH --{option}\n" in script


def test_the_example_learns():
    shutil.copy(ROOT / "examples/cross_entropy.py", ".")
    example = json.loads((ROOT / "examples/Experiments/cartpole.json").read_text())
    example["meta_parameters"]["elite"] = example["meta_parameters"]["elite"][0]
    Sweep(write_sweep(**example | {"number_of_runs": 1}), "out").run()
    assert evaluation.report("out").as_json()["agents"]["cross-entropy"]["iqm"]["value"] > 0.9


def test_waiting_outlasts_a_controller_that_does_not_answer(monkeypatch):
    sweep = evaluation.Sweep(write_sweep())
    answers = iter([None, None, {}, None, {}])

    def placements(jobs):
        if (answer := next(answers, None)) is None:
            raise cluster.NoAnswerError("Slurm did not answer: timed out")
        return answer

    monkeypatch.setattr(sweep._submissions, "placements", placements)
    monkeypatch.setattr(sweeping, "_SHORTEST_POLL", 0)
    with pytest.warns(UserWarning, match="Trying again"):
        assert [run.state for run in sweep.wait()] == ["not started"]
        monkeypatch.setattr(sweeping, "_LONGEST_SILENCE", 0.01)
        with pytest.raises(OSError, match="timed out"):
            sweep.wait()

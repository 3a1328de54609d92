"""Evaluations give what a plain loop gives, whatever the workers do and however often they are interrupted."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import ROOT, cli, episodes_in, plain_episode, wait_until

from mj_control import evaluation, suite
from mj_control.suite import wrappers
from mj_control.utils.workers import usable_cores

POLICIES = ROOT / "tests/clients/policies.py"
TASK, STEPS = "cartpole-swingup", 30


def evaluate(policy, tasks=(TASK,), episodes=4, **options):
    name = policy if policy in ("random", "zero", "lqr", "planner") else f"{POLICIES}:{policy}"
    return evaluation.evaluate(name, tasks, episodes, **{"step_limit": STEPS, **options})


def load(task, seed):
    return suite.load(*suite.parse_task(task), environment_kwargs={"step_limit": STEPS}, seed=seed)


def test_episode_k_is_the_plain_loop_at_seed_plus_k(tmp_path):
    tasks = [TASK, "walker-walk", "lqr-lqr_2_1"]
    found = evaluate("random", tasks, 5, seed=7, out=tmp_path, batch_size=3)
    expected = []
    for task in tasks:
        for seed in range(7, 12):
            generator, env = np.random.default_rng(seed), load(task, seed)
            total = plain_episode(env, lambda _, g=generator, e=env: g.uniform(-1, 1, e.action_spec().shape))
            assert found.returns[task][seed - 7] == total
            played = {"config": suite.EnvConfig(task, step_limit=STEPS).to_dict(), "fingerprint": env.fingerprint()}
            expected.append({"task": task, "seed": seed, "return": total, "length": STEPS, **played})
    assert sorted(episodes_in(tmp_path), key=str) == sorted(expected, key=str)

    header = json.loads((tmp_path / "run.json").read_text())
    assert (header["version"], header["settings"]["seed"], header["settings"]["policy"]) == (3, 7, "random")
    assert header["fingerprints"] == {task: load(task, 0).fingerprint() for task in tasks}
    assert {"mujoco", "mj_control"} <= set(header["versions"])


def test_results_do_not_depend_on_the_workers():
    one, two = (evaluate("careless", episodes=6, workers=count).returns[TASK] for count in (1, 2))
    assert one.tolist() == two.tolist() and len(set(one)) == 6


def test_workers_share_the_cores(tmp_path):
    evaluate("counts_threads", episodes=40, workers=64, policy_args={"log": tmp_path / "log"})
    workers = {tuple(map(int, line.split())) for line in (tmp_path / "log").read_text().splitlines()}
    assert os.getpid() not in [pid for pid, _, _ in workers]
    assert max(sum(ours for _, ours, _ in workers), sum(theirs for _, _, theirs in workers)) <= usable_cores()


def test_arguments_name_the_task_and_a_second_policy_meets_the_same_starts(tmp_path):
    values = {TASK: 0.25, "cartpole-balance": -0.5}
    for task, value in values.items():
        (tmp_path / f"{task}.txt").write_text(str(value))
    arguments = {"checkpoint": str(tmp_path / "{task}.txt")}
    found = evaluate("constant", values, policy_args=arguments, against="zero", out=tmp_path / "run")
    for task, value in values.items():
        ours, theirs = np.array(
            [[plain_episode(load(task, s), lambda _, v=v: v) for s in range(4)] for v in (value, 0)]
        )
        figures = found.summary()[task]
        assert figures["win_rate"] == np.mean(ours > theirs)
        assert figures["mean_difference"] == pytest.approx(np.mean(ours - theirs))
        assert (figures["mean"], figures["std"]) == pytest.approx((ours.mean(), ours.std(ddof=1)))
    assert len(episodes_in(tmp_path / "run")) == len(episodes_in(tmp_path / "run/against")) == 8


def test_a_batched_policy_gets_whole_batches(tmp_path):
    found = evaluate("by_rows", episodes=7, batch_size=5, action_repeat=4, policy_args={"log": tmp_path / "log"})
    assert sorted((tmp_path / "log").read_text().split()) == ["2"] * 8 + ["5"] * 8
    assert found.returns[TASK].tolist() == evaluate("by_row", episodes=7, action_repeat=4).returns[TASK].tolist()


def test_only_a_batch_that_did_fail_is_reported(caplog):
    assert not evaluate("by_row", workers=1).failures and not caplog.text
    evaluate("FaultyBatch", policy_args={"fault": "raise"}, workers=1)
    assert f"A batch of {TASK} failed" in caplog.text and "no such layer" in caplog.text


def test_pixels_videos_and_traces(tmp_path):
    options = {"pixels": True, "size": 16, "frame_stack": 2, "action_repeat": 4, "videos": 1, "trace": True}
    found = evaluate("brightness", episodes=2, out=tmp_path, **options)
    assert [line["length"] for line in episodes_in(tmp_path)] == [STEPS] * 2

    env, trace = wrappers.from_pixels(load(TASK, 1), 16, 16, 0, 4, 2), np.load(tmp_path / f"traces/{TASK}-seed1.npz")
    steps = [env.reset(), *map(env.step, trace["action"])]
    np.testing.assert_array_equal(trace["observation/pixels"], [step.observation["pixels"] for step in steps])
    assert trace["reward"].tolist() == [step.reward for step in steps[1:]] and steps[-1].last()
    assert sum(trace["reward"]) == found.returns[TASK][1]
    [video] = (tmp_path / "videos").iterdir()
    with av.open(str(video)) as file:
        assert (video.name, file.duration) == (f"{TASK}-seed0.mp4", 300_000)


@pytest.mark.parametrize(
    ("policy", "fault", "reason"),
    [
        ("Faulty", "raise", 'raise KeyError("no such layer")'),
        ("Faulty", "nan", "The action is nan"),
        ("Faulty", "hang", "timeout of 2 s"),
        ("Faulty", "kill", "signal 9"),
        ("FaultyBatch", "kill", "signal 9"),
    ],
)
def test_a_fault_fails_one_episode_only(policy, fault, reason):
    found = evaluate(policy, policy_args={"fault": fault}, timeout=2 if fault == "hang" else None, workers=1)
    [failure] = found.failures
    assert (failure.task, failure.seed) == (TASK, 2) and reason in failure.reason
    expected = [np.nan if seed == 2 else plain_episode(load(TASK, seed), lambda _: 0.5) for seed in range(4)]
    np.testing.assert_array_equal(found.returns[TASK], expected)


def test_a_factory_that_fails_is_not_taken_for_a_batch(caplog):
    found = evaluation.evaluate(lambda env: 1 / 0, [TASK], episodes=2, workers=1)
    assert ["ZeroDivisionError" in failure.reason for failure in found.failures] == [True, True]
    assert not caplog.text


def faulty_command(fault):
    arguments = ["--policy-arg", f"fault={fault}", "--policy-arg", "unless=mended", "--out", "run", "--workers", "1"]
    return ["eval", "--policy", f"{POLICIES}:Faulty", "--tasks", TASK, "--episodes", "4", "--steps", "5", *arguments]


def test_the_command_shows_the_users_traceback_and_tries_again(tmp_path):
    result = cli(*faulty_command("raise"), "--json", cwd=tmp_path)
    assert result.returncode == 1 and json.loads(result.stdout)["tasks"][TASK]["episodes"] == 3
    assert "policies.py" in result.stderr and "KeyError" in result.stderr and "playing.py" not in result.stderr
    (tmp_path / "mended").touch()
    result = cli(*faulty_command("raise"), cwd=tmp_path)
    assert result.returncode == 0 and result.stdout.splitlines()[1].split()[:2] == [TASK, "4"]
    assert [line["seed"] for line in episodes_in(tmp_path / "run")] == [0, 1, 3, 2]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_an_interrupted_run_resumes(tmp_path, stop):
    log = tmp_path / "run/episodes.jsonl"
    command = [sys.executable, "-m", "mj_control", *faulty_command("hang")]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: log.exists() and log.read_text().count("\n") == 2)
        assert "in use by another run" in cli(*faulty_command("hang"), cwd=tmp_path).stderr
        started = time.monotonic()
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()  # which ends only when the hanging worker has gone too
        assert time.monotonic() - started < 20
    log.write_bytes(log.read_bytes()[:-9])
    (tmp_path / "mended").touch()
    assert cli(*faulty_command("hang"), cwd=tmp_path).returncode == 0
    assert [line["seed"] for line in episodes_in(tmp_path / "run")] == [0, 1, 2, 3]


def test_other_settings_are_refused_and_nothing_is_lost(tmp_path):
    first = evaluate("zero", out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for change in ({"seed": 1}, {"episodes": 5}, {"action_repeat": 2}, {"tasks": ["walker-run"]}, {"against": "zero"}):
        with pytest.raises(ValueError, match=f"other settings: its {next(iter(change))} is"):
            evaluate("zero", out=tmp_path, **change)
    assert evaluate("zero", out=tmp_path, workers=1, timeout=9).summary() == first.summary()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_lqr_needs_a_step_limit_and_its_policy_beats_a_damper():
    with pytest.raises(ValueError, match="needs a step limit"):
        evaluate("lqr", ["lqr-lqr_2_1"], step_limit=None)
    found = evaluate("lqr", ["lqr-lqr_2_1"], step_limit=1000, against=f"{POLICIES}:by_row")
    assert found.summary()["lqr-lqr_2_1"]["win_rate"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": "nowhere"}, "Unknown function in"),
        ({"policy": "constant", "policy_args": {"valu": 1}}, "Did you mean 'value'"),
        ({"policy": "Faulty"}, "missing a required argument: 'fault'"),
        ({"policy": "planner", "policy_args": {"sample": 1}}, "Did you mean 'samples'"),
        ({"policy": "lqr"}, "lqr domain"),
        ({"tasks": ["walker-wlak"]}, "Did you mean 'walker-walk'"),
        ({"tasks": []}, "no tasks"),
        ({"episodes": 10**9}, "from 1 to 1,000,000"),
        ({"seed": -1}, "seed must be"),
        ({"timeout": 0}, "positive number of seconds"),
        ({"camera": "sid"}, "Did you mean"),
    ],
)
def test_a_mistake_is_found_before_anything_starts(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**{"policy": "zero", "out": tmp_path / "run", **options})
    assert not (tmp_path / "run").exists()


def test_a_folder_in_which_nothing_was_played_takes_the_corrected_command(tmp_path, caplog):
    options = {"tasks": ["cartpole-balance"], "episodes": 1, "out": tmp_path, "step_limit": 3}
    (tmp_path / "mistyped.py").write_text("def make(env):\n    open('nowhere.npy')\n")
    cli("eval", "--policy", "mistyped.py:make", "--tasks", "cartpole-balance", "--out", ".", cwd=tmp_path)
    assert (tmp_path / "run.json").exists()
    assert not evaluation.evaluate("zero", **options).failures
    evaluation.evaluate("zero", **options)
    assert "1 of 1 episodes are taken from" in caplog.text


AGENT = """
from pathlib import Path
def constant(env, weights):
    path = Path(weights["actor"][0] if isinstance(weights, dict) else weights)
    path = path / "w.txt" if path.is_dir() else path.with_suffix(".txt")
    value = float(path.read_text())
    if value == 0.25:
        path.write_text("0.5")  # as if training had gone on
    return lambda time_step: [value]
"""


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("changing.py").write_text(AGENT)
    Path(TASK).mkdir()
    Path(TASK, "w.txt").write_text("0.1")
    options = {"step_limit": 3, "out": f"{TASK}/scores", "workers": 1}
    yield lambda weights: evaluation.evaluate(
        "changing.py:constant", [TASK], 1, policy_args={"weights": weights}, **options
    )
    del sys.modules["changing"]


@pytest.mark.parametrize(
    ("weights", "changed"),
    [
        ("{task}/w.txt", "w.txt"),
        ("{task}", "w.txt"),
        ({"actor": [f"{TASK}/w"]}, "w.txt"),
        ("{task}/w.txt", "../changing.py"),
    ],
)
def test_a_run_is_not_resumed_once_a_file_of_the_policy_has_changed(agent, weights, changed):
    assert agent(weights).returns[TASK] == agent(weights).returns[TASK]
    with Path(TASK, changed).open("a") as file:
        file.write("1")
    with pytest.raises(ValueError, match="has changed since the episodes"):
        agent(weights)


def test_a_run_that_noted_no_files_goes_by_their_times(agent):
    def forget_files():
        header = json.loads(path.read_text())
        path.write_text(json.dumps({key: value for key, value in header.items() if key != "files"}))

    first, path = agent("{task}/w.txt"), Path(TASK, "scores/run.json")
    forget_files()
    assert agent("{task}/w.txt").returns == first.returns
    forget_files()
    Path(TASK, "w.txt").write_text("0.2")
    with pytest.raises(ValueError, match=r"w\.txt has changed"):
        agent("{task}/w.txt")


def test_a_checkpoint_that_changes_meanwhile_fails_and_marks_the_run(agent):
    Path(TASK, "w.txt").write_text("0.25")
    with pytest.raises(ValueError, match="changed while it was evaluated"):
        agent("{task}/w.txt")
    [found] = evaluation.report(TASK).as_json()["agents"].values()
    assert f"{TASK}/w.txt changed while it was evaluated" in found["departures"]

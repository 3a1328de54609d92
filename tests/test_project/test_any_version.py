"""A short tour of all that must work with any supported versions of our dependencies, on any system."""

import json
import os
import subprocess
import sys
import sysconfig
import warnings
from pathlib import Path

import av
import gymnasium
import numpy as np
import pytest
from helpers import (
    FIRST_OF_EACH_DOMAIN,
    ROOT,
    assert_close,
    assert_row_equals,
    cli,
    episodes_in,
    plain_episode,
    random_actions,
    run,
    run_code,
    trace,
    wait_until,
)

from mj_control import evaluation, gym, suite, versions
from mj_control.rl.control import Snapshot
from mj_control.utils import cgroups, workers

pytestmark = pytest.mark.thorough  # `make versions-quick` runs these, on the oldest versions

HAS_VECTORS = not versions.shortfall("gymnasium", "1.1")
WHOSE = "from dm_control import suite; print(suite.__name__)"
AGENT = """
import os, pathlib, time

def train(run):
    env = run.make_env(step_limit=5)
    time_step = env.reset()
    while not time_step.last():
        time_step = env.step(0)
    if run.params.get("hangs"):
        pathlib.Path("process").write_text(str(os.getpid()))
        time.sleep(600)

def hang(env):
    return lambda time_step: time.sleep(600)
"""


@pytest.mark.parametrize("task", FIRST_OF_EACH_DOMAIN, ids="-".join)
def test_episodes_are_those_of_this_mujocos_dm_control(reference, task):
    ours, theirs = (each.load(*task, {"random": 3}) for each in (suite, reference))
    for action in random_actions(ours, 30):
        assert_close(ours.step(action), theirs.step(action))


def test_the_inertias_from_meshes_are_nearly_those_of_any_mujoco(reference):
    ours, theirs = (each.load("dog", "stand").physics.model for each in (suite, reference))
    np.testing.assert_allclose(ours.body_mass, theirs.body_mass, rtol=0, atol=1e-8)
    np.testing.assert_allclose(ours.body_inertia, theirs.body_inertia, rtol=0, atol=1e-8)


@pytest.mark.filterwarnings("ignore:OpenGL runs in software")
@pytest.mark.parametrize(
    "task", [("cartpole", "balance"), ("walker", "walk"), ("manipulator", "bring_ball")], ids="-".join
)
def test_the_ray_caster_follows_this_mujocos_opengl(gl, task):
    env = suite.load(*task, seed=0)
    env.reset()
    ours, theirs = (env.physics.render(120, 160, 0, renderer=name) for name in ("raycast", "opengl"))
    assert np.abs(ours.astype(int) - theirs).mean() < 1


def test_wrappers_changed_physics_and_snapshots(tmp_path):
    physics = {"mass": {"torso": 12.0}, "gear": {"*": 50}}
    config = suite.EnvConfig("walker-walk", pixels=True, action_repeat=2, distractions="easy", physics=physics)
    env, other = config.load(seed=0), config.load(seed=1)
    env.reset()
    env.physics.data.qvel[:] = 1  # with no forward pass, so that all of the data is saved
    env.snapshot().save(tmp_path / "moment")
    other.restore(Snapshot.load(tmp_path / "moment"))
    actions = random_actions(env, 3)
    np.testing.assert_array_equal(trace(env, actions), trace(other, actions))
    assert other.physics.named.model.body_mass["torso"] == 12


def test_a_batch_is_vectorized_or_says_why_not():
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        envs = suite.load_batch("cheetah", "run", 3, seed=5)
    assert envs.vectorized == (versions.MUJOCO >= (3, 17))
    assert ["came with MuJoCo 3.17" in str(each.message) for each in said] == [True] * (not envs.vectorized)
    single = suite.load("cheetah", "run", seed=7)
    for action in random_actions(single, 5):
        assert_row_equals(envs.step(np.stack([action] * 3)), 2, single.step(action))


def test_gymnasium_and_its_monitor(tmp_path):
    env = evaluation.Monitor(gym.make("cartpole-balance", seed=0, max_episode_steps=5), tmp_path)
    env.reset()
    steps = [env.step(np.zeros(1)) for _ in range(5)]
    assert [step[3] for step in steps] == [False] * 4 + [True]
    intruder = (
        "from mj_control import evaluation, gym; evaluation.Monitor(gym.make('cartpole-balance'), '.', resume=True)"
    )
    assert "BlockingIOError" in run("-c", intruder, cwd=tmp_path).stderr
    assert episodes_in(tmp_path)[0]["return"] == pytest.approx(sum(step[1] for step in steps))  # while it is locked
    env.close()
    evaluation.Monitor(gymnasium.make("mj_control/cartpole-balance-v0", step_limit=5), tmp_path, resume=True).close()


def test_a_feature_that_needs_a_newer_package_names_the_version(monkeypatch):
    if HAS_VECTORS:
        assert gym.make_vec("cartpole-balance", 2).reset()[0]["position"].shape == (2, 3)
        monkeypatch.setattr("importlib.metadata.version", lambda _: "0.29.1")
    with pytest.raises(
        ImportError, match=r"^A Gymnasium vector environment needs gymnasium 1.1 or later, and this is 0.29"
    ):
        gym.make_vec("cartpole-balance", 2)


def test_eval_report_and_video(tmp_path):
    flags = "--tasks", "cartpole-balance", "--episodes", 2, "--steps", 20
    done = cli("eval", "--policy", "zero", *flags, "--out", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for line in episodes_in(tmp_path / "run"):
        env = suite.EnvConfig("cartpole-balance", step_limit=20).load(seed=line["seed"])
        assert line["return"] == pytest.approx(plain_episode(env, lambda _: 0), rel=1e-12)

    done = cli("report", "run", "--html", "page.html", "--latex", "table.tex", "--figures", "figures", cwd=tmp_path)
    assert "zero" in done.stdout and "image/svg" in (tmp_path / "page.html").read_text(encoding="utf-8"), done.stderr
    done = cli("video", "cartpole-balance", "--steps", 20, "--height", 48, "--width", 64, "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["steps"] == 20, done.stderr
    with av.open(str(tmp_path / "cartpole-balance.mp4")) as video:
        assert next(video.decode(video=0)).to_ndarray(format="rgb24").std() > 10
    assert "Usage" in cli("eval", "--help").stdout
    assert cli("eval", "--nonsense").stderr.startswith("Error: No such option")


def test_a_worker_that_hangs_is_killed(tmp_path):
    (tmp_path / "agent.py").write_text(AGENT)
    flags = "--tasks", "cartpole-balance", "--episodes", 1, "--timeout", 0.5
    done = cli("eval", "--policy", "agent.py:hang", *flags, cwd=tmp_path)
    assert "longer than the timeout" in done.stdout + done.stderr


def test_a_local_sweep_runs_and_its_runs_end_with_it(tmp_path):
    import psutil

    (tmp_path / "agent.py").write_text(AGENT)
    grid = {
        "agent": "agent.py:train",
        "tasks": ["cartpole-balance"],
        "meta_parameters": {"hangs": [False, True], "as": "a:b?"},
    }
    (tmp_path / "grid.json").write_text(json.dumps(grid))
    command = [sys.executable, "-m", "mj_control", "sweep", "grid.json", "--workers", "1"]
    with subprocess.Popen(command, cwd=tmp_path) as sweep:
        try:
            wait_until(lambda: (tmp_path / "process").exists() and (tmp_path / "process").read_text())
            hanging = psutil.Process(int((tmp_path / "process").read_text()))
            assert "running already" in cli("sweep", "grid.json", cwd=tmp_path).stderr
            assert "Cancelled 1" in cli("sweep", "grid.json", "--cancel", cwd=tmp_path).stderr
            assert not psutil.wait_procs([hanging], 30)[1]
        finally:
            sweep.kill()
    status = json.loads(cli("sweep", "grid.json", "--status", "--json", cwd=tmp_path).stdout)
    assert [each["state"] for each in status["runs"]] == ["done", "not started"]


def test_the_stand_in_passes_on_streams_and_status_and_reaches_children(tmp_path):
    (tmp_path / "train.py").write_text(
        f"import subprocess, sys; subprocess.run([sys.executable, '-E', '-c', {WHOSE!r}]); sys.exit(7)"
    )
    done = cli("run", "train.py", cwd=tmp_path)
    assert (done.returncode, done.stdout.strip()) == (7, "mj_control.suite"), done.stderr


def test_the_start_up_hook_needs_no_import_line():
    """Does what PEP 829 says, in a Python that has read no .pth file."""
    site = Path(sysconfig.get_path("purelib"))
    [entry] = (site / "mj_control_stand_in.start").read_text().split()
    code = f"import pkgutil, sys; sys.path += {[str(site), str(ROOT)]}; pkgutil.resolve_name({entry!r})()\n"
    assert run("-S", "-c", code + WHOSE, MJ_CONTROL_STAND_IN="1").stdout.strip() == "mj_control.suite"
    assert run_code(code + "print(any('Waiting' in repr(each) for each in sys.meta_path))").stdout.strip() == "False"


def test_divergence_leaves_no_log_file(tmp_path):
    code = """
        from mj_control import suite
        env = suite.load("cartpole", "balance")
        env.reset()
        env.physics.data.qvel[:] = 1e30
        try:
            env.physics.step()
        except Exception as error:
            print(type(error).__name__)
    """
    assert run_code(code, cwd=tmp_path).stdout.strip() == "PhysicsError"
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cgroup": "0::/pod/app", "pod/cpu.max": "250000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ({"cgroup": "0::/", "cpu.max": "50000 100000"}, 1),
        ({"cgroup": "0::/", "cpu.max": "max 100000"}, 64),
        (
            {
                "cgroup": "3:cpu,cpuacct:/docker/a",
                "cpu,cpuacct/cpu.cfs_quota_us": 400000,
                "cpu,cpuacct/cpu.cfs_period_us": 100000,
            },
            4,
        ),
        ({"cgroup": "3:cpu:/", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
        ({}, 64),
    ],
)
def test_threads_keep_to_a_containers_quota(files, cores, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    monkeypatch.setattr(cgroups, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv(workers.THREADS_VARIABLE, raising=False)
    assert workers.usable_cores() == cores

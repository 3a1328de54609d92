"""Logging a training run."""

import json
import pickle

import numpy as np
import pytest
from helpers import episodes_in, plain_episode, short_episodes

from mj_control import suite
from mj_control.evaluation import Monitor, evaluate
from mj_control.evaluation.runs.run_folder import read_header
from mj_control.suite import wrappers

TASK = ("cartpole", "swingup")


def load(seed=0, num_envs=None, repeat=1):
    options = {"task_kwargs": short_episodes(TASK, 10)}
    env = (
        suite.load(*TASK, seed=seed, **options)
        if num_envs is None
        else suite.load_batch(*TASK, num_envs, seed, **options)
    )
    return wrappers.action_repeat.Wrapper(env, repeat) if repeat > 1 else env


def push(time_step):
    return np.ones(1)


def columns(folder, *names):
    return [tuple(episode.get(name) for name in names) for episode in episodes_in(folder)]


@pytest.mark.parametrize("repeat", [1, 4])  # 4 does not divide an episode's 10 steps
def test_episodes_are_counted_in_environment_steps(tmp_path, repeat):
    with Monitor(load(5, repeat=repeat), tmp_path, agent="mine") as env:
        returns = [plain_episode(env, push) for _ in range(2)]
    assert columns(tmp_path, "return", "length", "env_steps", "type") == [
        (returns[0], 10, 10, "training"),
        (returns[1], 10, 20, "training"),
    ]
    header = json.loads((tmp_path / "run.json").read_text())
    expected = {"agent": "mine", "task": "cartpole-swingup", "seed": 5, "action_repeat": repeat, "observation": "state"}
    assert header["settings"].items() >= expected.items()
    assert header["started"] <= min(columns(tmp_path, "time"))[0]


@pytest.mark.parametrize("repeat", [1, 4])
def test_a_batch_logs_what_its_rows_would_alone(tmp_path, repeat):
    with Monitor(load(num_envs=3, repeat=repeat), tmp_path) as envs:
        envs.reset()
        while envs.env_steps < 60:
            envs.step(np.ones((3, 1)))
    singles = [load(seed, repeat=repeat) for seed in range(3)]
    expected = [plain_episode(env, push) for _ in range(2) for env in singles]
    assert [episode["return"] for episode in episodes_in(tmp_path)] == pytest.approx(expected, rel=1e-12)
    assert columns(tmp_path, "length", "env_steps") == [(10, 30)] * 3 + [(10, 60)] * 3


def test_evaluation_shares_the_run_and_uses_no_budget(tmp_path):
    with Monitor(load(), tmp_path) as env, Monitor(load(9), tmp_path, episode_type="evaluation") as test_env:
        for each in (env, test_env, env):
            plain_episode(each, push)
    assert columns(tmp_path, "type", "env_steps", "seed") == [
        ("training", 10, 0),
        ("evaluation", 10, 0),
        ("training", 20, 0),
    ]


def test_steps_without_a_line_still_use_the_budget(tmp_path):
    with Monitor(load(), tmp_path, sub_sample=2) as env:
        env.reset()
        for _ in range(3):  # and then the episode is abandoned
            env.step([0])
        for _ in range(3):
            plain_episode(env, push)
    assert columns(tmp_path, "unlogged_steps", "env_steps") == [(3, 13), (10, 33)]


def test_a_run_goes_on_only_when_asked_and_counts_no_step_twice(tmp_path):
    with Monitor(load(), tmp_path) as env:
        for _ in range(3):
            plain_episode(env, push)
    with pytest.raises(FileExistsError, match="resume"):
        Monitor(load(), tmp_path)
    with pytest.raises(ValueError, match="its seed is 0, not 1"):
        Monitor(load(), tmp_path, seed=1, resume=True)
    for resume, expected in ((True, [10, 20, 30, 40]), (24, [10, 20, 34])):
        with Monitor(load(), tmp_path, resume=resume) as env:
            plain_episode(env, push)
        assert [episode["env_steps"] for episode in episodes_in(tmp_path)] == expected


def test_pixels_are_noticed(tmp_path):
    Monitor(wrappers.from_pixels(load(), 16, 16), tmp_path).close()
    assert json.loads((tmp_path / "run.json").read_text())["settings"]["observation"] == "pixels"


def test_the_renderer_is_recorded_and_another_is_refused(tmp_path, monkeypatch):
    monkeypatch.delenv("MJ_CONTROL_RENDERER", raising=False)
    Monitor(load(), tmp_path / "state").close()
    assert read_header(tmp_path / "state").get("renderer") is None
    with Monitor(wrappers.from_pixels(load(), 16, 16), tmp_path) as env:
        plain_episode(env, push)
    assert read_header(tmp_path)["renderer"] == "raycast"
    named = wrappers.from_pixels(load(), 16, 16, renderer="raycast")
    monkeypatch.setenv("MJ_CONTROL_RENDERER", "opengl")
    with pytest.raises(ValueError, match="renderer is 'raycast', not 'opengl'"):
        Monitor(load(), tmp_path, observation="pixels", resume=0)
    with Monitor(named, tmp_path, resume=True) as env:
        assert env.env_steps == 10


def test_an_evaluation_records_its_renderer_too(tmp_path, monkeypatch):
    monkeypatch.delenv("MJ_CONTROL_RENDERER", raising=False)
    options = {"episodes": 1, "workers": 1, "out": tmp_path, "pixels": True, "size": 16, "step_limit": 2}
    evaluate("random", "cartpole-balance", **options)
    assert read_header(tmp_path)["renderer"] == "raycast"
    monkeypatch.setenv("MJ_CONTROL_RENDERER", "opengl")
    with pytest.raises(ValueError, match="renderer is 'raycast', not 'opengl'"):
        evaluate("random", "cartpole-balance", **options)


def test_a_second_seed_cannot_slip_into_a_run_that_is_still_open(tmp_path):
    env = Monitor(load(0), tmp_path)
    plain_episode(env, push)
    with pytest.raises(FileExistsError, match="holds a run already"):
        Monitor(load(1), tmp_path)


def test_a_monitor_says_why_it_does_not_pickle_and_its_advice_works(tmp_path):
    env = Monitor(load(), tmp_path)
    for _ in range(14):
        env.step([1.0])
    with pytest.raises(TypeError, match=r"A Monitor cannot be pickled.*snapshot\(\)"):
        pickle.dumps(env)
    snapshot, steps = pickle.loads(pickle.dumps((env.snapshot(), env.env_steps)))
    expected = env.step([1.0]).reward
    env.close()
    resumed = Monitor(load(), tmp_path, resume=steps)
    resumed.restore(snapshot)
    assert (resumed.step([1.0]).reward, resumed.env_steps) == (expected, steps + 1)

"""Environments and run folders that were stored before `EnvConfig` open whole."""

import gzip
import json
import pickle
import shutil

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, episodes_in, plain_episode

from mj_control import evaluation, suite

# Each has a pickle from mid-episode, and the numbers that `played_on` then gave.
STORED = pickle.loads(gzip.decompress((ROOT / "tests/data/environments-v2.pickle.gz").read_bytes()))


def numbers(value):
    return np.concatenate([numbers(each) for each in value.values()]) if isinstance(value, dict) else np.ravel(value)


def played_on(env):
    is_gym, found = isinstance(env, gymnasium.Env | gymnasium.vector.VectorEnv), []
    for seed in (None, 9):
        if seed:
            found.append(env.reset(seed=seed)[0 if is_gym else 3])
        for _ in range(3):
            result = env.step(np.full(env.action_space.shape, 0.3) if is_gym else 0.3)
            found += [result[0 if is_gym else 3], result[1]]
    return np.concatenate([numbers(each) for each in found])


@pytest.mark.parametrize("name", STORED)
def test_a_pickled_environment_plays_on(name):
    env = pickle.loads(STORED[name]["environment"])
    again = pickle.loads(pickle.dumps(env))
    for each in (env, again):
        np.testing.assert_allclose(played_on(each), STORED[name]["next"], atol=1e-9)


def test_it_knows_its_config():
    env = pickle.loads(STORED["changed"]["environment"])
    assert env.config == suite.EnvConfig("cartpole-swingup", physics={"mass": {"pole_1": 2}, "scale": True})


@pytest.fixture
def runs(tmp_path):
    shutil.unpack_archive(ROOT / "tests/data/runs-v2.zip", tmp_path)
    return tmp_path


def test_run_folders_give_the_report_that_they_gave(runs):
    found = json.loads(json.dumps(evaluation.report(runs).as_json()["agents"]))
    expected = json.loads((runs / "report.json").read_text())
    assert {name: {key: found[name][key] for key in expected[name]} for name in found} == expected


def test_an_evaluation_resumes_and_its_old_and_new_lines_are_one_run(runs):
    log = runs / "evaluated/episodes.jsonl"
    before = episodes_in(log.parent)
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:2]))
    options = {"step_limit": 4, "pixels": True, "size": 8, "distractions": "color_easy"}
    evaluation.evaluate("random", ["cartpole-balance"], 3, out=log.parent, **options)
    assert [line["return"] for line in episodes_in(log.parent)] == pytest.approx([line["return"] for line in before])
    assert len(evaluation.report(log.parent).as_json()["agents"]) == 1


def test_training_with_changed_physics_resumes(runs):
    env = suite.load("cartpole", "balance", environment_kwargs={"step_limit": 4}, seed=0)
    env.change_physics(gravity=0)
    with evaluation.Monitor(env, runs / "weightless", resume=True) as monitor:
        plain_episode(monitor, lambda _: 0)
    assert [line["env_steps"] for line in episodes_in(runs / "weightless")] == [4, 8, 12]
    [agent] = evaluation.report(runs / "weightless").as_json()["agents"].values()
    assert "the task's physics or settings were changed" in agent["departures"]


def test_like_says_that_such_a_run_has_no_config(runs):
    with pytest.raises(ValueError, match=r"earlier release.*--config"):
        evaluation.evaluate("zero", like=runs / "trained")

"""What earlier releases played is played the same, and what they stored opens whole."""

import gzip
import json
import pickle
import shutil

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, episodes_in, plain_episode, random_actions, run_code, trace

from mj_control import evaluation, gym, rendering, suite
from mj_control.rl.control import Snapshot

pytest.importorskip("mujoco", minversion="4.2", reason="they were stored with MuJoCo 4.2")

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
            found += [result[0 if is_gym else 3], 0 if result[1] is None else result[1]]
    return np.concatenate([numbers(each) for each in found])


@pytest.mark.parametrize("name", STORED)
def test_a_pickled_environment_plays_on(name):
    env = pickle.loads(STORED[name]["environment"])
    again = pickle.loads(pickle.dumps(env))
    for each in (env, again):
        np.testing.assert_allclose(played_on(each), STORED[name]["next"], atol=1e-9)


@pytest.mark.parametrize("name", [name for name in STORED if "snapshot" in STORED[name]])
def test_a_stored_snapshot_plays_on(name, tmp_path):
    stored, env = STORED[name], pickle.loads(STORED[name]["environment"])
    assert env.fingerprint() == stored["fingerprint"]
    (tmp_path / "moment").write_bytes(stored["file"])
    for snapshot in (pickle.loads(stored["snapshot"]), Snapshot.load(tmp_path / "moment")):
        played_on(env), env.restore(snapshot)
        np.testing.assert_allclose(played_on(env), stored["next"], atol=1e-9)


@pytest.mark.parametrize("task", suite.tasks_tagged(None, extras=True), ids="-".join)
def test_episodes_and_frames_are_those_of_the_last_release(task):
    domain, env = task[0], suite.load(*task, seed=3, environment_kwargs={"step_limit": 6})
    with np.load(ROOT / "tests/data/episodes-ac7ec8e.npz") as recorded:
        np.testing.assert_allclose(trace(env, random_actions(env, 9)), recorded["-".join(task)], 0, 1e-9)
        if task[1] == next(iter(suite.domains(extras=True)[domain].SUITE)):
            np.testing.assert_array_equal(env.physics.render(24, 24, 0, renderer="raycast"), recorded[domain])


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


FIRST_RELEASE = pickle.loads(gzip.decompress((ROOT / "tests/data/checkpoints-0.1.pickle.gz").read_bytes()))


@pytest.mark.parametrize("name", FIRST_RELEASE)
def test_what_the_first_release_stored_goes_on_as_it_did(name, tmp_path):
    """Each entry has an environment as pickled, its snapshot as pickled and as saved, and what it did next."""
    stored = FIRST_RELEASE[name]
    env, expected = pickle.loads(stored["environment"]), stored["next"]
    (tmp_path / "moment").write_bytes(stored["file"])
    for snapshot in (None, pickle.loads(stored["snapshot"]), Snapshot.load(tmp_path / "moment")):
        if snapshot:
            snapshot.save(tmp_path / "again")
            env.restore(Snapshot.load(tmp_path / "again"))
        assert env.fingerprint(version=1) == stored["fingerprint"]
        steps = trace(env, [0.3] * 12)
        np.testing.assert_allclose(np.append(steps, trace(env, [0.3] * 5, env.reset(seed=9))), expected, atol=1e-9)


def test_released_pickles_load():
    found = pickle.loads((ROOT / "tests/data/objects-0.1.pickle").read_bytes())
    env = suite.load("cartpole", "balance")
    np.testing.assert_array_equal(found["policy"](env.reset()), evaluation.make_policy("random", env, 3)(env.reset()))
    assert found["settings"].samples == 7
    assert found["benchmark"].summary() == evaluation.benchmark_spec("dmc-100k").summary()
    assert not found["benchmark"].config("walker-walk").distractions
    assert found["evaluation"].summary()["walker-walk"]["mean"] == 2
    assert type(found["evaluation"].failures[0]) is evaluation.EpisodeFailure
    assert found["scores"] == evaluation.Scores("dmc-100k", {}, [])
    assert found["frame"] == rendering.FrameSpec(4, 6)
    assert type(found["check"]) is gym.CheckFailure
    assert found["submission"].jobs[0].function == "agent.py:train"  # what a queued Slurm job loads when it starts


def test_no_migration_is_loaded_until_earlier_data_is_met():
    code = """
        import pickle, sys
        from mj_control import evaluation, gym, suite
        for env in (suite.load("reacher", "easy"), suite.load_batch("reacher", "easy", 2)):
            pickle.loads(pickle.dumps(env)).restore(pickle.loads(pickle.dumps(env.snapshot())))
        print([name for name in sys.modules if "migrations" in name])
    """
    assert run_code(code).stdout == "[]\n"

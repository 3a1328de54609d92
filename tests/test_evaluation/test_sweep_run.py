"""What a sweep hands to an agent: its environments, and its count of steps across restarts."""

import numpy as np
import pytest
from helpers import episodes_in, flatten

from mj_control import suite
from mj_control.evaluation import Run
from mj_control.evaluation.runs.run_folder import marks_of, read_header
from mj_control.evaluation.sweeps.resuming import AFTER_UNLOGGED, UNDECLARED

SETTINGS = {"agent": "a", "task": "cartpole-balance", "seed": 1, "observation": "state", "action_repeat": 1}
SETTINGS |= {"params": {}, "sub_sample": 1, "budget": 50, "sweep": True}


@pytest.fixture
def start(tmp_path):
    """Starts an attempt, and ends the one before as a kill would: its file is closed, and nothing is tidied."""
    runs = []

    def attempt(**changes):
        if runs:
            runs.pop()._log._writer.close()
        runs.append(Run(tmp_path, SETTINGS | changes))
        return runs[-1]

    yield attempt
    runs.pop()._log._writer.close()


def train(run, steps):
    env = run.make_env(step_limit=10)
    env.reset()
    for _ in range(steps):
        if env.step([0.0]).last():
            env.reset()


def logged(run):
    return [episode["env_steps"] for episode in episodes_in(run.folder)]


def test_a_declared_checkpoint_in_mid_episode_counts_its_steps(start):
    train(start(), 40)
    run = start()
    run.resume(25)
    train(run, 20)
    assert logged(run) == [10, 20, 35, 45]
    assert episodes_in(run.folder)[2]["unlogged_steps"] == 5
    assert marks_of(run.folder) == []
    with pytest.raises(ValueError, match="env_steps"):
        run.resume(-1)


@pytest.mark.parametrize(("steps", "expected"), [(25, [10, 20, 30]), (5, [10])])
def test_an_agent_that_declares_nothing_keeps_its_log_and_is_marked(start, steps, expected):
    run = start()
    train(run, steps)
    run = start()
    run.save_checkpoint("best")
    assert run.load_checkpoint() == "best"  # which is no word on where it began
    train(run, 10)
    assert (logged(run), marks_of(run.folder)) == (expected, [UNDECLARED])

    run = start()
    run.resume(expected[-1])
    train(run, 1)
    assert marks_of(run.folder) == [UNDECLARED]
    run = start()
    run.resume(0)
    train(run, 10)
    assert (logged(run), marks_of(run.folder)) == ([10], [])


def test_an_agent_that_starts_over_does_so_on_the_same_seeds(start):
    run = start()
    train(run, 20)
    first = episodes_in(run.folder)[0]["return"]
    run = start()
    assert run.load_checkpoint() is None
    train(run, 10)
    assert ([episode["return"] for episode in episodes_in(run.folder)], marks_of(run.folder)) == ([first], [])


def test_an_attempt_that_never_trained_leaves_no_mark(start):
    run = start()
    run.make_env()
    run = start()
    train(run, 10)
    assert marks_of(run.folder) == []


def test_a_checkpoint_from_unlogged_training_is_marked(start):
    run = start()
    run.save_checkpoint("trained elsewhere")
    run.mark_done()
    run = start()
    run.load_checkpoint()
    train(run, 10)
    assert marks_of(run.folder) == [AFTER_UNLOGGED]


def test_going_back_in_mid_run_takes_back_no_step(start):
    run = start()
    train(run, 10)
    assert run.load_checkpoint("none") == "none"
    run.save_checkpoint("best")
    for go_back in (run.load_checkpoint, lambda: run.resume(10), lambda: run.resume(0)):
        train(run, 10)
        go_back()
    run.mark_done()
    assert (logged(run), run.env_steps, marks_of(run.folder)) == ([10, 20, 30, 40], 40, [])


def test_gymnasium_environments_have_the_runs_repeat_seeds_and_log(start):
    run = start(action_repeat=4)
    env, envs = run.make_gym(step_limit=6), run.make_gym_vec(2, step_limit=6, flat_observation=True)
    test_env = run.make_gym(evaluation=True, step_limit=6)
    assert env.spec.max_episode_steps == envs.spec.max_episode_steps == 2
    for each in (env, envs, test_env):
        each.reset()
        for _ in range(2):
            each.step(np.zeros(each.action_space.shape))
    assert logged(run) == [6, 18, 18, 18]
    assert len({episode["return"] for episode in episodes_in(run.folder)}) == 4
    with pytest.raises(ValueError, match="The sweep sets action_repeat"):
        run.make_gym(action_repeat=1)


def test_gymnasium_agents_see_the_same_pixels_and_the_renderer_is_recorded(start, monkeypatch):
    monkeypatch.delenv("MJ_CONTROL_RENDERER", raising=False)
    settings = {"task": "quadruped-walk", "observation": "pixels"}  # whose published camera is not the first
    expected = start(**settings).make_env(size=16).reset().observation["pixels"]
    run = start(**settings)
    np.testing.assert_array_equal(run.make_gym(size=16).reset()[0]["pixels"], expected, strict=True)
    assert read_header(run.folder)["renderer"] == "raycast"


def test_seeds_that_a_library_gives_are_mapped_into_the_runs_own(tmp_path):
    def starts(run, evaluation):
        """As CleanRL and Stable-Baselines3 get them, and as a batch does."""
        options = {"evaluation": evaluation, "flat_observation": True}
        rows = run.make_gym_vec(4, **options).reset(seed=run.seed)[0]
        apart = [run.make_gym(**options).reset(seed=run.seed + row)[0] for row in range(4)]
        batch = run.make_batch(4, evaluation=evaluation).reset(seed=run.seed).observation
        assert np.array_equal(rows, apart) and np.array_equal(rows, np.hstack(list(batch.values())))
        return [row.tobytes() for row in rows]

    runs = [Run(tmp_path / str(seed), SETTINGS | {"seed": seed}) for seed in (0, 1)]
    seen = [row for run in runs for evaluation in (False, True) for row in starts(run, evaluation)]
    seen += [flatten(suite.load("cartpole", "balance", seed=k).reset().observation).tobytes() for k in range(10)]
    assert len(set(seen)) == 2 * 2 * 4 + 10  # the last are those of `eval`
    assert flatten(Run(tmp_path / "again", SETTINGS | {"seed": 0}).make_env().reset().observation).tobytes() == seen[0]

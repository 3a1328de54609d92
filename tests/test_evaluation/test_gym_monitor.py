"""Logging the training of Gymnasium agents."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import AutoresetMode, episodes_in, short_episodes

from mj_control import gym
from mj_control.evaluation import Monitor
from mj_control.evaluation.runs.run_folder import read_header

ID = "mj_control/cartpole-swingup-v0"
OPTIONS = {"action_repeat": 4, "task_kwargs": short_episodes(("cartpole", "swingup"), 10)}


def play(env):
    env.reset()
    total, ended = 0.0, False
    while not ended:
        _, reward, terminated, truncated, _ = env.step(np.ones(1))
        total, ended = total + reward, terminated or truncated
    return total


@pytest.mark.parametrize(("actions", "length"), [(None, 10), (2, 8)])
def test_a_single_environment_logs_environment_steps_and_the_tasks_own_rewards(tmp_path, actions, length):
    plain, inner = (gymnasium.make(ID, max_episode_steps=actions, seed=5, **OPTIONS) for _ in range(2))
    with Monitor(gymnasium.wrappers.TransformReward(inner, lambda reward: 0.0), tmp_path) as env:
        assert [play(env), play(env)] == [0, 0]
        env.episode_type = "evaluation"
        play(env)
        assert env.env_steps == 2 * length
    assert [(e["return"], e["length"], e["env_steps"], e["type"]) for e in episodes_in(tmp_path)] == [
        (play(plain), length, length, "training"),
        (play(plain), length, 2 * length, "training"),
        (play(plain), length, 2 * length, "evaluation"),
    ]
    assert read_header(tmp_path)["settings"].items() >= {"seed": 5, "action_repeat": 4}.items()
    Monitor(gym.make(ID, **OPTIONS), tmp_path, resume=True).close()  # closing has freed the folder


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("actions", "length"), [(None, 10), (2, 8)])
@pytest.mark.parametrize("native", [True, False])
@pytest.mark.needs("gymnasium", "1.1")
def test_a_vector_environment_is_exact_in_every_autoreset_mode(tmp_path, mode, actions, length, native):
    def make(seed):
        return gymnasium.make(ID, max_episode_steps=actions, seed=seed, **OPTIONS)

    if native:
        inner = gymnasium.make_vec(ID, 2, seed=0, max_episode_steps=actions, autoreset_mode=mode, **OPTIONS)
    else:
        inner = gymnasium.vector.SyncVectorEnv([lambda: make(0), lambda: make(1)], autoreset_mode=mode)
    envs = Monitor(inner, tmp_path)
    assert isinstance(envs, gymnasium.vector.VectorEnv)
    envs.reset()
    _, running, *_ = envs.step(np.ones((2, 1)))
    envs.reset(options={"reset_mask": np.array([False, True])})  # so that the rows end at different times
    returns, running, taken, ages, waiting = [], running * [1, 0], 8, np.array([4, 0]), np.zeros(2, bool)
    while len(returns) < 6:
        _, rewards, terminated, truncated, _ = envs.step(np.ones((2, 1)))
        steps = np.where(waiting, 0, np.minimum(4, length - ages))
        taken, ages, running, ended = taken + steps.sum(), ages + steps, running + rewards, terminated | truncated
        assert envs.env_steps == taken
        returns += running[ended].tolist()
        running[ended], ages[ended], waiting = 0, 0, ended & (mode is AutoresetMode.NEXT_STEP)
        if mode is AutoresetMode.DISABLED and ended.any():
            envs.reset(options={"reset_mask": ended})
    envs.close()
    assert [(e["return"], e["length"]) for e in episodes_in(tmp_path)] == [(each, length) for each in returns]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_passes_gymnasiums_checker(tmp_path):
    with Monitor(gym.make(ID, **OPTIONS), tmp_path) as env:
        check_env(env, skip_render_check=True)


def test_an_environment_from_elsewhere_is_refused(tmp_path):
    with pytest.raises(TypeError, match=r"CartPoleEnv.*mj_control\.gym\.make"):
        Monitor(gymnasium.make("CartPole-v1"), tmp_path / "run")
    assert not (tmp_path / "run").exists()

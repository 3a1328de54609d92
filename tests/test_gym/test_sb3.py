"""The adapter for Stable-Baselines3, against that library's own `DummyVecEnv`."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from helpers import AutoresetMode, episodes_in

from mj_control import evaluation, gym, suite

pytestmark = pytest.mark.xdist_group("sb3")  # PyTorch is slow to import


@pytest.mark.parametrize("mode", AutoresetMode)
def test_it_is_a_dummy_vec_env(sb3, mode):
    from stable_baselines3.common.vec_env import DummyVecEnv

    options = {"max_episode_steps": 3, "render_mode": "rgb_array", "render_height": 8, "render_width": 8}
    ours = sb3.VecEnv(gym.make_vec("walker-walk", 2, autoreset_mode=mode, **options))
    theirs = DummyVecEnv([lambda: gym.make("walker-walk", **options)] * 2)
    ours.seed(4), theirs.seed(4)
    assert data_equivalence(ours.reset(), dict(theirs.reset()), exact=True)
    for actions in np.random.default_rng(0).uniform(-1, 1, (7, 2, 6)):
        *results, infos = ours.step(actions)
        observations, *expected, expected_infos = theirs.step(actions)
        assert data_equivalence(results, [dict(observations), *expected], exact=True)
        for info, expected_info, done in zip(infos, expected_infos, expected[1], strict=True):
            assert data_equivalence(info, expected_info if done else {}, exact=True)
        np.testing.assert_array_equal(ours.render(), theirs.render())
    assert ours.metadata["render_fps"] == 40


@pytest.mark.parametrize("monitor_is_inside", [False, True])
def test_ppo_learns_on_the_walkers_dict_and_is_logged(sb3, monitor_is_inside, tmp_path):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecMonitor

    envs = gym.make_vec(suite.EnvConfig("walker-stand", step_limit=8, action_repeat=2), 2)
    if monitor_is_inside:
        envs = VecMonitor(sb3.VecEnv(evaluation.Monitor(envs, tmp_path)))
    else:
        envs = evaluation.Monitor(VecMonitor(sb3.VecEnv(envs)), tmp_path)
    model = PPO("MultiInputPolicy", envs, n_steps=8, batch_size=16, n_epochs=1, seed=0).learn(16)
    envs.close()
    logged = episodes_in(tmp_path)
    assert [line["return"] for line in logged] == pytest.approx([each["r"] for each in model.ep_info_buffer])
    assert [line["env_steps"] for line in logged] == [16, 16, 32, 32]


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_each_row_gets_its_info(sb3, mode):
    envs = gym.make_vec("cartpole-balance", 2, max_episode_steps=2, autoreset_mode=mode)
    envs = sb3.VecEnv(gymnasium.wrappers.vector.RecordEpisodeStatistics(envs))
    envs.reset()
    results = [envs.step(np.array([[0.0], [1.0]])) for _ in range(2)]
    assert results[0][3] == [{}, {}]
    assert [info["episode"]["r"] for info in results[1][3]] == pytest.approx(results[0][1] + results[1][1])

import numpy as np
import pytest
from helpers import flatten, plain_episode

from mj_control import evaluation, suite
from mj_control.suite import wrappers


def test_it_swings_the_pole_up():
    env = suite.load("cartpole", "swingup", {"time_limit": 4}, seed=500)
    plain_episode(env, evaluation.make_policy("planner", env, 500))
    assert env.physics.pole_angle_cosine()[0] > 0.95


@pytest.mark.parametrize("repeat", [1, 3])
def test_it_finds_a_target_that_the_start_has_placed(repeat):
    env = wrappers.action_repeat.Wrapper(suite.load("reacher", "hard", {"time_limit": 3}, seed=501), repeat)
    assert plain_episode(env, evaluation.make_policy("planner", env, 501, {"samples": 64})) > 75  # of 150


@pytest.mark.parametrize("task", ["walker-walk", "lqr-lqr_2_1", "quadruped-escape", "point_mass-hard"])
def test_planning_is_repeatable_and_leaves_the_episode_alone(task):
    env, twin = (suite.load(*suite.parse_task(task), seed=3) for _ in range(2))
    planner, plays = evaluation.Planner(env, samples=4, horizon=10, replan_every=2, hold=1), []
    for _ in range(2):
        time_step, _ = env.reset(seed=3), twin.reset(seed=3)
        planner.reset(3)
        plays.append([])
        for _ in range(5):
            plays[-1].append(planner(time_step))
            time_step, untouched = env.step(plays[-1][-1]), twin.step(plays[-1][-1])
            np.testing.assert_array_equal(flatten(time_step.observation), flatten(untouched.observation))
    np.testing.assert_array_equal(*plays)


def test_it_plans_for_a_users_scalar_reward():
    class GoesLeft(suite.cartpole.Balance):
        def get_reward(self, physics):
            return float(np.exp(-abs(physics.data.qpos[0] + 1)))

    env = suite.load("cartpole", "swingup", {"time_limit": 2}, seed=0)
    env.task.__class__ = GoesLeft
    plain_episode(env, evaluation.make_policy("planner", env, 0, {"samples": 12, "horizon": 60, "hold": 10}))
    assert abs(env.physics.data.qpos[0] + 1) < 0.25


@pytest.mark.filterwarnings("error:This batch runs its environments one by one")
@pytest.mark.vectorized
def test_it_plans_on_threads_for_an_environment_that_has_been_played():
    env = suite.load("cartpole", "swingup", seed=0)
    time_step = env.reset()
    assert evaluation.Planner(env, samples=4, horizon=10, hold=1)(time_step).shape == (1,)

"""Names of observations and actions, step limits and reward terms."""

import math

import numpy as np
import pytest
from helpers import every_task_when_thorough, flatten, random_actions

from mj_control import suite
from mj_control.suite import walker, wrappers


def product(**terms):
    return math.prod(terms.values())


def lqr_reward(state_cost, control_cost):
    return 1 - (state_cost + control_cost)


def peg_reward(brought, grasped):
    return max(brought, grasped / 3)


# The tasks whose reward is not the product of their terms.
FORMULAS = {
    ("fish", "swim"): lambda in_target, upright: (7 * in_target + upright) / 8,
    ("lqr", "lqr_2_1"): lqr_reward,
    ("lqr", "lqr_6_2"): lqr_reward,
    ("manipulator", "bring_peg"): peg_reward,
    ("manipulator", "insert_peg"): peg_reward,
}


def by_name(env, time_step):
    meanings = env.observation_meanings()
    return {
        f"{key}/{n}": v
        for key in meanings
        for n, v in zip(meanings[key].elements, np.ravel(time_step.observation[key]), strict=True)
    }


@every_task_when_thorough
def test_everything_has_a_name_and_the_terms_make_the_reward(task):
    env, envs = suite.load(*task, seed=0), suite.load_batch(*task, 2, seed=0)
    for action in random_actions(env, 3):
        time_step, _ = env.step(action), envs.step([action] * 2)
    assert len(by_name(env, time_step)) == flatten(time_step.observation).size
    assert all(meaning.description for meaning in env.observation_meanings().values())
    assert env.action_names() == envs.action_names() == env.physics.model.names_of("actuator")

    terms = env.reward_terms()
    assert "reward" not in terms and terms == {name: values[0] for name, values in envs.reward_terms().items()}
    assert FORMULAS.get(task, product)(**terms) == time_step.reward


@pytest.mark.parametrize("task", [task for task, formula in FORMULAS.items() if formula is peg_reward], ids="-".join)
def test_the_pegs_reward_is_the_larger_of_its_terms(task):
    """Most starts are far from both hand and target, where the terms are all but 0."""
    env, leaders = suite.load(*task, seed=0), set()
    for _ in range(40):
        env.reset()
        reward, terms = env.step(0).reward, env.reward_terms()
        assert reward == peg_reward(**terms)
        if reward > 0.1:
            leaders.add(max(terms, key=terms.get))
    assert leaders == {"brought", "grasped"}


@pytest.mark.parametrize(
    ("task", "name", "value"),
    [
        ("humanoid-run_pure_state", "position/root.qw", lambda d: d.qpos["root"][3]),
        ("humanoid-run", "velocity/left_knee", lambda d: d.qvel["left_knee"][0]),
        (
            "humanoid-run",
            "extremities/left_foot.z",
            lambda d: (d.xpos["left_foot"] - d.xpos["torso"]) @ d.xmat["torso", 2::3],
        ),
        ("cheetah-run", "position/bshin", lambda d: d.qpos["bshin"][0]),
        ("walker-walk", "orientations/left_leg.sin", lambda d: d.xmat["left_leg", "xz"]),
        ("acrobot-swingup", "orientations/cos.upper_arm", lambda d: np.cos(d.qpos["shoulder"][0])),
        ("cartpole-two_poles", "position/pole_2.cos", lambda d: d.xmat["pole_2", "zz"]),
        ("stacker-stack_2", "box_vel/box1.wy", lambda d: d.qvel["box1_y"][0]),
        ("manipulator-bring_peg", "arm_pos/thumb.cos", lambda d: np.cos(d.qpos["thumb"][0])),
        (
            "quadruped-walk",
            "force_torque/torque.back_right.y",
            lambda d: np.arcsinh(d.sensordata["torque_toe_back_right"][1]),
        ),
        ("dog-walk", "foot_forces/hand_L.z", lambda d: d.sensordata["hand_L"][2]),
        ("swimmer-swimmer6", "body_velocities/segment_2.wz", lambda d: d.sensordata["gyro_2"][2]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_names_point_at_the_right_numbers(task, name, value):
    env = suite.load(*suite.parse_task(task), seed=0)
    for action in random_actions(env, 10):
        time_step = env.step(action)
    assert by_name(env, time_step)[name] == pytest.approx(value(env.physics.named.data))


def test_names_follow_flattening_and_wrappers():
    flat = suite.load("pendulum", "swingup", environment_kwargs={"flat_observation": True})
    assert flat.observation_meanings()["observations"].elements == (
        "orientation/pole.cos",
        "orientation/pole.sin",
        "velocity/hinge",
    )
    env = wrappers.from_pixels(suite.load("pendulum", "swingup"), 4, 5, pixels_only=False)
    assert len(by_name(env, env.reset())) == 3 + 9 * 4 * 5


def test_a_replaced_reward_has_no_inherited_terms():
    class Idle(walker.PlanarWalker):
        def get_reward(self, physics):
            return 0.25

    env = suite.load("walker", "walk")
    env._task = Idle(1)
    assert env.reward_terms() == {"reward": 0.25}


@pytest.mark.parametrize("rows", [(), (2,)])
def test_the_step_limit_is_in_steps(rows):
    load = suite.load_batch if rows else suite.load
    assert (load("walker", "walk", *rows).step_limit, load("lqr", "lqr_2_1", *rows).step_limit) == (1000, None)
    env = wrappers.from_pixels(
        load("lqr", "lqr_2_1", *rows, environment_kwargs={"step_limit": 7}), 4, 4, action_repeat=2
    )
    assert env.step_limit == 4
    env.step_limit = 3
    assert [int(np.max(env.step(0).step_type)) for _ in range(5)] == [0, 1, 1, 2, 0]
    with pytest.raises(ValueError, match="step_limit must be"):
        env.step_limit = 0

"""dm_control's manipulation tasks as Gymnasium environments, against `manipulation.load` itself."""

import json
import re
import sys
import types

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from helpers import cli, run, run_code

from mj_control import gym, suite
from mj_control.compat import manipulation as adapter
from mj_control.suite import cartpole

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)"),
    pytest.mark.usefixtures("registry"),
]

REACH = "manipulation-reach_site_features"


@pytest.fixture
def manipulation(reference):
    from dm_control import manipulation

    return manipulation


def test_all_the_tasks_can_be_registered(manipulation):
    names = gym.tasks_named("manipulation")
    assert names == [f"manipulation-{task}" for task in manipulation.ALL] and len(names) == 25
    gym.register_manipulation_tasks()
    assert {gymnasium.spec(f"mj_control/{name}-v0").max_episode_steps for name in names} == {250}


@pytest.mark.needs("gymnasium", "1.1")
def test_a_whole_episode_is_dm_controls(manipulation):
    env, original = gym.make(f"dmc:{REACH}", seed=3), manipulation.load("reach_site_features", seed=3)
    expected, steps = original.reset(), 0
    assert data_equivalence(env.reset()[0], dict(expected.observation), exact=True)
    while not expected.last():
        action = env.action_space.sample()
        expected, steps = original.step(action), steps + 1
        result = dict(expected.observation), float(expected.reward), False, expected.last(), {}
        assert data_equivalence(env.step(action), result, exact=True)
    assert steps == env.spec.max_episode_steps
    assert data_equivalence(env.reset()[0], dict(original.reset().observation), exact=True)


@pytest.mark.needs("gymnasium", "1.1")
def test_a_seeded_reset_forgets_earlier_episodes(manipulation):
    env = gym.make("manipulation-reassemble_5_bricks_random_order_features", seed=0)  # which remembers its last order
    assert data_equivalence(env.reset(), env.reset(seed=0), exact=True)


def test_gymnasiums_checker(manipulation):
    env = gym.make(REACH, float32=True, scale_actions=True)
    check_env(env.unwrapped, skip_render_check=True)
    env.close(), env.close()


def our_part(stderr):
    """Leaves out the three lines in which NumPy 2.5 warns about dm_control's own code."""
    return re.sub(r".*/dm_control/.*DeprecationWarning.*\n.*\n.*\n", "", stderr)


def test_check_says_what_does_not_apply(manipulation):
    with pytest.warns(gym.InapplicableCheckWarning) as caught:
        assert gym.check_task(REACH, steps=4) == []
    ours = [each for each in caught if each.category is gym.InapplicableCheckWarning]
    assert [str(warning.message).split("'")[1] for warning in ours] == ["snapshot", "batch"]
    assert gym.inapplicable_checks("walker-walk") == {}

    result = cli("check", REACH, "--steps", 2, "--json")
    assert json.loads(result.stdout) == {REACH: []}
    assert [line.split()[:3] for line in our_part(result.stderr).splitlines()] == [
        ["n/a", REACH, "snapshot:"],
        ["n/a", REACH, "batch:"],
    ]


@pytest.mark.filterwarnings("ignore:The check")
def test_check_catches_a_reset_that_ignores_its_seed(manipulation, monkeypatch):
    reset = adapter.Environment.reset
    monkeypatch.setattr(adapter.Environment, "reset", lambda env, seed=None: reset(env))
    assert [failure.check for failure in gym.check_task(REACH, steps=2)] == ["seeding"]


def test_rows_are_single_environments_and_a_spec_remakes_them(manipulation):
    options = {"flat_observation": True, "action_repeat": 2, "max_episode_steps": 2}
    envs, single = gym.make_vec(REACH, 2, seed=2**32 - 1, **options), gym.make(REACH, **options)
    expected = single.reset(seed=2**32)[0]
    for each in (envs, gymnasium.make_vec(envs.spec)):
        observations = each.reset()[0]
        assert (observations[1] == expected).all() and (observations[0] != expected).any()
        assert [each.step(np.zeros((2, 9)))[3].tolist() for _ in range(2)] == [[False, False], [True, True]]


def test_it_renders_with_no_display_and_no_variable_set(manipulation):
    result = run_code("""
        import os
        from mj_control import gym
        size = dict(render_height=84, render_width=84, channels_first=False, pixels=True, pixels_only=False)
        env = gym.make("manipulation-reach_site_vision", 0, render_mode="rgb_array", **size)
        observation, frame = env.reset()[0], env.render()
        assert (frame == observation["front_close"][0]).all() and (frame == observation["pixels"]).all()
        assert frame.std() > 10 and frame.flags.c_contiguous
        assert "MUJOCO_GL" not in os.environ
    """)
    assert not our_part(result.stderr)


@pytest.mark.parametrize(
    ("before", "variables", "message"),
    [
        ("", {"MUJOCO_GL": "off"}, "OpenGL is switched off"),
        ("import dm_control.mujoco", {}, "chose GLFW, which needs a display. Set MUJOCO_GL="),
    ],
)
def test_without_opengl_only_pictures_are_refused(manipulation, before, variables, message):
    code = f"from mj_control import gym\n{before}\nenv = gym.make('{REACH}', render_mode='rgb_array').unwrapped\n"
    result = run("-c", code + "env.reset()\nprint('reset')\nenv.render()", **variables)
    assert result.stdout == "reset\n" and message in result.stderr


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gym.make("dmc:manipulation-reach_sight_features"), f"Did you mean '{REACH}'"),
        (lambda: gym.make(REACH, task_kwargs={"time_limit": 1}), "take no task_kwargs"),
        (lambda: gym.make(REACH, max_episode_steps=251), "can only be shortened"),
        (lambda: gym.make_vec(REACH, 2, num_threads=2), "leave out num_threads"),
    ],
)
def test_mistakes_are_named(manipulation, make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_without_dm_control_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "dm_control", None)
    with pytest.raises(ImportError, match="extra `manipulation`"):
        gym.make(f"dmc:{REACH}")


def test_a_users_domain_of_that_name_comes_first():
    suite.register_domain("manipulation", types.SimpleNamespace(SUITE=cartpole.SUITE))
    assert gym.make("manipulation-balance").action_space.shape == (1,)
    assert gym.inapplicable_checks("manipulation-balance") == {}

"""Frames inside compiled functions, against single environments."""

import jax
import numpy as np
import pytest
from helpers import random_actions

import mj_control.jax
from mj_control import suite

SMALL = {"pixels": True, "height": 24, "width": 32}


def play(env, state, actions):
    return jax.device_get(jax.lax.scan(lambda s, a: (jax.vmap(env.step)(s, a),) * 2, state, actions)[1])


@pytest.mark.parametrize(
    ("task", "fields"),
    [
        ("reacher-easy", {"flat_observation": True, "action_repeat": 2}),
        ("quadruped-escape", {"frame_stack": 2, "channels_first": False}),
        ("walker-walk", {"pixels_only": False, "frame_stack": 1, "camera_id": "back"}),
    ],
)
def test_a_row_sees_what_its_single_environment_does(task, fields):
    config = suite.EnvConfig(task, step_limit=4 * fields.get("action_repeat", 1), **SMALL, **fields)
    env = mj_control.jax.load(config, auto_reset=False, pool_size=1)
    first, actions = env.start([3, 8]), random_actions(env, 5, 2).astype(np.float32)
    states = play(env, first, actions)
    for row, seed in enumerate((3, 8)):
        single = config.load(seed)
        seen = [single.reset().observation, *(single.step(action).observation for action in actions[:4, row])]
        ours = jax.tree.map(
            lambda start, later, row=row: np.concatenate([start[None], later])[:, row], first.obs, states.obs
        )
        ours = {"pixels": ours} if config.flat_observation else ours
        assert list(ours) == list(seen[0])
        for key, values in ours.items():  # the last is repeated once the episode has ended
            np.testing.assert_array_equal(values, np.array([each[key] for each in (*seen, seen[-1])], values.dtype))
    assert jax.tree.map(lambda leaf: leaf.shape[1:], first.obs) == env.observation_size


@pytest.mark.parametrize("engine", ["cpu", "mjx", pytest.param("warp", marks=pytest.mark.thorough)])
def test_an_automatic_reset_fills_the_stack_and_keeps_the_last_one(engine):
    config = suite.EnvConfig("pendulum-swingup", step_limit=3, flat_observation=True, action_repeat=1, **SMALL)
    env = mj_control.jax.load(config, engine=engine, pool_size=64)
    first, actions = jax.vmap(env.reset)(jax.random.split(jax.random.key(0), 2)), np.ones((4, 2, 1))
    states, unreset = play(env, first, actions), play(env.variant(auto_reset=False), first, actions[:3])
    frames, old = (np.moveaxis(env.render(each, 24, 32, 0), -1, -3) for each in (states, unreset))
    assert not np.array_equal(frames[2], old[2])
    np.testing.assert_array_equal(states.info["final_obs"][2], np.concatenate(old, 1))
    np.testing.assert_array_equal(states.obs[2], np.concatenate(frames[[2, 2, 2]], 1))
    np.testing.assert_array_equal(states.obs[3], np.concatenate(frames[[2, 2, 3]], 1))


def test_render_works_under_jit_and_vmap():
    env = mj_control.jax.load("cartpole", "swingup", pixels=True, pool_size=1)
    state = env.start([[0, 1], [2, 3]])
    assert state.obs.shape == (2, 2, 9, 84, 84)

    def depths(state):
        return env.render(state, 16, 20, camera_id=1, depth=True)

    for function in (jax.jit(depths), jax.vmap(depths), jax.jit(jax.vmap(jax.vmap(depths)))):
        np.testing.assert_array_equal(function(state), depths(state), strict=True)
    with pytest.raises(ValueError, match="camera"):
        jax.jit(lambda state: env.render(state, camera_id="nowhere"))(state)
    with pytest.raises(ValueError, match="visualize_reward"):
        mj_control.jax.load(env.config.replace(visualize_reward=True))


def test_one_engine_draws_the_states_of_another():
    exact = mj_control.jax.load("pendulum", "swingup", pool_size=1)
    other = exact.variant(engine="mjx")
    expected = other.render(other.start([0, 1]), 24, 32, 0)
    np.testing.assert_array_equal(other.render(exact.start([0, 1]), 24, 32, 0), expected)
    np.testing.assert_array_equal(exact.render(other.start([0, 1]), 24, 32, 0), expected)

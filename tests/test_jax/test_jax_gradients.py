"""Gradients through steps on `mjx`, against finite differences of MuJoCo itself."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import ROOT, flatten, random_actions, run

import mj_control.jax
from mj_control import suite

STEPS, NUDGE = 3, 1e-6
NO_CONTACTS = "acrobot-swingup cartpole-swingup fish-swim lqr-lqr_2_1 point_mass-hard reacher-hard swimmer-swimmer6"
CONTACTS = "ball_in_cup-catch cheetah-run finger-spin hopper-hop walker-walk"
THOROUGH = [pytest.param(task, marks=pytest.mark.thorough) for task in f"{NO_CONTACTS} {CONTACTS}".split()]


@pytest.mark.parametrize("task", ["pendulum-swingup", *THOROUGH])
def test_both_modes_agree_with_finite_differences(task):
    config = suite.EnvConfig(task, flat_observation=True)
    actions = 0.5 * random_actions(config.load(), STEPS).clip(-1, 1)

    def true_result(actions):
        single = config.load(0)
        single.reset()
        time_steps = list(map(single.step, actions))
        return np.append(flatten(time_steps[-1].observation), sum(each.reward for each in time_steps))

    nudges = NUDGE * np.eye(actions.size).reshape(-1, *actions.shape)
    expected = np.stack([true_result(actions + each) - true_result(actions - each) for each in nudges], -1) / (
        2 * NUDGE
    )
    with jax.enable_x64(True):
        env = mj_control.jax.load(config, engine="mjx", pool_size=1)

        def result(actions):
            last, rewards = jax.lax.scan(lambda s, a: ((s := env.step(s, a)), s.reward), env.start(0), actions)
            return jnp.append(last.obs, rewards.sum())

        forward, backward = jax.jacfwd(result)(actions), jax.grad(lambda actions: result(actions).sum())(actions)
    assert abs(expected).max() > 1e-4
    np.testing.assert_allclose(np.reshape(forward, expected.shape), expected, rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(np.ravel(backward), expected.sum(0), rtol=1e-4, atol=1e-5)


@pytest.mark.thorough
def test_a_gradient_reaches_the_state_and_the_model():
    env = mj_control.jax.load("pendulum", "swingup", engine="mjx", pool_size=1)
    env.randomize_physics(gravity=(-10, -9))
    state = env.start(0)

    def speed(qvel, gravity):
        changed = state.replace(
            data=state.data.replace(qvel=qvel), model=state.model.replace(**{"opt.gravity": gravity})
        )
        return env.step(changed, jnp.zeros(1)).data.qvel[0]

    qvel, gravity = state.data.qvel, state.model["opt.gravity"]
    slopes = jax.grad(speed, (0, 1))(qvel, gravity)
    assert float(slopes[0][0]) == pytest.approx(
        float(speed(qvel + 1, gravity) - speed(qvel, gravity)), rel=1e-4
    )  # it is linear
    assert float(slopes[1][2]) == pytest.approx(
        float(speed(qvel, gravity.at[2].add(1)) - speed(qvel, gravity)), rel=1e-4
    )


@pytest.mark.parametrize("engine", ["cpu", pytest.param("warp", marks=pytest.mark.thorough)])
@pytest.mark.parametrize("differentiate", [jax.grad, jax.jacfwd])
def test_the_other_engines_say_that_they_have_none(differentiate, engine):
    env = mj_control.jax.load("cartpole", "swingup", engine=engine, pool_size=1)
    with pytest.raises(TypeError, match=f'The engine {engine} has no gradients. Use engine="mjx"'):
        differentiate(lambda action: env.step(env.start(0), action).obs[3])(jnp.array([0.1]))


def test_a_gradient_around_a_step_needs_none_through_it():
    env = mj_control.jax.load("cartpole", "swingup")
    state, action = env.start(0), jnp.array([0.1])
    slope = jax.grad(lambda action: action[0] * env.step(state, jax.lax.stop_gradient(action)).reward)(action)
    assert slope == env.step(state, action).reward


@pytest.mark.thorough
def test_the_example_swings_the_pole_up():
    result = run(ROOT / "examples/optimize_trajectory.py", timeout=600)
    assert result.returncode == 0, result.stderr
    assert float(result.stdout.split()[-1]) > 0.9

import importlib
import pickle

import numpy as np
import pytest
from helpers import assert_batch_follows, assert_close, random_actions, run_code

from mj_control import suite
from mj_control.suite.wrappers import action_noise, action_scale, mujoco_profiling, pixels

ACTION_WRAPPERS = [
    ("action_noise", {"scale": 0.3}),
    ("action_scale", {"minimum": -2.0, "maximum": np.linspace(1, 3, 12)}),
    ("action_scale", {"minimum": np.float32(0), "maximum": 1}),
]
QUADRUPED = ("quadruped", "walk", {"time_limit": 0.1, "random": 0})


@pytest.mark.parametrize(("name", "arguments"), ACTION_WRAPPERS)
def test_action_wrappers_equal_the_reference(reference, name, arguments):
    ours, theirs = (
        importlib.import_module(f"{library.__name__}.wrappers.{name}").Wrapper(library.load(*QUADRUPED), **arguments)
        for library in (suite, reference)
    )
    assert repr(ours.action_spec()) == repr(theirs.action_spec())
    for action in random_actions(ours, 15):
        assert_close(ours.step(action), theirs.step(action))


@pytest.mark.parametrize(("name", "arguments"), ACTION_WRAPPERS)
def test_action_wrappers_work_on_batches(name, arguments):
    wrapper = getattr(suite.wrappers, name).Wrapper
    envs = wrapper(suite.load_batch("quadruped", "walk", 2, seed=0, task_kwargs={"time_limit": 0.1}), **arguments)
    singles = [wrapper(suite.load("quadruped", "walk", {"time_limit": 0.1}, seed=row), **arguments) for row in (0, 1)]
    assert_batch_follows(envs, singles, 15)


def test_action_scale_maps_bounds_to_bounds():
    env = action_scale.Wrapper(suite.load(*QUADRUPED), 0, 10)
    env.reset()
    env.step(np.full(12, 10))
    np.testing.assert_allclose(env.physics.control(), [1, 1.1, 0.8] * 4)


@pytest.mark.parametrize(
    ("bounds", "message"), [((0, np.inf), "finite"), ((np.zeros(5), 1), "shape"), ((1, 1), "below"), ((2, 1), "below")]
)
def test_action_scale_refuses(bounds, message):
    with pytest.raises(ValueError, match=message):
        action_scale.Wrapper(suite.load("reacher", "easy"), *bounds)


def test_noise_does_not_hide_an_infinite_action():
    env = action_noise.Wrapper(suite.load("reacher", "easy"))
    env.reset()
    with pytest.raises(ValueError, match="wrist"):
        env.step(np.array([0, np.inf]))


@pytest.mark.parametrize("pixels_only", [True, False])
def test_pixels(pixels_only):
    size = {"height": 24, "width": 32, "camera_id": 0}
    env = pixels.Wrapper(suite.load("reacher", "easy"), pixels_only, size, "image")
    keys = ["image"] if pixels_only else ["position", "to_target", "velocity", "image"]
    for time_step in (env.reset(), env.step(1)):
        assert list(time_step.observation) == list(env.observation_spec()) == keys
        env.observation_spec()["image"].validate(time_step.observation["image"])
    np.testing.assert_array_equal(time_step.observation["image"], env.physics.render(**size))
    with pytest.raises(ValueError, match="'position' already"):
        pixels.Wrapper(suite.load("reacher", "easy"), False, size, "position")


def test_profiling_counts_steps_and_leaves_batches_working():
    code = """
        from mj_control import suite
        env = suite.wrappers.mujoco_profiling.Wrapper(suite.load("walker", "walk"))
        suite.load_batch("walker", "walk", 2).reset()
        timings = [env.step(0).observation["step_timing"] for _ in range(3)]
        assert [count for _, count in timings] == [0, 10, 20]
        assert 0 == timings[0][0] < timings[1][0] < timings[2][0] < 5
        envs = suite.load_batch("walker", "walk", 2)
        envs.step(0), envs.step(0)
    """
    run_code(code)
    with pytest.raises(TypeError, match="single environment"):
        mujoco_profiling.Wrapper(suite.load_batch("reacher", "easy", 2))


def test_wrappers_pass_the_rest_through():
    inner, closed = suite.load("reacher", "easy"), []
    env = action_noise.Wrapper(action_scale.Wrapper(inner, -1, 1))
    assert pickle.loads(pickle.dumps(env)).control_timestep() == 0.02
    inner.close, inner.reward_spec = lambda: closed.append(True), lambda: "the inner spec"
    env.close()
    assert closed and env.reward_spec() == "the inner spec" and env.physics is inner.physics

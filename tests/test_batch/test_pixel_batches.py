"""Frames of batches, action repeat and frame stacks."""

import collections

import numpy as np
import pytest
from helpers import (
    assert_batch_follows,
    assert_row_equals,
    every_task_when_thorough,
    random_actions,
    short_episodes,
)

from mj_control import mujoco, suite
from mj_control.suite import reacher, wrappers


def load_pair(task, wrap=lambda env: env, rows=3, threads=2, **arguments):
    singles = [wrap(suite.load(*task, seed=row, **arguments)) for row in range(rows)]
    return wrap(suite.load_batch(*task, rows, 0, threads, **arguments)), singles


def assert_same_frames(envs, singles, *args, **kwargs):
    expected = np.array([env.physics.render(*args, **kwargs) for env in singles])
    np.testing.assert_array_equal(envs.render(*args, **kwargs), expected, strict=True)


@every_task_when_thorough
def test_each_rows_frame_is_the_single_environments(task):
    threads = 1 + suite.ALL_TASKS.index(task) % 3
    envs, singles = load_pair(task, threads=threads, task_kwargs=short_episodes(task, 4), visualize_reward=True)
    for steps in (3, 3, 1):
        assert_batch_follows(envs, singles, steps)
        assert_same_frames(envs, singles, 40, 48, 0)
    assert_same_frames(envs, singles, 20, 24, 1, depth=True)
    assert_same_frames(envs, singles, 20, 24, segmentation=True)


def test_frames_with_lagging_poses_and_with_an_option():
    envs, singles = load_pair(("cheetah", "run"), environment_kwargs={"legacy_step": False})
    assert_batch_follows(envs, singles, 9)
    assert_same_frames(envs, singles, 64, 64, 0)
    rays = mujoco.wrapper.MjvOption()
    rays.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = True
    envs, singles = load_pair(("quadruped", "escape"))
    assert_batch_follows(envs, singles, 3)
    assert_same_frames(envs, singles, 64, 64, 2, scene_option=rays)
    assert (envs.render(64, 64, 2) != envs.render(64, 64, 2, scene_option=rays)).any()


@pytest.mark.parametrize("task", [("reacher", "hard"), ("quadruped", "escape")], ids="-".join)
def test_frames_through_opengl(gl, task):
    envs, singles = load_pair(task)
    assert_batch_follows(envs, singles, 3)
    assert_same_frames(envs, singles, 48, 48, 0, renderer="opengl")


def test_frames_of_a_looped_batch_and_its_shared_textures(monkeypatch):
    monkeypatch.setattr(reacher.Reacher, "get_reward", lambda self, physics: 0.0)
    envs, singles = load_pair(("reacher", "easy"))
    assert not envs.vectorized and envs.which_renderer() == "raycast"
    assert_batch_follows(envs, singles, 3)
    assert_same_frames(envs, singles, 48, 48, 0)
    envs.envs[1].physics.model.tex_data[:] = 0
    envs.refresh_assets()
    assert not envs.render(48, 48, 0)[:, 8, 8].any()


def test_too_many_pixels_are_refused():
    with pytest.raises(ValueError, match="GB of memory"):
        suite.load_batch("pendulum", "swingup", 2000).render(8192, 8192, 0, segmentation=True)


@pytest.mark.parametrize("channels_first", [True, False])
def test_the_usual_set_up_equals_a_plain_loop_and_renders_only_what_it_returns(channels_first):
    plain, inner = (suite.load("reacher", "easy", {"time_limit": 0.15}, seed=2) for _ in range(2))  # 8 steps
    env = wrappers.from_pixels(inner, 20, 30, action_repeat=3, frame_stack=4, channels_first=channels_first)
    assert env.control_timestep() == 3 * plain.control_timestep()
    render, rendered = inner.physics.render, []
    inner.physics.render = lambda **kwargs: rendered.append(1) or render(**kwargs)

    frames = collections.deque(maxlen=4)
    for action in random_actions(env, 10):
        steps = [plain.step(action)]
        while len(steps) < 3 and steps[-1].mid():
            steps.append(plain.step(action))
        frames.extend([plain.physics.render(20, 30, 0)] * (4 if steps[0].first() else 1))
        stack = np.concatenate(frames, axis=-1)

        time_step = env.step(action)
        pixels = env.observation_spec()["pixels"].validate(time_step.observation["pixels"])
        np.testing.assert_array_equal(pixels, stack.transpose(2, 0, 1) if channels_first else stack)
        assert time_step.step_type == steps[-1].step_type
        assert time_step.reward == (None if steps[0].first() else sum(step.reward for step in steps))
        pixels.fill(0)  # it is the caller's
    assert len(rendered) == 10


@pytest.mark.parametrize("looped", [False, True])
@pytest.mark.parametrize("channels_first", [True, False])
def test_rows_of_a_pixel_batch_equal_single_environments_when_they_end_at_different_times(
    channels_first, looped, monkeypatch
):
    def wrap(env):
        noisy = wrappers.action_noise.Wrapper(env, 0.2)
        return wrappers.from_pixels(noisy, 16, 20, action_repeat=3, channels_first=channels_first, pixels_only=False)

    if looped:
        monkeypatch.setattr(suite.cartpole.Balance, "get_termination", lambda self, physics: None, raising=False)
    envs, singles = load_pair(("cartpole", "swingup"), wrap, task_kwargs={"time_limit": 0.105}, visualize_reward=True)
    assert envs.vectorized != looped
    for row in range(3):
        before = assert_batch_follows(envs, singles, 6)
        after = envs.reset(np.arange(3) == row)
        assert_row_equals(after, row, singles[row].reset())
        assert after.reward[row - 1] == before.reward[row - 1]
        np.testing.assert_array_equal(after.observation["pixels"][row - 1], before.observation["pixels"][row - 1])
        only_this_row = envs.step(0.5, mask=np.arange(3) == row - 1) if row else None
        if only_this_row:
            assert_row_equals(only_this_row, row - 1, singles[row - 1].step(0.5))
            np.testing.assert_array_equal(only_this_row.observation["pixels"][row], after.observation["pixels"][row])


def test_stacking_depth_and_bad_arguments():
    env = suite.load("reacher", "easy")
    depths = wrappers.frame_stack.Wrapper(
        wrappers.pixels.Wrapper(env, render_kwargs={"height": 8, "width": 9, "depth": True}), 2
    )
    assert depths.reset().observation["pixels"].shape == (2, 8, 9)
    with pytest.raises(ValueError, match=r"pixels\.Wrapper inside"):
        wrappers.frame_stack.Wrapper(env)
    for bad in ({"action_repeat": 0}, {"frame_stack": 1.5}):
        with pytest.raises(ValueError, match="whole number of at least 1"):
            wrappers.from_pixels(env, **bad)


@pytest.mark.parametrize(
    "edit",
    [
        lambda model: model.vis.headlight.ambient.fill(1),
        lambda model: setattr(model.vis.global_, "fovy", 20),
        lambda model: setattr(model.stat, "extent", 3),
        lambda model: model.stat.center.fill(0.5),
    ],
)
def test_an_edit_of_the_looks_after_a_frame_reaches_every_row(edit):
    envs, single = suite.load_batch("cartpole", "swingup", 2, seed=0), suite.load("cartpole", "swingup", seed=1)
    envs.reset(), single.reset()
    before = envs.render(24, 24)[1]
    for env in (envs.prototype, single) if envs.vectorized else (*envs.envs, single):
        edit(env.physics.model)
    assert (envs.render(24, 24)[1] != before).any()
    np.testing.assert_array_equal(envs.render(24, 24)[1], single.physics.render(24, 24))

"""Compiled hooks give the plain ones' very bits and types, whatever is changed under them."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from helpers import random_actions

from mj_control import suite
from mj_control.mujoco.source import shared_textures
from mj_control.suite import dog, fish, walker
from mj_control.utils import rewards, vectors


def load_pair(task, **options):
    """Returns an environment that compiles after its first step, and one that never does."""
    with shared_textures():
        quick, plain = (suite.load(*task, seed=0, environment_kwargs=options) for _ in range(2))
    quick._compiled.patience, plain._compiled.patience = 1, np.inf
    return quick, plain


def described(time_step):
    step_type, reward, discount, observation = time_step
    values = {"reward": reward, "discount": discount, **observation}
    return step_type, type(observation), [(k, type(v), np.shape(v), np.float64(v).tobytes()) for k, v in values.items()]


def assert_same_steps(quick, plain, steps=4):
    ours, theirs = ([env.step(action) for action in random_actions(env, steps)] for env in (quick, plain))
    assert list(map(described, ours)) == list(map(described, theirs))  # afterwards, so none is a view
    return ours


def takes_the_short_way(env):
    compiled = env._compiled.code
    return bool(compiled and compiled(env.task, env.physics, env.loop_settings().flat_observation))


@pytest.mark.parametrize("task", suite.tasks_tagged(None, extras=True), ids="-".join)
def test_every_task_in_episodes_and_at_states_far_from_them(task):
    quick, plain = load_pair(task, step_limit=12)
    time_steps = assert_same_steps(quick, plain, 30)
    arrays = [value for each in time_steps for value in each.observation.values() if isinstance(value, np.ndarray)]
    assert takes_the_short_way(quick) and all(array.flags.writeable and array.flags.c_contiguous for array in arrays)
    # No physics is needed to tell formulas apart, and these values reach every branch.
    generator, data = np.random.RandomState(0), quick.physics.data
    names = ["qpos", "qvel", "ctrl", "xpos", "xmat", "geom_xpos", "site_xpos", "sensordata", "subtree_angmom"]
    for scale in np.geomspace(1e-3, 10, 40):
        for array in (getattr(data, name) for name in names):
            array[:] = scale * generator.uniform(-0.09 if array is data.sensordata else -1, 2, array.shape)
        reward, observation = quick._compiled.code(quick.task, quick.physics, False)
        expected = quick.task.get_reward(quick.physics), 0, quick.task.get_observation(quick.physics)
        assert described((0, reward, 0, observation)) == described((0, *expected))


def test_flat_observations_and_a_true_ending():
    quick, plain = load_pair(("lqr", "lqr_2_1"), flat_observation=True)
    assert_same_steps(quick, plain)
    assert takes_the_short_way(quick)
    for env in (quick, plain):
        env.physics.reset()
    assert described(last := quick.step([0])) == described(plain.step([0])) and last.last() and last.discount == 0


def doubled(function):
    return lambda *args, **kwargs: 2 * function(*args, **kwargs)


WALKER, DOG, CARTPOLE = ("walker", "walk"), ("dog", "run"), ("cartpole", "balance_sparse")
LONG_TAILED = (0.0, 0.0), 0.0, "long_tail", 0.5
CHANGES = {
    "an attribute": (WALKER, lambda env, patch: setattr(env.task, "_move_speed", 0)),
    "an array in place": (DOG, lambda env, patch: env.task._stand_height.__imul__(3)),
    "another array": (DOG, lambda env, patch: setattr(env.task, "_stand_height", np.ones(2))),
    "a module's constant": (WALKER, lambda env, patch: patch(walker, "_STAND_HEIGHT", 5.0)),
    "a module's list": (("fish", "swim"), lambda env, patch: patch(fish, "_JOINTS", ["tail1", "tail2"])),
    "a class's constant": (CARTPOLE, lambda env, patch: patch(type(env.task), "_CART_RANGE", (1, 2))),
    "a helper": (WALKER, lambda env, patch: patch(rewards, "tolerance", lambda *_, **__: 0.25)),
    "a helper's defaults": (
        ("fish", "upright"),
        lambda env, patch: patch(rewards.tolerance, "__defaults__", LONG_TAILED),
    ),
    "a helper's helper": (WALKER, lambda env, patch: patch(rewards, "_sigmoids", lambda x, *_: 0 * x + 0.25)),
    "a helper's code": (WALKER, lambda env, patch: patch(vectors.component, "__code__", (lambda v, i: 9.0).__code__)),
    "a method's code": (
        WALKER,
        lambda env, patch: patch(walker.Physics.torso_height, "__code__", (lambda _: 0.5).__code__),
    ),
    "a keyword's default": (DOG, lambda env, patch: patch(vectors.in_frame, "__kwdefaults__", {"origin": np.ones(3)})),
    "a method": (WALKER, lambda env, patch: patch(walker.Physics, "torso_height", lambda _: 0.5)),
    "a base's method": (DOG, lambda env, patch: patch(dog.Stand, "get_reward_factors", lambda *_: np.ones(6))),
    "an instance's hook": (WALKER, lambda env, patch: setattr(env.task, "get_reward", doubled(env.task.get_reward))),
    "an instance's quantity": (WALKER, lambda env, patch: setattr(env.physics, "torso_height", lambda: 0.5)),
    "the model": (("reacher", "hard"), lambda env, patch: env.physics.named.model.geom_size.__setitem__("target", 9)),
    "another model": (WALKER, lambda env, patch: env.physics.reload_from_xml_string(*walker.get_model_and_assets())),
    "the loop": (WALKER, lambda env, patch: setattr(env, "_flat_observation", True)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_in_mid_episode_holds_from_the_next_step(change, monkeypatch):
    task, apply = CHANGES[change]
    (quick, plain), unchanged = load_pair(task), load_pair(task)[1]
    assert_same_steps(quick, plain)
    without = assert_same_steps(unchanged, copy.deepcopy(unchanged)) and unchanged.step(random_actions(plain, 1)[0])
    assert takes_the_short_way(quick)
    for env in (quick, plain):
        apply(env, monkeypatch.setattr)
    assert described(assert_same_steps(quick, plain, 8)[0]) != described(without)


def test_a_patch_that_takes_anothers_place_and_a_size_that_makes_no_sense():
    quick, plain = load_pair(("reacher", "easy"))
    quick.task.note = "unread"
    assert_same_steps(quick, plain)
    del quick.task.note
    quick.task.get_reward = lambda physics: 42.0
    assert quick.step([0, 0]).reward == 42
    del quick.task.get_reward
    assert takes_the_short_way(quick)
    quick.physics.named.model.geom_size["target", 0] = -1
    with pytest.raises(ValueError, match="lower bound"):
        quick.step([0, 0])


def test_colours_by_reward_are_not_compiled_away():
    quick, plain = load_pair(WALKER)
    assert_same_steps(quick, plain)
    quick.task.visualize_reward = plain.task.visualize_reward = True
    assert_same_steps(quick, plain, 8)
    np.testing.assert_array_equal(quick.physics.model.mat_rgba, plain.physics.model.mat_rgba)


def test_a_users_function_is_never_traced(monkeypatch):
    seen, tolerance = [], rewards.tolerance
    monkeypatch.setattr(
        rewards, "tolerance", lambda x, *args, **kwargs: seen.append(x) or tolerance(x, *args, **kwargs)
    )
    quick, _ = load_pair(("cheetah", "run"))
    for action in random_actions(quick, 9):
        quick.step(action)
    assert [type(x) for x in seen] == [np.float64] * 8


def test_copies_go_their_own_way_and_nothing_is_kept_alive(monkeypatch):
    monkeypatch.setattr("mj_control.rl.environment.STEPS_BEFORE_COMPILING", 1)
    quick, plain = load_pair(WALKER)
    assert_same_steps(quick, plain)
    for twin in (copy.deepcopy(quick), pickle.loads(pickle.dumps(quick))):
        assert_same_steps(twin, copy.deepcopy(plain), 6)
        assert takes_the_short_way(twin)
    gc.disable()
    try:
        compiled = weakref.ref(quick._compiled.code)
        del quick
        assert compiled() is None
    finally:
        gc.enable()

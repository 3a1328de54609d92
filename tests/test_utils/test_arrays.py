"""The domains' lines run on another library's arrays, as they will when they are traced."""

import inspect

import numpy as np
import pytest
from foreign_arrays import Foreign, assert_same, foreign_twins
from helpers import every_task, random_actions

from mj_control import suite
from mj_control.suite import base
from mj_control.utils import arrays, rewards, vectors


def quantities(physics):
    """Yields the name and value of each of a domain's methods that needs no argument, and no part that is missing."""
    for name, method in inspect.getmembers(type(physics), inspect.isfunction):
        is_domains = method.__module__.startswith("mj_control.suite.") and not name.startswith("__")
        if is_domains and len(inspect.signature(method).parameters) == 1:
            try:
                yield name, method(physics)
            except KeyError:
                assert "ball" in name or "target" in name


@every_task
def test_a_task_runs_on_foreign_arrays(task):
    env = suite.load(*task, seed=0)
    for action in random_actions(env, 4):
        env.step(action)
    foreign_task, foreign_physics = foreign_twins(env.task, env.physics)
    assert_same(dict(quantities(foreign_physics)), dict(quantities(env.physics)))
    for hook in ("get_observation", "get_reward_terms", "get_reward"):
        assert_same(getattr(foreign_task, hook)(foreign_physics), getattr(env.task, hook)(env.physics))
    termination = foreign_task.get_termination(foreign_physics)
    assert np.isnan(termination.hidden) if task[0] == "lqr" else termination is None


@pytest.mark.parametrize("misuse", [np.log1p, np.asarray, np.sum, bool, float, lambda x: np.where(x > 0, 1, 0)])
def test_the_foreign_array_refuses_numpy(misuse):
    with pytest.raises(TypeError):
        misuse(Foreign(1.0))


@pytest.mark.parametrize("sigmoid", rewards._SIGMOIDS)
@pytest.mark.parametrize("foreign", range(4), ids=["x", "lower", "upper", "margin"])
def test_any_argument_of_tolerance_may_be_foreign(sigmoid, foreign):
    for arguments in ([3.0, -1.0, 2.0, 4.0], [3.0, -1.0, 2.0, 0.0], [-3.0, -np.inf, np.inf, 1.0], [0.0, 1.0, 1.0, 2.0]):
        x, lower, upper, margin = arguments
        expected = rewards.tolerance(x, (lower, upper), margin, sigmoid)
        x, lower, upper, margin = (Foreign(value) if i == foreign else value for i, value in enumerate(arguments))
        assert_same(rewards.tolerance(x, (lower, upper), margin, sigmoid), expected)


@pytest.mark.parametrize("rows", [(), (4,)])
def test_vectors_may_be_foreign_with_or_without_rows(rows):
    a, b, frame = (np.random.RandomState(seed).randn(*rows, size) for seed, size in enumerate([3, 3, 9]))
    for function in (vectors.norm, vectors.mean, vectors.product, vectors.smallest, vectors.largest, rewards.effort):
        assert_same(function(Foreign(a)), function(a))
    for function in (vectors.cross, vectors.join, arrays.minimum, arrays.maximum):
        assert_same(function(a, Foreign(b)), function(a, b))
    assert_same(vectors.in_frame(frame, Foreign(a)), vectors.in_frame(frame, a))
    assert_same(vectors.stack(1.0, Foreign(a[..., 0])), vectors.stack(np.ones(rows), a[..., 0]))


def test_terminate_if_branches_only_on_one_known_value():
    for true, false in [(True, False), (np.True_, np.False_), (np.array(True), np.array(False))]:
        assert (base.terminate_if(true, 0.5), base.terminate_if(false)) == (0.5, None)
    np.testing.assert_array_equal(base.terminate_if(np.array([True, False])), [0, np.nan])
    assert_same(base.terminate_if(Foreign(True), 0.5), 0.5)


def test_what_only_resembles_numpy_is_not_foreign():
    qpos = suite.load("acrobot", "swingup").physics.named.data.qpos
    qpos[:] = 3, 4
    assert vectors.components(qpos) == [3, 4] and vectors.norm(qpos) == 5
    assert vectors.join(qpos, [5], np.ones(1, np.float32)).tolist() == [3, 4, 5, 1]
    assert type(vectors.stack(np.float32(1), 2)) is np.ndarray

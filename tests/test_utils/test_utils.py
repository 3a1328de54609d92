import io
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from mj_control import mujoco
from mj_control.suite.utils import randomizers
from mj_control.utils import containers, rewards, vectors, xml_tools
from mj_control.utils.workers import Workers

SIGMOIDS = ["gaussian", "hyperbolic", "long_tail", "reciprocal", "cosine", "linear", "quadratic", "tanh_squared"]
BOUNDS = [(0.0, 0.0), (-1.0, 2.0), (0.5, np.inf), (-np.inf, 1.0), (-np.inf, np.inf)]
POINTS = np.concatenate([np.random.RandomState(0).normal(0, 3, 300), [-1.0, 0.0, 0.5, 2.0, np.nan]])


@pytest.mark.parametrize("sigmoid", SIGMOIDS)
@given(margin=st.floats(0.01, 100), value=st.floats(0.001, 0.999))
@settings(derandomize=True, max_examples=25, deadline=None, database=None)
def test_tolerance_is_1_inside_and_the_given_value_at_the_margin(sigmoid, margin, value):
    x = np.array([-1 - margin, -1, 0.3, 2, 2 + margin])
    np.testing.assert_allclose(
        rewards.tolerance(x, (-1, 2), margin, sigmoid, value), [value, 1, 1, 1, value], rtol=1e-8
    )


@pytest.mark.parametrize("sigmoid", SIGMOIDS)
def test_tolerance_has_the_same_bits_for_scalars_arrays_and_array_bounds(sigmoid):
    for bounds in BOUNDS:
        margins = np.resize([0.0, 1.5, 4.0], POINTS.shape)
        scalars = [rewards.tolerance(x, bounds, margin, sigmoid) for x, margin in zip(POINTS, margins, strict=True)]
        assert {type(value) for value in scalars} == {float}
        np.testing.assert_array_equal(rewards.tolerance(POINTS[1::3], bounds, 1.5, sigmoid), scalars[1::3])
        array_bounds = [np.full(POINTS.shape, bound) for bound in bounds]
        np.testing.assert_array_equal(rewards.tolerance(POINTS, array_bounds, margins, sigmoid), scalars)


@pytest.mark.parametrize("sigmoid", SIGMOIDS)
def test_tolerance_equals_the_reference(reference, sigmoid):
    from dm_control.utils import rewards as theirs

    for bounds in BOUNDS:
        for margin in (0, 2):
            arguments = POINTS, bounds, margin, sigmoid, 0.3
            np.testing.assert_allclose(rewards.tolerance(*arguments), theirs.tolerance(*arguments), rtol=0, atol=1e-14)
    np.testing.assert_allclose(
        rewards._sigmoids(POINTS, 0.2, sigmoid), theirs._sigmoids(POINTS, 0.2, sigmoid), atol=1e-14
    )


def test_tolerance_types():
    assert type(rewards.tolerance(np.float32(3), margin=1)) is float
    assert type(rewards.tolerance(np.array(3.0), margin=1)) is np.ndarray
    assert rewards.tolerance(np.zeros((2, 3))).shape == (2, 3)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"bounds": (1, 0)}, ValueError, "lower bound"),
        ({"margin": -1}, ValueError, "negative"),
        ({"margin": 1, "value_at_margin": 0}, ValueError, "above 0"),
        ({"margin": 1, "sigmoid": "linear", "value_at_margin": 1}, ValueError, "below 1"),
        ({"margin": 1, "sigmoid": "gauss"}, ValueError, "Did you mean 'gaussian'"),
        ({"x": [0.0]}, TypeError, "not a list"),
    ],
    ids=str,
)
def test_tolerance_refuses(arguments, error, message):
    with pytest.raises(error, match=message):
        rewards.tolerance(**{"x": 0.0, **arguments})


def test_vectors_agree_with_numpy_and_rows_with_singles():
    random = np.random.RandomState(0)
    long, a, b, frames = random.randn(5, 40), random.randn(5, 3), random.randn(5, 3), random.randn(5, 9)
    for function, arguments, expected in [
        (vectors.norm, [long], np.linalg.norm(long, axis=1)),
        (vectors.mean, [long], long.mean(axis=1)),
        (vectors.product, [a], a.prod(axis=1)),
        (vectors.smallest, [long], long.min(axis=1)),
        (vectors.largest, [long], long.max(axis=1)),
        (vectors.cross, [a, b], np.cross(a, b)),
        (vectors.in_frame, [frames, a], np.einsum("ni,nij->nj", a, frames.reshape(5, 3, 3))),
        (rewards.effort, [long], (4 + np.maximum(0, 1 - long**2).mean(axis=1)) / 5),
    ]:
        np.testing.assert_allclose(function(*arguments), expected, atol=1e-14)
        np.testing.assert_array_equal(function(*arguments), [function(*row) for row in zip(*arguments, strict=True)])


def test_randomizer_on_every_kind_of_joint(reference):
    from dm_control import mujoco as their_mujoco
    from dm_control.suite.utils import randomizers as theirs

    joints = ['type="free"', 'type="ball"', 'type="ball" range="0 40"', 'type="slide"', 'type="slide" range="1 2"', ""]
    bodies = "".join(f'<body><joint name="j{i}" {joint}/><geom size="1"/></body>' for i, joint in enumerate(joints))
    positions = []
    for engine, module in ((mujoco, randomizers), (their_mujoco, theirs)):
        physics = engine.Physics.from_xml_string(f"<mujoco><worldbody>{bodies}</worldbody></mujoco>")
        module.randomize_limited_and_rotational_joints(physics, np.random.RandomState(1))
        positions.append(physics.position())
    np.testing.assert_array_equal(*positions)


def test_tagged_tasks():
    tasks = containers.TaggedTasks()
    tasks.add("b", "a")(min)
    tasks.add("a")(max)
    assert (list(tasks), tasks.tags()) == (["min", "max"], ["b", "a"])
    assert (tasks.tagged("a"), tasks.tagged("a", "b")) == ({"min": min, "max": max}, {"min": min})
    assert tasks.tagged() == tasks.tagged("c") == {}
    with pytest.raises(ValueError, match="exists already"):
        tasks.add()(min)
    tasks.allow_overriding_keys = True
    assert tasks.add()(min) is min


def test_xml_tools():
    root = xml_tools.parse(io.BytesIO(b'<a>\n  <b name="one"/>\n</a>')).getroot()
    element = xml_tools.find_element(root, "b", "one")
    assert xml_tools.nested_element(element, 2) is element
    assert etree.tostring(root) == b'<a><b name="one"><b name="one"><b name="one"/></b></b></a>'
    with pytest.raises(ValueError, match="Did you mean 'one'"):
        xml_tools.find_element(root, "b", "on")


def test_workers_run_at_the_same_time_and_pass_on_failures():
    workers, meeting = Workers(3), threading.Barrier(3, timeout=20)
    results = workers.map(lambda worker, item: (meeting.wait(), worker, item)[1:], "abc")
    assert sorted(worker for worker, _ in results) == [0, 1, 2]
    assert [item for _, item in results] == ["a", "b", "c"]
    with pytest.raises(ZeroDivisionError):
        workers.map(lambda _, item: 1 / item, [1, 2, 0, 3])

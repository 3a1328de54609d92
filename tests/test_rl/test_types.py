"""What users are handed has the type that dm_control gives it, and not just the value."""

import numpy as np
import pytest
from helpers import every_task_when_thorough, random_actions

from mj_control import suite
from mj_control.utils import rewards, vectors

SIGMOIDS = ("gaussian", "hyperbolic", "long_tail", "reciprocal", "cosine", "linear", "quadratic", "tanh_squared")
# For the quantities that need any, by the names of their parameters.
ARGUMENTS = {
    "joint_names": (["arm_root", "arm_wrist"],),
    "body_names": ("hand", ["hand", "finger"]),
    "site1": ("grasp",),
    "site2": ("pinch",),
}
# Where the reference gives a float, these give NumPy's, which is one too: programs may call its methods since 0.1.
WITH_NUMPY_REWARDS = [("ball_in_cup", "catch"), ("manipulator", "bring_peg"), ("manipulator", "insert_peg")]


def kind(value):
    """Returns all that there is to a value's type, down to the entries of containers."""
    if isinstance(value, dict):
        return type(value), [(key, kind(entry)) for key, entry in value.items()]
    if isinstance(value, tuple | list):
        return type(value), [kind(entry) for entry in value]
    bounds = [kind(getattr(value, name)) for name in ("minimum", "maximum") if hasattr(value, name)]
    return type(value), getattr(value, "dtype", None), getattr(value, "shape", None), bounds


def assert_same(ours, theirs, what):
    assert kind(ours) == kind(theirs), what


def calls_of_quantities(physics):
    for name, method in vars(type(physics)).items():
        if not name.startswith("_"):
            required = method.__code__.co_varnames[1 : method.__code__.co_argcount - len(method.__defaults__ or ())]
            yield from ((name, arguments) for arguments in zip(*map(ARGUMENTS.get, required), strict=True))
            if not required:
                yield name, ()
    for name in ("time", "timestep", "position", "velocity", "activation", "control", "state", "get_state"):
        yield name, ()


@every_task_when_thorough
def test_types_of_a_task(reference, task):
    ours, theirs = (library.load(*task, {"random": 0}) for library in (suite, reference))
    for name in ("action_spec", "observation_spec", "reward_spec", "discount_spec", "control_timestep"):
        assert_same(getattr(ours, name)(), getattr(theirs, name)(), name)

    ours._step_limit = theirs._step_limit = 4
    for action in random_actions(ours, 5):
        mine, expected = ours.step(action), theirs.step(action)
        if task in WITH_NUMPY_REWARDS and not expected.first():
            assert type(expected.reward) is float
            expected = expected._replace(reward=np.float64(expected.reward))
        assert_same(mine, expected, "time step")
        for name, arguments in calls_of_quantities(theirs.physics):
            try:
                wanted = getattr(theirs.physics, name)(*arguments)
            except (KeyError, IndexError):  # it is of a ball or a sensor that only other tasks of the domain have
                assert task[0] in ("dog", "quadruped")
            else:
                wanted = np.float64(wanted) if name == "in_target" else wanted
                assert_same(getattr(ours.physics, name)(*arguments), wanted, name)
    assert mine.last()
    assert {name for name in dir(theirs.task) if not name.startswith("_")} <= set(dir(ours.task))
    for name in ("get_evaluation", "get_reward_factors", "get_observation_components"):
        if hasattr(theirs.task, name):
            assert_same(*(getattr(env.task, name)(env.physics) for env in (ours, theirs)), name)


@pytest.mark.parametrize("sigmoid", SIGMOIDS)
def test_types_of_tolerance(reference, sigmoid):
    from dm_control.utils import rewards as theirs

    for number in (0, 1, 30):  # within the bounds, within the margin, and beyond it
        values = [cast(number) for cast in (int, float, np.float32, np.float64, np.int64)]
        values += [np.full(shape, number, dtype) for shape in ((), (2,), (2, 3)) for dtype in ("f4", "f8", "i8")]
        for x in values:
            for margin in (0, 1, 1.0, np.float64(1)):
                results = (module.tolerance(x, (0, 0.5), margin, sigmoid) for module in (rewards, theirs))
                assert_same(*results, (x, margin))


def test_largest_magnitude_of_one_vector_and_of_rows():
    rows = np.array([[1.0, -3.0, 2.0], [0.5, 0.25, -0.125]])
    assert vectors.largest_magnitude(rows).tolist() == [vectors.largest_magnitude(row) for row in rows] == [3.0, 0.5]

"""Drawing start states."""

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from mj_control.mujoco import fields
from mj_control.mujoco.physics import Physics
from mj_control.utils.arrays import Array

MAX_ATTEMPTS = 10_000


def randomize_limited_and_rotational_joints(physics: Physics, random: Any = None) -> None:
    """Draws a position for each joint that is limited or turns. Unlimited slides and free joints' positions stay.

    It writes only `qpos`. Without a generator, it uses NumPy's global one.
    """
    random = random or np.random
    model, qpos = physics.model, physics.data.qpos
    columns = model.jnt_type, model.jnt_qposadr, model.jnt_limited, model.jnt_range
    for kind, address, limited, (low, high) in zip(*(column.tolist() for column in columns), strict=True):
        if kind == fields.FREE:
            # Not uniform over orientations, since no component is negative; but published scores rest on it.
            qpos[address + 3 : address + 7] = unit(random.rand(4))
        elif kind == fields.BALL:
            qpos[address : address + 4] = random_limited_quaternion(random, high) if limited else unit(random.randn(4))
        elif limited:
            qpos[address] = random.uniform(low, high)
        elif kind == fields.HINGE:
            qpos[address] = random.uniform(-np.pi, np.pi)


def random_limited_quaternion(random: Any, limit: float) -> Array:
    """Returns a turn by at most `limit` radians about a random axis."""
    axis = unit(random.randn(3))
    quaternion = np.empty(4)
    mujoco.mju_axisAngle2Quat(quaternion, axis, random.rand() * limit)
    return quaternion


def unit(vector: Array) -> Array:
    """Returns the vector scaled to length 1."""
    return vector / np.sqrt(vector.dot(vector))


def heading_quaternion(angle: float) -> tuple[float, ...]:
    """Returns a turn about the vertical."""
    return np.cos(angle / 2), 0.0, 0.0, np.sin(angle / 2)


def attempts(goal: str, max_attempts: int = MAX_ATTEMPTS) -> Iterator[int]:
    """Counts the rounds of a search, and raises a RuntimeError if the loop is never left."""
    yield from range(max_attempts)
    raise RuntimeError(f"Could not find {goal} in {max_attempts} attempts. Check that the model allows one.")


def until_contact_free(physics: Physics, max_attempts: int = MAX_ATTEMPTS) -> Iterator[int]:
    """Repeats the body of a `for` loop, which draws a pose, until nothing touches."""
    for attempt in attempts("a start with no contact", max_attempts):
        yield attempt
        physics.after_reset()
        if physics.data.ncon == 0:
            return

"""What the extra tasks share: a longer floor, two quantities of planar figures, and the shapes of their rewards."""

import numpy as np
from lxml import etree

from mj_control import mujoco
from mj_control.suite import common
from mj_control.suite.base import Terms
from mj_control.utils import rewards, xml_tools
from mj_control.utils.vectors import Scalar

FORWARD, BACKWARD = 1, -1


def with_longer_floor(filename: str, floor: str) -> common.ModelAndAssets:
    """Returns one of the suite's models with its floor twice as long. Only pictures show it: planes have no end."""
    mjcf = etree.fromstring(common.read_model(filename))
    plane = xml_tools.find_element(mjcf, "geom", floor)
    length, *others = map(float, plane.get("size").split())
    plane.set("size", xml_tools.numbers(2 * length, *others))
    return etree.tostring(mjcf), common.ASSETS


def height(physics: mujoco.Physics, *bodies: str) -> Scalar:
    """The mean height of these bodies above the floor."""
    return sum(physics.named.data.xpos[body, "z"] for body in bodies) / len(bodies)


def angular_momentum(physics: mujoco.Physics) -> Scalar:
    """The whole figure's, in kg m^2/s, positive when it pitches forward.

    MuJoCo works it out along with the sensor of speed. A sensor of its own would change `sensordata`.
    """
    return physics.named.data.subtree_angmom["torso", "y"]


def ramp(x: Scalar, goal: float, start: float = 0) -> Scalar:
    """Rises in a straight line from 0 at `start` to 1 at `goal`, and stays there."""
    return rewards.tolerance(x, (goal, np.inf), goal - start, "linear", value_at_margin=0)


def above(x: Scalar, goal: float) -> Scalar:
    """1 from `goal` up, falling along a bell curve to 0.1 at half of it."""
    return rewards.tolerance(x, (goal, np.inf), goal / 2)


def below(x: Scalar, goal: float) -> Scalar:
    """1 up to `goal`, falling along a bell curve to 0.1 at half as much again."""
    return rewards.tolerance(x, (-np.inf, goal), goal / 2)


def weighted_mean(terms: Terms, **weights: float) -> Scalar:
    # Not `sum`, which rounds floats more carefully than it does arrays.
    total = 0.0
    for name, weight in weights.items():
        total = total + weight * terms[name]
    return total / sum(weights.values())

"""Poles hinged on a cart, which is pushed along a rail."""

from collections import OrderedDict

import numpy as np
from lxml import etree

from mj_control import mujoco
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.utils import arrays, containers, rewards, vectors, xml_tools
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Array, Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 10  # s
_POLES = mujoco.index.rows_from(2)  # the bodies after the world and the cart


def get_model_and_assets(num_poles: int = 1) -> common.ModelAndAssets:
    return _make_model(num_poles), common.ASSETS


def _make_model(n_poles: int) -> bytes:
    if n_poles < 1:
        raise ValueError(f"A cart needs at least one pole, but {n_poles} were asked for.")
    xml_tools.require_depth("poles", n_poles)
    text = common.read_model("cartpole.xml")
    if n_poles == 1:
        return text
    mjcf = etree.fromstring(text)
    pole = xml_tools.find_element(mjcf, "body", "pole_1")
    for number in range(2, n_poles + 1):
        pole = etree.SubElement(pole, "body", name=f"pole_{number}", pos="0 0 1")
        etree.SubElement(pole, "joint", name=f"hinge_{number}")
        etree.SubElement(pole, "geom", name=f"pole_{number}")
    # Make room for the longer chain.
    xml_tools.find_element(mjcf, "geom", "floor").set("pos", xml_tools.numbers(0, 0, 1 - n_poles - 0.05))
    xml_tools.find_element(mjcf, "camera", "fixed").set("pos", xml_tools.numbers(0, -1 - 2 * n_poles, 1))
    xml_tools.find_element(mjcf, "camera", "lookatcart").set("pos", xml_tools.numbers(0, -2 * n_poles, 2))
    return etree.tostring(mjcf)


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs, num_poles: int = 1) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets(num_poles))
    return base.make_environment(physics, task, time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def balance(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Keep a pole upright that starts near the top."""
    return _environment(Balance(swing_up=False, sparse=False, random=random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def balance_sparse(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Balance, with a reward only while the pole is up and the cart is central."""
    return _environment(Balance(swing_up=False, sparse=True, random=random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def swingup(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Swing a hanging pole up and balance it."""
    return _environment(Balance(swing_up=True, sparse=False, random=random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def swingup_sparse(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Swing up, with a reward only while the pole is up and the cart is central."""
    return _environment(Balance(swing_up=True, sparse=True, random=random), time_limit, environment_kwargs)


@SUITE.add()
def two_poles(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Swing up a chain of two poles."""
    return _environment(Balance(swing_up=True, sparse=False, random=random), time_limit, environment_kwargs, 2)


@SUITE.add()
def three_poles(
    time_limit: float = _DEFAULT_TIME_LIMIT,
    random: Seed = None,
    num_poles: int = 3,
    sparse: bool = False,
    environment_kwargs: Kwargs = None,
) -> Environment:
    """Swing up a chain of three poles."""
    return _environment(Balance(swing_up=True, sparse=sparse, random=random), time_limit, environment_kwargs, num_poles)


@batched
class Physics(mujoco.Physics):
    def cart_position(self) -> Scalar:
        return vectors.component(self.named.data.qpos["slider"], 0)

    def angular_vel(self) -> Array:
        """The speed of each hinge."""
        return self.data.qvel[..., 1:]

    def pole_angle_cosine(self) -> Array:
        """For each pole, from 1 when upright to -1 when hanging."""
        return self.named.data.xmat[_POLES, "zz"]

    def bounded_position(self) -> Array:
        """The cart's position, then the cosine and sine of each pole's angle."""
        angles = vectors.merge_last_axes(self.named.data.xmat[_POLES, ("zz", "xz")])
        return vectors.join(vectors.stack(self.cart_position()), angles)


@batched
class Balance(base.SparseOrDenseTask):
    # The sparse reward is given within these.
    _CART_RANGE = (-0.25, 0.25)  # m
    _ANGLE_COSINE_RANGE = (0.995, 1)

    def __init__(self, swing_up: bool, sparse: bool, random: Seed = None) -> None:
        self._swing_up = swing_up  # first, since the fingerprint follows the order of the attributes
        super().__init__(sparse, random)

    def initialize_episode(self, physics: Physics) -> None:
        qpos, random, num_poles = physics.named.data.qpos, self.random, physics.model.nv - 1
        if self._swing_up:
            qpos["slider"] = 0.01 * random.randn()
            qpos["hinge_1"] = np.pi + 0.01 * random.randn()
            qpos[2:] = 0.1 * random.randn(num_poles - 1)
        else:
            qpos["slider"] = random.uniform(-0.1, 0.1)
            qpos[1:] = random.uniform(-0.034, 0.034, num_poles)
        physics.data.qvel[:] = 0.01 * random.randn(num_poles + 1)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return OrderedDict(position=physics.bounded_position(), velocity=physics.velocity())

    def _reward_terms(self, physics: Physics, sparse: bool) -> Terms:
        cart, cosines = physics.cart_position(), physics.pole_angle_cosine()
        if sparse:
            return {
                "centered": rewards.tolerance(cart, self._CART_RANGE),
                "upright": arrays.as_numpy(vectors.product(rewards.tolerance(cosines, self._ANGLE_COSINE_RANGE))),
            }
        centered = rewards.tolerance(cart, margin=2)
        return {
            "upright": (vectors.mean(cosines) + 1) / 2,
            "small_control": rewards.effort(physics.control()),
            "slow": (1 + vectors.smallest(rewards.tolerance(physics.angular_vel(), margin=5))) / 2,
            "centered": (1 + centered) / 2,
        }

"""A chain of masses on springs: linear dynamics and a quadratic cost, so the best policy is known."""

import functools
from collections import OrderedDict

import numpy as np
from lxml import etree

from mj_control import mujoco
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.utils import arrays, containers, vectors, xml_tools
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = float("inf")
_CONTROL_COST_COEF = 0.1


def get_model_and_assets(n_bodies: int, n_actuators: int, random: np.random.RandomState) -> common.ModelAndAssets:
    """Returns a chain whose springs are drawn from `random`, with motors on its first `n_actuators` joints."""
    return _make_model(n_bodies, n_actuators, random), common.ASSETS


def _make_model(
    n_bodies: int,
    n_actuators: int,
    random: np.random.RandomState,
    stiffness_range: tuple[float, float] = (15, 25),
    damping_range: tuple[float, float] = (0, 0),
) -> bytes:
    if not 1 <= n_actuators <= n_bodies:
        raise ValueError(f"n_actuators must be from 1 to n_bodies, but they are {n_actuators} and {n_bodies}.")
    mjcf = etree.fromstring(common.read_model("lqr.xml"))
    parent = mjcf.find("worldbody")
    for index in range(n_bodies):
        parent.append(_make_body(index, stiffness_range, damping_range, random))
        parent = parent[-1]
    xml_tools.find_element(mjcf, "body", "body_0").set("pos", "0.25 0 0.1")

    actuators, tendons = etree.SubElement(mjcf, "actuator"), etree.SubElement(mjcf, "tendon")
    for index in range(n_actuators):
        etree.SubElement(actuators, "motor", name=f"motor_{index}", joint=f"joint_{index}")
    for index in range(n_bodies - 1):  # these only draw the links
        tendon = etree.SubElement(tendons, "spatial", name=f"tendon_{index}")
        etree.SubElement(tendon, "site", site=f"site_{index}")
        etree.SubElement(tendon, "site", site=f"site_{index + 1}")
    return etree.tostring(mjcf)


def _make_body(
    body_id: int,
    stiffness_range: tuple[float, float],
    damping_range: tuple[float, float],
    random: np.random.RandomState,
) -> xml_tools.Element:
    stiffness = xml_tools.numbers(random.uniform(*stiffness_range))
    damping = xml_tools.numbers(random.uniform(*damping_range))
    body = etree.Element("body", name=f"body_{body_id}", pos="0.25 0 0")
    etree.SubElement(body, "joint", name=f"joint_{body_id}", stiffness=stiffness, damping=damping)
    etree.SubElement(body, "geom", name=f"geom_{body_id}")
    etree.SubElement(body, "site", name=f"site_{body_id}")
    return body


def _make_lqr(
    n_bodies: int,
    n_actuators: int,
    control_cost_coef: float,
    time_limit: float,
    random: Seed,
    environment_kwargs: Kwargs,
) -> Environment:
    task = LQRLevel(control_cost_coef, random)
    physics = Physics.from_xml_string(*get_model_and_assets(n_bodies, n_actuators, task.random))
    env = base.make_environment(physics, task, time_limit, environment_kwargs)
    this_chain = functools.partial(_make_lqr, n_bodies, n_actuators, control_cost_coef, time_limit)
    env.set_origin(rebuild=functools.partial(base.rebuilt, this_chain, {"environment_kwargs": environment_kwargs}))
    return env


@SUITE.add()
def lqr_2_1(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Bring two masses to rest with one motor."""
    return _make_lqr(2, 1, _CONTROL_COST_COEF, time_limit, random, environment_kwargs)


@SUITE.add()
def lqr_6_2(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Bring six masses to rest with two motors."""
    return _make_lqr(6, 2, _CONTROL_COST_COEF, time_limit, random, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    def state_norm(self) -> Scalar:
        return vectors.norm(self.state())


@batched
class LQRLevel(base.Task):
    _TERMINAL_TOL = 1e-6  # the episode ends when the state is this near to rest

    def __init__(self, control_cost_coef: float, random: Seed = None) -> None:
        if not control_cost_coef > 0:
            raise ValueError(f"control_cost_coef must be positive, but it is {control_cost_coef}.")
        super().__init__(random)
        self._control_cost_coef = control_cost_coef

    @property
    def control_cost_coef(self) -> float:
        return self._control_cost_coef

    def initialize_episode(self, physics: Physics) -> None:
        direction = self.random.randn(physics.model.nq)
        physics.data.qpos[:] = np.sqrt(2) * direction / np.linalg.norm(direction)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return OrderedDict(position=physics.position(), velocity=physics.velocity())

    def get_reward_terms(self, physics: Physics) -> Terms:
        return {
            "state_cost": vectors.squared_norm(physics.position()) / 2,
            "control_cost": vectors.squared_norm(physics.control()) / 2 * self._control_cost_coef,
        }

    def get_reward(self, physics: Physics) -> Scalar:
        """1 - `state_cost` - `control_cost`"""
        terms = self.get_reward_terms(physics)
        return arrays.as_numpy(1 - (terms["state_cost"] + terms["control_cost"]))

    def get_evaluation(self, physics: Physics) -> Scalar:
        """1 if the chain is nearly at rest, else 0."""
        return arrays.indicator(physics.state_norm() <= 0.01)

    def get_termination(self, physics: Physics) -> Scalar:
        return base.terminate_if(physics.state_norm() < self._TERMINAL_TOL)

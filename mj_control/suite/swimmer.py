"""A snake of any length that swims in a plane."""

import functools
from collections import OrderedDict

import numpy as np
from lxml import etree

from mj_control import mujoco
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.suite.utils import randomizers
from mj_control.utils import containers, rewards, vectors, xml_tools
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Array, Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 30  # s
_CONTROL_TIMESTEP = 0.03  # s


def get_model_and_assets(n_joints: int) -> common.ModelAndAssets:
    """`n_joints` is dm_control's name for the number of links, head included."""
    return _make_model(n_joints), common.ASSETS


def _make_model(n_bodies: int) -> bytes:
    if n_bodies < 3:
        raise ValueError(f"A swimmer needs at least 3 links, but {n_bodies} were asked for.")
    xml_tools.require_depth("links", n_bodies)
    mjcf = etree.fromstring(common.read_model("swimmer.xml"))
    link = xml_tools.find_element(mjcf, "body", "head")
    actuators, sensors = etree.SubElement(mjcf, "actuator"), mjcf.find("sensor")
    for index in range(n_bodies - 1):
        link.append(_make_body(index))
        link = link[-1]
        etree.SubElement(link, "site", name=f"site_{index}")
        etree.SubElement(link, "joint", name=f"joint_{index}", range=xml_tools.numbers(-360 / n_bodies, 360 / n_bodies))
        etree.SubElement(actuators, "motor", name=f"motor_{index}", joint=f"joint_{index}")
        etree.SubElement(sensors, "velocimeter", name=f"velocimeter_{index}", site=f"site_{index}")
        etree.SubElement(sensors, "gyro", name=f"gyro_{index}", site=f"site_{index}")
    for name in ("tracking1", "tracking2"):  # placed for six links
        camera = xml_tools.find_element(mjcf, "camera", name)
        camera.set("pos", xml_tools.numbers(*(float(x) * (n_bodies / 6) for x in camera.get("pos").split())))
    return etree.tostring(mjcf)


def _make_body(body_index: int) -> xml_tools.Element:
    body = etree.Element("body", name=f"segment_{body_index}", pos="0 0.1 0")
    for kind in ("visual", "inertial"):
        etree.SubElement(body, "geom", {"class": kind, "name": f"{kind}_{body_index}"})
    return body


def _make_swimmer(
    n_joints: int, time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets(n_joints))
    return base.make_environment(physics, Swimmer(random), time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("benchmarking")
def swimmer6(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Swim to the target, with 6 links."""
    return _make_swimmer(6, time_limit, random, environment_kwargs)


@SUITE.add("benchmarking")
def swimmer15(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Swim to the target, with 15 links."""
    return _make_swimmer(15, time_limit, random, environment_kwargs)


def swimmer(
    n_links: int = 3, time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Swim to the target, with any number of links. This one is not registered."""
    return _make_swimmer(n_links, time_limit, random, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    def nose_to_target(self) -> Array:
        """The (x, y) vector to the target, in the head's frame."""
        data = self.named.data
        return vectors.in_frame(data.xmat["head"], data.geom_xpos["target"], origin=data.geom_xpos["nose"])[..., :2]

    def nose_to_target_dist(self) -> Scalar:
        return vectors.norm(self.nose_to_target())

    def body_velocities(self) -> Array:
        """Each link's x and y velocity and its rate of turn, in its own frame."""
        return self.data.sensordata.take(_planar_readings(self.data.sensordata.shape[-1]), axis=-1)

    def joints(self) -> Array:
        return self.data.qpos[..., 3:].copy()  # after the head's position and heading


@batched
class Swimmer(base.Task):
    def initialize_episode(self, physics: Physics) -> None:
        randomizers.randomize_limited_and_rotational_joints(physics, self.random)
        spread = 0.3 if self.random.rand() < 0.2 else 2  # one target in five is near
        target = self.random.uniform(-spread, spread, 2)
        physics.named.model.geom_pos["target", ("x", "y")] = target
        physics.named.model.light_pos["target_light", ("x", "y")] = target
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return OrderedDict(
            joints=physics.joints(), to_target=physics.nose_to_target(), body_velocities=physics.body_velocities()
        )

    def get_reward_terms(self, physics: Physics) -> Terms:
        radius = physics.named.model.geom_size["target", 0]
        near = rewards.tolerance(
            physics.nose_to_target_dist(), bounds=(0, radius), margin=5 * radius, sigmoid="long_tail"
        )
        return {"near_target": near}


@functools.cache
def _planar_readings(size: int) -> Array:
    """After 12 other numbers, `sensordata` has a velocimeter and a gyro for each link."""
    return np.arange(12, size).reshape(-1, 6)[:, [0, 1, 5]].ravel()

"""A planar finger of two joints, beside a spinner that turns freely."""

from collections import OrderedDict

import numpy as np

from mj_control import mujoco
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.suite.utils import randomizers
from mj_control.utils import arrays, containers, vectors
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Array, Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 20  # s
_CONTROL_TIMESTEP = 0.02  # s
_EASY_TARGET_SIZE, _HARD_TARGET_SIZE = 0.07, 0.03  # m
_SPIN_VELOCITY = 15.0  # rad/s, for the reward
_XZ = np.array([0, 2])
# Not used here, but copies of dm_control's finger import them.
_INITIAL_SPIN_VELOCITY, _STOP_VELOCITY = 100, 1e-6


def get_model_and_assets() -> common.ModelAndAssets:
    return common.read_model("finger.xml"), common.ASSETS


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("benchmarking")
def spin(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Keep the spinner turning at 15 rad/s or more."""
    return _environment(Spin(random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def turn_easy(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Turn the spinner's tip into a large target."""
    return _environment(Turn(_EASY_TARGET_SIZE, random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def turn_hard(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Turn the spinner's tip into a small target."""
    return _environment(Turn(_HARD_TARGET_SIZE, random), time_limit, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    def touch(self) -> Array:
        """The forces on the fingertip's two sides, as log(1 + force)."""
        return arrays.log1p(self.named.data.sensordata["touchtop", "touchbottom"])

    def hinge_velocity(self) -> Scalar:
        return vectors.component(self.named.data.sensordata["hinge_velocity"], 0)

    def tip_position(self) -> Array:
        """The (x, z) of the spinner's tip, from its hinge."""
        return self._from_hinge("tip")

    def target_position(self) -> Array:
        """The (x, z) of the target, from the spinner's hinge."""
        return self._from_hinge("target")

    def bounded_position(self) -> Array:
        return vectors.join(self.named.data.sensordata["proximal", "distal"], self.tip_position())

    def velocity(self) -> Array:
        return self.named.data.sensordata["proximal_velocity", "distal_velocity", "hinge_velocity"]

    def to_target(self) -> Array:
        return self.target_position() - self.tip_position()

    def dist_to_target(self) -> Scalar:
        """The distance from the tip to the target's surface, negative inside."""
        return vectors.norm(self.to_target()) - self.named.model.site_size["target", 0]

    def _from_hinge(self, sensor: str) -> Array:
        sensors = self.named.data.sensordata
        return (sensors[sensor] - sensors["spinner"]).take(_XZ, axis=-1)


@batched
class Spin(base.Task):
    def initialize_episode(self, physics: Physics) -> None:
        physics.named.model.site_rgba[("target", "tip"), "a"] = 0
        physics.named.model.dof_damping["hinge"] = 0.03
        _set_random_joint_angles(physics, self.random)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return _finger_observation(physics)

    def get_reward_terms(self, physics: Physics) -> Terms:
        return {"spinning": arrays.indicator(physics.hinge_velocity() <= -_SPIN_VELOCITY)}


@batched
class Turn(base.Task):
    def __init__(self, target_radius: float, random: Seed = None) -> None:
        super().__init__(random)
        self._target_radius = target_radius

    def initialize_episode(self, physics: Physics) -> None:
        model, angle = physics.named.model, self.random.uniform(-np.pi, np.pi)
        x, z = physics.named.data.xanchor["hinge", ("x", "z")]
        reach = model.geom_size["cap1"].sum()
        model.site_pos["target", ("x", "z")] = x + reach * np.sin(angle), z + reach * np.cos(angle)
        model.site_size["target", 0] = self._target_radius
        _set_random_joint_angles(physics, self.random)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        observation = _finger_observation(physics)
        observation["target_position"] = physics.target_position()
        observation["dist_to_target"] = physics.dist_to_target()
        return observation

    def get_reward_terms(self, physics: Physics) -> Terms:
        return {"in_target": arrays.indicator(physics.dist_to_target() <= 0)}


def _finger_observation(physics: Physics) -> Observation:
    return OrderedDict(position=physics.bounded_position(), velocity=physics.velocity(), touch=physics.touch())


def _set_random_joint_angles(physics: Physics, random: np.random.RandomState, max_attempts: int = 1000) -> None:
    for _ in randomizers.until_contact_free(physics, max_attempts):
        randomizers.randomize_limited_and_rotational_joints(physics, random)

"""A fish with a tail and two fins, weightless in water."""

from collections import OrderedDict

import numpy as np

from mj_control import mujoco
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.suite.utils import randomizers
from mj_control.utils import containers, rewards, vectors
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Array, Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 40  # s
_CONTROL_TIMESTEP = 0.04  # s
_JOINTS = ["tail1", "tail_twist", "tail2", "finright_roll", "finright_pitch", "finleft_roll", "finleft_pitch"]


def get_model_and_assets() -> common.ModelAndAssets:
    return common.read_model("fish.xml"), common.ASSETS


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("benchmarking")
def upright(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Turn the right way up."""
    return _environment(Upright(random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def swim(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Swim to the target."""
    return _environment(Swim(random), time_limit, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    def upright(self) -> Scalar:
        """From 1 when the right way up to -1 when belly up."""
        return self.named.data.xmat["torso", "zz"]

    def torso_velocity(self) -> Array:
        """The linear and angular velocity, in the torso's frame."""
        return self.data.sensordata

    def joint_angles(self) -> Array:
        return self.named.data.qpos[tuple(_JOINTS)]

    def joint_velocities(self) -> Array:
        return self.named.data.qvel[tuple(_JOINTS)]

    def mouth_to_target(self) -> Array:
        """The vector to the target, in the frame of the mouth's geom."""
        data = self.named.data
        return vectors.in_frame(data.geom_xmat["mouth"], data.geom_xpos["target"], origin=data.geom_xpos["mouth"])


@batched
class Upright(base.Task):
    def initialize_episode(self, physics: Physics) -> None:
        _draw_pose(physics, self.random)
        physics.named.model.geom_rgba["target", "a"] = 0
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return OrderedDict(joint_angles=physics.joint_angles(), upright=physics.upright(), velocity=physics.velocity())

    def get_reward_terms(self, physics: Physics) -> Terms:
        return {"upright": rewards.tolerance(physics.upright(), bounds=(1, 1), margin=1)}


@batched
class Swim(base.Task):
    def initialize_episode(self, physics: Physics) -> None:
        _draw_pose(physics, self.random)
        physics.named.model.geom_pos["target"] = *self.random.uniform(-0.4, 0.4, 2), self.random.uniform(0.1, 0.3)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return OrderedDict(
            joint_angles=physics.joint_angles(),
            upright=physics.upright(),
            target=physics.mouth_to_target(),
            velocity=physics.velocity(),
        )

    def get_reward_terms(self, physics: Physics) -> Terms:
        radii = physics.named.model.geom_size["mouth", 0] + physics.named.model.geom_size["target", 0]
        in_target = rewards.tolerance(vectors.norm(physics.mouth_to_target()), bounds=(0, radii), margin=2 * radii)
        return {"in_target": in_target, "upright": (physics.upright() + 1) / 2}

    def get_reward(self, physics: Physics) -> Scalar:
        """(7 × `in_target` + `upright`) / 8"""
        terms = self.get_reward_terms(physics)
        return (7 * terms["in_target"] + terms["upright"]) / 8


def _draw_pose(physics: Physics, random: np.random.RandomState) -> None:
    physics.named.data.qpos["root"][3:] = randomizers.unit(random.randn(4))
    physics.named.data.qpos[_JOINTS] = random.uniform(-0.2, 0.2, len(_JOINTS))

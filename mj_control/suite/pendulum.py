"""A pendulum whose motor is too weak to lift it directly."""

from collections import OrderedDict

import numpy as np

from mj_control import mujoco
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.utils import containers, rewards
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Array, Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 20  # s
_ANGLE_BOUND = 8  # degrees from upright, for the reward
_COSINE_BOUND = np.cos(np.deg2rad(_ANGLE_BOUND))


def get_model_and_assets() -> common.ModelAndAssets:
    return common.read_model("pendulum.xml"), common.ASSETS


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def swingup(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Swing the pendulum up and hold it within 8 degrees of upright."""
    return _environment(SwingUp(random), time_limit, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    def pole_vertical(self) -> Scalar:
        """From 1 when upright to -1 when hanging."""
        return self.named.data.xmat["pole", "zz"]

    def angular_velocity(self) -> Array:
        return self.named.data.qvel["hinge"].copy()

    def pole_orientation(self) -> Array:
        """The cosine and sine of the angle from upright."""
        return self.named.data.xmat["pole", ("zz", "xz")]


@batched
class SwingUp(base.Task):
    def initialize_episode(self, physics: Physics) -> None:
        physics.named.data.qpos["hinge"] = self.random.uniform(-np.pi, np.pi)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return OrderedDict(orientation=physics.pole_orientation(), velocity=physics.angular_velocity())

    def get_reward_terms(self, physics: Physics) -> Terms:
        return {"upright": rewards.tolerance(physics.pole_vertical(), (_COSINE_BOUND, 1))}

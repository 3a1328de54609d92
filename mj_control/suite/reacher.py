"""A planar arm of two links, and a target placed at random."""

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

_DEFAULT_TIME_LIMIT = 20  # s
_BIG_TARGET, _SMALL_TARGET = 0.05, 0.015  # m


def get_model_and_assets() -> common.ModelAndAssets:
    return common.read_model("reacher.xml"), common.ASSETS


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs)


@SUITE.add("benchmarking", "easy")
def easy(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Touch a large target."""
    return _environment(Reacher(_BIG_TARGET, random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def hard(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Touch a small target."""
    return _environment(Reacher(_SMALL_TARGET, random), time_limit, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    def finger_to_target(self) -> Array:
        """The (x, y) vector between their centres."""
        positions = self.named.data.geom_xpos
        return positions["target", ("x", "y")] - positions["finger", ("x", "y")]

    def finger_to_target_dist(self) -> Scalar:
        return vectors.norm(self.finger_to_target())


@batched
class Reacher(base.Task):
    def __init__(self, target_size: float, random: Seed = None) -> None:
        super().__init__(random)
        self._target_size = target_size

    def initialize_episode(self, physics: Physics) -> None:
        physics.named.model.geom_size["target", 0] = self._target_size
        randomizers.randomize_limited_and_rotational_joints(physics, self.random)
        angle, radius = self.random.uniform(0, 2 * np.pi), self.random.uniform(0.05, 0.2)
        physics.named.model.geom_pos["target", ("x", "y")] = radius * np.sin(angle), radius * np.cos(angle)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return OrderedDict(
            position=physics.position(), to_target=physics.finger_to_target(), velocity=physics.velocity()
        )

    def get_reward_terms(self, physics: Physics) -> Terms:
        radii = physics.named.model.geom_size["target", 0] + physics.named.model.geom_size["finger", 0]
        return {"in_target": rewards.tolerance(physics.finger_to_target_dist(), (0, radii))}

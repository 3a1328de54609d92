"""A planar figure with one leg."""

from collections import OrderedDict

import numpy as np

from mj_control import mujoco
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.suite.utils import randomizers
from mj_control.utils import arrays, containers, rewards, vectors
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Array, Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 20  # s
_CONTROL_TIMESTEP = 0.02  # s
_STAND_HEIGHT = 0.6  # m, of the torso above the foot
_HOP_SPEED = 2  # m/s


def get_model_and_assets() -> common.ModelAndAssets:
    return common.read_model("hopper.xml"), common.ASSETS


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("benchmarking")
def stand(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Get up and stand, with little effort."""
    return _environment(Hopper(hopping=False, random=random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def hop(time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None) -> Environment:
    """Hop forward at 2 m/s."""
    return _environment(Hopper(hopping=True, random=random), time_limit, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    def height(self) -> Scalar:
        """How far the torso's centre of mass is above the foot's."""
        return self.named.data.xipos["torso", "z"] - self.named.data.xipos["foot", "z"]

    def speed(self) -> Scalar:
        """The forward speed of the centre of mass."""
        return vectors.component(self.named.data.sensordata["torso_subtreelinvel"], 0)

    def touch(self) -> Array:
        """The forces on toe and heel, as log(1 + force)."""
        return arrays.log1p(self.named.data.sensordata["touch_toe", "touch_heel"])


@batched
class Hopper(base.Task):
    def __init__(self, hopping: bool, random: Seed = None) -> None:
        super().__init__(random)
        self._hopping = hopping

    def initialize_episode(self, physics: Physics) -> None:
        randomizers.randomize_limited_and_rotational_joints(physics, self.random)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        # How far it has hopped is left out.
        position = physics.data.qpos[..., 1:].copy()
        return OrderedDict(position=position, velocity=physics.velocity(), touch=physics.touch())

    def get_reward_terms(self, physics: Physics) -> Terms:
        standing = rewards.tolerance(physics.height(), (_STAND_HEIGHT, 2))
        if not self._hopping:
            return {"standing": standing, "small_control": rewards.effort(physics.control())}
        fast = rewards.tolerance(
            physics.speed(), bounds=(_HOP_SPEED, np.inf), margin=_HOP_SPEED / 2, sigmoid="linear", value_at_margin=0.5
        )
        return {"standing": standing, "fast": fast}

"""A planar figure with two legs."""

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

_DEFAULT_TIME_LIMIT = 25  # s
_CONTROL_TIMESTEP = 0.025  # s
_STAND_HEIGHT = 1.2  # m, of the torso
_WALK_SPEED, _RUN_SPEED = 1, 8  # m/s
_LIMBS = mujoco.index.rows_from(1)  # every body but the world


def get_model_and_assets() -> common.ModelAndAssets:
    return common.read_model("walker.xml"), common.ASSETS


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("benchmarking")
def stand(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Get up and stand upright."""
    return _environment(PlanarWalker(0, random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def walk(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Walk forward at 1 m/s."""
    return _environment(PlanarWalker(_WALK_SPEED, random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def run(time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None) -> Environment:
    """Run forward at 8 m/s."""
    return _environment(PlanarWalker(_RUN_SPEED, random), time_limit, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    def torso_upright(self) -> Scalar:
        """From 1 when upright to -1 when upside down."""
        return self.named.data.xmat["torso", "zz"]

    def torso_height(self) -> Scalar:
        return self.named.data.xpos["torso", "z"]

    def horizontal_velocity(self) -> Scalar:
        """The forward speed of the centre of mass."""
        return vectors.component(self.named.data.sensordata["torso_subtreelinvel"], 0)

    def orientations(self) -> Array:
        """The cosine and sine of each body's pitch."""
        return vectors.merge_last_axes(self.named.data.xmat[_LIMBS, ("xx", "xz")])


@batched
class PlanarWalker(base.Task):
    def __init__(self, move_speed: float, random: Seed = None) -> None:
        super().__init__(random)
        self._move_speed = move_speed

    def initialize_episode(self, physics: Physics) -> None:
        randomizers.randomize_limited_and_rotational_joints(physics, self.random)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return OrderedDict(
            orientations=physics.orientations(), height=physics.torso_height(), velocity=physics.velocity()
        )

    def get_reward_terms(self, physics: Physics) -> Terms:
        tall = rewards.tolerance(physics.torso_height(), bounds=(_STAND_HEIGHT, np.inf), margin=_STAND_HEIGHT / 2)
        upright = (1 + physics.torso_upright()) / 2
        standing, speed = (3 * tall + upright) / 4, self._move_speed
        if speed == 0:
            return {"standing": standing}
        fast = rewards.tolerance(
            physics.horizontal_velocity(),
            bounds=(speed, np.inf),
            margin=speed / 2,
            sigmoid="linear",
            value_at_margin=0.5,
        )
        return {"standing": standing, "fast": (5 * fast + 1) / 6}

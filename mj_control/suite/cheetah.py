"""A planar running animal with two legs."""

from collections import OrderedDict

import numpy as np

from mj_control import mujoco
from mj_control.mujoco.edits.resizing import Inertials
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.utils import containers, rewards, vectors
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 10  # s
_RUN_SPEED = 10  # m/s, for the full reward
_SETTLING_STEPS = 200


def get_model_and_assets() -> common.ModelAndAssets:
    return common.read_model("cheetah.xml"), common.ASSETS


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def run(time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None) -> Environment:
    """Run forward, at up to 10 m/s."""
    return _environment(Cheetah(random), time_limit, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    inertials = Inertials(include_geoms=True, scaled_to_total=True)

    def speed(self) -> Scalar:
        """The forward speed of the centre of mass."""
        return vectors.component(self.named.data.sensordata["torso_subtreelinvel"], 0)


@batched
class Cheetah(base.Task):
    def initialize_episode(self, physics: Physics) -> None:
        limited = physics.model.jnt_limited.astype(bool)
        physics.data.qpos[limited] = self.random.uniform(*physics.model.jnt_range[limited].T)
        # No forward pass comes first, so the first of these steps uses the default pose's forces, as dm_control's does.
        physics.step(_SETTLING_STEPS)
        physics.data.time = 0
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        # How far it has run is left out.
        return OrderedDict(position=physics.data.qpos[..., 1:].copy(), velocity=physics.velocity())

    def get_reward_terms(self, physics: Physics) -> Terms:
        fast = rewards.tolerance(
            physics.speed(), bounds=(_RUN_SPEED, np.inf), margin=_RUN_SPEED, sigmoid="linear", value_at_margin=0
        )
        return {"fast": fast}

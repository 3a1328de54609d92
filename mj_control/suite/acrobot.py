"""A double pendulum with a motor at the elbow only."""

from collections import OrderedDict

import numpy as np

from mj_control import mujoco
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.utils import containers, rewards, vectors
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Array, Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 10  # s


def get_model_and_assets() -> common.ModelAndAssets:
    return common.read_model("acrobot.xml"), common.ASSETS


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def swingup(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Swing the tip up to the target and hold it there."""
    return _environment(Balance(sparse=False, random=random), time_limit, environment_kwargs)


@SUITE.add("benchmarking")
def swingup_sparse(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Swing up, with a reward only inside the target."""
    return _environment(Balance(sparse=True, random=random), time_limit, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    def horizontal(self) -> Array:
        """The sine of each arm's angle from upright."""
        return self.named.data.xmat[("upper_arm", "lower_arm"), "xz"]

    def vertical(self) -> Array:
        """The cosine of each arm's angle from upright."""
        return self.named.data.xmat[("upper_arm", "lower_arm"), "zz"]

    def orientations(self) -> Array:
        return vectors.join(self.horizontal(), self.vertical())

    def to_target(self) -> Scalar:
        """The distance from the tip to the target."""
        return vectors.norm(self.named.data.site_xpos["target"] - self.named.data.site_xpos["tip"])


@batched
class Balance(base.SparseOrDenseTask):
    def initialize_episode(self, physics: Physics) -> None:
        physics.named.data.qpos["shoulder", "elbow"] = self.random.uniform(-np.pi, np.pi, 2)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return OrderedDict(orientations=physics.orientations(), velocity=physics.velocity())

    def _reward_terms(self, physics: Physics, sparse: bool) -> Terms:
        radius = physics.named.model.site_size["target", 0]
        return {"near_target": rewards.tolerance(physics.to_target(), bounds=(0, radius), margin=0 if sparse else 1)}

"""A mass that is pushed about a square."""

from collections import OrderedDict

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


def get_model_and_assets() -> common.ModelAndAssets:
    return common.read_model("point_mass.xml"), common.ASSETS


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs)


@SUITE.add("benchmarking", "easy")
def easy(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Move to the centre, with a motor along each axis."""
    return _environment(PointMass(randomize_gains=False, random=random), time_limit, environment_kwargs)


@SUITE.add()
def hard(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Move to the centre, with motors whose directions change every episode."""
    return _environment(PointMass(randomize_gains=True, random=random), time_limit, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    def mass_to_target(self) -> Array:
        return self.named.data.geom_xpos["target"] - self.named.data.geom_xpos["pointmass"]

    def mass_to_target_dist(self) -> Scalar:
        return vectors.norm(self.mass_to_target())


@batched
class PointMass(base.Task):
    def __init__(self, randomize_gains: bool, random: Seed = None) -> None:
        super().__init__(random)
        self._randomize_gains = randomize_gains

    def initialize_episode(self, physics: Physics) -> None:
        randomizers.randomize_limited_and_rotational_joints(physics, self.random)
        if self._randomize_gains:
            first = randomizers.unit(self.random.randn(2))
            for _ in randomizers.attempts("two directions that are not nearly parallel"):
                second = randomizers.unit(self.random.randn(2))
                if abs(first @ second) <= 0.9:
                    break
            physics.model.wrap_prm[:4] = *first, *second  # each motor's tendon pulls on both joints
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return OrderedDict(position=physics.position(), velocity=physics.velocity())

    def get_reward_terms(self, physics: Physics) -> Terms:
        radius = physics.named.model.geom_size["target", 0]
        near = rewards.tolerance(physics.mass_to_target_dist(), bounds=(0, radius), margin=radius)
        return {"near_target": near, "small_control": rewards.effort(physics.control())}

"""A cup that moves in a plane, with a ball hanging from it on a string."""

from collections import OrderedDict

from mj_control import mujoco
from mj_control.rl.control import Environment
from mj_control.suite import base, common
from mj_control.suite.base import Kwargs, Observation, Seed, Terms
from mj_control.suite.utils import randomizers
from mj_control.utils import containers, vectors
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Array, Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 20  # s
_CONTROL_TIMESTEP = 0.02  # s


def get_model_and_assets() -> common.ModelAndAssets:
    return common.read_model("ball_in_cup.xml"), common.ASSETS


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = Physics.from_xml_string(*get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("benchmarking", "easy")
def catch(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Swing the ball up and catch it in the cup."""
    return _environment(BallInCup(random), time_limit, environment_kwargs)


@batched
class Physics(mujoco.Physics):
    def ball_to_target(self) -> Array:
        """The (x, z) vector from the ball to the inside of the cup."""
        return self.named.data.site_xpos["target", ("x", "z")] - self.named.data.xpos["ball", ("x", "z")]

    def in_target(self) -> Scalar:
        """1 if the whole ball is in the cup, else 0."""
        sizes = self.named.model
        x, z = vectors.components(self.ball_to_target())
        inside_x = abs(x) < sizes.site_size["target", "x"] - sizes.geom_size["ball", 0]
        inside_z = abs(z) < sizes.site_size["target", "z"] - sizes.geom_size["ball", 0]
        return (inside_x & inside_z).astype(float)


@batched
class BallInCup(base.Task):
    def initialize_episode(self, physics: Physics) -> None:
        for _ in randomizers.until_contact_free(physics):
            physics.named.data.qpos["ball_x"] = self.random.uniform(-0.2, 0.2)
            physics.named.data.qpos["ball_z"] = self.random.uniform(0.2, 0.5)
        super().initialize_episode(physics)

    def get_observation(self, physics: Physics) -> Observation:
        return OrderedDict(position=physics.position(), velocity=physics.velocity())

    def get_reward_terms(self, physics: Physics) -> Terms:
        return {"in_cup": physics.in_target()}

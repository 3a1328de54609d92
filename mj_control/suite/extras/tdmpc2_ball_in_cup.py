"""TD-MPC2's task for the ball and cup."""

from mj_control.rl.control import Environment
from mj_control.suite import ball_in_cup, base
from mj_control.suite.base import Kwargs, Seed, Terms
from mj_control.suite.extras import parts
from mj_control.suite.utils import randomizers
from mj_control.utils import containers, vectors
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 20  # s
_CONTROL_TIMESTEP = 0.02  # s
_DISTANCE = 0.5  # m from the inside of the cup
_SPEED = 6  # m/s
_FREE_STARTS = 0.1  # the share of episodes in which the ball need not begin in the cup


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = ball_in_cup.Physics.from_xml_string(*ball_in_cup.get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("tdmpc2")
def spin(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Throw the ball out of the cup, and whirl it round at 6 m/s."""
    return _environment(Spin(random), time_limit, environment_kwargs)


@batched
class Spin(ball_in_cup.BallInCup):
    def initialize_episode(self, physics: ball_in_cup.Physics) -> None:
        anywhere = self.random.uniform() < _FREE_STARTS
        for _ in randomizers.attempts("a start with the ball in the cup"):
            super().initialize_episode(physics)
            if anywhere or physics.in_target():
                break

    def get_reward_terms(self, physics: ball_in_cup.Physics) -> Terms:
        return {
            "out_of_cup": 1 - physics.in_target(),
            "far": parts.ramp(vectors.norm(physics.ball_to_target()), _DISTANCE),
            "fast": parts.ramp(vectors.norm(physics.named.data.qvel["ball_x", "ball_z"]), _SPEED),
        }

    def get_reward(self, physics: ball_in_cup.Physics) -> Scalar:
        """`out_of_cup` × (`far` + 2 × `fast`) / 3"""
        terms = self.get_reward_terms(physics)
        return terms["out_of_cup"] * parts.weighted_mean(terms, far=1, fast=2)

"""URLB's tasks for the quadruped."""

from mj_control.rl.control import Environment
from mj_control.suite import base, common, quadruped
from mj_control.suite.base import Kwargs, Seed, Terms
from mj_control.suite.extras import parts
from mj_control.utils import containers, vectors
from mj_control.utils.batching import batched

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 20  # s
_CONTROL_TIMESTEP = 0.02  # s
_FLOOR_SIZE = 10  # m, as in the suite's walk
_JUMP_HEIGHT = 1  # m, of the centre of mass
_ROLL_SPEED, _FAST_ROLL_SPEED = 0.5, 5  # m/s


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = quadruped.Physics.from_xml_string(quadruped.make_model(floor_size=_FLOOR_SIZE), common.ASSETS)
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("urlb")
def stand(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Turn upright."""
    return _environment(Stand(0, random), time_limit, environment_kwargs)


@SUITE.add("urlb")
def jump(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Turn upright and lift the centre of mass to 1 m."""
    return _environment(Jump(0, random), time_limit, environment_kwargs)


@SUITE.add("urlb")
def roll(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Turn upright and move at 0.5 m/s in any direction. Rolling earns nothing."""
    return _environment(Roll(_ROLL_SPEED, random), time_limit, environment_kwargs)


@SUITE.add("urlb")
def roll_fast(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Turn upright and move at 5 m/s in any direction. Rolling earns nothing."""
    return _environment(Roll(_FAST_ROLL_SPEED, random), time_limit, environment_kwargs)


@batched
class Stand(quadruped.Move):
    def get_reward_terms(self, physics: quadruped.Physics) -> Terms:
        return {"upright": parts.ramp(physics.torso_upright()[()], 1, start=-1)}


@batched
class Jump(Stand):
    def get_reward_terms(self, physics: quadruped.Physics) -> Terms:
        height = vectors.component(physics.named.data.sensordata["center_of_mass"], 2)
        return {**super().get_reward_terms(physics), "high": parts.ramp(height, _JUMP_HEIGHT, start=-_JUMP_HEIGHT)}


@batched
class Roll(Stand):
    def get_reward_terms(self, physics: quadruped.Physics) -> Terms:
        speed, goal = vectors.norm(physics.torso_velocity()), self._desired_speed
        return {**super().get_reward_terms(physics), "fast": parts.ramp(speed, goal, start=-goal)}

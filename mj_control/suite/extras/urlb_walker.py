"""URLB's task for the walker."""

from mj_control.rl.control import Environment
from mj_control.suite import base, walker
from mj_control.suite.base import Kwargs, Seed, Terms
from mj_control.suite.extras import parts
from mj_control.utils import containers
from mj_control.utils.batching import batched

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 25  # s
_CONTROL_TIMESTEP = 0.025  # s
_SPIN = 5  # kg m^2/s


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = walker.Physics.from_xml_string(*walker.get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("urlb")
def flip(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Somersault forward, staying tall."""
    return _environment(Flip(0, random), time_limit, environment_kwargs)


@batched
class Flip(walker.PlanarWalker):
    def get_reward_terms(self, physics: walker.Physics) -> Terms:
        spinning = parts.ramp(parts.angular_momentum(physics), _SPIN)
        return {**super().get_reward_terms(physics), "spinning": (5 * spinning + 1) / 6}

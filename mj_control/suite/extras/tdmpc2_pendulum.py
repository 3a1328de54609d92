"""TD-MPC2's task for the pendulum."""

from mj_control.rl.control import Environment
from mj_control.suite import base, pendulum
from mj_control.suite.base import Kwargs, Seed, Terms
from mj_control.suite.extras import parts
from mj_control.utils import containers, vectors
from mj_control.utils.batching import batched

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 20  # s
_SPIN_SPEED = 9  # rad/s


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = pendulum.Physics.from_xml_string(*pendulum.get_model_and_assets())
    return base.make_environment(physics, task, time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def spin(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Spin at 9 rad/s, either way round."""
    return _environment(Spin(random), time_limit, environment_kwargs)


@batched
class Spin(pendulum.SwingUp):
    def get_reward_terms(self, physics: pendulum.Physics) -> Terms:
        return {"fast": parts.ramp(abs(vectors.component(physics.angular_velocity(), 0)), _SPIN_SPEED)}

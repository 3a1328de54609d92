"""URLB's tasks for the cheetah: running backward, and flips."""

from mj_control.rl.control import Environment
from mj_control.suite import base, cheetah
from mj_control.suite.base import Kwargs, Seed, Terms
from mj_control.suite.extras import parts
from mj_control.suite.extras.parts import BACKWARD, FORWARD
from mj_control.utils import containers
from mj_control.utils.batching import batched

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 10  # s
_RUN_SPEED = 10  # m/s
_SPIN = 5  # kg m^2/s


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = cheetah.Physics.from_xml_string(*parts.with_longer_floor("cheetah.xml", "ground"))
    return base.make_environment(physics, task, time_limit, environment_kwargs)


@SUITE.add("urlb")
def run_backward(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Run backward, at up to 10 m/s."""
    return _environment(Backward(random), time_limit, environment_kwargs)


@SUITE.add("urlb")
def flip(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Somersault forward. Travelling earns nothing."""
    return _environment(Flip(FORWARD, random), time_limit, environment_kwargs)


@SUITE.add("urlb")
def flip_backward(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Somersault backward. Travelling earns nothing."""
    return _environment(Flip(BACKWARD, random), time_limit, environment_kwargs)


@batched
class Backward(cheetah.Cheetah):
    def get_reward_terms(self, physics: cheetah.Physics) -> Terms:
        return {"fast": parts.ramp(-physics.speed(), _RUN_SPEED)}


@batched
class Flip(cheetah.Cheetah):
    def __init__(self, direction: int, random: Seed = None) -> None:
        super().__init__(random)
        self._direction = direction

    def get_reward_terms(self, physics: cheetah.Physics) -> Terms:
        return {"spinning": parts.ramp(self._direction * parts.angular_momentum(physics), _SPIN)}

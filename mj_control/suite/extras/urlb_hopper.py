"""URLB's tasks for the hopper: hopping backward, and flips."""

from mj_control.rl.control import Environment
from mj_control.suite import base, hopper
from mj_control.suite.base import Kwargs, Seed, Terms
from mj_control.suite.extras import parts, tdmpc2_hopper
from mj_control.suite.extras.parts import BACKWARD, FORWARD
from mj_control.utils import containers
from mj_control.utils.batching import batched

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 20  # s
_CONTROL_TIMESTEP = 0.02  # s
_HOP_SPEED = 2  # m/s
_SPIN = 5  # kg m^2/s


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = hopper.Physics.from_xml_string(*parts.with_longer_floor("hopper.xml", "floor"))
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("urlb")
def hop_backward(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Hop backward at 2 m/s."""
    return _environment(tdmpc2_hopper.Backwards(_HOP_SPEED, random), time_limit, environment_kwargs)


@SUITE.add("urlb")
def flip(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Somersault forward. It pays only while the torso is above the foot."""
    return _environment(Flip(FORWARD, random), time_limit, environment_kwargs)


@SUITE.add("urlb")
def flip_backward(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Somersault backward. It pays only while the torso is above the foot."""
    return _environment(Flip(BACKWARD, random), time_limit, environment_kwargs)


@batched
class Flip(hopper.Hopper):
    def __init__(self, direction: int, random: Seed = None) -> None:
        super().__init__(hopping=True, random=random)
        self._direction = direction

    def get_reward_terms(self, physics: hopper.Physics) -> Terms:
        spinning = parts.ramp(self._direction * parts.angular_momentum(physics), _SPIN)
        return {"standing": super().get_reward_terms(physics)["standing"], "spinning": spinning}

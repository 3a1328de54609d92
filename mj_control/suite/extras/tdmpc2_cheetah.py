"""TD-MPC2's tasks for the cheetah: other gaits, poses and flips."""

import numpy as np

from mj_control.rl.control import Environment
from mj_control.suite import base, cheetah
from mj_control.suite.base import Kwargs, Seed, Terms
from mj_control.suite.extras import parts
from mj_control.suite.extras.parts import BACKWARD, FORWARD
from mj_control.utils import containers, rewards
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 10  # s
_FORWARD_SPEED, _BACKWARD_SPEED, _ONE_LEG_SPEED, _STILL_SPEED = 10, 8, 6, 0.5  # m/s
_LOW, _HIGH = 0.25, 1.2  # m above the floor
_SPIN = 8  # kg m^2/s


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = cheetah.Physics.from_xml_string(*parts.with_longer_floor("cheetah.xml", "ground"))
    return base.make_environment(physics, task, time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def run_backwards(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Run backward, at up to 8 m/s."""
    return _environment(Backwards(random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def stand_front(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Stand still on the front leg."""
    return _environment(Raise(("bfoot",), random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def stand_back(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Stand still on the back leg."""
    return _environment(Raise(("ffoot",), random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def jump(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Jump on the spot, with both feet high."""
    return _environment(Raise(("bfoot", "ffoot"), random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def run_front(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Run forward on the front leg, at up to 6 m/s."""
    return _environment(RunOnOneLeg("bfoot", random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def run_back(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Run forward on the back leg, at up to 6 m/s."""
    return _environment(RunOnOneLeg("ffoot", random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def lie_down(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Lie on the ground, with the feet low too."""
    return _environment(LieDown(random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def legs_up(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Lie on the ground with the back foot in the air."""
    return _environment(LegsUp(random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def flip(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Somersault forward, travelling at up to 10 m/s."""
    return _environment(Flip(FORWARD, _FORWARD_SPEED, random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def flip_backwards(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Somersault backward, travelling at up to 8 m/s."""
    return _environment(Flip(BACKWARD, _BACKWARD_SPEED, random), time_limit, environment_kwargs)


@batched
class Backwards(cheetah.Cheetah):
    def get_reward_terms(self, physics: cheetah.Physics) -> Terms:
        return {"fast": parts.ramp(-physics.speed(), _BACKWARD_SPEED)}


@batched
class Raise(cheetah.Cheetah):
    def __init__(self, raised_feet: tuple[str, ...], random: Seed = None) -> None:
        super().__init__(random)
        self._raised_feet = raised_feet

    def get_reward_terms(self, physics: cheetah.Physics) -> Terms:
        high = sum(parts.above(parts.height(physics, "torso", foot), _HIGH) for foot in self._raised_feet)
        still = rewards.tolerance(abs(physics.speed()), (0, _STILL_SPEED), _STILL_SPEED, "linear", value_at_margin=0)
        return {"high": high / len(self._raised_feet), "still": still}

    def get_reward(self, physics: cheetah.Physics) -> Scalar:
        """(5 × `high` + `still`) / 6"""
        return parts.weighted_mean(self.get_reward_terms(physics), high=5, still=1)


@batched
class RunOnOneLeg(cheetah.Cheetah):
    def __init__(self, raised_foot: str, random: Seed = None) -> None:
        super().__init__(random)
        self._raised_foot = raised_foot

    def get_reward_terms(self, physics: cheetah.Physics) -> Terms:
        fast = parts.ramp(physics.speed(), _ONE_LEG_SPEED)
        return {"raised": _raised(physics, self._raised_foot), "fast": (5 * fast + 1) / 6}


@batched
class LieDown(cheetah.Cheetah):
    def get_reward_terms(self, physics: cheetah.Physics) -> Terms:
        torso_low, feet_low = (
            rewards.tolerance(parts.height(physics, *bodies), (-np.inf, _LOW), _LOW, "linear", value_at_margin=0)
            for bodies in (["torso"], ["ffoot", "bfoot"])
        )
        return {"torso_low": torso_low, "feet_low": feet_low}

    def get_reward(self, physics: cheetah.Physics) -> Scalar:
        """(3 × `torso_low` + `feet_low`) / 4"""
        return parts.weighted_mean(self.get_reward_terms(physics), torso_low=3, feet_low=1)


@batched
class LegsUp(cheetah.Cheetah):
    def get_reward_terms(self, physics: cheetah.Physics) -> Terms:
        # `raised` wants the torso high, so the two are never both 1.
        return {"torso_low": parts.below(parts.height(physics, "torso"), _LOW), "raised": _raised(physics, "bfoot")}

    def get_reward(self, physics: cheetah.Physics) -> Scalar:
        """(5 × `torso_low` + `raised`) / 6"""
        return parts.weighted_mean(self.get_reward_terms(physics), torso_low=5, raised=1)


@batched
class Flip(cheetah.Cheetah):
    def __init__(self, direction: int, speed: float, random: Seed = None) -> None:
        super().__init__(random)
        self._direction, self._speed = direction, speed

    def get_reward_terms(self, physics: cheetah.Physics) -> Terms:
        return {
            "spinning": parts.ramp(self._direction * parts.angular_momentum(physics), _SPIN),
            "fast": parts.ramp(self._direction * physics.speed(), self._speed),
        }

    def get_reward(self, physics: cheetah.Physics) -> Scalar:
        """(2 × `spinning` + `fast`) / 3"""
        return parts.weighted_mean(self.get_reward_terms(physics), spinning=2, fast=1)


def _raised(physics: cheetah.Physics, foot: str) -> Scalar:
    foot_high, torso_high = (parts.above(parts.height(physics, body), _HIGH) for body in (foot, "torso"))
    return (3 * foot_high + 2 * torso_high) / 5

"""TD-MPC2's tasks for the walker: backward gaits, and poses."""

import numpy as np

from mj_control.rl.control import Environment
from mj_control.suite import base, walker
from mj_control.suite.base import Kwargs, Seed, Terms
from mj_control.suite.extras import parts
from mj_control.suite.extras.parts import BACKWARD, FORWARD
from mj_control.utils import containers, rewards
from mj_control.utils.batching import batched
from mj_control.utils.vectors import Scalar

SUITE = containers.TaggedTasks()

_DEFAULT_TIME_LIMIT = 25  # s
_CONTROL_TIMESTEP = 0.025  # s
_WALK_SPEED, _FLIP_SPEED, _RUN_SPEED = 1, 6, 8  # m/s
_LOW, _HIGH, _FEET_HIGH = 0.08, 1, 1.1  # m above the floor
_THIGHS, _FEET = ("left_thigh", "right_thigh"), ("left_foot", "right_foot")


def _environment(task: base.Task, time_limit: float, environment_kwargs: Kwargs) -> Environment:
    physics = walker.Physics.from_xml_string(*parts.with_longer_floor("walker.xml", "floor"))
    return base.make_environment(physics, task, time_limit, environment_kwargs, _CONTROL_TIMESTEP)


@SUITE.add("tdmpc2")
def walk_backwards(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Walk backward at 1 m/s."""
    return _environment(Backwards(_WALK_SPEED, random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def run_backwards(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Run backward at 8 m/s."""
    return _environment(Backwards(_RUN_SPEED, random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def arabesque(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Stand on the left foot, with the right one high and the torso tipped over."""
    return _environment(Arabesque(0, random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def lie_down(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Lie on the floor."""
    return _environment(LieDown(0, random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def legs_up(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Lie on the floor with the feet in the air."""
    return _environment(LegsUp(0, random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def headstand(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Hold the thighs and feet high."""
    return _environment(Headstand(0, random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def flip(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Travel forward at 6 m/s with the legs high. Turning earns nothing."""
    return _environment(Flip(_FLIP_SPEED, random), time_limit, environment_kwargs)


@SUITE.add("tdmpc2")
def backflip(
    time_limit: float = _DEFAULT_TIME_LIMIT, random: Seed = None, environment_kwargs: Kwargs = None
) -> Environment:
    """Travel backward at 6 m/s with the legs high. Turning earns nothing."""
    return _environment(Flip(-_FLIP_SPEED, random), time_limit, environment_kwargs)


@batched
class Backwards(walker.PlanarWalker):
    def __init__(self, speed: float, random: Seed = None) -> None:
        super().__init__(0, random)
        self._velocity = -speed

    def get_reward_terms(self, physics: walker.Physics) -> Terms:
        return {**super().get_reward_terms(physics), "fast": _fast(physics, self._velocity)}


@batched
class Arabesque(walker.PlanarWalker):
    def get_reward_terms(self, physics: walker.Physics) -> Terms:
        return {
            "torso_high": parts.above(physics.torso_height(), _HIGH),
            "left_foot_low": rewards.tolerance(parts.height(physics, "left_foot"), (-np.inf, _LOW), margin=_HIGH / 2),
            "right_foot_high": parts.above(parts.height(physics, "right_foot"), _HIGH),
            "inverted": _inverted(physics),
        }

    def get_reward(self, physics: walker.Physics) -> Scalar:
        """(3 × `torso_high` + `left_foot_low` + `right_foot_high` + `inverted`) / 6"""
        terms = self.get_reward_terms(physics)
        return parts.weighted_mean(terms, torso_high=3, left_foot_low=1, right_foot_high=1, inverted=1)


@batched
class LieDown(walker.PlanarWalker):
    def get_reward_terms(self, physics: walker.Physics) -> Terms:
        return {
            "torso_low": parts.below(physics.torso_height(), _LOW),
            "thighs_low": parts.below(parts.height(physics, *_THIGHS), _LOW),
            "inverted": _inverted(physics),
        }

    def get_reward(self, physics: walker.Physics) -> Scalar:
        """(3 × `torso_low` + `thighs_low` + `inverted`) / 5"""
        return parts.weighted_mean(self.get_reward_terms(physics), torso_low=3, thighs_low=1, inverted=1)


@batched
class LegsUp(LieDown):
    def get_reward_terms(self, physics: walker.Physics) -> Terms:
        return {**super().get_reward_terms(physics), "feet_high": _feet_high(physics)}

    def get_reward(self, physics: walker.Physics) -> Scalar:
        """(3 × `torso_low` + 2 × `feet_high` + `thighs_low` + `inverted`) / 7"""
        return parts.weighted_mean(self.get_reward_terms(physics), torso_low=3, feet_high=2, thighs_low=1, inverted=1)


@batched
class Headstand(walker.PlanarWalker):
    def get_reward_terms(self, physics: walker.Physics) -> Terms:
        thighs_high = parts.above(parts.height(physics, *_THIGHS), _HIGH)
        return {"legs_high": (3 * _feet_high(physics) + 2 * thighs_high) / 5}


@batched
class Flip(Headstand):
    def get_reward_terms(self, physics: walker.Physics) -> Terms:
        return {**super().get_reward_terms(physics), "fast": _fast(physics, self._move_speed)}


def _fast(physics: walker.Physics, velocity: float) -> Scalar:
    """From 1/6 at rest to 1 at this velocity, which is negative for backward."""
    direction = FORWARD if velocity > 0 else BACKWARD
    return (5 * parts.ramp(direction * physics.horizontal_velocity(), abs(velocity)) + 1) / 6


def _feet_high(physics: walker.Physics) -> Scalar:
    return parts.above(parts.height(physics, *_FEET), _FEET_HIGH)


def _inverted(physics: walker.Physics) -> Scalar:
    return (1 - physics.torso_upright()) / 2

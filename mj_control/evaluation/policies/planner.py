"""Predictive control by sampling: it tries action sequences in the true simulator, and follows the best."""

import dataclasses
import math
from typing import Any, NamedTuple

import dm_env
import numpy as np

from mj_control import batch
from mj_control.mujoco import actions
from mj_control.rl.attributes import GENERATOR
from mj_control.rl.environment import copy_of
from mj_control.rl.interfaces import Env, is_batch
from mj_control.suite.wrappers.base import unwrapped
from mj_control.utils import memory, validation
from mj_control.utils.arrays import Array


class Settings(NamedTuple):
    """Times are in steps of the task, before any action repeat. The cost is samples * horizon / replan_every."""

    samples: int = 32  # sequences tried each time
    horizon: int = 32  # their length
    replan_every: int = 4
    knot_every: int = 8  # noise is drawn this far apart, and interpolated
    noise: float = 0.5  # the largest standard deviation, where actions go from -1 to 1
    least_noise: float = 0.05
    hold: int = 1  # each action lasts this long, and is rewarded at its end
    waves: float = 0.0  # the share of samples that are new periodic motions, and not variations of the plan


# By the class of the task. Found by trial, on seeds below 2000.
_TASK_DEFAULTS = {
    "acrobot.Balance": Settings(128, 150, 10, 25, 3, 0.05, 5),
    "ball_in_cup.BallInCup": Settings(48, 40, 8, 8, 2, 0.2, 2),
    "cartpole.Balance": Settings(80, 120, 5, 20, 2, 0.02, 5),
    "cheetah.Cheetah": Settings(512, 48, 4, 4, 2.5, 0.7, 4, 0.1),
    "finger.Spin": Settings(256, 16, 2, 2, 3, 0.7, 1),
    "finger.Turn": Settings(384, 180, 18, 9, 2, 0.1, 3, 0.2),
    "fish.Swim": Settings(48, 40, 8, 5, 1.5, 0.3, 1),
    "fish.Upright": Settings(24, 40, 8, 5, 1.5, 0.3, 2),
    "hopper.Hopper": Settings(256, 100, 8, 8, 1.5, 0.03, 2, 0.05),
    "humanoid.FigureTask": Settings(16, 24, 4, 4, 1, 0.3, 2),
    "manipulator.Bring": Settings(16, 40, 10, 10, 1.5, 0.1, 2),
    "pendulum.SwingUp": Settings(256, 150, 10, 15, 3, 0.1, 5),
    "point_mass.PointMass": Settings(256, 150, 10, 40, 3, 0.05, 10),
    "reacher.Reacher": Settings(256, 40, 4, 10, 1.5, 0.05, 2),
    "swimmer.Swimmer": Settings(24, 60, 12, 6, 2.5, 0.8, 3),
    "walker.PlanarWalker": Settings(64, 40, 4, 4, 1.5, 0.3, 2, 0.1),
}
_COPIES_OF_PLANS = 5  # while their noise is drawn
_ELITE_SHARE = 8  # the best of every so many samples


class Planner:
    """Plans on a batch of copies of `env`, for the task's own reward. Keywords replace fields of `Settings`."""

    def __init__(self, env: Env, **settings: Any) -> None:
        if is_batch(env):
            raise ValueError(
                "The planner needs a single environment, not a batch. It makes a batch of its own to plan in."
            )
        self._env = unwrapped(env)
        if env.action_spec() != self._env.action_spec():
            raise ValueError("The planner gives the task's own actions. Remove the wrapper that rescales them.")
        lineage = (f"{c.__module__}.{c.__name__}".removeprefix("mj_control.suite.") for c in type(self._env.task).mro())
        defaults = next((_TASK_DEFAULTS[name] for name in lineage if name in _TASK_DEFAULTS), Settings())
        self.settings = _checked(defaults, settings)
        self._low, self._high = actions.usable_bounds(env.action_spec())
        repeat = round(env.control_timestep() / self._env.control_timestep())
        self._calls_per_action = math.ceil(self.settings.hold / repeat)
        self._hold = self._calls_per_action * repeat
        times = self.settings.horizon, self.settings.replan_every, self.settings.knot_every
        self._horizon, self._replan_every, self._knot_every = (math.ceil(steps / self._hold) for steps in times)
        plan_bytes = _COPIES_OF_PLANS * self._horizon * self._low.nbytes
        memory.require_room("samples", self.settings.samples, plan_bytes, "Ask for fewer, or for a shorter horizon")
        self._envs = batch.build(self._imagined_env, self.settings.samples, 0, seed_reaches_only_task=True)
        self._imagined_task = self._envs.describe_task()
        self.reset(None)

    def reset(self, seed: int | None) -> None:
        self._generator = np.random.default_rng(seed)
        self._plan = self._consensus = np.zeros((self._horizon, *self._low.shape))
        self._lost = False
        self._actions: list[Array] = []  # to be taken before planning again, last first

    def __call__(self, time_step: dm_env.TimeStep) -> Array:
        if not self._actions or time_step.first():
            self._replan()
            self._actions = list(self._plan[: self._replan_every].repeat(self._calls_per_action, axis=0)[::-1])
        return self._in_bounds(self._actions.pop())

    def _replan(self) -> None:
        candidates = self._variations()
        if count := round((len(candidates) - 2) * (0.75 if self._lost else self.settings.waves)):
            candidates[self._generator.choice(len(candidates) - 2, count, replace=False) + 2] = self._waves(count)
        scores = self._scores(candidates)
        self._lost = not scores.any()
        if self._lost:  # no reward in sight, so wander
            self._plan = self._consensus = candidates[-1]
        else:
            ranking = np.argsort(-scores, kind="stable")
            self._plan = candidates[ranking[0]]
            self._consensus = candidates[ranking[: max(2, len(ranking) // _ELITE_SHARE)]].mean(axis=0)

    def _variations(self) -> Array:
        """Returns what is left of the plan, then of the best samples' mean, then ever coarser variations of both."""
        rest = np.minimum(np.arange(self._horizon) + self._replan_every, self._horizon - 1)
        count = self.settings.samples
        centres = np.array([self._plan[rest], self._consensus[rest]])[np.arange(count) % 2]
        scales = np.r_[0, 0, np.geomspace(self.settings.least_noise, self.settings.noise, count - 2)]

        position = np.arange(self._horizon) / self._knot_every + self._generator.random()
        before, fraction = position.astype(int), position[:, None] % 1
        knots = self._generator.standard_normal((count, before[-1] + 2, *self._low.shape))
        # Half keep their beginning as it is: where the motion is unstable, an early change spoils all that follows.
        onset = self._generator.integers(-before[-1], before[-1] + 1, count)
        onset[-1] = 0
        knots[np.arange(knots.shape[1]) < onset[:, None]] = 0
        noise = knots[:, before] * (1 - fraction) + knots[:, before + 1] * fraction
        return np.clip(centres + scales[:, None, None] * noise, -1, 1)

    def _waves(self, count: int) -> Array:
        """Gaits, and the swings that pump a pendulum up, are periodic. Noise would hardly ever come upon them."""
        draw, size = self._generator.uniform, self._low.size
        shortest = max(3, self._knot_every)
        period = np.exp(draw(np.log(shortest), np.log(max(shortest, min(self._horizon, 8 * shortest))), (count, 1, 1)))
        drift = 1 + draw(-0.3, 0.6, (count, 1, 1)) * np.linspace(0, 1, self._horizon)[:, None]
        turns = np.cumsum(1 / (period * drift), axis=1) + draw(0, 1, (count, 1, 1))
        turns = turns + draw(-0.5, 0.5, (count, 1, 1)) * np.arange(size)  # travelling from joint to joint
        offsets = draw(0, 1, (count, 1, 1)) * draw(-1, 1, (count, 1, size))
        return np.clip(draw(0.5, 4, (count, 1, 1)) * np.sin(2 * np.pi * turns) + offsets, -1, 1)

    def _scores(self, candidates: Array) -> Array:
        self._envs.restore(dataclasses.replace(self._env.snapshot(), task=self._imagined_task))
        scores, running = np.zeros(len(candidates)), np.ones(len(candidates), bool)
        steps = self._in_bounds(candidates).swapaxes(0, 1)
        # Late rewards count for more, since they also say how good a place the sequence ends in.
        for weight, row_actions in zip(np.linspace(1, 2, len(steps)), steps, strict=True):
            time_step = self._envs.step(row_actions)
            scores += weight * time_step.reward * running
            running &= time_step.mid()
        return scores

    def _in_bounds(self, unit_actions: Array) -> Array:
        return self._low + (self._high - self._low) * (unit_actions + 1) / 2

    def _imagined_env(self, seed: int) -> Any:
        env = copy_of(self._env)
        env.task.visualize_reward = False
        env.stored().write({GENERATOR: np.random.RandomState(seed)})
        settings = env.loop_settings()
        held = settings.n_sub_steps * self._hold  # the same motion as that many steps, for less of Python's time
        env.set_loop_settings(settings._replace(n_sub_steps=held, step_limit=math.inf, ends_on_divergence=True))
        return env


def _checked(defaults: Settings, changes: dict[str, Any]) -> Settings:
    if unknown := changes.keys() - Settings._fields:
        raise ValueError(validation.unknown("setting of the planner:", min(unknown), Settings._fields))
    settings = defaults._replace(**changes)
    validation.check_int("samples", settings.samples, 3, 1 << 16)
    validation.check_int("horizon", settings.horizon, 1, 10_000)
    validation.check_int("replan_every", settings.replan_every, 1, settings.horizon)
    validation.check_int("knot_every", settings.knot_every, 1)
    validation.check_int("hold", settings.hold, 1)
    for name, value in (("noise", settings.noise), ("least_noise", settings.least_noise)):
        if not isinstance(value, int | float) or not 0 < value < math.inf:
            raise ValueError(f"{name} must be a positive number, but it is {value!r}.")
    if not isinstance(settings.waves, int | float) or not 0 <= settings.waves <= 1:
        raise ValueError(f"waves must be a share from 0 to 1, but it is {settings.waves!r}.")
    return settings

"""What all of the suite's tasks have in common."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from mj_control.mujoco import actions, source
from mj_control.rl import control, wrapping
from mj_control.suite import meanings
from mj_control.utils import arrays, validation
from mj_control.utils.batching import batched

Seed: TypeAlias = int | np.random.RandomState | None
Kwargs: TypeAlias = Mapping[str, Any] | None
Observation: TypeAlias = dict[str, Any]
Terms: TypeAlias = dict[str, Any]

_COLOURED_MATERIALS = ("self", "effector", "target")


@batched
class Task(control.Task):
    """The base class of tasks. Actions are the actuators' controls, and `self.random` gives seeded random numbers."""

    def __init__(self, random: Seed = None) -> None:
        self._random = as_generator(random)
        self._visualize_reward = False

    @property
    def random(self) -> np.random.RandomState:
        return self._random

    @property
    def visualize_reward(self) -> bool:
        """Whether colours brighten with the reward."""
        return self._visualize_reward

    @visualize_reward.setter
    def visualize_reward(self, value: bool) -> None:
        if not isinstance(value, bool):
            raise ValueError(f"visualize_reward must be True or False, but it is {value!r}.")
        self._visualize_reward = value

    def action_spec(self, physics: Any) -> Any:
        return actions.action_spec(physics)

    def initialize_episode(self, physics: Any) -> None:
        self.after_step(physics)

    def before_step(self, action: Any, physics: Any) -> None:
        if type(action) is not np.ndarray:
            if getattr(physics, "is_traced", False):
                physics.set_control(action)
                return
            action = np.asarray(getattr(action, "continuous_actions", action), np.float64)
        if action.ndim != 1 or not math.isfinite(sum(action.tolist())):  # for a few numbers, much the quickest test
            actions.require_finite(action, physics)
        physics.set_control(action)

    def get_reward(self, physics: Any) -> Any:
        """Returns the reward. By default it is the product of `get_reward_terms`, so override one of the two."""
        return math.prod(self.get_reward_terms(physics).values())

    def get_reward_terms(self, physics: Any) -> Terms:
        """Returns the named parts of the reward."""
        raise NotImplementedError(f"{type(self).__name__} needs a get_reward, or a get_reward_terms.")

    def describe_observations(self, physics: Any) -> dict[str, Any]:
        return meanings.of_task(self, physics)

    def after_step(self, physics: Any) -> None:
        if self._visualize_reward:
            _colour_by_reward(physics.model, self.get_reward(physics))


@batched
class SparseOrDenseTask(Task):
    """A task with two rewards. Subclasses that were written for dm_control override or call its `_get_reward`."""

    reward_methods = ("get_reward", "_get_reward")

    def __init__(self, sparse: bool, random: Seed = None) -> None:
        super().__init__(random)
        self._sparse = sparse

    def get_reward(self, physics: Any) -> Any:
        return self._get_reward(physics, sparse=self._sparse)

    def get_reward_terms(self, physics: Any) -> Terms:
        return self._reward_terms(physics, self._sparse)

    def _get_reward(self, physics: Any, sparse: bool) -> Any:
        terms = self.get_reward_terms(physics) if sparse == self._sparse else self._reward_terms(physics, sparse)
        return math.prod(terms.values())

    def _reward_terms(self, physics: Any, sparse: bool) -> Terms:
        raise NotImplementedError


def as_generator(random: Seed) -> np.random.RandomState:
    """Returns `random` if it is a generator, else a new one with that seed."""
    if isinstance(random, np.random.RandomState):
        return random
    try:
        return np.random.RandomState(random)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"A seed is a whole number from 0 to 2**32 - 1, or a numpy.random.RandomState, but this is {random!r}."
        ) from None


def terminate_if(condition: Any, discount: float = 0.0) -> Any:
    """For `get_termination`: ends the episode where `condition` is true. It works alone and in a batch."""
    if arrays.is_one_scalar(condition):
        return discount if condition else None
    return arrays.where(condition, discount, np.nan)


def make_environment(
    physics: Any, task: Task, time_limit: float, environment_kwargs: Kwargs, control_timestep: float | None = None
) -> control.Environment:
    """Returns a task's environment. The user's `environment_kwargs` win over the domain's own settings."""
    options = dict(environment_kwargs or {})
    validation.check_keywords("keyword in environment_kwargs:", options, control.Environment)
    options.setdefault("time_limit", time_limit)
    if options.get("n_sub_steps") is None and options.get("control_timestep") is None:
        options["control_timestep"] = control_timestep
    return control.Environment(physics, task, **options)


def rebuilt(factory: Callable[..., Any], arguments: Mapping[str, Any], seed: int) -> control.Environment:
    """Returns what a factory builds from a seed, less the textures: an `InitialState`'s `rebuild`."""
    with source.shared_textures():
        env = wrapping.unwrapped(factory(**{**arguments, "random": seed}))
    env.finish_building()
    return env


def _colour_by_reward(model: Any, reward: Any) -> None:
    weight = np.square(np.square(np.clip(reward, 0.0, 1.0)))[..., None]
    colours = np.broadcast_to(model.mat_rgba, (*np.shape(reward), model.nmat, 4)).copy()
    for name in _COLOURED_MATERIALS:
        shown, dim, bright = (model.name2id(name + suffix, "material") for suffix in ("", "_default", "_highlight"))
        colours[..., shown, :] = weight * colours[..., bright, :] + (1 - weight) * colours[..., dim, :]
    model.mat_rgba = colours

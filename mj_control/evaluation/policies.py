"""Policies by name. A policy is a callable from a time step to an action; a factory makes one for an environment."""

import inspect
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dm_env
import numpy as np

from mj_control.evaluation import user_code
from mj_control.evaluation.planner import Planner
from mj_control.mujoco import actions
from mj_control.suite import lqr, lqr_solver
from mj_control.suite.wrappers.base import unwrapped
from mj_control.utils import spelling
from mj_control.utils.vectors import Array

Policy = Callable[[dm_env.TimeStep], Any]
Factory = Callable[..., Policy]

_DRAWN_AHEAD = 100  # steps


class RandomPolicy:
    """Draws actions uniformly within their bounds, or within [-1, 1] where there are none."""

    batched = True

    def __init__(self, env: Any) -> None:
        self._low, self._high = actions.usable_bounds(env.action_spec())
        self.reset(None)

    def reset(self, seed: int | None) -> None:
        self._generator = np.random.default_rng(seed)
        self._row_generators: list[np.random.Generator] = []

    def reset_rows(self, seeds: Sequence[int]) -> None:
        """Makes each row of a batch act as a single environment's policy does after `reset(seed)`."""
        self._row_generators = [np.random.default_rng(seed) for seed in seeds]
        self._drawn: list[Array] = []

    def __call__(self, time_step: dm_env.TimeStep) -> Array:
        if not self._row_generators:
            return self._generator.uniform(self._low, self._high, np.shape(time_step.step_type) + self._low.shape)
        if not self._drawn:
            shape = (_DRAWN_AHEAD, *self._low.shape)
            by_row = [generator.uniform(self._low, self._high, shape) for generator in self._row_generators]
            self._drawn = list(np.stack(by_row, axis=1)[::-1])
        return self._drawn.pop()


class ZeroPolicy:
    """Does nothing."""

    batched = True

    def __init__(self, env: Any) -> None:
        self._shape = env.action_spec().shape

    def __call__(self, time_step: dm_env.TimeStep) -> Array:
        return np.zeros(np.shape(time_step.step_type) + self._shape)


class LqrPolicy:
    """The optimal policy for the lqr tasks, from the true state."""

    def __init__(self, env: Any) -> None:
        self._env = unwrapped(env)
        if not isinstance(getattr(self._env, "task", None), lqr.LQRLevel) or hasattr(env, "num_envs"):
            raise ValueError("The policy 'lqr' plays a single environment of the lqr domain. For others try 'planner'.")
        self._gain: Array | None = None

    def __call__(self, time_step: dm_env.TimeStep) -> Array:
        if self._gain is None or time_step.first():  # a new seed brings new springs
            self._gain = lqr_solver.solve(self._env)[1]
        return self._gain @ self._env.physics.state()


BUILT_IN: dict[str, Factory] = {"random": RandomPolicy, "zero": ZeroPolicy, "lqr": LqrPolicy, "planner": Planner}


def make_policy(name: str, env: Any, seed: int | None = None, arguments: Mapping[str, Any] | None = None) -> Policy:
    """Returns a policy for an environment, reset with this seed.

    Args:
        name: "random", "zero", "lqr", "planner", "package.module:factory" or "file.py:factory".
        env: What the factory is given first.
        seed: For the policy's `reset`, if it has one.
        arguments: The factory's keywords.
    """
    policy = build(find_factory(name, arguments or {}), env, arguments or {})
    if hasattr(policy, "reset"):
        policy.reset(seed)
    return policy


def find_factory(name: str, arguments: Mapping[str, Any]) -> Factory:
    """Returns the factory of that name, having checked that it takes an environment and these keywords."""
    if ":" not in name and name not in BUILT_IN:
        raise ValueError(f"{spelling.unknown('policy', name, BUILT_IN)} Name your own as file.py:factory.")
    factory = BUILT_IN.get(name) or user_code.find_function(name)
    try:
        spelling.check_keywords("argument", arguments, factory)
        inspect.signature(factory).bind(None, **arguments)
    except TypeError as error:
        raise ValueError(f"Cannot call {name} with an environment and the policy's arguments: {error}") from None
    return factory


def build(factory: Factory, env: Any, arguments: Mapping[str, Any]) -> Policy:
    policy = factory(env, **arguments)
    if not callable(policy):
        raise ValueError(f"A policy's factory must return a function from a time step to an action, not {policy!r}.")
    return policy


def is_batched(factory_or_policy: object) -> bool:
    return getattr(factory_or_policy, "batched", False) is True or hasattr(factory_or_policy, "_batched_methods")


def for_task(arguments: Mapping[str, Any], task: str) -> dict[str, Any]:
    """Returns a policy's arguments with the task's name in place of `{task}`."""
    return {key: value.replace("{task}", task) if isinstance(value, str) else value for key, value in arguments.items()}


def seed_global_generators(seed: int) -> None:
    """Makes a policy that draws from Python's, NumPy's or PyTorch's own generator act the same in any process."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)

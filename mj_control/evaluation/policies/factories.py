"""Policies by name. A policy is a callable from a time step to an action; a factory makes one for an environment."""

import inspect
import random
import sys
from collections.abc import Callable, Mapping
from typing import Any

import dm_env
import numpy as np

from mj_control.evaluation import user_code
from mj_control.evaluation.policies.baselines import LqrPolicy, RandomPolicy, ZeroPolicy
from mj_control.evaluation.policies.experts import Expert, Medium
from mj_control.evaluation.policies.planner import Planner
from mj_control.rl.interfaces import Batch, Env
from mj_control.rl.observations import stack_rows
from mj_control.suite.wrappers.base import unwrapped
from mj_control.utils import batching, validation

Policy = Callable[[dm_env.TimeStep], Any]
Factory = Callable[..., Policy]

BUILT_IN: dict[str, Factory] = {
    "random": RandomPolicy,
    "zero": ZeroPolicy,
    "expert": Expert,
    "medium": Medium,
    "lqr": LqrPolicy,
    "planner": Planner,
}


def make_policy(name: str, env: Env, seed: int | None = None, arguments: Mapping[str, Any] | None = None) -> Policy:
    """Returns a policy for an environment, reset with this seed.

    Args:
        name: "random", "zero", "expert", "medium", "lqr", "planner", "file.py:factory" or "package.module:factory".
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
        raise ValueError(f"{validation.unknown('policy', name, BUILT_IN)} Name your own as file.py:factory.")
    factory = BUILT_IN.get(name) or user_code.find_function(name)
    check_arguments(name, factory, arguments)
    return factory


def check_arguments(name: str, factory: Factory, arguments: Mapping[str, Any]) -> None:
    try:
        validation.check_keywords("argument", arguments, factory)
        inspect.signature(factory).bind(None, **arguments)
    except TypeError as error:
        raise ValueError(f"Cannot call {name} with an environment and the policy's arguments: {error}") from None


def build(factory: Factory, env: Env, arguments: Mapping[str, Any]) -> Policy:
    policy = factory(env, **arguments)
    if not callable(policy):
        raise ValueError(f"A policy's factory must return a function from a time step to an action, not {policy!r}.")
    return policy


def is_batched(factory_or_policy: object) -> bool:
    return getattr(factory_or_policy, "batched", False) is True or batching.is_declared(factory_or_policy)


def for_task(arguments: Mapping[str, Any], task: str) -> dict[str, Any]:
    """Returns a policy's arguments with the task's name in place of `{task}`."""
    return {key: value.replace("{task}", task) if isinstance(value, str) else value for key, value in arguments.items()}


def seed_global_generators(seed: int) -> None:
    """Makes a policy that draws from Python's, NumPy's or PyTorch's own generator act the same in any process."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def for_single_env(
    name: str, env: Env, load_batch_of_one: Callable[[], Any], seed: int, arguments: Mapping[str, Any]
) -> Policy:
    """Does what `make_policy` does, but gives a user's batched policy what an evaluation would: a batch."""
    if name in BUILT_IN:
        return make_policy(name, env, seed, arguments)
    factory = find_factory(name, arguments)
    if not is_batched(factory) and not is_batched(policy := build(factory, env, arguments)):
        played = policy
    else:
        envs = load_batch_of_one()
        policy = build(factory, envs, arguments)
        played = _OneRow(policy, env, envs)
    if played is not policy and hasattr(policy, "reset_rows"):
        policy.reset_rows([seed])
    elif hasattr(policy, "reset"):
        policy.reset(seed)
    return played


class _OneRow:
    def __init__(self, policy: Policy, env: Env, envs: Batch) -> None:
        self._policy, self._env, self._envs = policy, unwrapped(env), unwrapped(envs)

    def __call__(self, time_step: dm_env.TimeStep) -> Any:
        self._envs.restore(self._env.snapshot())  # the policy may look at its batch, and not only at the time step
        reward, discount = (0.0, 1.0) if time_step.first() else (time_step.reward, time_step.discount)
        fields = (np.array([value]) for value in (time_step.step_type, reward, discount))
        return self._envs.shaped(self._policy(dm_env.TimeStep(*fields, stack_rows([time_step.observation]))))[0]

"""Letting a batched policy play a single environment, as filming and viewing need."""

from collections.abc import Callable, Mapping
from typing import Any

import dm_env
import numpy as np

from mj_control.evaluation.policies.factories import BUILT_IN, Policy, build, find_factory, is_batched, make_policy
from mj_control.rl.observations import stack_rows
from mj_control.suite.wrappers.base import unwrapped


def for_single_env(
    name: str, env: Any, load_batch_of_one: Callable[[], Any], seed: int, arguments: Mapping[str, Any]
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
    def __init__(self, policy: Policy, env: Any, envs: Any) -> None:
        self._policy, self._env, self._envs = policy, unwrapped(env), unwrapped(envs)

    def __call__(self, time_step: dm_env.TimeStep) -> Any:
        self._envs.restore(self._env.snapshot())  # the policy may look at its batch, and not only at the time step
        reward, discount = (0.0, 1.0) if time_step.first() else (time_step.reward, time_step.discount)
        fields = (np.array([value]) for value in (time_step.step_type, reward, discount))
        return self._envs.shaped(self._policy(dm_env.TimeStep(*fields, stack_rows([time_step.observation]))))[0]

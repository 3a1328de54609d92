"""Policies: the built-in ones, and finding any by its name."""

from mj_control.evaluation.policies.baselines import LqrPolicy, RandomPolicy, ZeroPolicy
from mj_control.evaluation.policies.factories import (
    BUILT_IN,
    Factory,
    Policy,
    build,
    check_arguments,
    find_factory,
    for_single_env,
    for_task,
    is_batched,
    make_policy,
    seed_global_generators,
)
from mj_control.evaluation.policies.planner import Planner

__all__ = [
    "BUILT_IN",
    "Factory",
    "LqrPolicy",
    "Planner",
    "Policy",
    "RandomPolicy",
    "ZeroPolicy",
    "build",
    "check_arguments",
    "find_factory",
    "for_single_env",
    "for_task",
    "is_batched",
    "make_policy",
    "seed_global_generators",
]

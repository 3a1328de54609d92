"""The suite for Gymnasium. Importing this registers every task as `mj_control/<domain>-<task>-v0`."""

import importlib
from typing import TYPE_CHECKING, Any

from mj_control.gym.conformance import CheckFailure, InapplicableCheckWarning, check_task, inapplicable_checks
from mj_control.gym.registration import make, make_mixed, make_vec, register_manipulation_tasks, register_tasks
from mj_control.gym.single import Env
from mj_control.gym.tasks import tasks_named
from mj_control.utils import containers

if TYPE_CHECKING:
    from mj_control.gym.vector import MixedVectorEnv, VectorEnv

__all__ = [
    "CheckFailure",
    "Env",
    "InapplicableCheckWarning",
    "MixedVectorEnv",
    "VectorEnv",
    "check_task",
    "inapplicable_checks",
    "make",
    "make_mixed",
    "make_vec",
    "register_manipulation_tasks",
    "register_tasks",
    "tasks_named",
]


def __getattr__(name: str) -> Any:
    """The vector environments need a newer Gymnasium than the rest, so they are imported when they are used."""
    if name not in ("MixedVectorEnv", "VectorEnv"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("mj_control.gym.vector"), name)


register_tasks()
containers.LISTENERS.append(register_tasks)

"""The suite for Gymnasium. Importing this registers every task as `mj_control/<domain>-<task>-v0`."""

from mj_control.gym.conformance import CheckFailure, InapplicableCheckWarning, check_task, inapplicable_checks
from mj_control.gym.registration import make, make_mixed, make_vec, register_manipulation_tasks, register_tasks
from mj_control.gym.single import Env
from mj_control.gym.tasks import tasks_named
from mj_control.gym.vector import MixedVectorEnv, VectorEnv
from mj_control.utils import containers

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

register_tasks()
containers.LISTENERS.append(register_tasks)

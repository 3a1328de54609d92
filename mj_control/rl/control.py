"""The environment, its task and its physics, under the module name that dm_control gives them."""

from mj_control.rl.environment import Environment, compute_n_steps
from mj_control.rl.interfaces import InvalidActionError, Physics, PhysicsError, Task
from mj_control.rl.observations import FLAT_OBSERVATION_KEY, flatten_observation
from mj_control.rl.snapshot import Snapshot

__all__ = [
    "FLAT_OBSERVATION_KEY",
    "Environment",
    "InvalidActionError",
    "Physics",
    "PhysicsError",
    "Snapshot",
    "Task",
    "compute_n_steps",
    "flatten_observation",
]

"""Many environments, stepped together.

`environment` has the loop of every batch. It drives a `backend`: `threaded` if the task is `@batched` and `verifier`
bears that out, else `looped`, or one that joins the tasks of a `multi_task` batch. `building` chooses.
"""

from mj_control.batch.backend import DivergenceError, FalseDeclarationError, NotVectorizableError
from mj_control.batch.building import MAX_ENVS, build
from mj_control.batch.environment import BatchEnvironment
from mj_control.batch.multi_task import MixedEnvironment

__all__ = [
    "MAX_ENVS",
    "BatchEnvironment",
    "DivergenceError",
    "FalseDeclarationError",
    "MixedEnvironment",
    "NotVectorizableError",
    "build",
]

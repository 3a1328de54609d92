"""Many environments of one task, stepped together on threads."""

from mj_control.batch.backends.threads.requirements import FalseDeclarationError, NotVectorizableError
from mj_control.batch.building import MAX_ENVS, build
from mj_control.batch.environment import BatchEnvironment, DivergenceError
from mj_control.batch.mixed.environment import MixedEnvironment

__all__ = [
    "MAX_ENVS",
    "BatchEnvironment",
    "DivergenceError",
    "FalseDeclarationError",
    "MixedEnvironment",
    "NotVectorizableError",
    "build",
]

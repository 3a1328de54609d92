"""Running policies on tasks."""

from mj_control.evaluation.policies import make_policy
from mj_control.evaluation.recording import record_episode

__all__ = ["make_policy", "record_episode"]

"""From a policy to a scored report: policies, evaluations, benchmarks, logs of training, reports and sweeps."""

from mj_control.evaluation.evaluating import evaluate
from mj_control.evaluation.outcome import Evaluation
from mj_control.evaluation.planner import Planner
from mj_control.evaluation.policies import make_policy
from mj_control.evaluation.pool import Failure
from mj_control.evaluation.recording import record_episode

__all__ = ["Evaluation", "Failure", "Planner", "evaluate", "make_policy", "record_episode"]

"""From a policy to a scored report: policies, evaluations, benchmarks, logs of training, reports and sweeps."""

import importlib
from typing import TYPE_CHECKING, Any

from mj_control.evaluation.datasets.collecting import Collection, collect
from mj_control.evaluation.policies.experts import EXPERT_TASKS
from mj_control.evaluation.policies.factories import make_policy
from mj_control.evaluation.policies.planner import Planner
from mj_control.evaluation.running.evaluating import evaluate
from mj_control.evaluation.running.outcome import Evaluation
from mj_control.evaluation.running.pool import EpisodeFailure
from mj_control.evaluation.running.recording import record_episode
from mj_control.evaluation.running.starts import write_starts
from mj_control.evaluation.running.viewing import view
from mj_control.evaluation.runs.monitor import Monitor
from mj_control.evaluation.scoring import protocols
from mj_control.evaluation.scoring.benchmarks import (
    Benchmark,
    Trial,
    UnknownBenchmarkError,
    all_benchmarks,
    benchmark_spec,
    register_benchmark,
)
from mj_control.evaluation.scoring.scorers import EpisodeScorer, LastEpisodes, WholeTraining
from mj_control.evaluation.scoring.scores import Scores, score
from mj_control.suite import UnknownTaskError

if TYPE_CHECKING:
    from mj_control.evaluation.reports.reporting import report
    from mj_control.evaluation.reports.result import Report
    from mj_control.evaluation.sweeps.run import Run
    from mj_control.evaluation.sweeps.sweeping import Sweep

__all__ = [
    "EXPERT_TASKS",
    "Benchmark",
    "Collection",
    "EpisodeFailure",
    "EpisodeScorer",
    "Evaluation",
    "LastEpisodes",
    "Monitor",
    "Planner",
    "Report",
    "Run",
    "Scores",
    "Sweep",
    "Trial",
    "UnknownBenchmarkError",
    "UnknownTaskError",
    "WholeTraining",
    "all_benchmarks",
    "benchmark_spec",
    "collect",
    "evaluate",
    "make_policy",
    "protocols",
    "record_episode",
    "register_benchmark",
    "report",
    "score",
    "view",
    "write_starts",
]

# These bring in SciPy's statistics or pydantic, for which no worker or other command should have to wait.
_ON_FIRST_USE = {
    "report": "reports.reporting",
    "Report": "reports.result",
    "Run": "sweeps.run",
    "Sweep": "sweeps.sweeping",
}


def __getattr__(name: str) -> Any:
    if name in _ON_FIRST_USE:
        return getattr(importlib.import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

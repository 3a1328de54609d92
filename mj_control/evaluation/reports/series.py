"""An agent's runs as a report shows them: at a budget, and as learning curves."""

import dataclasses
from typing import NamedTuple

import numpy as np

from mj_control.evaluation.runs.run_folder import Record
from mj_control.evaluation.scoring.agents import AgentLogs, Identity
from mj_control.evaluation.scoring.benchmarks import HIGHEST_RETURN, Benchmark
from mj_control.evaluation.scoring.logs import NEARLY, Log
from mj_control.utils.arrays import Array

_CURVE_POINTS = 100


class Runs(NamedTuple):
    """An entry for each training seed."""

    returns: Array
    scores: Array  # normalised


class Curve(NamedTuple):
    env_steps: Array
    mean: Array  # over seeds
    std: Array  # of a sample, as in the tables; 0 where there is one seed


@dataclasses.dataclass
class TaskRuns:
    """One agent's runs on one task. Each is a training seed."""

    task: str
    logs: list[Log]

    def budgets(self) -> Array:
        """Returns where the runs ended, and every point of a CSV file, which may give several budgets."""
        return np.unique(np.concatenate([log.env_steps if log.is_sheet else log.env_steps[-1:] for log in self.logs]))

    def reaches(self, budgets: Array) -> Array:
        steps = self.budgets()
        if not self.logs[0].is_sheet:
            return steps[-1] >= budgets * NEARLY
        return steps.searchsorted(budgets, "right") > steps.searchsorted(budgets * NEARLY)

    def curves(self) -> list[tuple[Array, Array]]:
        shown = [(log, _scoring_episodes(log.is_evaluation)) for log in self.logs if log.has_steps]
        # One evaluation at the end makes no curve, but the training before it does.
        shown = [(log, rows if np.ptp(log.env_steps[rows]) else _like_training(log)) for log, rows in shown]
        return [(log.env_steps[rows], log.returns[rows]) for log, rows in shown if rows.any()]


@dataclasses.dataclass
class Series:
    identity: Identity
    params: Record
    tasks: dict[str, TaskRuns]

    @classmethod
    def of(cls, agent: AgentLogs) -> "Series":
        return cls(agent.identity, agent.params, {task: TaskRuns(task, logs) for task, logs in agent.tasks.items()})

    def usual_budget(self) -> int:
        """Returns the largest budget at which the most tasks have a result, or one near it where more runs end."""
        if self.identity.budget is not None:
            return self.identity.budget
        tasks = self.tasks.values()
        candidates = np.unique(np.concatenate([results.budgets() for results in tasks]))
        reached = np.sum([results.reaches(candidates) for results in tasks], axis=0)
        fullest = candidates[reached == reached.max()]
        near = fullest[fullest >= fullest[-1] * NEARLY]
        runs = np.sum([TaskRuns(log.task, [log]).reaches(near) for results in tasks for log in results.logs], axis=0)
        is_an_end = np.isin(near, [results.budgets()[-1] for results in tasks])
        return int(near[np.lexsort((near, is_an_end, runs))[-1]])


def normalised(task: str, returns: Array, benchmark: Benchmark | None) -> Array:
    if benchmark is None:
        return returns / HIGHEST_RETURN
    return benchmark.task_spec(task)[_longest_trial(task, benchmark)].normalised(returns)


def mean_curve(curves: list[tuple[Array, Array]]) -> Curve | None:
    """Returns the mean and spread of the runs' learning curves, at each step over those that span it."""
    curves = [curve for curve in (_thinned(*curve) for curve in curves) if len(curve[0]) > 1]
    if not curves:
        return None
    grid = np.unique(np.concatenate([steps for steps, _ in curves]))
    grid = grid[np.unique(np.linspace(0, len(grid) - 1, _CURVE_POINTS).round().astype(int))]
    table = np.array([np.interp(grid, steps, returns, left=np.nan, right=np.nan) for steps, returns in curves])
    mean, seeds = np.nanmean(table, axis=0), np.isfinite(table).sum(axis=0)
    return Curve(grid, mean, np.sqrt(np.nansum((table - mean) ** 2, axis=0) / np.maximum(seeds - 1, 1)))


def _thinned(steps: Array, returns: Array) -> tuple[Array, Array]:
    bins = (steps * (_CURVE_POINTS / max(steps.max(), 1))).round().astype(int)
    return _means_by(bins, steps), _means_by(bins, returns)


def _means_by(group: Array, values: Array) -> Array:
    counts = np.bincount(group)
    return np.bincount(group, values)[counts > 0] / counts[counts > 0]


def _scoring_episodes(is_evaluation: Array) -> Array:
    return is_evaluation if is_evaluation.any() else ~is_evaluation


def _like_training(log: Log) -> Array:
    """Training under another condition says nothing of how the agent did under this one."""
    return ~log.is_evaluation & (log.trained_with in (None, log.condition))


def _longest_trial(task: str, benchmark: Benchmark) -> int:
    return int(np.argmax([trial.timesteps for trial in benchmark.task_spec(task)]))

"""What is known of an agent, however it was read, and what its runs scored at a budget."""

import dataclasses
from typing import NamedTuple

import numpy as np

from mj_control.evaluation import scoring
from mj_control.evaluation.runs.run_folder import Record
from mj_control.evaluation.scoring.benchmarks import HIGHEST_RETURN, Benchmark
from mj_control.evaluation.scoring.logs import NEARLY, Log, Notes
from mj_control.evaluation.scoring.scorers import within_budget
from mj_control.utils.vectors import Array

_LAST_EPISODES = 10
_CURVE_POINTS = 100


class Identity(NamedTuple):
    """Results are pooled only if they agree in all of this."""

    agent: str
    params: str  # as canonical JSON
    source: str | None
    observation: str | None
    has_steps: bool  # whether the results say after how much training they were measured
    budget: int | None  # if the runs were given one beforehand


class Runs(NamedTuple):
    """An entry for each training seed."""

    returns: Array
    scores: Array  # normalised


class Curve(NamedTuple):
    env_steps: Array
    mean: Array  # over seeds
    std: Array


@dataclasses.dataclass
class Table:
    """One agent's rows of a CSV file for one task. `run` numbers the seeds from 0."""

    task: str
    run: Array
    env_steps: Array
    returns: Array

    @property
    def run_count(self) -> int:
        return int(self.run.max()) + 1

    def budgets(self) -> Array:
        return np.unique(self.env_steps)

    def reaches(self, budgets: Array) -> Array:
        steps = self.budgets()
        return steps.searchsorted(budgets, "right") > steps.searchsorted(budgets * NEARLY)

    def at(self, budget: int | None, benchmark: Benchmark | None, notes: Notes) -> Runs:
        """Takes each run's last point at or shortly before the budget. Rows at one point are its episodes."""
        chosen = np.ones(len(self.run), bool)
        if budget is not None:
            chosen = (self.env_steps <= budget) & (self.env_steps >= budget * NEARLY)
            np.maximum.at(latest := np.zeros(self.run_count), self.run[chosen], self.env_steps[chosen])
            chosen &= self.env_steps == latest[self.run]
        run, returns = self.run[chosen], self.returns[chosen]
        return Runs(_means_by(run, returns), _means_by(run, normalised(self.task, returns, benchmark)))

    def curves(self) -> list[tuple[Array, Array]]:
        if len(self.budgets()) < 2:
            return []
        order = self.run.argsort(kind="stable")
        by_run = np.split(order, np.flatnonzero(np.diff(self.run[order])) + 1)
        return [(self.env_steps[rows], self.returns[rows]) for rows in by_run if len(rows) > 1]


@dataclasses.dataclass
class Folders:
    """One agent's run folders for one task. Each is a training seed, whether it was trained or evaluated there."""

    task: str
    logs: list[Log] = dataclasses.field(default_factory=list)

    @property
    def run_count(self) -> int:
        return len(self.logs)

    def budgets(self) -> Array:
        return np.unique([log.env_steps[-1] for log in self.logs])

    def reaches(self, budgets: Array) -> Array:
        return self.budgets()[-1] >= budgets * NEARLY

    def at(self, budget: int | None, benchmark: Benchmark | None, notes: Notes) -> Runs:
        figures = [found for log in self.logs if (found := self._one_at(log, budget, benchmark, notes))]
        return Runs(*np.reshape(figures, (-1, 2)).T)

    def curves(self) -> list[tuple[Array, Array]]:
        shown = [(log, _scoring_episodes(log.is_evaluation)) for log in self.logs if log.is_training_run]
        # One evaluation at the end makes no curve, but the training before it does.
        shown = [(log, rows if np.ptp(log.env_steps[rows]) else ~log.is_evaluation) for log, rows in shown]
        return [(log.env_steps[rows], log.returns[rows]) for log, rows in shown if rows.any()]

    def _one_at(self, log: Log, budget: int | None, benchmark: Benchmark | None, notes: Notes) -> tuple[float, ...]:
        returns = log.returns
        if log.is_training_run and benchmark:
            result, trial = scoring.scored(log, benchmark, notes), _longest_trial(self.task, benchmark)
            spec, score = benchmark.task_spec(self.task)[trial], result["scores"][trial]
            plain = spec.reward_floor + score * (spec.reward_ceiling - spec.reward_floor)
            return result["returns"][trial] if "returns" in result else plain, score
        if log.is_training_run:
            if budget is not None and budget != log.setting("budget"):
                if log.steps_trained < budget * NEARLY:
                    return ()
                log = log.up_to(budget)
                returns = log.returns[: within_budget(log.lengths, log.is_evaluation, budget)]
            elif budget and not budget * NEARLY <= log.steps_trained <= budget / NEARLY:
                notes.add("These runs trained for over 5% more or less than their sweep's budget", log.folder)
            returns = returns[_scoring_episodes(log.is_evaluation)[: len(returns)]][-_LAST_EPISODES:]
        return (returns.mean(), normalised(self.task, returns, benchmark).mean()) if len(returns) else ()


@dataclasses.dataclass
class Series:
    identity: Identity
    params: Record
    tasks: dict[str, Table | Folders] = dataclasses.field(default_factory=dict)

    def usual_budget(self) -> int:
        """Returns the largest of the budgets at which the most tasks have a result."""
        if self.identity.budget is not None:
            return self.identity.budget
        candidates = np.unique(np.concatenate([results.budgets() for results in self.tasks.values()]))[::-1]
        return int(candidates[np.argmax(sum(results.reaches(candidates) for results in self.tasks.values()))])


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
    return Curve(grid, np.nanmean(table, axis=0), np.nanstd(table, axis=0))


def _thinned(steps: Array, returns: Array) -> tuple[Array, Array]:
    bins = (steps * (_CURVE_POINTS / max(steps.max(), 1))).round().astype(int)
    return _means_by(bins, steps), _means_by(bins, returns)


def _means_by(group: Array, values: Array) -> Array:
    counts = np.bincount(group)
    return np.bincount(group, values)[counts > 0] / counts[counts > 0]


def _scoring_episodes(is_evaluation: Array) -> Array:
    return is_evaluation if is_evaluation.any() else ~is_evaluation


def _longest_trial(task: str, benchmark: Benchmark) -> int:
    return int(np.argmax([trial.timesteps for trial in benchmark.task_spec(task)]))

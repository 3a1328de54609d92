"""The one path from a run's episodes to its score, whichever command asks and wherever the episodes were read."""

import dataclasses
from typing import NamedTuple

import numpy as np

from mj_control.evaluation.runs.run_folder import EVALUATION, TRAINING, Record
from mj_control.evaluation.scoring import departures
from mj_control.evaluation.scoring.benchmarks import HIGHEST_RETURN, Benchmark, Trial
from mj_control.evaluation.scoring.departures import Departures
from mj_control.evaluation.scoring.logs import NEARLY, Log
from mj_control.evaluation.scoring.scorers import EpisodeScorer, LastEpisodes, within_budget
from mj_control.utils.arrays import Array

_WITHOUT_BENCHMARK = LastEpisodes(10)


class RunScore(NamedTuple):
    """What one training seed achieved on one task.

    Attributes:
        result: What a scorer gives: lists with an entry for each trial of the task.
        mean_return: In the trial with the largest budget.
        departures: How the run departs from the protocol.
    """

    result: Record
    mean_return: float
    departures: Departures

    @property
    def score(self) -> float:
        return float(np.mean(self.result["scores"]))


def on_benchmark(log: Log, benchmark: Benchmark) -> RunScore:
    trials, found = benchmark.task_spec(log.task), departures.of_run(log, benchmark)
    results = [_in_trial(log, benchmark, place, trial, found) for place, trial in enumerate(trials)]
    result = {key: [each[key] for each in results] for key in results[0]}
    trial, longest = max(zip(trials, results, strict=True), key=lambda pair: pair[0].timesteps)
    from_score = trial.reward_floor + longest["scores"] * (trial.reward_ceiling - trial.reward_floor)
    return RunScore(result, longest.get("returns", from_score), found)


def at_budget(log: Log, budget: int | None) -> RunScore | None:
    """Scores as the built-in benchmarks do, but with no floor or ceiling. None if the run has no result there."""
    found = departures.of_run(log, None)
    if not log.has_steps or budget is None:
        chosen = np.arange(len(log.returns))
    else:
        is_own = budget == log.setting("budget")  # then the run's end is its result, wherever that came
        if log.steps_trained < budget * NEARLY and not is_own:
            return None
        counted, affordable = within(log, budget)
        if log.is_sheet and log.is_evaluation.all():  # a curve, and no scorer asks for more than its point
            chosen = _point_at(counted, affordable, budget)
        else:
            chosen = _choose(counted, _WITHOUT_BENCHMARK, affordable, budget)
        if is_own and not (len(chosen) and counted.env_steps[chosen[-1]] >= budget * NEARLY):
            counted, chosen = log, _choose(log, _WITHOUT_BENCHMARK, len(log.returns))
        log = counted
        if (is_near := log.is_evaluation[chosen] & (log.env_steps[chosen] >= budget * NEARLY)).any():
            chosen = chosen[is_near]  # no number of episodes is prescribed, so none is made up from earlier evaluations
    if not len(chosen):
        return None
    found |= departures.of_episodes(log, chosen, budget)
    mean_return = float(log.returns[chosen].mean())
    return RunScore({"scores": [mean_return / HIGHEST_RETURN], "returns": [mean_return]}, mean_return, found)


def within(log: Log, budget: float) -> tuple[Log, int]:
    """Returns the log in the order that counts, and how many of its episodes are within the budget.

    Training that overruns the budget never counts. An evaluation that comes up to 5% late does, unless there is one as
    near before the budget: the rows of a batch can seldom stop at the very step.
    """
    if not log.has_steps:
        return log, len(log.returns)
    is_late = log.is_evaluation & (log.env_steps > budget)
    affordable = min(within_budget(log.lengths, log.is_evaluation, budget), int(np.argmax(np.r_[is_late, True])))
    in_time = log.env_steps[:affordable][log.is_evaluation[:affordable]]
    later = affordable + np.flatnonzero(log.is_evaluation[affordable:])
    if (in_time >= budget * NEARLY).any() or not len(later) or log.env_steps[later[0]] * NEARLY > budget:
        return log, affordable
    accepted = later[log.env_steps[later] == log.env_steps[later[0]]]
    order = np.r_[:affordable, accepted, np.setdiff1d(np.arange(affordable, len(log.returns)), accepted)]
    return log.reordered(order), affordable + len(accepted)


def _in_trial(log: Log, benchmark: Benchmark, place: int, trial: Trial, found: Departures) -> Record:
    log, affordable = within(log, trial.timesteps)
    scorer = benchmark.scorer
    if not isinstance(scorer, EpisodeScorer) or type(scorer).score_evaluation is not EpisodeScorer.score_evaluation:
        found |= departures.of_episodes(log, _choose(log, _WITHOUT_BENCHMARK, affordable), trial.timesteps)
        return _by_users_scorer(log.reordered(np.arange(affordable)), benchmark, place)

    if log.is_sheet and not log.setting("has_types") and not isinstance(scorer, LastEpisodes):
        log = dataclasses.replace(log, is_evaluation=np.zeros_like(log.is_evaluation))  # the scorer takes what there is
    chosen = _choose(log, scorer, affordable, trial.timesteps)
    found |= departures.of_episodes(log, chosen, trial.timesteps)
    lacking = 0 if log.has_means and len(chosen) else max(0, scorer.num_episodes - len(chosen))
    # What says nothing of training has not run out of budget, so no episode is missing for that reason.
    floors = lacking if log.has_steps or not len(chosen) else 0
    if lacking:
        rest = "; the others count as the floor" if floors else ""
        found["episodes"] = f"{len(chosen)} of {scorer.num_episodes} episodes{rest}"
    seconds = float(log.times[affordable - 1] - log.header["started"]) if affordable and not log.is_sheet else None
    return {**scorer.figures(trial, log.returns[chosen], floors), "seconds": seconds}


def _choose(log: Log, scorer: EpisodeScorer, affordable: int, budget: float = 0) -> Array:
    if not log.has_means or not isinstance(scorer, LastEpisodes):
        return scorer.choose(log.is_evaluation, affordable)
    return _point_at(log, affordable, budget)


def _point_at(log: Log, affordable: int, budget: float) -> Array:
    """A table's rows are figures for several budgets, and one that it lacks cannot be had from another."""
    steps = log.env_steps[:affordable]
    return np.flatnonzero((steps == steps[-1:]) & (steps >= budget * NEARLY * log.has_steps))


def _by_users_scorer(log: Log, benchmark: Benchmark, place: int) -> Record:
    types = np.where(log.is_evaluation, EVALUATION, TRAINING)
    result = benchmark.score_evaluation(log.task, log.lengths, log.returns, types, log.times, log.header["started"])
    count = len(result["scores"])
    return {
        k: v[place] if isinstance(v, list | tuple | np.ndarray) and len(v) == count else v for k, v in result.items()
    }

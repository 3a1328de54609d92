"""How the episodes of a training run become a score from 0 to 1."""

import abc
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mj_control.evaluation.scoring.benchmarks import Benchmark, ScoreMap, Trial
from mj_control.utils import validation
from mj_control.utils.arrays import Array

_TYPES = ("training", "evaluation", "t", "e")


def within_budget(lengths: Array, is_evaluation: Array, budget: float) -> int:
    """Returns how many episodes come before the first that overruns the budget, which only training uses up."""
    return int(np.searchsorted(np.cumsum(np.where(is_evaluation, 0, lengths)), budget, side="right"))


def task_score(trials: Sequence[Trial], runs: Sequence[Any]) -> float:
    """Returns the mean over trials and seeds, with 0 for each missing run. Plain scores are of all trials in a row."""
    if not any(isinstance(run, Mapping) for run in runs):
        return float(sum(runs) / max(len(runs), sum(trial.seeds for trial in trials)))
    scores = ([run["scores"][index] for run in runs] for index in range(len(trials)))
    return float(np.mean([task_score([trial], of_trial) for trial, of_trial in zip(trials, scores, strict=True)]))


class EpisodeScorer(abc.ABC):
    """Averages the normalised returns of some of the episodes within the budget. Subclasses choose which."""

    num_episodes = 1  # the fewest. Those that are missing count as the floor

    @abc.abstractmethod
    def choose(self, is_evaluation: Array, affordable: int) -> Array:
        """Returns the indices of the episodes that count, from among the first `affordable`."""

    def score_evaluation(self, benchmark: Benchmark, env_id: str, /, *episodes: Any) -> dict[str, Any]:
        """Returns lists with an entry for each trial: scores, mean returns, missing episodes and seconds taken."""
        lengths, returns, is_evaluation, seconds = _checked(*episodes)
        result: dict[str, Any] = {"scores": [], "returns": [], "missing_episodes": [], "seconds": []}
        for trial in benchmark.task_spec(env_id):
            affordable = within_budget(lengths, is_evaluation, trial.timesteps)
            chosen = returns[self.choose(is_evaluation, affordable)]
            for key, figure in self.figures(trial, chosen, max(0, self.num_episodes - len(chosen))).items():
                result[key].append(figure)
            result["seconds"].append(float(seconds[affordable - 1]) if affordable and seconds is not None else None)
        return result

    def figures(self, trial: Trial, returns: Array, missing: int) -> dict[str, Any]:
        """Returns one trial's entries of the result, given the returns that count and how many more should."""
        counted = np.r_[returns, np.full(missing, trial.reward_floor)]
        score = float(trial.normalised(counted).mean())
        return {"scores": score, "returns": float(counted.mean()), "missing_episodes": missing}

    def score_benchmark(self, benchmark: Benchmark, score_map: ScoreMap, /) -> float:
        groups = benchmark.task_groups.items()
        return float(np.mean([task_score(trials, score_map.get(task, ())) for task, trials in groups]))


class LastEpisodes(EpisodeScorer):
    """Scores the last evaluation episodes, or the last episodes if none is marked as one."""

    def __init__(self, num_episodes: int = 10) -> None:
        self.num_episodes = validation.check_int("num_episodes", num_episodes, 1, 1_000_000)

    def choose(self, is_evaluation: Array, affordable: int) -> Array:
        eligible = np.flatnonzero(is_evaluation[:affordable]) if is_evaluation.any() else np.arange(affordable)
        return eligible[-self.num_episodes :]


class WholeTraining(EpisodeScorer):
    """Scores every training episode, which rewards learning fast."""

    def choose(self, is_evaluation: Array, affordable: int) -> Array:
        return np.flatnonzero(~is_evaluation[:affordable])


def _checked(lengths: Any, returns: Any, types: Any, times: Any, start: Any) -> tuple[Array, Array, Array, Any]:
    lengths, returns = np.asarray(lengths, float), np.asarray(returns, float)
    types = np.full(lengths.shape, "t") if types is None else np.asarray(types, str)
    shapes = [np.shape(column) for column in (lengths, returns, types, times) if column is not None]
    if len(set(shapes)) > 1 or lengths.ndim != 1:
        raise ValueError(f"Lengths, rewards, types and timestamps need one entry an episode, but have shapes {shapes}.")
    if (unknown := types[~np.isin(types, _TYPES)]).size:
        raise ValueError(validation.unknown("type of episode", str(unknown[0]), _TYPES))
    if not (is_valid := np.isfinite(returns) & (lengths >= 0)).all():
        wrong = np.argmin(is_valid)
        raise ValueError(f"Episode {wrong} cannot be scored: length {lengths[wrong]:g}, return {returns[wrong]:g}.")
    seconds = None if times is None or start is None else np.subtract(times, start)
    return lengths, returns, np.isin(types, ("e", "evaluation")), seconds

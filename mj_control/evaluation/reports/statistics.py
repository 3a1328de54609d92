"""Aggregates over tasks and seeds, after Agarwal et al. (2021). A sample is one task's scores, one for each seed."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from mj_control.utils.arrays import Array

METRICS = ("mean", "median", "iqm", "optimality_gap")
THRESHOLDS = np.linspace(0, 1, 101)
CONFIDENCE = 0.95

_FEWEST_RESAMPLES, _MOST_RESAMPLES = 100, 10_000
_DRAWS_IN_ALL, _DRAWS_AT_ONCE = 30_000_000, 2_000_000  # which bound time and memory


class Estimate(NamedTuple):
    value: Any
    low: Any = None
    high: Any = None


def affordable_resamples(runs: int) -> int:
    return int(np.clip(_DRAWS_IN_ALL // max(runs, 1), _FEWEST_RESAMPLES, _MOST_RESAMPLES))


def has_intervals(samples: Sequence[Array]) -> bool:
    return all(len(sample) > 1 for sample in samples)


def aggregates(samples: Sequence[Array], resamples: int, seed: int) -> dict[str, Estimate]:
    """Returns each of METRICS. The mean and the median are of the tasks' means, and the others of all runs."""
    columns = [
        part if part is not None else [None] * len(METRICS) for part in _estimate(_aggregates, samples, resamples, seed)
    ]
    return dict(zip(METRICS, map(Estimate, *columns), strict=True))


def profile(samples: Sequence[Array], resamples: int, seed: int) -> Estimate:
    """Returns, for each of THRESHOLDS, the share of runs that score more. Every task has the same weight."""
    return _estimate(_profile, [THRESHOLDS.searchsorted(sample) for sample in samples], resamples, seed)


def improvement(ours: Sequence[Array], theirs: Sequence[Array], resamples: int, seed: int) -> Estimate:
    """Returns the probability that a run of ours beats one of theirs on a random task. A tie is half a win."""
    ranks = [np.unique(np.r_[a, b], return_inverse=True)[1] for a, b in zip(ours, theirs, strict=True)]
    samples = [part for both, a in zip(ranks, ours, strict=True) for part in np.split(both, [len(a)])]
    return _estimate(_improvement, samples, resamples, seed)


def _estimate(statistic: Callable[..., Array], samples: Sequence[Array], resamples: int, seed: int) -> Estimate:
    value = statistic(*samples).tolist()
    if not has_intervals(samples):
        return Estimate(value)
    size = max(sum(map(len, samples)), len(THRESHOLDS))
    options = {"n_resamples": resamples, "batch": max(1, _DRAWS_AT_ONCE // size), "confidence_level": CONFIDENCE}
    generator = np.random.default_rng(seed)  # as `random_state`, which every SciPy takes
    found = stats.bootstrap(samples, statistic, method="percentile", random_state=generator, **options)
    return Estimate(value, *(end.tolist() for end in found.confidence_interval))


# These take resamples along the first axis, and runs along the last, which is the one that SciPy names.


def _aggregates(*samples: Array, axis: int = -1) -> Array:
    means, runs = np.array([sample.mean(axis) for sample in samples]), np.concatenate(samples, axis)
    gap = 1 - np.minimum(runs, 1).mean(axis)
    return np.array([means.mean(0), np.median(means, 0), stats.trim_mean(runs, 0.25, axis), gap])


def _profile(*thresholds_passed: Array, axis: int = -1) -> Array:
    shares = sum(_shares(sample, len(THRESHOLDS) + 1) for sample in thresholds_passed)
    return np.cumsum(np.asarray(shares)[..., :0:-1], axis)[..., ::-1].T / len(thresholds_passed)


def _improvement(*ranks: Array, axis: int = -1) -> Array:
    chances = []
    for ours, theirs in zip(ranks[::2], ranks[1::2], strict=True):
        count = ours.shape[axis] + theirs.shape[axis]
        ours, theirs = _shares(ours, count), _shares(theirs, count)
        chances.append((ours * (theirs.cumsum(axis) - theirs / 2)).sum(axis))
    return np.mean(chances, 0)


def _shares(indices: Array, count: int) -> Array:
    """Returns how often each of so many values occurs, as a share of the last axis."""
    rows = indices.reshape(-1, indices.shape[-1])
    counts = np.bincount((rows + count * np.arange(len(rows))[:, None]).ravel(), minlength=count * len(rows))
    return counts.reshape(*indices.shape[:-1], count) / indices.shape[-1]

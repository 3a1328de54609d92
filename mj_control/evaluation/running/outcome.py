"""What an evaluation found."""

import dataclasses
from typing import Any

import numpy as np

from mj_control.evaluation.running.pool import EpisodeFailure
from mj_control.utils.arrays import Array


@dataclasses.dataclass
class Evaluation:
    """The returns of a policy, and perhaps of a second one on the same starts.

    Attributes:
        returns: For each task, the return of each episode in the order of the seeds, or NaN if it failed. With
            a list of configs, a task's name is followed by its condition.
        against: The same for the second policy, if there was one.
        failures: Those of both policies.
    """

    returns: dict[str, Array]
    against: dict[str, Array] | None
    failures: list[EpisodeFailure]

    def summary(self) -> dict[str, dict[str, Any]]:
        """Returns each task's mean, sample standard deviation and so on. A figure that cannot be computed is None.

        In the win rate against a second policy, a tie counts as half a win.
        """
        summary = {}
        for task, returns in self.returns.items():
            done = returns[~np.isnan(returns)]
            figures = summary[task] = {
                "episodes": len(done),
                "mean": _mean(done),
                "std": float(done.std(ddof=1)) if len(done) > 1 else None,
                "min": float(done.min()) if len(done) else None,
                "max": float(done.max()) if len(done) else None,
            }
            if self.against is not None:
                differences = returns - self.against[task]
                figures["against_mean"] = _mean(self.against[task])
                figures["win_rate"] = _mean((np.sign(differences) + 1) / 2)
                figures["mean_difference"] = _mean(differences)
        return summary


def _mean(values: Array) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))

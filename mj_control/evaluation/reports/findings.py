"""What a report has found, apart from the forms in which it is written."""

import dataclasses
from typing import Any

from mj_control.evaluation.reports.series import Runs, Series
from mj_control.evaluation.reports.statistics import Estimate
from mj_control.evaluation.runs.distractions import Label
from mj_control.evaluation.scoring.benchmarks import Benchmark
from mj_control.utils.vectors import Array

_NONE = Label()


@dataclasses.dataclass
class Agent:
    name: str
    series: Series
    env_steps: int | None
    runs: dict[str, Runs]  # by task
    aggregates: dict[str, Estimate] = dataclasses.field(default_factory=dict)
    departures: list[str] = dataclasses.field(default_factory=list)  # from the protocol
    departures_by_task: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    benchmark_score: float | None = None  # what `score` gives, in which a missing run is 0

    def samples(self) -> list[Array]:
        return [runs.scores for runs in self.runs.values()]

    def figures(self) -> dict[str, Any]:
        identity = self.series.identity
        tasks = {
            task: {
                "seeds": len(returns),
                "mean_return": float(returns.mean()),
                "std": float(returns.std(ddof=1)) if len(returns) > 1 else None,
                "score": float(scores.mean()),
                "departures": self.departures_by_task.get(task, []),
            }
            for task, (returns, scores) in self.runs.items()
        }
        about: dict[str, Any] = {"agent": identity.agent, "params": self.series.params, "source": identity.source}
        about |= {"observation": identity.observation, "env_steps": self.env_steps, **identity.distractions_as_json()}
        about |= {"score": self.benchmark_score, "departures": self.departures}
        return {**about, **{name: found._asdict() for name, found in self.aggregates.items()}, "tasks": tasks}


@dataclasses.dataclass
class Comparison:
    """Agents with one budget, observation kind and distractions, best first. Only leaders have profiles and pairs."""

    observation: str | None
    env_steps: int | None
    tasks: list[str]
    agents: list[Agent]
    published: dict[str, dict[str, Any]]
    profiles: dict[str, Estimate]
    improvement: dict[tuple[str, str], Estimate]
    distractions: Label = _NONE

    @property
    def conditions(self) -> str:
        """Names the distractions, and those of training if all agents had the same. Empty if there were none."""
        trained = {agent.series.identity.trained_with for agent in self.agents}
        phrases = {label.phrase for label in trained if label is not None}
        if len(phrases) == 1 and None not in trained and phrases != {self.distractions.phrase}:
            return f"trained with {phrases.pop()} and tested with {self.distractions.phrase}"
        return f"with {self.distractions}" if self.distractions else ""

    @property
    def title(self) -> str:
        budget = "" if self.env_steps is None else f", after {self.env_steps:,} environment steps"
        observation = f", from {self.observation}" if self.observation else ""
        conditions = f", {self.conditions}" if self.conditions else ""
        return f"{len(self.tasks)} task{'s' * (len(self.tasks) > 1)}{observation}{conditions}{budget}"

    def rows(self) -> dict[str, dict[str, Any]]:
        """Returns the figures of the user's agents, each with its rank, and then those of the published ones."""
        ranked = {agent.name: {"rank": rank, **agent.figures()} for rank, agent in enumerate(self.agents, 1)}
        return ranked | {name: row for name, row in self.published.items() if name not in ranked}


@dataclasses.dataclass
class Findings:
    benchmark: Benchmark | None
    comparisons: list[Comparison]
    resamples: int
    warnings: list[str]

    @property
    def has_distractions(self) -> bool:
        identities = (agent.series.identity for each in self.comparisons for agent in each.agents)
        return any(each.distractions for each in self.comparisons) or any(each.trained_with for each in identities)

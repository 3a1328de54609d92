"""What a report has found, apart from the forms in which it is written."""

import collections
import dataclasses
import re
from typing import Any

from mj_control.evaluation.reports.csv_files import CONDITION_COLUMNS
from mj_control.evaluation.reports.series import Runs, Series
from mj_control.evaluation.reports.statistics import Estimate
from mj_control.evaluation.runs.conditions import Condition
from mj_control.evaluation.scoring.benchmarks import Benchmark
from mj_control.utils.arrays import Array

_NONE = Condition()


@dataclasses.dataclass
class Agent:
    name: str
    stem: str  # the name, less the condition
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
        about |= {"observation": identity.observation, "env_steps": self.env_steps, **identity.conditions_as_json()}
        about |= {"score": self.benchmark_score, "departures": self.departures}
        return {**about, **{name: found._asdict() for name, found in self.aggregates.items()}, "tasks": tasks}


@dataclasses.dataclass
class Comparison:
    """Agents with one budget, observation kind and condition, best first. Only leaders have profiles and pairs."""

    observation: str | None
    env_steps: int | None
    tasks: list[str]
    agents: list[Agent]
    published: dict[str, dict[str, Any]]
    profiles: dict[str, Estimate]
    improvement: dict[tuple[str, str], Estimate]
    condition: Condition = _NONE

    @property
    def conditions(self) -> str:
        """Names the condition, and that of training if all agents had the same. Empty if both are the standard one."""
        trained = {agent.series.identity.trained_with for agent in self.agents}
        known = [self.condition, *(each for each in trained if each is not None)]
        phrases = {each.phrase(known) for each in known[1:]}
        if len(phrases) == 1 and None not in trained and phrases != {self.condition.phrase(known)}:
            return f"trained with {phrases.pop()} and tested with {self.condition.phrase(known)}"
        return f"with {self.condition}" if self.condition else ""

    @property
    def title(self) -> str:
        return _title(len(self.tasks), self.observation, self.conditions, self.env_steps)

    def rows(self) -> dict[str, dict[str, Any]]:
        """Returns the figures of the user's agents, each with its rank, and then those of the published ones."""
        ranked = {agent.name: {"rank": rank, **agent.figures()} for rank, agent in enumerate(self.agents, 1)}
        return ranked | {name: row for name, row in self.published.items() if name not in ranked}


@dataclasses.dataclass
class Grid:
    """Agents by conditions, at one budget and observation kind.

    Attributes:
        columns: The conditions' names, the standard one first.
        rows: For each agent and column, the `iqm`, the number of `tasks` and the `departures`. The best come first.
    """

    title: str
    num_tasks: int
    columns: list[str]
    rows: dict[str, dict[str, dict[str, Any]]]

    @classmethod
    def of(cls, observation: str | None, env_steps: int | None, agents: list[Agent]) -> "Grid":
        tested = [agent.series.identity.condition or _NONE for agent in agents]
        conditions = sorted(set(tested), key=lambda condition: (bool(condition), in_natural_order(str(condition))))
        names = collections.Counter(condition.name for condition in conditions)
        columns = {each: str(each) if names[each.name] > 1 else each.phrase(conditions) for each in conditions}
        rows: dict[str, dict[str, dict[str, Any]]] = {}
        for agent, condition in zip(agents, tested, strict=True):
            cell = {"iqm": agent.aggregates["iqm"]._asdict(), "tasks": len(agent.runs), "departures": agent.departures}
            rows.setdefault(agent.stem, {})[columns[condition]] = cell
        order = sorted(rows, key=lambda name: (-sum(c["iqm"]["value"] * c["tasks"] for c in rows[name].values()), name))
        num_tasks = len({task for agent in agents for task in agent.runs})
        title = _title(num_tasks, observation, "by condition", env_steps)
        return cls(title, num_tasks, list(columns.values()), {name: rows[name] for name in order})


@dataclasses.dataclass
class Findings:
    benchmark: Benchmark | None
    comparisons: list[Comparison]
    resamples: int
    warnings: list[str]
    grids: list[Grid] = dataclasses.field(default_factory=list)  # where there are several conditions

    @property
    def condition_columns(self) -> tuple[str, ...]:
        """Returns the last columns of its CSV files."""
        trained = [agent.series.identity.trained_with for each in self.comparisons for agent in each.agents]
        conditions = list(filter(None, [*trained, *(each.condition for each in self.comparisons)]))
        return CONDITION_COLUMNS[: 4 if any(each.changes for each in conditions) else 2 if conditions else 0]


def _title(num_tasks: int, observation: str | None, conditions: str, env_steps: int | None) -> str:
    budget = None if env_steps is None else f"after {env_steps:,} environment steps"
    tasks = f"{num_tasks} task{('s' if num_tasks > 1 else '')}"
    return ", ".join(filter(None, [tasks, observation and f"from {observation}", conditions, budget]))


def in_natural_order(name: str) -> list[Any]:
    """So that a delay of 10 follows one of 2."""
    return [float(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+\.?\d*)", name))]

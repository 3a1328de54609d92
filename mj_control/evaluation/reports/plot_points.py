"""The numbers behind each plot. They are drawn from these rows, so a file of them has just what was drawn."""

import dataclasses
from typing import Any

from mj_control.evaluation.reports.csv_files import CONDITION_COLUMNS
from mj_control.evaluation.reports.findings import Comparison
from mj_control.evaluation.reports.series import mean_curve
from mj_control.evaluation.reports.statistics import METRICS, THRESHOLDS

Point = dict[str, Any]

COLUMNS = {
    "aggregates": ("agent", "metric", "value", "low", "high", "departures"),
    "profiles": ("agent", "threshold", "share", "low", "high", "departures"),
    "improvement": ("agent", "against", "value", "low", "high", "departures", "departures_against"),
    "curves": ("agent", "task", "env_steps", "mean_return", "std", "departures"),
}


@dataclasses.dataclass(frozen=True)
class Plot:
    kind: str  # one of COLUMNS
    points: list[Point]
    leaders: list[str]  # the agents that have a colour, in its order
    conditions: str = ""  # the comparison's

    def by(self, column: str) -> dict[str, "Plot"]:
        """Returns the parts of this plot, in the order in which they first occur."""
        parts: dict[str, list[Point]] = {}
        for point in self.points:
            parts.setdefault(point[column], []).append(point)
        return {key: dataclasses.replace(self, points=points) for key, points in parts.items()}

    def column(self, name: str) -> list[Any]:
        return [point.get(name) for point in self.points]

    def departures(self) -> dict[str, list[str]]:
        """Returns how the results in this plot depart from the protocol, for those agents whose do."""
        found: dict[str, dict[str, None]] = {}
        for point in self.points:
            for who, column in (("agent", "departures"), ("against", "departures_against")):
                for phrase in point.get(column, ()):
                    found.setdefault(point[who], {})[phrase] = None
        return {name: list(phrases) for name, phrases in found.items()}


def plots_of(comparison: Comparison) -> dict[str, Plot]:
    """Returns those plots that have something to show."""
    rows = comparison.rows()
    finders = {"aggregates": _aggregates, "profiles": _profiles, "improvement": _improvement, "curves": _curves}
    points = {kind: find(comparison, rows) for kind, find in finders.items()}
    for point in (point for found in points.values() for point in found):
        point |= {name: rows[point["agent"]].get(name) for name in CONDITION_COLUMNS}
    about = list(comparison.profiles), comparison.conditions
    return {kind: Plot(kind, found, *about) for kind, found in points.items() if found}


def _aggregates(comparison: Comparison, rows: dict[str, Any]) -> list[Point]:
    complete = [name for name, row in comparison.published.items() if len(row["tasks"]) == len(comparison.tasks)]
    return [
        {"agent": name, "metric": metric, **rows[name][metric], "departures": rows[name].get("departures", [])}
        for metric in METRICS
        for name in dict.fromkeys([*comparison.profiles, *complete])
        if metric in rows[name]
    ]


def _profiles(comparison: Comparison, rows: dict[str, Any]) -> list[Point]:
    points = []
    for name, (shares, low, high) in comparison.profiles.items():
        about = {"agent": name, "departures": rows[name].get("departures", [])}
        for place, threshold in enumerate(THRESHOLDS.round(2).tolist()):
            interval = {} if low is None else {"low": low[place], "high": high[place]}
            points.append({**about, "threshold": threshold, "share": shares[place], **interval})
    return points


def _improvement(comparison: Comparison, rows: dict[str, Any]) -> list[Point]:
    return [
        {"agent": ours, "against": theirs, **chance._asdict()}
        | {"departures": rows[ours].get("departures", []), "departures_against": rows[theirs].get("departures", [])}
        for (ours, theirs), chance in comparison.improvement.items()
    ]


def _curves(comparison: Comparison, rows: dict[str, Any]) -> list[Point]:
    points = []
    for task in sorted(comparison.tasks):
        for agent in comparison.agents[: len(comparison.profiles)]:
            if task in agent.runs and (curve := mean_curve(agent.series.tasks[task].curves())):
                departures = rows[agent.name]["tasks"][task].get("departures", [])
                about = {"agent": agent.name, "task": task, "departures": departures}
                for steps, mean, std in zip(*(column.tolist() for column in curve), strict=True):
                    points.append({**about, "env_steps": steps, "mean_return": mean, "std": std})
    return points

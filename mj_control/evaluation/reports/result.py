"""A finished report, and the forms in which it is written."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mj_control.evaluation.reports import csv_files, latex, tables
from mj_control.evaluation.reports.findings import Findings
from mj_control.evaluation.reports.statistics import CONFIDENCE, METRICS, THRESHOLDS, Estimate
from mj_control.utils import files

JSON_VERSION = 1
_ABOUT = ("agent", "published", "observation", "env_steps")
_ENDS = (("value", ""), ("low", "_low"), ("high", "_high"))
_TASK_COLUMNS = (*_ABOUT, "task", "seeds", "mean_return", "std", "score", "departures")
_AGGREGATE_COLUMNS = (*_ABOUT, "rank", "tasks", *(m + suffix for m in METRICS for _, suffix in _ENDS), "departures")


@dataclasses.dataclass
class Report(Findings):
    def as_json(self) -> dict[str, Any]:
        """Returns all figures. Those of an agent are such as `["agents"][name]["iqm"]["low"]`."""
        agents: dict[str, Any] = {}
        published: dict[str, Any] = {}
        for comparison in self.comparisons:
            published |= comparison.published
            agents |= {name: row for name, row in comparison.rows().items() if "rank" in row}
            for name, profile in comparison.profiles.items():
                agents[name] |= {"profile": profile._asdict(), "probability_of_improvement": {}}
            for (ours, theirs), chance in comparison.improvement.items():
                agents[ours]["probability_of_improvement"][theirs] = chance._asdict()
                opposite = (None if end is None else 1 - end for end in (chance.value, chance.high, chance.low))
                agents[theirs]["probability_of_improvement"][ours] = Estimate(*opposite)._asdict()
        return {
            "version": JSON_VERSION,
            "benchmark": self.benchmark and self.benchmark.id,
            "confidence": CONFIDENCE,
            "resamples": self.resamples,
            "profile_thresholds": THRESHOLDS.round(2).tolist(),
            "agents": agents,
            "published": published,
            "warnings": self.warnings,
        }

    def _repr_html_(self) -> str:
        """A notebook shows the tables that the command prints."""
        return tables.as_html(self)

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Writes a row for each agent and task. Beside `x.csv`, `x.aggregates.csv` gets one for each agent."""
        path, by_task, by_agent = Path(path), [], []
        added = self.condition_columns
        for comparison in self.comparisons:
            for name, row in comparison.rows().items():
                about = {"agent": name, "published": "rank" not in row, "observation": row["observation"]}
                about["env_steps"] = row.get("env_steps", comparison.env_steps)
                about |= {name: row.get(name) for name in added}
                by_task += [about | figures | {"task": task} for task, figures in row["tasks"].items()]
                about |= {"rank": row.get("rank"), "tasks": len(row["tasks"]), "departures": row.get("departures")}
                by_agent.append(about | {m + suffix: row.get(m, {}).get(end) for m in METRICS for end, suffix in _ENDS})
        if not files.is_stream(path):  # such as /dev/stdout, beside which nothing belongs
            beside = path.with_name(f"{path.stem}.aggregates.csv")
            csv_files.require_replaceable(beside, _AGGREGATE_COLUMNS)
            csv_files.write(beside, _AGGREGATE_COLUMNS + added, by_agent)
        csv_files.write(path, _TASK_COLUMNS + added, by_task)

    def write_latex(self, path: str | os.PathLike[str]) -> None:
        """Writes tables of tasks by agents, with the aggregates, for a document that uses booktabs."""
        files.write(path, latex.render(self))

    def write_figures(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Writes each plot as PDF, SVG, PNG and a CSV of its points, and returns them. It takes the extra `report`."""
        with _needing_extra("Drawing figures"):
            from mj_control.evaluation.reports import plots
        return plots.write_files(self, Path(folder))

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Writes one page that needs no other file. It takes the extra `report`."""
        with _needing_extra("The page"):
            from mj_control.evaluation.reports import page
        files.write(path, page.render(self))


@contextlib.contextmanager
def _needing_extra(what: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ValueError(f"{what} needs {error.name}: install the extra, as in pip install '.[report]'.") from None

"""A finished report, and its forms for programs."""

import csv
import dataclasses
import os
from pathlib import Path
from typing import Any

from mj_control.evaluation.reports.findings import Agent, Comparison, Findings
from mj_control.evaluation.reports.statistics import CONFIDENCE, THRESHOLDS, Estimate

__all__ = ["JSON_VERSION", "Agent", "Comparison", "Report"]

JSON_VERSION = 1
_CSV_COLUMNS = ("agent", "published", "observation", "env_steps", "task", "seeds", "mean_return", "std", "score")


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

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Writes a row for each agent and task."""
        with _prepared(path).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, _CSV_COLUMNS)
            writer.writeheader()
            for comparison in self.comparisons:
                for name, row in comparison.rows().items():
                    about = {"agent": name, "published": "rank" not in row, "observation": row["observation"]}
                    about["env_steps"] = row.get("env_steps", comparison.env_steps)
                    for task, figures in row["tasks"].items():
                        writer.writerow({key: _inert(cell) for key, cell in (about | figures | {"task": task}).items()})

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Writes one page that needs no other file. It takes the extra `report`."""
        try:
            from mj_control.evaluation.reports import page
        except ModuleNotFoundError as error:
            raise ValueError(
                f"The page needs {error.name}: install the extra, as in pip install '.[report]'."
            ) from None
        _prepared(path).write_text(page.render(self), encoding="utf-8")


def _prepared(path: str | os.PathLike[str]) -> Path:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(path)


def _inert(cell: Any) -> Any:
    """A spreadsheet would run a name that looks like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

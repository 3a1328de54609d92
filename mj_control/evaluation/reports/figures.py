"""The report's plots as files for a paper."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

from mj_control.evaluation.reports import csv_files, plots
from mj_control.evaluation.reports.findings import Findings
from mj_control.evaluation.reports.plot_points import COLUMNS, Plot, plots_of
from mj_control.utils import files

_FORMATS = ("pdf", "svg", "png")
_MOST_CURVES = 10  # tasks in one figure, which has to fit a page


def write(report: Findings, folder: Path) -> list[Path]:
    named = dict(_named_plots(report))
    for name, plot in named.items():
        csv_files.require_replaceable(folder / f"{name}.csv", COLUMNS[plot.kind])
    for name, plot in named.items():
        columns = COLUMNS[plot.kind] + report.condition_columns
        csv_files.write(folder / f"{name}.csv", columns, plot.points)
        for extension, content in plots.draw(plot, plots.COLUMN, _FORMATS).items():
            files.write(folder / f"{name}.{extension}", content)
    return [folder / f"{name}.{extension}" for name in named for extension in (*_FORMATS, "csv")]


def _named_plots(report: Findings) -> Iterator[tuple[str, Plot]]:
    for number, comparison in enumerate(report.comparisons, 1):
        about = number, comparison.observation, comparison.condition or None, comparison.env_steps
        facts = (fact for fact in about if fact is not None)
        prefix = "".join(re.sub(r"\W", "_", str(fact))[:80] + "-" for fact in facts) * (len(report.comparisons) > 1)
        for kind, plot in plots_of(comparison).items():
            tasks = list(plot.by("task")) if kind == "curves" else []
            if len(tasks) <= _MOST_CURVES:
                yield prefix + kind, plot
                continue
            for part, start in enumerate(range(0, len(tasks), _MOST_CURVES), 1):
                points = [point for point in plot.points if point["task"] in tasks[start : start + _MOST_CURVES]]
                yield f"{prefix}{kind}-{part}", dataclasses.replace(plot, points=points)

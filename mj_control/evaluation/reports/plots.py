"""Drawing the report's plots: across a screen, in a narrow column, or as files for a paper."""

import dataclasses
import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mj_control.evaluation.reports import csv_files
from mj_control.evaluation.reports.findings import Findings
from mj_control.evaluation.reports.plot_points import COLUMNS, Plot, plots_of
from mj_control.utils import files

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6f4c9b", "#8c6d31")
TITLES = {"mean": "Mean", "median": "Median", "iqm": "Interquartile mean", "optimality_gap": "Optimality gap"}
MARK = "†"  # of a departure from the protocol

_PUBLISHED = "#777777"
_DASHES = ("-", "--", "-.", ":")  # for print in grey
_MOST_NOTED = 4  # departures of one agent, under a plot
_CHARACTER_WIDTH, _LINE_HEIGHT = 0.58 / 72, 1.25 / 72  # in inches, for each point of the font's size
_STYLE: Any = {
    "text.parse_math": False,  # a name may have dollar signs
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3, the default
    "pdf.use14corefonts": False,
    "svg.hashsalt": "mj_control",
    "savefig.bbox": "standard",
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e8e8e8",
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
}
_UNDATED: Any = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}


_FORMATS = ("pdf", "svg", "png")
_MOST_CURVES = 10  # tasks in one figure, which has to fit a page


@dataclasses.dataclass(frozen=True)
class Layout:
    width: float  # in inches
    font_size: float
    panels: int  # the most side by side
    label_width: int  # in characters
    in_browser: bool  # which draws the text, with its own fonts

    @property
    def line_height(self) -> float:
        return self.font_size * _LINE_HEIGHT

    @property
    def characters(self) -> int:
        """How many fit on a line."""
        return int(self.width / (self.font_size * _CHARACTER_WIDTH))


SCREEN = Layout(11, 9, 4, 46, in_browser=True)
PHONE = Layout(3.25, 7.5, 2, 18, in_browser=True)
COLUMN = Layout(3.25, 7, 2, 18, in_browser=False)


def as_svg(plots: Mapping[str, Plot], layout: Layout) -> dict[str, bytes]:
    return {kind: draw(plot, layout, ["svg"])["svg"] for kind, plot in plots.items()}


def draw(plot: Plot, layout: Layout, formats: Sequence[str]) -> dict[str, bytes]:
    """Returns a file in each format: "pdf", "svg" or "png"."""
    painters = {"aggregates": _aggregates, "profiles": _profiles, "improvement": _improvement, "curves": _curves}
    fonts = {"font.size": layout.font_size, "svg.fonttype": "none" if layout.in_browser else "path"}
    with matplotlib.rc_context(_STYLE | fonts), warnings.catch_warnings():
        if layout.in_browser:
            warnings.filterwarnings("ignore", "Glyph")
        figure, files = painters[plot.kind](plot, layout), {}
        for extension in formats:
            file = io.BytesIO()
            figure.savefig(file, format=extension, dpi=300, metadata=_UNDATED[extension])
            figure.set_layout_engine("none")  # once is enough, and every format then looks the same
            files[extension] = file.getvalue()
        return files


def _aggregates(plot: Plot, layout: Layout) -> Figure:
    metrics, labels = list(plot.by("metric").items()), _labels(plot, layout.label_width)
    rows = [metrics[start : start + layout.panels] for start in range(0, len(metrics), layout.panels)]
    names = [list(row[0][1].by("agent")) for row in rows]  # published agents have only the first two metrics
    heights = [_height_of_rows([labels[name] for name in listed], layout) for listed in names]
    figure = _figure(plot, layout, sum(heights) + 4.5 * layout.line_height * len(rows))
    grid = figure.subplots(len(rows), layout.panels, sharey="row", squeeze=False, height_ratios=heights)
    for row, listed, row_of_axes in zip(rows, names, grid, strict=True):
        for (metric, part), axes in zip(row, row_of_axes, strict=True):
            _intervals(axes, part, [labels[name] for name in listed])
            axes.locator_params("x", nbins=layout.panels, steps=(1, 2, 4, 5, 10))
            axes.set_title(TITLES[metric])
    return figure


def _profiles(plot: Plot, layout: Layout) -> Figure:
    layout = dataclasses.replace(layout, width=min(layout.width, 5.5))
    figure = _figure(plot, layout, 0.62 * layout.width, with_legend=True)
    axes = figure.subplots()
    for name, part in plot.by("agent").items():
        _band(axes, plot, name, *map(part.column, ("threshold", "share", "low", "high")))
    axes.set(xlabel="Normalised return", ylabel="Share of runs above it", xlim=(0, 1), ylim=(-0.02, 1.02))
    return figure


def _improvement(plot: Plot, layout: Layout) -> Figure:
    labels = _labels(plot, layout.label_width - 2)
    left, right = ([labels[name] for name in plot.column(side)] for side in ("agent", "against"))
    height = max(_height_of_rows(left, layout), _height_of_rows(right, layout))
    figure = _figure(plot, layout, height + 5 * layout.line_height)
    axes = figure.subplots()
    _intervals(axes, plot, left)
    axes.secondary_yaxis("right").set_ticks(range(len(right)), right)
    axes.axvline(0.5, color=_PUBLISHED, linestyle=":")
    axes.set(xlabel="Probability that left beats right", xlim=(-0.02, 1.02), xticks=(0, 0.5, 1))
    return figure


def _curves(plot: Plot, layout: Layout) -> Figure:
    tasks = plot.by("task")
    columns = min(len(tasks), layout.panels, 3 if len(tasks) in (5, 6, 9) else 4)
    rows = math.ceil(len(tasks) / columns)
    layout = dataclasses.replace(layout, width=min(layout.width, 5.5 * columns))
    height = (0.62 * rows * layout.width / columns) + (rows + 2) * layout.line_height
    figure = _figure(plot, layout, height, with_legend=True)
    for place, (task, of_task) in enumerate(tasks.items()):
        title = _label(task, layout.characters // columns - 8) + MARK * bool(of_task.departures())
        axes = figure.add_subplot(rows, columns, place + 1, title=title)
        axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
        axes.locator_params(nbins=layout.panels + 1)
        for name, part in of_task.by("agent").items():
            steps, mean, std = (np.array(part.column(key), float) for key in ("env_steps", "mean_return", "std"))
            _band(axes, plot, name, steps, mean, mean - std, mean + std)
        axes.set_xlabel("Environment steps" if place + columns >= len(tasks) else "")
        axes.set_ylabel("Return" if place % columns == 0 else "")
    return figure


def _figure(plot: Plot, layout: Layout, height: float, with_legend: bool = False) -> Figure:
    """Returns a figure with so much height for its axes, between the legend and the note on departures."""
    names = [name for name in plot.leaders if name in plot.by("agent")] if with_legend else []
    labels = _labels(plot, layout.characters - 8)
    longest = max((len(labels[name]) for name in names), default=0)
    columns = max(1, min(len(names), layout.characters // (longest + 6)))
    legend_lines = math.ceil(len(names) / columns) * (1 + any("\n" in labels[name] for name in names))
    note = _note(plot, layout.characters)
    above, below = (1.2 * legend_lines + bool(names)) * layout.line_height, len(note) * layout.line_height
    total = above + height + below
    figure = Figure((layout.width, total))
    figure.set_layout_engine("constrained", rect=(0, below / total, 1, height / total))
    if note:
        figure.text(0.01, 0.02 / total, "\n".join(note), va="bottom", color="#444444")
    if names:
        lines = [Line2D([], [], **_line_style(plot, name)) for name in names]
        style = {"frameon": False, "columnspacing": 1, "labelspacing": 0.3, "handletextpad": 0.5}
        legend = figure.legend(lines, ["-"] * len(names), loc="upper center", ncols=columns, **style)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(labels[name])  # afterwards, since a legend leaves out names that start with an underscore
    return figure


def _note(plot: Plot, width: int) -> list[str]:
    lines = []
    for name, phrases in plot.departures().items():
        unshown = len(phrases) - _MOST_NOTED
        text = "; ".join(phrases[:_MOST_NOTED]) + (f"; and {unshown} more" if unshown > 0 else "")
        lines += textwrap.wrap(f"{_label(name, 44)}: {text}", width, initial_indent="  ", subsequent_indent="    ")
    conditions = textwrap.wrap(plot.conditions[:1].upper() + plot.conditions[1:], width)
    return [*conditions, f"{MARK} Departs from the protocol:", *lines] if lines else conditions


def _line_style(plot: Plot, name: str) -> dict[str, Any]:
    place = plot.leaders.index(name)
    return {"color": COLOURS[place], "linestyle": _DASHES[place % len(_DASHES)], "linewidth": 1.2}


def _band(axes: Any, plot: Plot, name: str, x: Any, y: Any, low: Any, high: Any) -> None:
    style = _line_style(plot, name)
    axes.plot(x, y, **style)
    if low[0] is not None:
        axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)


def _intervals(axes: Any, plot: Plot, labels: Sequence[str]) -> None:
    colours = dict(zip(plot.leaders, COLOURS, strict=False))
    for row, point in enumerate(plot.points):
        colour = colours.get(point["agent"], _PUBLISHED)
        if point.get("low") is not None:
            axes.barh(row, point["high"] - point["low"], 0.6, point["low"], color=colour, alpha=0.4)
        axes.plot([point["value"]] * 2, [row - 0.3, row + 0.3], color=colour, linewidth=1)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.use_sticky_edges = False


def _height_of_rows(labels: Sequence[str], layout: Layout) -> float:
    lines = max(label.count("\n") + 1 for label in labels)
    return len(labels) * (lines + 0.08 * layout.width) * layout.line_height


def _labels(plot: Plot, width: int) -> dict[str, str]:
    departing = plot.departures()
    names = {*plot.column("agent"), *plot.column("against")} - {None}
    return {name: _label(name, width) + MARK * (name in departing) for name in names}


def _label(name: str, width: int) -> str:
    """Keeps both ends of a long name, since a sweep's settings differ at the end."""
    name = "".join(character if character.isprintable() else " " for character in name)
    return textwrap.fill(name if len(name) <= 44 else f"{name[:10]}…{name[-33:]}", width)


def write_files(report: Findings, folder: Path) -> list[Path]:
    named = dict(_named_plots(report))
    for name, plot in named.items():
        csv_files.require_replaceable(folder / f"{name}.csv", COLUMNS[plot.kind])
    for name, plot in named.items():
        columns = COLUMNS[plot.kind] + report.condition_columns
        csv_files.write(folder / f"{name}.csv", columns, plot.points)
        for extension, content in draw(plot, COLUMN, _FORMATS).items():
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

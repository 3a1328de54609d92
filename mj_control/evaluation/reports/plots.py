"""The report's plots, each as an SVG file."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib import ticker
from matplotlib.figure import Figure

from mj_control.evaluation.reports.findings import Comparison
from mj_control.evaluation.reports.series import mean_curve
from mj_control.evaluation.reports.statistics import METRICS, THRESHOLDS, Estimate

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6f4c9b", "#8c6d31")
TITLES = {"mean": "Mean", "median": "Median", "iqm": "Interquartile mean", "optimality_gap": "Optimality gap"}

_PUBLISHED = "#777777"
_STYLE: Any = {
    "text.parse_math": False,  # a name may have dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "mj_control",
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e8e8e8",
    "axes.axisbelow": True,
}


def draw_all(comparison: Comparison) -> dict[str, bytes]:
    """Returns those plots that have something to show."""
    colours = dict(zip(comparison.profiles, COLOURS, strict=False))
    painters = {"aggregates": _aggregates, "profiles": _profiles, "improvement": _improvement, "curves": _curves}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
        figures = {name: paint(comparison, colours) for name, paint in painters.items()}
        return {name: _svg(figure) for name, figure in figures.items() if figure}


def _aggregates(comparison: Comparison, colours: Mapping[str, str]) -> Figure:
    complete = [name for name, row in comparison.published.items() if len(row["tasks"]) == len(comparison.tasks)]
    names, rows = [*colours, *complete], comparison.rows()
    figure = Figure((11, 0.8 + 0.34 * len(names)))
    for axes, metric in zip(figure.subplots(1, len(METRICS), sharey=True), METRICS, strict=True):
        estimates = [Estimate(**rows[name].get(metric, {"value": math.nan})) for name in names]
        _intervals(axes, list(map(_label, names)), estimates, [colours.get(name, _PUBLISHED) for name in names])
        axes.set_title(TITLES[metric])
    return figure


def _profiles(comparison: Comparison, colours: Mapping[str, str]) -> Figure:
    figure = Figure((5.5, 3.4))
    axes = figure.subplots()
    for name, (shares, low, high) in comparison.profiles.items():
        axes.plot(THRESHOLDS, shares, color=colours[name])
        if low is not None:
            axes.fill_between(THRESHOLDS, low, high, color=colours[name], alpha=0.15, linewidth=0)
    axes.set(xlabel="Normalised return", ylabel="Share of runs above it", xlim=(0, 1), ylim=(-0.02, 1.02))
    return figure


def _improvement(comparison: Comparison, colours: Mapping[str, str]) -> Figure | None:
    pairs = comparison.improvement
    if not pairs:
        return None
    figure = Figure((11, 0.8 + 0.3 * len(pairs)))
    axes = figure.subplots()
    _intervals(axes, [_label(ours) for ours, _ in pairs], list(pairs.values()), [colours[ours] for ours, _ in pairs])
    axes.secondary_yaxis("right").set_ticks(range(len(pairs)), [_label(theirs) for _, theirs in pairs])
    axes.axvline(0.5, color=_PUBLISHED, linestyle=":")
    axes.set(xlabel="Probability that the left one does better than the right one", xlim=(-0.02, 1.02))
    return figure


def _curves(comparison: Comparison, colours: Mapping[str, str]) -> Figure | None:
    curves: dict[str, dict[str, Any]] = {}
    for agent in comparison.agents[: len(colours)]:
        for task in agent.runs:
            if curve := mean_curve(agent.series.tasks[task].curves()):
                curves.setdefault(task, {})[colours[agent.name]] = curve
    if not curves:
        return None
    columns = min(len(curves), 3 if len(curves) in (5, 6, 9) else 4)
    rows = math.ceil(len(curves) / columns)
    figure = Figure((min(11, 5.5 * columns), (3.2 if columns < 3 else 2.3) * rows))
    for place, (task, by_colour) in enumerate(sorted(curves.items()), 1):
        axes = figure.add_subplot(rows, columns, place, title=_label(task))
        axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
        axes.locator_params(nbins=5)
        for colour, (steps, mean, std) in by_colour.items():
            axes.plot(steps, mean, color=colour)
            axes.fill_between(steps, mean - std, mean + std, color=colour, alpha=0.15, linewidth=0)
    figure.supxlabel("Environment steps", fontsize="medium")
    figure.supylabel("Return", fontsize="medium")
    return figure


def _intervals(axes: Any, labels: Sequence[str], estimates: Sequence[Estimate], colours: Sequence[str]) -> None:
    for row, ((value, low, high), colour) in enumerate(zip(estimates, colours, strict=True)):
        if low is not None:
            axes.barh(row, high - low, 0.6, low, color=colour, alpha=0.35)
        axes.plot([value, value], [row - 0.3, row + 0.3], color=colour, linewidth=2)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.use_sticky_edges = False
    axes.locator_params("x", nbins=4)


def _label(name: str) -> str:
    """Keeps both ends of a long name, since a sweep's settings differ at the end."""
    name = "".join(character if character.isprintable() else " " for character in name)
    return name if len(name) <= 44 else f"{name[:10]}…{name[-33:]}"


def _svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()

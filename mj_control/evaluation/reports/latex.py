"""The report as LaTeX tables: tasks by agents with the aggregates under them, and agents by conditions."""

import itertools
import string
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mj_control.evaluation.reports.findings import Comparison, Findings, Grid
from mj_control.evaluation.reports.latex_text import escape
from mj_control.evaluation.reports.statistics import CONFIDENCE

_TITLES = {"mean": "Mean", "median": "Median", "iqm": "IQM", "optimality_gap": "Optimality gap"}
_MOST_AGENTS = 12  # of the user's
_MOST_COLUMNS, _MOST_TASKS = 6, 36  # in one table, which has to fit a page
_HEADING_WIDTH = 13  # characters

_TABLE = string.Template(r"""\begin{table}[tp]
\centering
\caption{$caption}
\label{tab:$label}
\medskip\footnotesize\setlength{\tabcolsep}{4pt}
\providecommand{\resizebox}[3]{#3}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\begin{tabular}{l$columns}
\toprule
$body
\bottomrule
\end{tabular}}
$notes\end{table}
""")

Row = Mapping[str, Any]


def render(report: Findings) -> str:
    comments = [r"Needs \usepackage{booktabs}. With graphicx too, a table that is too wide shrinks to fit."]
    comments += [f"Warning: {escape(warning)}" for warning in report.warnings]
    parts = ["".join(f"% {line}\n" for comment in comments for line in textwrap.wrap(comment, 118))]
    for comparison in report.comparisons:
        tables = _Tables(comparison, report.benchmark.id if report.benchmark else None)
        for names, tasks in itertools.product(_even_parts(tables.names, _MOST_COLUMNS), tables.task_parts):
            parts.append(tables.render(names, tasks, suffix=(f"-{len(parts)}" if len(parts) > 1 else "")))
    pieces = [(grid, columns) for grid in report.grids for columns in _even_parts(grid.columns, _MOST_COLUMNS)]
    for number, (grid, columns) in enumerate(pieces, 1):
        parts.append(_by_condition(grid, columns, "conditions" + (f"-{number}" if number > 1 else "")))
    return "\n".join(parts)


def _by_condition(grid: Grid, columns: Sequence[str], label: str) -> str:
    footnotes, rows = _Footnotes(), dict(itertools.islice(grid.rows.items(), _MOST_AGENTS))
    best, lines = {}, []
    for column in columns:  # leaving out the hard tasks must not win
        cells = {name: row[column] for name, row in rows.items() if column in row}
        best[column] = _best({name: c["iqm"]["value"] for name, c in cells.items() if c["tasks"] == grid.num_tasks}, 3)
    for name, row in rows.items():
        values, intervals = dict.fromkeys(columns, "--"), dict.fromkeys(columns, "")
        for column, cell in ((column, row[column]) for column in columns if column in row):
            lacking = [f"{cell['tasks']} of {grid.num_tasks} tasks"] if cell["tasks"] < grid.num_tasks else []
            mark = footnotes.mark({"departures": [*cell["departures"], *lacking]})
            values[column] = _number(cell["iqm"]["value"], 3, name in best[column]) + mark
            intervals[column] = _interval(cell["iqm"])
        lines += [
            _line(escape(name), values.values()),
            *([_line("", intervals.values())] if any(intervals.values()) else []),
        ]
    caption = (
        f"{escape(grid.title)}.\nThe interquartile mean of normalised returns, with {CONFIDENCE * 100:.0f}\\% "
        "stratified bootstrap intervals." + ("\nThe best is in bold." if len(rows) > 1 else "")
    )
    others = f"These are the best {_MOST_AGENTS} of {len(grid.rows):,} agents." if len(grid.rows) > _MOST_AGENTS else ""
    body = "\n".join([_line("Agent", map(_heading, columns)), r"\midrule", *lines])
    notes = _notes([footnotes.text(), others])
    return _TABLE.substitute(caption=caption, label=label, columns="c" * len(columns), body=body, notes=notes)


class _Footnotes:
    """Gives each departure from the protocol a letter, in the order in which they are met."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def mark(self, figures: Row) -> str:
        departures = figures.get("departures", [])
        numbers = sorted({self._numbers.setdefault(phrase, len(self._numbers)) for phrase in departures})
        marks = []
        for _, pairs in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
            letters = [_letters(number) for _, number in pairs]
            marks += letters if len(letters) < 3 else [f"{letters[0]}--{letters[-1]}"]
        return rf"\textsuperscript{{{','.join(marks)}}}" if marks else ""

    def text(self) -> str:
        notes = [rf"\textsuperscript{{{_letters(n)}}}\,{escape(phrase)}" for phrase, n in self._numbers.items()]
        return "Departures from the protocol: " + ";\n".join(notes) + "." if notes else ""


class _Tables:
    """One comparison. If it takes several tables, the best is still the best of them all."""

    def __init__(self, comparison: Comparison, benchmark: str | None) -> None:
        self._comparison, self._benchmark = comparison, benchmark
        self._rows = {name: row for name, row in comparison.rows().items() if row.get("rank", 0) <= _MOST_AGENTS}
        self.names = list(self._rows)
        self.task_parts = _even_parts(list(comparison.tasks), _MOST_TASKS)
        # Leaving out the hard tasks must not win an aggregate.
        self._complete = [name for name, row in self._rows.items() if len(row["tasks"]) == len(comparison.tasks)]

    def render(self, names: Sequence[str], tasks: Sequence[str], suffix: str) -> str:
        footnotes = _Footnotes()
        sections = [[_line("Task", map(_heading, names))], [self._task_line(task, names, footnotes) for task in tasks]]
        if tasks == self.task_parts[-1]:
            sections.append(list(self._aggregate_lines(names, footnotes)))
        return _TABLE.substitute(
            caption=self._caption(is_first=names[0] == self.names[0] and tasks == self.task_parts[0]),
            label=f"results{suffix}",
            columns="c" * len(names),
            body="\n\\midrule\n".join(map("\n".join, sections)),
            notes=_notes([footnotes.text(), *self._remarks(names)]),
        )

    def _caption(self, is_first: bool) -> str:
        title = escape((f"{self._benchmark}: " if self._benchmark else "") + self._comparison.title)
        if not is_first:
            return f"{title} (continued)."
        scope = ", here and in the continuation," if len(self.names) > _MOST_COLUMNS else ""
        return (
            f"{title}.\nBy task, the mean return $\\pm$ its standard deviation over seeds.\n"
            f"Below, aggregates of normalised returns, with {CONFIDENCE * 100:.0f}\\% stratified bootstrap intervals."
            + (f"\nThe best{scope} is in bold." if len(self.names) > 1 else "")
        )

    def _task_line(self, task: str, names: Sequence[str], footnotes: _Footnotes) -> str:
        found = {name: row["tasks"][task] for name, row in self._rows.items() if task in row["tasks"]}
        means = {name: figures["mean_return"] for name, figures in found.items()}
        digits = 0 if any(abs(mean) >= 10 for mean in means.values()) else 2
        best, cells = _best(means, digits), []
        for name in names:
            if name not in found:
                cells.append("--")
                continue
            std = found[name].get("std")
            spread = "" if std is None else rf"\,$\pm$\,{_number(std, digits)}"
            cells.append(_number(means[name], digits, name in best) + spread + footnotes.mark(found[name]))
        return _line(escape(task), cells)

    def _aggregate_lines(self, names: Sequence[str], footnotes: _Footnotes) -> Iterator[str]:
        if set(names) - set(self._complete):
            yield _line("Tasks covered", (str(len(self._rows[name]["tasks"])) for name in names))
        for metric, title in _TITLES.items():
            found = {name: row[metric] for name, row in self._rows.items() if metric in row}
            sign = -1 if metric == "optimality_gap" else 1
            best = _best({name: sign * found[name]["value"] for name in self._complete if name in found}, 3)
            values, intervals = dict.fromkeys(names, "--"), dict.fromkeys(names, "")
            for name in (name for name in names if name in found):
                values[name] = _number(found[name]["value"], 3, name in best) + footnotes.mark(self._rows[name])
                intervals[name] = _interval(found[name])
            if any(name in found for name in names):
                yield _line(title, values.values())
            if any(intervals.values()):
                yield _line("", intervals.values())

    def _remarks(self, names: Sequence[str]) -> Iterator[str]:
        rows = [self._rows[name] for name in names]
        if seeds := sorted({figures["seeds"] for row in rows for figures in row["tasks"].values()} - {0}):
            yield f"Seeds for each task: {seeds[0]}" + (f" to {seeds[-1]}" if len(seeds) > 1 else "") + "."
        if set(names) - set(self._complete):
            yield "Aggregates over fewer tasks are not comparable, and are never in bold."
        if sources := sorted({row["source"] for row in rows if "rank" not in row}):
            yield escape(", ".join(f"[{source}]" for source in sources)) + r": as published, measured on dm\_control."
        if len(self._comparison.agents) > _MOST_AGENTS:
            yield f"These are among the best {_MOST_AGENTS} of {len(self._comparison.agents):,} agents."


def _best(values: Mapping[str, float], digits: int) -> set[str]:
    """Those that read the same as the highest share its bold. One that has no rival gets none."""
    shown = {name: round(value, digits) for name, value in values.items()}
    return {name for name, value in shown.items() if value == max(shown.values())} if len(shown) > 1 else set()


def _number(value: float, digits: int, bold: bool = False) -> str:
    text = f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "$-$")  # adding zero drops the sign of -0
    return rf"\textbf{{{text}}}" if bold else text


def _interval(estimate: Row) -> str:
    if estimate.get("low") is None:
        return ""
    return rf"{{\scriptsize [{_number(estimate['low'], 3)}, {_number(estimate['high'], 3)}]}}"


def _notes(sentences: Iterable[str]) -> str:
    text = "\n".join(filter(None, sentences))
    return f"\\par\\smallskip\n\\parbox{{\\linewidth}}{{\\scriptsize {text}}}\n" if text else ""


def _heading(name: str) -> str:
    width = max(_HEADING_WIDTH, min(2 * _HEADING_WIDTH, max(map(len, name.split()), default=0)))
    lines = [escape(line) for line in textwrap.wrap(name, width, break_on_hyphens=False)]
    if len(lines) < 2:
        return "".join(lines)
    return r"\begin{tabular}[b]{@{}c@{}}" + r"\\".join(lines) + r"\end{tabular}"


def _line(first: str, cells: Iterable[str]) -> str:
    return " & ".join([first, *cells]) + r" \\"


def _letters(number: int) -> str:
    """Counts a to z, then aa."""
    return (_letters(number // 26 - 1) if number >= 26 else "") + string.ascii_lowercase[number % 26]


def _even_parts(items: list[str], most: int) -> list[list[str]]:
    count = -(-len(items) // most)
    return [items[len(items) * part // count : len(items) * (part + 1) // count] for part in range(count)]

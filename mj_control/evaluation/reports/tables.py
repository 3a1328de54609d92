"""A report's main tables as cells of text, for a terminal or a notebook."""

import html
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # they bring in SciPy's statistics, for which the other commands should not wait
    from mj_control.evaluation.reports.findings import Comparison, Findings, Grid

Table = list[list[Any]]  # its first row is the header


def tables_of(report: "Findings") -> Iterator[tuple[str, Table]]:
    """Yields each with its title."""
    yield from ((each.title, _ranking(each, report.benchmark is not None)) for each in report.comparisons)
    yield from ((f"{grid.title}: the interquartile mean", _by_condition(grid)) for grid in report.grids)


def as_html(report: "Findings") -> str:
    parts = []
    for title, (header, *rows) in tables_of(report):
        body = "".join(_html_row(row, "td") for row in rows)
        parts.append(f"<h4>{html.escape(title)}</h4><table><thead>{_html_row(header, 'th')}</thead>{body}</table>")
    return "\n".join([*parts, *(f"<p>Warning: {html.escape(warning)}</p>" for warning in report.warnings)])


def with_departures(table: Table, figures: Iterable[Mapping[str, Any]]) -> Table:
    """Adds a last column, if there is anything to put in it. Padding keeps its text to the left among numbers."""
    cells = ["departures", *("; ".join(each.get("departures", [])) for each in figures)]
    if not any(cells[1:]):
        return table
    width = max(map(len, cells))
    return [[*row, cell.ljust(width)] for row, cell in zip(table, cells, strict=True)]


def _ranking(comparison: "Comparison", has_score: bool) -> Table:
    metrics, rows = list(comparison.agents[0].aggregates), comparison.rows()
    table: Table = [["agent", "rank", "tasks", *metrics, *(["score"] if has_score else [])]]
    for name, row in rows.items():
        line = [name, row.get("rank", "published"), len(row["tasks"]), *(_cell(row.get(each)) for each in metrics)]
        if has_score:  # what `score` prints: unlike the mean, it counts missing runs as 0
            line.append("" if row.get("score") is None else f"{row['score']:.4f}")
        table.append(line)
    return with_departures(table, rows.values())


def _by_condition(grid: "Grid") -> Table:
    """The departures stand in the rankings before it."""

    def cell(figures: Mapping[str, Any] | None) -> str:
        if figures is None:
            return "-"
        lacking = f" ({figures['tasks']} of {grid.num_tasks} tasks)" if figures["tasks"] < grid.num_tasks else ""
        return _cell(figures["iqm"]) + lacking

    return [
        ["agent", *grid.columns],
        *([name, *map(cell, map(row.get, grid.columns))] for name, row in grid.rows.items()),
    ]


def _cell(estimate: Mapping[str, Any] | None) -> str:
    if estimate is None:
        return "-"
    return ("{value:.3f}" if estimate.get("low") is None else "{value:.3f} [{low:.3f}, {high:.3f}]").format(**estimate)


def _html_row(cells: Iterable[Any], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(str(cell).strip())}</{tag}>" for cell in cells) + "</tr>"

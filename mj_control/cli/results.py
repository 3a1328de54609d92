"""The subcommands that score runs and report on them."""

import dataclasses
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from mj_control import evaluation
from mj_control.cli.common import Imports, Json, print_columns, print_json

_Inputs = Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Folders with runs, and CSV files.")]
_StepColumn = Annotated[
    str | None, typer.Option(metavar="NAME", help="The column of the CSV files that counts environment steps, or none.")
]


def score(
    folders: _Inputs,
    benchmark: Annotated[str, typer.Option(help="One of `list --benchmarks`.")],
    as_json: Json = False,
    imports: Imports = None,
    step_column: _StepColumn = None,
) -> None:
    """Score run folders and CSV files on a benchmark, from 0 to 1."""
    scores = evaluation.score(folders, benchmark, step_column=step_column)
    if as_json:
        return print_json(dataclasses.asdict(scores))
    for name, agent in scores.agents.items():
        departures = f" ({_departures(agent)})" if agent.get("departures") else ""
        print(f"{name}: {agent['score']:.4f} on {scores.benchmark}{departures}")
        rows = [[t, f"{f['score']:.4f}", len(f["runs"]), agent["missing"].get(t, 0)] for t, f in agent["tasks"].items()]
        table = _with_departures([["task", "score", "runs", "missing"], *rows], agent["tasks"].values())
        print_columns(table, indent=2, numbers=True)
        if any(agent["missing"].values()):
            print(f"  A missing run scores 0. Without those, the mean is {agent['mean']:.4f}.")
    _print_warnings(scores.warnings)


def report(
    inputs: _Inputs,
    benchmark: Annotated[str | None, typer.Option(help="Use its budget and scorer, and add published results.")] = None,
    html: Annotated[Path | None, typer.Option(help="Write a page with tables, plots and videos.")] = None,
    csv: Annotated[
        Path | None, typer.Option(help="Write a row for each agent and task, and the aggregates beside.")
    ] = None,
    env_steps: Annotated[int | None, typer.Option(help="Score at this budget.  [default: the last reached]")] = None,
    seed: Annotated[int, typer.Option(help="For the bootstrap.")] = 0,
    as_json: Json = False,
    imports: Imports = None,
    latex: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a table for a paper.")] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each plot as PDF, SVG and PNG, with its points as CSV.")
    ] = None,
    step_column: _StepColumn = None,
) -> None:
    """Compare agents, with intervals."""
    for output in (path for path in (html, csv, latex) if path and path.resolve() in map(Path.resolve, inputs)):
        raise ValueError(f"{output} is an input. Write the report to another file.")
    if figures and figures.exists() and not figures.is_dir():
        raise ValueError(f"{figures} is a file. Give --figures a folder.")
    found = evaluation.report(inputs, benchmark, env_steps=env_steps, seed=seed, step_column=step_column)
    if html:
        found.write_html(html)
    if csv:
        found.write_csv(csv)
    if latex:
        found.write_latex(latex)
    if figures:
        found.write_figures(figures)
    if as_json:
        return print_json(found.as_json())
    for number, comparison in enumerate(found.comparisons):
        print("\n" * bool(number) + comparison.title)
        metrics, rows = list(comparison.agents[0].aggregates), comparison.rows()
        table: list[list[Any]] = [["agent", "rank", "tasks", *metrics, *(["score"] if benchmark else [])]]
        for name, row in rows.items():
            line = [name, row.get("rank", "published"), len(row["tasks"]), *(_cell(row.get(each)) for each in metrics)]
            if benchmark:  # what `score` prints: unlike the mean, it counts missing runs as 0
                line.append("" if row.get("score") is None else f"{row['score']:.4f}")
            table.append(line)
        print_columns(_with_departures(table, rows.values()))
    _print_warnings(found.warnings)


def _departures(figures: dict[str, Any]) -> str:
    return "; ".join(figures.get("departures", []))


def _with_departures(table: list[list[Any]], figures: Iterable[dict[str, Any]]) -> list[list[Any]]:
    """Adds a last column, if there is anything to put in it. Padding keeps its text to the left among numbers."""
    cells = ["departures", *map(_departures, figures)]
    if not any(cells[1:]):
        return table
    width = max(map(len, cells))
    return [[*row, cell.ljust(width)] for row, cell in zip(table, cells, strict=True)]


def _cell(estimate: dict[str, Any] | None) -> str:
    if estimate is None:
        return "-"
    return ("{value:.3f}" if estimate.get("low") is None else "{value:.3f} [{low:.3f}, {high:.3f}]").format(**estimate)


def _print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)

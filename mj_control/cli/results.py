"""The subcommands that score runs and report on them."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from mj_control import evaluation
from mj_control.cli.common import Imports, Json, print_columns, print_json


def score(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run folders, or folders that hold them.")],
    benchmark: Annotated[str, typer.Option(help="One of `list --benchmarks`.")],
    as_json: Json = False,
    imports: Imports = None,
) -> None:
    """Score training runs on a benchmark, from 0 to 1."""
    scores = evaluation.score(folders, benchmark)
    if as_json:
        return print_json(dataclasses.asdict(scores))
    for name, agent in scores.agents.items():
        print(f"{name}: {agent['score']:.4f} on {scores.benchmark}")
        rows = [[t, f"{f['score']:.4f}", len(f["runs"]), agent["missing"].get(t, 0)] for t, f in agent["tasks"].items()]
        print_columns([["task", "score", "runs", "missing"], *rows], indent=2, numbers=True)
    _print_warnings(scores.warnings)


def report(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Folders with runs, and CSV files.")],
    benchmark: Annotated[str | None, typer.Option(help="Use its budget and scorer, and add published results.")] = None,
    html: Annotated[Path | None, typer.Option(help="Write a page with tables, plots and videos.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each agent and task.")] = None,
    env_steps: Annotated[int | None, typer.Option(help="Score at this budget.  [default: the last reached]")] = None,
    seed: Annotated[int, typer.Option(help="For the bootstrap.")] = 0,
    as_json: Json = False,
    imports: Imports = None,
) -> None:
    """Compare agents, with intervals."""
    for output in (path for path in (html, csv) if path and path.resolve() in map(Path.resolve, inputs)):
        raise ValueError(f"{output} is an input. Write the report to another file.")
    found = evaluation.report(inputs, benchmark, env_steps=env_steps, seed=seed)
    if html:
        found.write_html(html)
    if csv:
        found.write_csv(csv)
    if as_json:
        return print_json(found.as_json())
    for number, comparison in enumerate(found.comparisons):
        print("\n" * bool(number) + comparison.title)
        metrics = list(comparison.agents[0].aggregates)
        rows = [
            [name, row.get("rank", "published"), len(row["tasks"]), *(_cell(row.get(metric)) for metric in metrics)]
            for name, row in comparison.rows().items()
        ]
        print_columns([["agent", "rank", "tasks", *metrics], *rows])
    _print_warnings(found.warnings)


def _cell(estimate: dict[str, Any] | None) -> str:
    if estimate is None:
        return "-"
    return ("{value:.3f}" if estimate.get("low") is None else "{value:.3f} [{low:.3f}, {high:.3f}]").format(**estimate)


def _print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)

"""The subcommands that score runs and report on them."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from mj_control import evaluation
from mj_control.cli.common import Imports, Json, print_columns, print_json
from mj_control.evaluation.reports import tables

_Inputs = Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Folders with runs, and CSV files.")]
_Tasks = Annotated[list[str] | None, typer.Option("--tasks", metavar="TASK...", help="Include only these tasks.")]
_Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="OURS=YOURS", help="What a column of the CSV files holds, as in return=reward."),
]
_Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="COLUMN=VALUE", help="For CSV files that lack a column, as in agent=mine."),
]
_Where = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Read only such rows, as in metric=avg_return.")
]
_Ignore = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Average over rows that differ in it.")]
_PathPattern = Annotated[
    str | None, typer.Option(help="What the end of a CSV file's path says, as in '{agent}/{task}/{seed}/eval.csv'.")
]
_StepColumn = Annotated[
    str | None, typer.Option(metavar="NAME", help="The column of the CSV files that counts environment steps, or none.")
]
_ActionRepeat = Annotated[
    str | None, typer.Option(metavar="N", help="For a step column that counts actions: a number, or benchmark.")
]


def score(
    folders: _Inputs,
    benchmark: Annotated[str, typer.Option(help="A benchmark's id, from `list --benchmarks`.")],
    as_json: Json = False,
    imports: Imports = None,
    tasks: _Tasks = None,
    column: _Columns = None,
    values: _Set = None,
    where: _Where = None,
    ignore: _Ignore = None,
    path_pattern: _PathPattern = None,
    step_column: _StepColumn = None,
    action_repeat: _ActionRepeat = None,
) -> None:
    """Score run folders and CSV files on a benchmark, from 0 to 1."""
    options = _csv_options(column, values, where, ignore, path_pattern, step_column, action_repeat)
    scores = evaluation.score(folders, benchmark, tasks=tasks or None, **options)
    if as_json:
        return print_json(dataclasses.asdict(scores))
    for name, agent in scores.agents.items():
        departures = f" ({'; '.join(agent['departures'])})" if agent.get("departures") else ""
        print(f"{name}: {agent['score']:.4f} on {scores.benchmark}{departures}")
        rows = [[t, f"{f['score']:.4f}", len(f["runs"]), agent["missing"].get(t, 0)] for t, f in agent["tasks"].items()]
        table = tables.with_departures([["task", "score", "runs", "missing"], *rows], agent["tasks"].values())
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
    env_steps: Annotated[
        int | None, typer.Option(help="Score at this many steps.  [default: where most runs end]")
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the bootstrap intervals.")] = 0,
    as_json: Json = False,
    imports: Imports = None,
    latex: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a LaTeX table for a paper.")] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each plot as PDF, SVG and PNG, with its points as CSV.")
    ] = None,
    tasks: _Tasks = None,
    column: _Columns = None,
    values: _Set = None,
    where: _Where = None,
    ignore: _Ignore = None,
    path_pattern: _PathPattern = None,
    step_column: _StepColumn = None,
    action_repeat: _ActionRepeat = None,
) -> None:
    """Compare agents, with confidence intervals."""
    for output in (html, csv, latex):
        if output and output.resolve() in map(Path.resolve, inputs):
            raise ValueError(f"{output} is an input. Write the report to another file.")
    if figures and figures.exists() and not figures.is_dir():
        raise ValueError(f"{figures} is a file. Give --figures a folder.")
    options = _csv_options(column, values, where, ignore, path_pattern, step_column, action_repeat)
    found = evaluation.report(inputs, benchmark, env_steps=env_steps, seed=seed, tasks=tasks or None, **options)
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
    for number, (title, table) in enumerate(tables.tables_of(found)):
        print(("\n" if number else "") + title)
        print_columns(table)
    _print_warnings(found.warnings)


def _csv_options(
    column: list[str] | None,
    values: list[str] | None,
    where: list[str] | None,
    ignore: list[str] | None,
    path_pattern: str | None,
    step_column: str | None,
    action_repeat: str | None,
) -> dict[str, Any]:
    return {
        "column": _each_once("--column", column),
        "set": _each_once("--set", values),
        "where": _pairs("--where", where),
        "ignore": ignore,
        "path_pattern": path_pattern,
        "step_column": step_column,
        "action_repeat": int(action_repeat) if action_repeat and action_repeat.isdecimal() else action_repeat,
    }


def _pairs(flag: str, pairs: list[str] | None) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise ValueError(f"Write {flag} with an equals sign between a column and its value. This is {pair!r}.")
        found.setdefault(name, []).append(value)
    return found


def _each_once(flag: str, pairs: list[str] | None) -> dict[str, str]:
    found = _pairs(flag, pairs)
    for name in (name for name, values in found.items() if len(values) > 1):
        raise ValueError(f"{flag} has {name} twice. Give it once.")
    return {name: values[0] for name, values in found.items()}


def _print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)

"""Subcommands for getting to know the tasks, and for checking one's own."""

import sys
import textwrap
import warnings
from typing import Annotated

import typer

from mj_control import evaluation, suite
from mj_control.cli.common import Imports, Json, TaskName, print_columns, print_json
from mj_control.suite import catalogue


def list_tasks(
    tag: Annotated[str | None, typer.Option(help="Only the tasks with this tag, such as benchmarking.")] = None,
    benchmarks: Annotated[bool, typer.Option("--benchmarks", help="List the benchmarks instead.")] = False,
    as_json: Json = False,
    imports: Imports = None,
    extras: Annotated[bool, typer.Option("--extras", help="Add TD-MPC2's and URLB's tasks.")] = False,
) -> None:
    """List the tasks, or the benchmarks."""
    if benchmarks:
        return _list_benchmarks(as_json)
    summaries = [catalogue.summarize(*task) for task in suite.tasks_tagged(tag, extras=extras)]
    if as_json:
        return print_json(summaries)
    print_columns((entry["task"], ",".join(entry["tags"]) or "-", entry["description"]) for entry in summaries)


def _list_benchmarks(as_json: bool) -> None:
    specs = evaluation.all_benchmarks()
    if as_json:
        return print_json([spec.summary() for spec in specs])
    rows = [["benchmark", "tasks", "observation", "action repeat", "env steps", "seeds", "description"]]
    for spec in specs:
        by_task = [(spec.config(task).action_repeat, spec.budget(task), spec.seeds(task)) for task in spec.tasks]
        counts = ("/".join(f"{count:,}" for count in sorted(set(column))) for column in zip(*by_task, strict=True))
        rows.append([spec.id, str(len(spec.tasks)), spec.observation or "any", *counts, spec.description])
    print_columns(rows)


def info(task: TaskName, as_json: Json = False, imports: Imports = None) -> None:
    """Show a task's timing, observations, actions and cameras."""
    facts = catalogue.describe(*suite.parse_task(task))
    if as_json:
        return print_json(facts)
    length = f"{facts['episode_steps']} steps" if facts["episode_steps"] else "No time limit; steps"
    print(f"{facts['task']}: {facts['description']}")
    print(f"Tags: {', '.join(facts['tags']) or 'none'}")
    print(f"Episode: {length} of {facts['control_timestep']:g} s (physics step {facts['physics_timestep']:g} s)")
    print(f"Fingerprint: {facts['fingerprint']}")
    print(f"Reward terms: {', '.join(facts['reward_terms'])}")
    print("Observations:")
    for entry in facts["observations"]:
        print(f"  {entry['name']} {tuple(entry['shape'])}  {entry['description']}".rstrip())
        print(textwrap.fill(" ".join(entry["elements"]), 100, initial_indent="    ", subsequent_indent="    "))
    print("Actions:")
    print_columns(((a["name"], f"[{a['minimum']:g}, {a['maximum']:g}]") for a in facts["actions"]), indent=2)
    print("Cameras:")
    print_columns(enumerate(facts["cameras"]), indent=2)


def check(
    tasks: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TASK]...", help="Such as walker-walk, or a whole domain. By default, the suite."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the initial states and the random actions.")] = 0,
    steps: Annotated[int | None, typer.Option(help="Shorten the episodes to this many steps.")] = None,
    as_json: Json = False,
    imports: Imports = None,
) -> None:
    """Check tasks: specs, types, finite values, endings, seeding, snapshots and batches."""
    from mj_control import gym  # which imports Gymnasium

    try:
        named = [task for name in tasks or () for task in gym.tasks_named(name)]
    except ImportError as error:  # the extra `manipulation` is missing
        sys.exit(f"Error: {error}")
    results = {}
    for task in dict.fromkeys(named or map("-".join, suite.tasks_tagged(None))):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", gym.InapplicableCheckWarning)  # printed below
            failures = results[task] = gym.check_task(task, seed, steps)
        if not as_json:
            print("\n".join(f"FAIL  {task}  {failure}" for failure in failures) or f"ok    {task}", flush=True)
        for name, reason in gym.inapplicable_checks(task).items():
            print(f"n/a   {task}  {name}: {reason}", file=sys.stderr if as_json else sys.stdout, flush=True)
    if as_json:
        print_json({task: [failure._asdict() for failure in failures] for task, failures in results.items()})
    if any(results.values()):
        raise typer.Exit(1)

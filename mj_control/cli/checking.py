"""The subcommand for authors of tasks."""

from typing import Annotated

import typer

from mj_control import suite
from mj_control.cli.common import Imports, Json, print_json


def check(
    tasks: Annotated[list[str] | None, typer.Argument(metavar="[TASK]...", help="By default, all.")] = None,
    seed: Annotated[int, typer.Option(help="For the starts and the actions.")] = 0,
    steps: Annotated[int | None, typer.Option(help="Shorten the episodes to this many steps.")] = None,
    as_json: Json = False,
    imports: Imports = None,
) -> None:
    """Check tasks: specs, types, finite values, endings, seeding, snapshots and batches."""
    from mj_control import gym  # which imports Gymnasium

    results = {}
    for pair in [suite.parse_task(task) for task in tasks] if tasks else suite.tasks_tagged(None):
        task = "-".join(pair)
        failures = results[task] = gym.check_task(task, seed, steps)
        if not as_json:
            print("\n".join(f"FAIL  {task}  {failure}" for failure in failures) or f"ok    {task}", flush=True)
    if as_json:
        print_json({task: [failure._asdict() for failure in failures] for task, failures in results.items()})
    if any(results.values()):
        raise typer.Exit(1)

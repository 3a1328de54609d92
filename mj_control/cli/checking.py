"""The subcommand for authors of tasks."""

import sys
import warnings
from typing import Annotated

import typer

from mj_control import suite
from mj_control.cli.common import Imports, Json, print_json


def check(
    tasks: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TASK]...", help="Such as walker-walk, or a whole domain. By default, the suite."),
    ] = None,
    seed: Annotated[int, typer.Option(help="For the starts and the actions.")] = 0,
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
        with warnings.catch_warnings(action="ignore", category=gym.InapplicableCheckWarning):  # printed below
            failures = results[task] = gym.check_task(task, seed, steps)
        if not as_json:
            print("\n".join(f"FAIL  {task}  {failure}" for failure in failures) or f"ok    {task}", flush=True)
        for name, reason in gym.inapplicable_checks(task).items():
            print(f"n/a   {task}  {name}: {reason}", file=sys.stderr if as_json else sys.stdout, flush=True)
    if as_json:
        print_json({task: [failure._asdict() for failure in failures] for task, failures in results.items()})
    if any(results.values()):
        raise typer.Exit(1)

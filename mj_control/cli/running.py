"""The subcommands that play a policy's episodes in parallel."""

import itertools
import sys
from pathlib import Path
from typing import Annotated

import typer

from mj_control import evaluation
from mj_control.cli import common
from mj_control.cli.common import Imports, Json, print_columns, print_json, progress_bar

Workers = Annotated[int | None, typer.Option(help="How many processes.  [default and most: one for each core]")]
BatchSize = Annotated[
    int | None, typer.Option(help="Episodes at once, for a batched policy.  [default: 32; pixels: 8]")
]
Timeout = Annotated[float | None, typer.Option(help="An episode fails after this many seconds.")]

_MOST_REASONS = 5


def _count_of_films(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise typer.BadParameter(
            "it is how many episodes to film. A folder of videos goes in --video-folder."
        ) from None


def evaluate(
    policy: common.PolicyName = "random",
    tasks: Annotated[
        list[str] | None, typer.Option(metavar="TASK...", help="Such as walker-walk.  [default: the benchmarking tag]")
    ] = None,
    tag: Annotated[str | None, typer.Option(help="Add the tasks with this tag.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="Use its tasks, observations and action repeats.")] = None,
    episodes: Annotated[int, typer.Option(help="The number of episodes of each task.")] = 10,
    seed: Annotated[int, typer.Option(help="Episode k has this seed plus k.")] = 0,
    workers: Workers = None,
    out: Annotated[Path | None, typer.Option(help="The run's folder. The same command again resumes it.")] = None,
    policy_args: common.PolicyArguments = None,
    against: Annotated[str | None, typer.Option(help="A second policy, to compare on the same initial states.")] = None,
    against_args: Annotated[
        list[str] | None,
        typer.Option("--against-arg", metavar="KEY=VALUE", help="A keyword for the second policy's factory."),
    ] = None,
    agent: Annotated[str | None, typer.Option(help="The run's name in reports.  [default: the policy]")] = None,
    pixels: common.Pixels = False,
    action_repeat: common.ActionRepeat = None,
    size: common.Size = None,
    frame_stack: common.FrameStack = None,
    camera: Annotated[str | None, typer.Option(help="The camera's name or index, for pixels and videos.")] = None,
    steps: common.Steps = None,
    batch_size: BatchSize = None,
    timeout: Timeout = None,
    videos: Annotated[
        int, typer.Option(metavar="N", parser=_count_of_films, help="Record N episodes of each task.")
    ] = 0,
    trace: Annotated[bool, typer.Option("--trace", help="Save observations, actions and rewards.")] = False,
    as_json: Json = False,
    imports: Imports = None,
    starts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Play from the initial states in this file.")
    ] = None,
    write_starts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Store this run's initial states, and play from them.")
    ] = None,
    distractions: common.Distractions = None,
    video_folder: common.VideoFolder = None,
    color_table: common.ColorTable = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An EnvConfig as JSON, or a list of them to play under each.")
    ] = None,
    like: common.Like = None,
) -> None:
    """Evaluate a policy, in parallel."""
    if starts and write_starts:
        raise ValueError(
            "Give --write-starts or --starts, not both: --write-starts also evaluates from the file that it writes."
        )
    if write_starts:
        evaluation.write_starts(
            write_starts, tasks, episodes, seed, tag=tag, benchmark=benchmark, config=config, like=like
        )
    with progress_bar("Episodes") as progress, common.resumable(out is not None):
        found = evaluation.evaluate(
            policy,
            tasks,
            episodes,
            seed,
            workers,
            out,
            tag=tag,
            benchmark=benchmark,
            policy_args=common.parse_arguments(policy_args),
            against=against,
            against_args=common.parse_arguments(against_args),
            agent=agent,
            pixels=pixels or None,
            action_repeat=action_repeat,
            size=size,
            frame_stack=frame_stack,
            camera=common.parse_camera(camera),
            step_limit=steps,
            batch_size=batch_size,
            timeout=timeout,
            videos=videos,
            trace=trace,
            imports=imports or (),
            progress=progress,
            starts=starts or write_starts,
            distractions=distractions,
            video_folder=video_folder,
            color_table=color_table,
            config=config,
            like=like,
        )
    summary = found.summary()
    if as_json:
        print_json({"tasks": summary, "failures": [failure._asdict() for failure in found.failures]})
    else:
        rows = [[task, *(_cell(*figure) for figure in figures.items())] for task, figures in summary.items()]
        print_columns([["task", *next(iter(summary.values()))], *rows], numbers=True)
    if found.failures:
        _print_failures(found.failures)
        raise typer.Exit(1)


def collect(
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="Such as cheetah-run.")] = None,
    *,
    out: Annotated[Path, typer.Option(help="The folder to write to. The same command again resumes.")],
    policy: common.PolicyName = "expert",
    episodes: Annotated[int, typer.Option(help="The number of episodes.")] = 100,
    seed: Annotated[int, typer.Option(help="Episode k has this seed plus k.")] = 0,
    noise: Annotated[float, typer.Option(help="The standard deviation of noise on actions from -1 to 1.")] = 0.0,
    format: Annotated[str, typer.Option(help="The format: exorl or minari.")] = "exorl",
    name: Annotated[str | None, typer.Option(help="The name of a Minari data set.  [default: the policy's]")] = None,
    workers: Workers = None,
    policy_args: common.PolicyArguments = None,
    pixels: common.Pixels = False,
    action_repeat: common.ActionRepeat = None,
    size: common.Size = None,
    frame_stack: common.FrameStack = None,
    camera: Annotated[str | None, typer.Option(help="The camera's name or index, for pixels.")] = None,
    steps: common.Steps = None,
    batch_size: BatchSize = None,
    timeout: Timeout = None,
    distractions: common.Distractions = None,
    video_folder: common.VideoFolder = None,
    color_table: common.ColorTable = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="An EnvConfig as JSON.")] = None,
    like: common.Like = None,
    as_json: Json = False,
    imports: Imports = None,
) -> None:
    """Collect an offline data set, in parallel."""
    with progress_bar("Episodes") as progress, common.resumable():
        found = evaluation.collect(
            policy,
            task,
            out,
            episodes,
            seed,
            noise=noise,
            format=format,
            name=name,
            config=config,
            like=like,
            policy_args=common.parse_arguments(policy_args),
            workers=workers,
            batch_size=batch_size,
            timeout=timeout,
            imports=imports or (),
            progress=progress,
            pixels=pixels or None,
            action_repeat=action_repeat,
            size=size,
            frame_stack=frame_stack,
            camera=common.parse_camera(camera),
            step_limit=steps,
            distractions=distractions,
            video_folder=video_folder,
            color_table=color_table,
        )
    if found.failures:
        _print_failures(found.failures)
        raise typer.Exit(1)
    mean = float(found.returns.mean())
    if as_json:
        return print_json(
            {"folder": str(found.folder), "dataset_id": found.dataset_id, "episodes": episodes, "mean": mean}
        )
    print(f"{found.folder} has {episodes:,} episode(s), with a mean return of {mean:.1f}.")
    if found.dataset_id:
        print(f"With MINARI_DATASETS_PATH set to {out.absolute()}, minari.load_dataset({found.dataset_id!r}) opens it.")


def _cell(name: str, value: float | None) -> str:
    return "-" if value is None else format(value, {"episodes": "d", "win_rate": ".0%"}.get(name, ".1f"))


def _print_failures(failures: list[evaluation.EpisodeFailure]) -> None:
    by_reason: dict[str, list[evaluation.EpisodeFailure]] = {}
    for failure in failures:
        by_reason.setdefault(failure.reason, []).append(failure)
    for reason, alike in itertools.islice(by_reason.items(), _MOST_REASONS):
        first, others = alike[0], (f", and {len(alike) - 1} more like it" if len(alike) > 1 else "")
        print(f"\n{first.policy} failed on {first.task}, seed {first.seed}{others}:\n{reason}", file=sys.stderr)
    unshown = " --json lists them all." if len(by_reason) > _MOST_REASONS else ""
    print(f"\nError: {len(failures)} episode(s) failed. The same command tries them again.{unshown}", file=sys.stderr)

"""Options and output that the subcommands share."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress

from mj_control.evaluation.user_code import import_user_module
from mj_control.utils import validation


def _import_all(names: list[str] | None) -> list[str]:
    for name in names or ():
        import_user_module(name)
    return names or []


Imports = Annotated[
    list[str] | None,
    typer.Option(
        "--import",
        metavar="FILE",
        callback=_import_all,
        help="Import this file or module first, such as one with your tasks.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
TaskName = Annotated[str, typer.Argument(metavar="TASK", help="The task, such as walker-walk.")]
PolicyName = Annotated[
    str, typer.Option(help="random, zero, expert, medium, lqr, planner, file.py:factory or module:factory.")
]
PolicyArguments = Annotated[
    list[str] | None,
    typer.Option("--policy-arg", metavar="KEY=VALUE", help="A keyword for the factory; {task} is the task's name."),
]
Pixels = Annotated[bool, typer.Option("--pixels", help="Give the policy frames in place of the state.")]
ActionRepeat = Annotated[int | None, typer.Option(help="Hold each action for this many steps.")]
Size = Annotated[int | None, typer.Option(help="The height and width of the policy's frames.  [default: 84]")]
FrameStack = Annotated[int | None, typer.Option(help="How many frames the policy sees at once.  [default: 3]")]
Steps = Annotated[
    int | None, typer.Option("--steps", "--step-limit", help="End episodes after this many environment steps.")
]
Like = Annotated[Path | None, typer.Option(metavar="RUN_FOLDER", help="Show the task as this training run saw it.")]
Distractions = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="easy, medium, hard or a strength such as 0.05, static or as in easy-dynamic; "
        "or color_easy, color_hard, video_easy or video_hard.",
    ),
]
VideoFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Your videos, for the distractions.  [default: generated]")
]
ColorTable = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your table, for color_easy or color_hard.  [default: generated]")
]


def parse_arguments(pairs: list[str] | None) -> dict[str, Any]:
    """Reads KEY=VALUE. A value that is JSON, such as 64 or true, is taken as that, and any other as text."""
    arguments = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not equals or not key.isidentifier() or key in arguments:
            raise ValueError(f"Write each argument once, as key=value, such as checkpoint=best.pt. This is {pair!r}.")
        try:
            arguments[key] = json.loads(text, parse_constant=str)
        except ValueError:
            arguments[key] = text
        except RecursionError:
            raise ValueError(f"In the argument {key}, {validation.TOO_DEEP}.") from None
    return arguments


def parse_camera(text: str | None) -> int | str | None:
    return int(text) if text and text.removeprefix("-").isdecimal() else text


@contextlib.contextmanager
def resumable(kept: bool = True) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("Interrupted." + (" The same command goes on from here." if kept else ""), file=sys.stderr)
        raise typer.Exit(130) from None


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_columns(rows: Iterable[Sequence[Any]], indent: int = 0, numbers: bool = False) -> None:
    """Prints aligned plain text, a line for each row however narrow the terminal, so that grep and cut work."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        others = map(str.rjust if numbers else str.ljust, row[1:], widths[1:])
        print(" " * indent + "  ".join([row[0].ljust(widths[0]), *others]).rstrip())


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of (done, total) that moves a bar on the terminal, if there is one."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda done, total: None
        return
    with Progress(console=console, transient=True) as bar:
        job = bar.add_task(title)
        yield lambda done, total: bar.update(job, completed=done, total=total)

"""Options and output that the subcommands share."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress

from mj_control.evaluation.user_code import import_user_module


def _import_all(names: list[str] | None) -> list[str] | None:
    for name in names or ():
        import_user_module(name)
    return names


Imports = Annotated[
    list[str] | None,
    typer.Option("--import", metavar="FILE", callback=_import_all, help="A file or module of yours to load first."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
TaskName = Annotated[str, typer.Argument(metavar="TASK", help="Such as walker-walk.")]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_columns(rows: Iterable[Sequence[Any]], indent: int = 0) -> None:
    """Prints aligned plain text, a line for each row however narrow the terminal, so that grep and cut work."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(" " * indent + "  ".join(map(str.ljust, row, widths)).rstrip())


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of (done, total) that moves a bar on the terminal, if there is one."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        job = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(job, completed=done, total=total)

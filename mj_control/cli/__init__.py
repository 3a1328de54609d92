"""The `mj-control` command. Each subcommand is a few lines over a function that users can call too."""

import re
import sys

import typer

from mj_control import versions
from mj_control.cli import listing, results, running, standing_in, sweeping, watching
from mj_control.cli.common import Imports
from mj_control.evaluation import user_code
from mj_control.rendering import RenderError
from mj_control.rl.control import PhysicsError
from mj_control.utils import files

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command(context_settings={"allow_extra_args": True}, options_metavar="PROGRAM...")(standing_in.run)
app.command("list")(listing.list_tasks)
app.command()(listing.info)
app.command()(watching.video)
app.command()(watching.view)
app.command()(listing.check)
app.command("eval")(running.evaluate)
app.command()(running.collect)
app.command()(results.score)
app.command()(results.report)
app.command()(sweeping.sweep)


@app.callback(invoke_without_command=True)
def _before_any_command(context: typer.Context, imports: Imports = None) -> None:
    """The DeepMind Control Suite's tasks. A task is named like walker-walk."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def _with_repeated_flag(arguments: list[str]) -> list[str]:
    """Rewrites `--tasks a b` as `--tasks a --tasks b`, since the parser gives an option only one value."""
    rewritten: list[str] = []
    for argument in arguments:
        continues = rewritten[-2:-1] == ["--tasks"] and not argument.startswith("-")
        rewritten += ["--tasks", argument] if continues else [argument]
    return rewritten


def main() -> None:
    try:
        if sys.argv[1:2] == ["run"] and sys.argv[2:3] != ["--help"]:
            standing_in.run_arguments(sys.argv[2:])
        sys.exit(app(_with_repeated_flag(sys.argv[1:]), prog_name="mj-control", standalone_mode=False))
    except Exception as error:
        if hasattr(error, "format_message"):  # a mistake in the arguments, as typer or the click beneath it tells it
            print(f"Error: {error.format_message()}", file=sys.stderr)
            sys.exit(2)
        if not isinstance(error, files.NoRoomError) and (trace := user_code.traceback_of_user(error)):
            sys.exit(trace)
        if no_room := files.as_no_room(error):
            sys.exit(f"Error: {no_room}")
        if isinstance(error, ValueError | OSError | PhysicsError | RenderError | versions.TooOldError):
            may_be_own = re.search(r"Unknown (task|domain|benchmark) '", str(error)) and "--import" not in str(error)
            hint = " To load your own, give --import FILE." if may_be_own else ""
            sys.exit(f"Error: {str(error).removeprefix('Error: ')}{hint}")
        if isinstance(error, MemoryError):
            sys.exit(f"Error: Memory ran out ({error}). Ask for less, or get more memory.")
        raise

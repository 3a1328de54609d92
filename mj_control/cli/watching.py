"""The subcommands that show a policy at work."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mj_control import evaluation
from mj_control.cli import common
from mj_control.cli.common import Imports, Json, TaskName, print_json, progress_bar
from mj_control.evaluation import policies
from mj_control.evaluation.setups import Setup
from mj_control.suite.wrappers import Distractions

_Seed = Annotated[int, typer.Option(help="For the start and for the policy.")]


def video(
    task: TaskName,
    out: Annotated[Path | None, typer.Option(help="An .mp4 or a .gif file.  [default: TASK.mp4]")] = None,
    policy: common.PolicyName = "random",
    height: Annotated[int, typer.Option(help="In pixels.")] = 480,
    width: Annotated[int, typer.Option(help="In pixels.")] = 640,
    camera: Annotated[str | None, typer.Option(help="A name, an index, or -1 for the free one.  [default: 0]")] = None,
    seed: _Seed = 0,
    steps: Annotated[int | None, typer.Option(help="Stop after this many steps.")] = None,
    policy_args: common.PolicyArguments = None,
    pixels: common.Pixels = False,
    action_repeat: common.ActionRepeat = None,
    size: common.Size = 84,
    frame_stack: common.FrameStack = 3,
    as_json: Json = False,
    imports: Imports = None,
    distractions: common.Distractions = None,
    video_folder: common.VideoFolder = None,
    color_table: common.ColorTable = None,
) -> None:
    """Film one episode, at true speed. MJ_CONTROL_RENDERER=opengl gives dm_control's pixels."""
    shown, camera_id = Distractions.of(distractions, video_folder, color_table), common.parse_camera(camera)
    view = size, frame_stack, None if pixels else camera_id  # distractions move the policy's camera, or else the film's
    setup = Setup(task, pixels, 1 if action_repeat is None else action_repeat, *view, distractions=shown)
    env, agent = _env_and_policy(setup, policy, policy_args, seed)
    out, camera_id = out or Path(f"{setup.task}.mp4"), setup.camera_to_film(env) if camera_id is None else camera_id
    with progress_bar("Filming") as progress:
        filmed = evaluation.record_episode(env, agent, out, height, width, camera_id, steps, progress)
    if as_json:
        return print_json({"file": str(out), **filmed._asdict()})
    print(f"Wrote {out}: {filmed.steps} steps, {filmed.seconds:g} s, return {filmed.episode_return:.1f}")


def view(
    task: TaskName,
    policy: common.PolicyName = "random",
    camera: Annotated[str | None, typer.Option(help="A name, an index, or -1 for the free one.  [default: 0]")] = None,
    seed: _Seed = 0,
    episodes: Annotated[int | None, typer.Option(help="Close the window after so many.")] = None,
    steps: Annotated[int | None, typer.Option(help="Cut episodes off here.")] = None,
    policy_args: common.PolicyArguments = None,
    pixels: common.Pixels = False,
    action_repeat: common.ActionRepeat = None,
    size: common.Size = 84,
    frame_stack: common.FrameStack = 3,
    as_json: Json = False,
    imports: Imports = None,
    distractions: common.Distractions = None,
    video_folder: common.VideoFolder = None,
    color_table: common.ColorTable = None,
) -> None:
    """Watch a policy in MuJoCo's interactive viewer, in real time."""
    shown = Distractions.of(distractions, video_folder, color_table)
    if shown and not pixels:
        raise ValueError("Here distractions are for the policy's frames, so give --pixels. `video` films them.")
    setup = Setup(task, pixels, 1 if action_repeat is None else action_repeat, size, frame_stack, None, steps, shown)
    env, agent = _env_and_policy(setup, policy, policy_args, seed)
    camera_id = setup.camera_to_film(env) if camera is None else common.parse_camera(camera)
    returns = evaluation.view(env, agent, camera_id, episodes)
    if as_json:
        return print_json({"returns": returns})
    for number, episode_return in enumerate(returns, 1):
        print(f"Episode {number}: return {episode_return:.1f}")


def _env_and_policy(setup: Setup, name: str, pairs: list[str] | None, seed: int) -> tuple[Any, policies.Policy]:
    env = setup.load(seed)
    arguments = policies.for_task(common.parse_arguments(pairs), setup.task)
    policy = policies.for_single_env(name, env, lambda: setup.load(seed, 1), seed, arguments)
    policies.seed_global_generators(seed)
    return env, policy

"""The subcommands that show a policy at work."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mj_control import evaluation
from mj_control.cli import common
from mj_control.cli.common import Imports, Json, print_json, progress_bar
from mj_control.evaluation import configs, policies
from mj_control.evaluation.running.choosing import choose
from mj_control.suite import EnvConfig

_Task = Annotated[
    str | None, typer.Argument(metavar="TASK", help="Such as walker-walk. --config or --like may name it.")
]
_Config = Annotated[Path | None, typer.Option(metavar="FILE", help="An EnvConfig as JSON.")]
_Camera = Annotated[
    str | None, typer.Option(help="The camera's name or index; -1 is the free camera.  [default: the policy's]")
]
_Seed = Annotated[int, typer.Option(help="Seeds the initial state and the policy.")]


def video(
    task: _Task = None,
    out: Annotated[Path | None, typer.Option(help="An .mp4 or a .gif file.  [default: TASK.mp4]")] = None,
    policy: common.PolicyName = "random",
    height: Annotated[int, typer.Option(help="In pixels.")] = 480,
    width: Annotated[int, typer.Option(help="In pixels.")] = 640,
    camera: _Camera = None,
    seed: _Seed = 0,
    steps: common.Steps = None,
    policy_args: common.PolicyArguments = None,
    pixels: common.Pixels = False,
    action_repeat: common.ActionRepeat = None,
    size: common.Size = None,
    frame_stack: common.FrameStack = None,
    as_json: Json = False,
    imports: Imports = None,
    distractions: common.Distractions = None,
    video_folder: common.VideoFolder = None,
    color_table: common.ColorTable = None,
    config: _Config = None,
    like: common.Like = None,
) -> None:
    """Record a video of one episode. MJ_CONTROL_RENDERER=opengl gives dm_control's pixels."""
    flags = configs.of_flags(size, pixels=pixels or None, action_repeat=action_repeat, frame_stack=frame_stack)
    chosen = _chosen(task, like, config, flags, distractions, (video_folder, color_table), steps)
    camera_id = common.parse_camera(camera)
    if camera_id is not None and not chosen.pixels:  # distractions move the policy's camera, or else the film's
        chosen = chosen.replace(camera_id=camera_id)
    env, agent = _env_and_policy(chosen, policy, policy_args, seed)
    out, camera_id = out or Path(f"{chosen.task}.mp4"), chosen.camera_of(env) if camera_id is None else camera_id
    with progress_bar("Filming") as progress:
        filmed = evaluation.record_episode(env, agent, out, height, width, camera_id, progress=progress)
    filmed = filmed._replace(steps=env.episode_steps)
    if as_json:
        return print_json({"file": str(out), **filmed._asdict()})
    print(f"Wrote {out}: {filmed.steps} steps, {filmed.seconds:g} s, return {filmed.episode_return:.1f}")


def view(
    task: _Task = None,
    policy: common.PolicyName = "random",
    camera: _Camera = None,
    seed: _Seed = 0,
    episodes: Annotated[int | None, typer.Option(help="Close the window after this many episodes.")] = None,
    steps: common.Steps = None,
    policy_args: common.PolicyArguments = None,
    pixels: common.Pixels = False,
    action_repeat: common.ActionRepeat = None,
    size: common.Size = None,
    frame_stack: common.FrameStack = None,
    as_json: Json = False,
    imports: Imports = None,
    distractions: common.Distractions = None,
    video_folder: common.VideoFolder = None,
    color_table: common.ColorTable = None,
    config: _Config = None,
    like: common.Like = None,
) -> None:
    """Watch a policy in MuJoCo's interactive viewer, in real time."""
    flags = configs.of_flags(size, pixels=pixels or None, action_repeat=action_repeat, frame_stack=frame_stack)
    chosen = _chosen(task, like, config, flags, distractions, (video_folder, color_table), steps)
    if chosen.distractions and not chosen.pixels:
        raise ValueError(
            "Here, distractions affect only the frames that the policy sees, so give --pixels. To watch them, use "
            "`mj-control video`."
        )
    env, agent = _env_and_policy(chosen, policy, policy_args, seed)
    camera_id = chosen.camera_of(env) if camera is None else common.parse_camera(camera)
    returns = evaluation.view(env, agent, camera_id, episodes)
    if as_json:
        return print_json({"returns": returns})
    for number, episode_return in enumerate(returns, 1):
        print(f"Episode {number}: return {episode_return:.1f}")


def _chosen(
    task: str | None,
    like: Path | None,
    config: Path | None,
    flags: configs.Fields,
    distractions: str | None,
    sources: tuple[Path | None, Path | None],
    steps: int | None,
) -> EnvConfig:
    flags |= configs.of_flags(distractions=distractions)
    selection, *others = choose(task, like=like, config=config, flags=flags, sources=sources)
    if others:
        raise ValueError(f"{config} has {len(others) + 1} configs, and one episode is shown. Give a file with one.")
    if len(selection.configs) > 1:
        raise ValueError("Name a task, such as walker-walk.")
    with selection.naming_mistakes():
        return configs.shortened(selection.configs[0], steps)


def _env_and_policy(config: EnvConfig, name: str, pairs: list[str] | None, seed: int) -> tuple[Any, policies.Policy]:
    env = config.load(seed)
    arguments = policies.for_task(common.parse_arguments(pairs), config.task)
    policy = policies.for_single_env(name, env, lambda: config.load_batch(1, seed), seed, arguments)
    policies.seed_global_generators(seed)
    return env, policy

"""`evaluate`: its arguments, and the checks that need nothing but them."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from mj_control.evaluation import configs, policies, user_code
from mj_control.evaluation.policies.experts import EXPERT_TASKS
from mj_control.evaluation.running.choosing import Tasks, choose
from mj_control.evaluation.running.evaluator import Evaluator
from mj_control.evaluation.running.options import EpisodeOptions, PolicyOptions, WorkerOptions
from mj_control.evaluation.running.outcome import Evaluation
from mj_control.evaluation.running.starts import Starts
from mj_control.suite.wrappers.distractions import Choice, Location


def evaluate(
    policy: str | policies.Factory,
    tasks: Tasks | None = None,
    episodes: int = 10,
    seed: int = 0,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    tag: str | None = None,
    benchmark: str | None = None,
    policy_args: Mapping[str, Any] | None = None,
    against: str | policies.Factory | None = None,
    against_args: Mapping[str, Any] | None = None,
    agent: str | None = None,
    pixels: bool | None = None,
    action_repeat: int | None = None,
    size: int | None = None,
    frame_stack: int | None = None,
    camera: int | str | None = None,
    step_limit: int | None = None,
    batch_size: int | None = None,
    timeout: float | None = None,
    videos: int = 0,
    trace: bool = False,
    imports: Iterable[str] = (),
    progress: Callable[[int, int], None] | None = None,
    starts: str | os.PathLike[str] | None = None,
    distractions: Choice = None,
    video_folder: Location = None,
    color_table: Location = None,
    config: configs.Configs | None = None,
    like: str | os.PathLike[str] | None = None,
) -> Evaluation:
    """Plays a policy's episodes in parallel, and returns an `Evaluation`. A second call with the same `out` resumes.

    Args:
        policy: A name, as for `make_policy`, or a factory: a function that takes the environment and returns a policy.
        tasks: Names such as "walker-walk". By default, those of `suite.BENCHMARKING`, or those that have an expert.
        episodes: The number of episodes of each task.
        seed: Episode k has the seed `seed + k`.
        workers: The number of processes. The default, and the most, is one for each core.
        out: The folder in which to keep the results. Without one, nothing is saved.
        tag: Adds the tasks that have this tag.
        benchmark: A benchmark's id. It gives the tasks, the kind of observation, action repeats and distractions.
        policy_args: Keywords for the factory. "{task}" in a text becomes the task's name.
        against: A second policy, which plays from the same initial states. Its results go to `out/against`.
        against_args: Keywords for the second policy's factory.
        agent: The name that reports show. By default it is the policy's name with its arguments.
        pixels: Whether the policy sees frames in place of the state.
        action_repeat: For how many steps each action is held.
        size: The height and width of the frames, by default 84.
        frame_stack: How many frames the policy sees at once, by default 3.
        camera: The camera's name or index.
        step_limit: Ends episodes after this many environment steps.
        batch_size: How many episodes a batched policy plays at once: by default 32, or 8 with pixels.
        timeout: The most seconds that an episode, or a call of the factory, may take.
        videos: How many of each task's episodes to record as videos.
        trace: Whether to save each episode's observations, actions and rewards.
        imports: Files or modules for every worker to import, such as those that register your tasks.
        progress: A function that is called with the number of finished episodes, and the total.
        starts: A file from `write_starts`. Episode k begins in its k-th state, and the seeds then seed only the policy.
            Without tasks, a tag or a benchmark, the tasks are those in the file.
        distractions: Such as "easy-dynamic" or "video_hard", or anything else that `wrappers.Distractions.of` takes.
        video_folder: The videos for the distractions. By default they are generated.
        color_table: DMC-GB's table of colours. By default it is generated.
        config: An `EnvConfig`, a dict of its fields, a list of either, or a JSON file of those. With a list, each
            config gets a subfolder of `out`, and its results have names such as "walker-walk with action_delay=1".
        like: The folder of a training run. The policy then sees the task as that run did.
    """
    worker_options = WorkerOptions.of(workers, timeout, imports)
    for name in worker_options.imports:
        user_code.import_user_module(name)
    if out is None and (videos or trace):
        raise ValueError("Videos and traces need a folder to go into. Give one as --out.")
    if against is None and against_args:
        raise ValueError("There are arguments for a second policy, but no second policy. Name it with --against.")
    stored = None if starts is None else Starts.read(starts)
    view = {"pixels": pixels, "action_repeat": action_repeat, "frame_stack": frame_stack, "distractions": distractions}
    flags, sources = configs.of_flags(size, camera, **view), (video_folder, color_table)
    usual_tasks = stored.by_task if stored else EXPERT_TASKS if policy in ("expert", "medium") else ()
    selections = choose(tasks, tag, benchmark, like, config, flags, sources, list(usual_tasks))
    for selection in selections:
        if any(each.distractions and not each.pixels for each in selection.configs):
            fix = "Give --pixels, or pixels=True" if benchmark is None else "Choose a benchmark from pixels"
            with selection.naming_mistakes():
                raise ValueError(f"Distractions change only what is seen, and this policy would see the state. {fix}.")
    every_config = [each for selection in selections for each in selection.configs]
    has_pixels = any(each.pixels for each in every_config)
    episode_options = EpisodeOptions.of(episodes, seed, batch_size, videos, trace, pixels=has_pixels)
    if stored:
        stored.require_fit(every_config, episodes)
    compared = [PolicyOptions.of(policy, policy_args, agent)]
    if against:
        compared.append(PolicyOptions.of(against, against_args))
    evaluator = Evaluator(compared, selections, step_limit, episode_options, stored, worker_options)
    return evaluator.run(out, progress or (lambda done, total: None))

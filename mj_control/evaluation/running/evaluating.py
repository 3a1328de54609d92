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
    """Plays episodes at seeds `seed`, `seed + 1`, ... of each task. Called again on the same `out`, it resumes.

    Args:
        policy: A name, as for `make_policy`, or a factory.
        tasks: Such as "walker-walk". With no tasks, tag or benchmark, those of BENCHMARKING, or an expert's own.
        episodes: For each task.
        seed: Of each task's first episode.
        workers: How many processes play; by default, and at most, one for each core.
        out: The run's folder. Without one, nothing is kept.
        tag: Adds the tasks that have this tag.
        benchmark: An id, which supplies the tasks, the observation kind, the action repeats and any distractions.
        policy_args: The factory's keywords. In text, `{task}` stands for the task's name.
        against: A second policy, for the same starts. Its run is kept in `out/against`.
        against_args: That one's keywords.
        agent: The name under which reports show this run; by default the policy with its arguments.
        pixels: Whether the policy sees a stack of `frame_stack` (3) frames, `size` (84) pixels square, from `camera`.
        action_repeat: For how many steps each action is held.
        step_limit: Cuts episodes off after so many environment steps.
        batch_size: How many episodes a batched policy plays at once; by default 32, or 8 with pixels.
        timeout: The most seconds that an episode, or a call of the factory, may take.
        videos: How many of each task's episodes to film.
        trace: Whether to save each episode's observations, actions and rewards.
        imports: Files or modules that register tasks, for every worker to load.
        progress: Called with the number of episodes that are over, and the total.
        starts: A file from `write_starts`. Episode k then begins in its k-th start, and the seeds are the policy's
            alone. With no tasks, tag or benchmark, the tasks are the file's.
        distractions: Such as "easy-dynamic" or "video_hard", or whatever else `wrappers.Distractions.of` takes.
        video_folder: The videos that those show; by default generated ones.
        color_table: DMC-GB's table of colours; by default a generated one.
        config: An `EnvConfig`, a mapping of its fields, a list of either, or a JSON file of those. Each of a list is
            played into a subfolder of `out`, and its results are named such as "walker-walk with action_delay=1".
        like: The folder of a training run. The task is then shown as it was there.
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

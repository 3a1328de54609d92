"""Evaluating a policy on many tasks, in parallel, into a folder from which it can be resumed."""

import contextlib
import json
import logging
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mj_control.evaluation import policies, user_code
from mj_control.evaluation.running import policy_files, processes
from mj_control.evaluation.running.options import (
    MAX_EPISODES,
    EpisodeOptions,
    PolicyOptions,
    TaskOptions,
    Tasks,
    WorkerOptions,
)
from mj_control.evaluation.running.outcome import Evaluation
from mj_control.evaluation.running.playing import RolloutSpec, episode_bytes
from mj_control.evaluation.running.pool import EpisodeBatch, EpisodeFailure, Pool
from mj_control.evaluation.running.starts import Starts
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.runs.distractions import Description, described
from mj_control.evaluation.setups import Setup
from mj_control.mujoco.source import shared_textures
from mj_control.suite.wrappers.distractions import Choice, Location
from mj_control.utils import memory
from mj_control.utils.vectors import Array
from mj_control.utils.workers import usable_cores

__all__ = ["MAX_EPISODES", "Tasks", "evaluate"]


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
    size: int = 84,
    frame_stack: int = 3,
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
) -> Evaluation:
    """Plays episodes at seeds `seed`, `seed + 1`, ... of each task. Called again on the same `out`, it resumes.

    Args:
        policy: A name, as for `make_policy`, or a factory that is defined at the top level of a file.
        tasks: Such as "walker-walk". With no tasks, tag or benchmark, those of BENCHMARKING.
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
        pixels: Whether the policy sees a stack of `frame_stack` frames, `size` pixels square, from `camera`.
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
    """
    worker_options = WorkerOptions.of(workers, timeout, imports)
    for name in worker_options.imports:
        user_code.import_user_module(name)
    if out is None and (videos or trace):
        raise ValueError("Videos and traces need a folder to go into. Give one as --out.")
    if against is None and against_args:
        raise ValueError("There are arguments for a second policy, but no second policy. Name it with --against.")
    stored = None if starts is None else Starts.read(starts)
    if stored and tasks is None and tag is None and benchmark is None:
        tasks = list(stored.by_task)
    view = pixels, action_repeat, size, frame_stack, camera, step_limit
    task_options = TaskOptions(tasks, tag, benchmark, *view, distractions, video_folder, color_table)
    setups = task_options.setups()
    episode_options = EpisodeOptions.of(episodes, seed, batch_size, videos, trace, pixels=setups[0].pixels)
    if stored:
        stored.require_fit(setups, episodes)
    compared = [PolicyOptions.of(policy, policy_args, agent)]
    if against:
        compared.append(PolicyOptions.of(against, against_args))
    evaluator = _Evaluator(compared, setups, task_options.shared_settings(), episode_options, stored)
    return evaluator.run(worker_options, out, progress or (lambda done, total: None))


class _TaskFacts(NamedTuple):
    fingerprint: str
    cost: float  # roughly proportional to an episode's time
    renderer: str | None  # of the observations
    distractions: Description


class _Evaluator:
    """One evaluation, of a policy or of two on the same starts."""

    def __init__(
        self,
        compared: list[PolicyOptions],
        setups: list[Setup],
        shared: run_folder.Record,
        episodes: EpisodeOptions,
        starts: Starts | None,
    ) -> None:
        self._policies, self._setups, self._shared, self._episodes = compared, setups, shared, episodes
        self._starts = starts
        self._returns: dict[RolloutSpec, Array] = {}  # by seed, with NaN for what has not been played
        self._writers: dict[Path, run_folder.RunWriter] = {}

    def run(
        self, workers: WorkerOptions, out: str | os.PathLike[str] | None, progress: Callable[[int, int], None]
    ) -> Evaluation:
        with contextlib.ExitStack() as stack:
            count = self._count_workers(workers)
            memory.require_room("returns", len(self._policies) * len(self._setups) * len(self._episodes.seeds), 8)
            memory.require_room("workers", count, processes.LEAST_BYTES, processes=count)
            pool = stack.enter_context(contextlib.closing(self._pool(workers, count)))
            pool.fill()  # the workers start up while the tasks are inspected
            facts = {setup.task: self._inspect(setup, count) for setup in self._setups}
            fingerprints = {task: found.fingerprint for task, found in facts.items()}
            # "opengl" comes first, so it is recorded if any task needs it.
            renderer = min((found.renderer for found in facts.values() if found.renderer), default=None)
            root = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out).absolute()
            by_policy, digests = [], {}
            for policy, folder in zip(self._policies, (root, root / "against"), strict=False):
                settings = self._settings(policy, facts[self._setups[0].task].distractions)
                writer = run_folder.RunWriter(folder, run_folder.EVALUATION, settings, fingerprints, renderer)
                self._writers[folder] = stack.enter_context(contextlib.closing(writer))
                files = policy_files.of_modules(self._modules(workers, [policy])) | self._files_named_by(policy)
                digests[folder] = policy_files.digests(files)
                policy_files.require_unchanged(folder, files, digests[folder])
                by_policy.append(self._resume(policy, folder))
            stack.callback(pool.close)  # before the folders are let go
            if played := self._count_played():
                message = "%d of %d episodes are taken from %s. To play them anew, use another folder."
                logging.getLogger(__name__).warning(message, played, self._count_all(), out)
            # The slowest first, so that no worker is left with a long batch at the end.
            in_order = sorted(self._returns, key=lambda spec: -facts[spec.setup.task].cost)
            failures = self._play(pool, in_order, progress)
            for policy, (folder, before) in zip(self._policies, digests.items(), strict=True):
                self._require_files_as_before(policy, folder, before)
        return Evaluation(by_policy[0], by_policy[1] if len(by_policy) > 1 else None, sorted(failures))

    def _count_workers(self, workers: WorkerOptions) -> int:
        at_once = self._episodes.batch_size if all(policy.batched for policy in self._policies) else 1
        batches = len(self._policies) * len(self._setups) * math.ceil(len(self._episodes.seeds) / at_once)
        return min(workers.count, batches)

    def _pool(self, workers: WorkerOptions, size: int) -> Pool:
        return Pool(size, usable_cores() // size, self._modules(workers, self._policies), workers.timeout)

    def _modules(self, workers: WorkerOptions, compared: list[PolicyOptions]) -> list[str]:
        modules = [*workers.imports, *(setup.home() for setup in self._setups)]
        modules += [policy.name.rpartition(":")[0] for policy in compared if ":" in policy.name]
        return list(dict.fromkeys(modules))

    def _files_named_by(self, policy: PolicyOptions) -> dict[str, Path]:
        return policy_files.among_arguments([policies.for_task(policy.arguments, each.task) for each in self._setups])

    def _require_files_as_before(self, policy: PolicyOptions, folder: Path, before: dict[str, str]) -> None:
        """Workers load a checkpoint again and again, so one that training overwrites would mix several policies."""
        files = {name: path for name, path in self._files_named_by(policy).items() if name in before and path.is_file()}
        if changed := [name for name, digest in policy_files.digests(files).items() if digest != before[name]]:
            mark = f"{changed[0]} changed while it was evaluated"
            run_folder.update_header(folder, marks=[mark])
            raise ValueError(
                f"{mark}, so the returns are not one policy's. Evaluate a copy of it, into another folder."
            )

    def _inspect(self, setup: Setup, workers: int) -> _TaskFacts:
        """Finds the mistakes that would fail every episode."""
        with shared_textures():
            env = setup.load_bare(0)
        if env.step_limit is None:
            raise ValueError(f"{setup.task} has no time limit, so it needs a step limit: give --steps, or step_limit.")
        self._require_room(setup, env, workers)
        renderer = None
        if setup.pixels or setup.camera is not None:
            renderer = env.physics.which_renderer(camera_id=-1 if setup.camera is None else setup.camera)
        for policy in self._policies:
            if policy.name in policies.BUILT_IN:
                policies.make_policy(policy.name, env, arguments=policy.arguments)
        substeps = env.step_limit * env.control_timestep() / env.physics.timestep()
        cost = substeps * env.action_spec().generate_value().size
        fingerprint, distractions = run_folder.Fingerprint.of(env), described(setup.distract(env))
        return _TaskFacts(fingerprint, cost, renderer if setup.pixels else None, distractions)

    def _require_room(self, setup: Setup, env: Any, workers: int) -> None:
        episodes = self._episodes
        is_batched = any(policy.batched for policy in self._policies)
        rows = min(episodes.batch_size, len(episodes.seeds)) if is_batched else 1
        size = episode_bytes(setup, env, episodes.trace, bool(episodes.filmed))
        advice = "Ask for fewer --workers, a smaller --batch-size, --size or --frame-stack, or no --trace"
        memory.require_room(f"episodes of {setup.task} at a time", workers * rows, size, advice, workers)

    def _settings(self, policy: PolicyOptions, distractions: Description) -> run_folder.Record:
        """Returns all that a later call has to repeat in order to resume this policy's run."""
        last, episodes = self._policies[-1], self._episodes
        return {
            **policy.settings(),
            "against": None if policy is last else last.settings(),
            "tasks": sorted(setup.task for setup in self._setups),
            "episodes": len(episodes.seeds),
            "seed": episodes.seeds.start,
            "starts": self._starts and self._starts.digest,
            "observation": "pixels" if self._setups[0].pixels else "state",
            "action_repeat": {setup.task: setup.action_repeat for setup in self._setups},
            **self._shared,
            "batch_size": episodes.batch_size,
            "videos": len(episodes.filmed),
            "trace": episodes.trace,
            **({"distractions": distractions} if distractions else {}),
        }

    def _resume(self, policy: PolicyOptions, folder: Path) -> dict[str, Array]:
        """Returns, by task, the returns that the folder has so far. `_play` fills in the same arrays."""
        seeds, filmed, trace = self._episodes.seeds, self._episodes.filmed, self._episodes.trace
        returns = {setup.task: np.full(len(seeds), math.nan) for setup in self._setups}
        for episode in run_folder.read_episodes(folder):
            if episode["task"] not in returns or episode["seed"] not in seeds:
                raise ValueError(f"{folder / run_folder.EPISODES} has a line from another run: {json.dumps(episode)}")
            returns[episode["task"]][episode["seed"] - seeds.start] = episode["return"]
        for setup in self._setups:
            spec = RolloutSpec(policy.name, policy.arguments, setup, folder, filmed, trace, bool(self._starts))
            self._returns[spec] = returns[setup.task]
        return returns

    def _play(self, pool: Pool, specs: list[RolloutSpec], progress: Callable[[int, int], None]) -> list[EpisodeFailure]:
        failures, played, total = [], self._count_played(), self._count_all()
        progress(played, total)
        for over, (spec, result) in enumerate(pool.run(self._batches(specs)), played + 1):
            if isinstance(result, EpisodeFailure):
                failures.append(result)
            else:
                self._returns[spec][result.seed - self._episodes.seeds.start] = result.episode_return
                line = {"task": spec.setup.task, "seed": result.seed, "return": result.episode_return}
                self._writers[spec.folder].append(line | {"length": result.length})
            progress(over, total)
        return failures

    def _batches(self, specs: list[RolloutSpec]) -> Iterator[EpisodeBatch]:
        """They follow from the settings alone, so neither the workers nor an interruption can change a result."""
        seeds, size = self._episodes.seeds, self._episodes.batch_size
        for spec in specs:
            for start in range(0, len(seeds), size):
                if missing := np.isnan(self._returns[spec][start : start + size]).nonzero()[0].tolist():
                    batch = seeds[start : start + size]
                    stored = self._starts.by_task[spec.setup.task][start : start + size] if self._starts else ()
                    starts = dict(zip(batch, stored, strict=True)) if stored else None
                    yield EpisodeBatch(spec, batch, frozenset(batch[place] for place in missing), starts)

    def _count_all(self) -> int:
        return len(self._returns) * len(self._episodes.seeds)

    def _count_played(self) -> int:
        return sum(int(np.count_nonzero(~np.isnan(returns))) for returns in self._returns.values())

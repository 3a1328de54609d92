"""Evaluating a policy on many tasks, in parallel, into a folder from which it can be resumed."""

import contextlib
import dataclasses
import json
import logging
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mj_control import suite
from mj_control.batch.environment import SEEDS
from mj_control.evaluation import policies, user_code
from mj_control.evaluation.running.outcome import Evaluation
from mj_control.evaluation.running.playing import RolloutSpec
from mj_control.evaluation.running.pool import EpisodeBatch, EpisodeFailure, Pool
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.scoring import benchmarks
from mj_control.evaluation.setups import Setup
from mj_control.mujoco.source import shared_textures
from mj_control.utils import spelling
from mj_control.utils.vectors import Array
from mj_control.utils.workers import usable_cores

MAX_EPISODES = 1_000_000  # for each task

Tasks = Iterable[str | tuple[str, str]]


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
        benchmark: An id, which supplies the tasks, the observation kind and the action repeats.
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
    """
    modules = list(imports)
    for name in modules:
        user_code.import_user_module(name)
    spelling.require_count("episodes", episodes, 1, MAX_EPISODES)
    seeds = range(spelling.require_count("seed", seed, 0, SEEDS - episodes), seed + episodes)
    workers = min(usable_cores(), usable_cores() if workers is None else spelling.require_count("workers", workers, 1))
    filmed = seeds[: spelling.require_count("videos", videos, 0)]
    if timeout is not None and not timeout > 0:
        raise ValueError(f"The timeout must be a positive number of seconds, but it is {timeout}.")
    if out is None and (videos or trace):
        raise ValueError("Videos and traces need a folder to go into. Give one as --out.")
    if against is None and against_args:
        raise ValueError("There are arguments for a second policy, but no second policy. Name it with --against.")

    view: Any = {"size": size, "frame_stack": frame_stack, "camera": camera, "step_limit": step_limit}
    setups = [dataclasses.replace(s, **view) for s in _choose_setups(tasks, tag, benchmark, pixels, action_repeat)]
    batch_size = (8 if setups[0].pixels else 32) if batch_size is None else batch_size
    spelling.require_count("batch_size", batch_size, 1, 4096)
    sides = [_Side.of(policy, policy_args, agent), *([_Side.of(against, against_args)] if against else [])]
    at_once = batch_size if all(side.batched for side in sides) else 1
    workers = min(workers, len(sides) * len(setups) * math.ceil(episodes / at_once))
    modules += [setup.home() for setup in setups]
    modules += [side.name.rpartition(":")[0] for side in sides if ":" in side.name]
    settings = {
        "against": sides[1].settings if against else None,
        "tasks": sorted(setup.task for setup in setups),
        "episodes": len(seeds),
        "seed": seeds.start,
        "observation": "pixels" if setups[0].pixels else "state",
        "action_repeat": {setup.task: setup.action_repeat for setup in setups},
        **{**view, "batch_size": batch_size, "videos": len(filmed), "trace": bool(trace)},
    }

    with contextlib.ExitStack() as stack:
        pool = Pool(workers, usable_cores() // workers, list(dict.fromkeys(modules)), timeout)
        stack.callback(pool.close)
        pool.fill()  # the workers start up while the tasks are inspected
        facts = {setup.task: _inspect(setup, sides) for setup in setups}
        fingerprints = {task: found.fingerprint for task, found in facts.items()}
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out).absolute()
        tables: dict[RolloutSpec, Array] = {}
        writers = {}
        for side, folder in zip(sides, (root, root / "against"), strict=False):
            own = side.settings | settings | ({} if folder == root else {"against": None})
            writers[folder] = run_folder.RunWriter(folder, run_folder.EVALUATION, own, fingerprints)
            stack.callback(writers[folder].close)
            side.take_up(folder, setups, seeds)
            for setup in setups:
                tables[RolloutSpec(side.name, side.arguments, setup, folder, filmed, trace)] = side.returns[setup.task]

        total = len(tables) * episodes
        over = total - sum(np.count_nonzero(np.isnan(returns)) for returns in tables.values())
        if over:  # the policy's files may have changed since, which cannot be seen from here
            message = "%d of %d episodes are taken from %s. To play them anew, use another folder."
            logging.getLogger(__name__).warning(message, over, total, out)

        failures, report = [], progress or (lambda done, total: None)
        report(int(over), total)
        # The slowest first, so that no worker is left with a long job at the end.
        in_order = dict(sorted(tables.items(), key=lambda item: -facts[item[0].setup.task].cost))
        for spec, result in pool.run(_jobs(in_order, seeds, batch_size)):
            if isinstance(result, EpisodeFailure):
                failures.append(result)
            else:
                tables[spec][result.seed - seed] = result.episode_return
                line = {"task": spec.setup.task, "seed": result.seed, "return": result.episode_return}
                writers[spec.folder].append(line | {"length": result.length})
            report(int(over := over + 1), total)
    return Evaluation(sides[0].returns, sides[1].returns if against else None, sorted(failures))


@dataclasses.dataclass
class _Side:
    """A policy that is being evaluated."""

    name: str
    arguments: dict[str, Any]
    settings: dict[str, Any]
    batched: bool
    returns: dict[str, Array] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, policy: Any, arguments: Mapping[str, Any] | None, agent: str | None = None) -> "_Side":
        built_in = {factory: name for name, factory in policies.BUILT_IN.items()}
        name = policy if isinstance(policy, str) else built_in.get(policy) or user_code.name_of(policy)
        arguments = run_folder.as_stored(dict(arguments or {}), "A policy's arguments")
        batched = policies.is_batched(policies.find_factory(name, arguments))
        agent = agent or " ".join([name, *(f"{key}={value}" for key, value in sorted(arguments.items()))])
        return cls(name, arguments, {"policy": name, "policy_args": arguments, "agent": agent}, batched)

    def take_up(self, folder: Path, setups: list[Setup], seeds: range) -> None:
        self.returns = {setup.task: np.full(len(seeds), math.nan) for setup in setups}
        for episode in run_folder.read_episodes(folder):
            if episode["task"] not in self.returns or episode["seed"] not in seeds:
                raise ValueError(f"{folder / run_folder.EPISODES} has a line from another run: {json.dumps(episode)}")
            self.returns[episode["task"]][episode["seed"] - seeds.start] = episode["return"]


def _choose_setups(
    tasks: Tasks | None, tag: str | None, benchmark: str | None, pixels: bool | None, action_repeat: int | None
) -> list[Setup]:
    names = [task if isinstance(task, str) else "-".join(task) for task in _listed(tasks)]
    if tag is not None or (tasks is None and benchmark is None):
        names += map("-".join, suite.tasks_tagged("benchmarking" if tag is None else tag))
    if benchmark is None:
        setups = [Setup(name, bool(pixels), 1 if action_repeat is None else action_repeat) for name in names]
    elif pixels is not None or action_repeat is not None:
        raise ValueError("A benchmark sets the observation kind and the action repeat. Leave those out, or it.")
    else:
        spec = benchmarks.benchmark_spec(benchmark)
        setups = [spec.setup(name) for name in names or spec.tasks]
    if not setups:
        raise ValueError("There are no tasks to evaluate. Name some, or give None for those of BENCHMARKING.")
    return list(dict.fromkeys(setups))


def _listed(tasks: Tasks | None) -> Tasks:
    return [tasks] if isinstance(tasks, str) else tasks or ()


class _Facts(NamedTuple):
    fingerprint: str
    cost: float  # roughly proportional to an episode's time


def _inspect(setup: Setup, sides: list[_Side]) -> _Facts:
    """Finds the mistakes that would fail every episode."""
    with shared_textures():
        env = setup.load_bare(0)
    if env.step_limit is None:
        raise ValueError(f"{setup.task} has no time limit, so it needs a step limit: give --steps, or step_limit.")
    if setup.camera is not None:
        env.physics.which_renderer(camera_id=setup.camera)
    for side in sides:
        if side.name in policies.BUILT_IN:
            policies.make_policy(side.name, env, arguments=side.arguments)
    substeps = env.step_limit * env.control_timestep() / env.physics.timestep()
    return _Facts(env.fingerprint(), substeps * env.action_spec().generate_value().size)


def _jobs(tables: dict[RolloutSpec, Array], seeds: range, batch_size: int) -> Iterator[EpisodeBatch]:
    """The batches follow from the settings alone, so neither the workers nor an interruption can change a result."""
    for spec, returns in tables.items():
        for start in range(0, len(seeds), batch_size):
            missing = np.isnan(returns[start : start + batch_size]).nonzero()[0].tolist()
            if missing:
                batch = seeds[start : start + batch_size]
                yield EpisodeBatch(spec, batch, frozenset(batch[place] for place in missing))

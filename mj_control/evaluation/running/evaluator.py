"""Playing an evaluation's episodes in parallel, into folders from which it can be resumed."""

import contextlib
import hashlib
import json
import logging
import math
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mj_control.evaluation import configs, policies
from mj_control.evaluation.running import policy_files
from mj_control.evaluation.running.choosing import Selection
from mj_control.evaluation.running.options import EpisodeOptions, PolicyOptions, WorkerOptions
from mj_control.evaluation.running.outcome import Evaluation
from mj_control.evaluation.running.playing import RolloutSpec, episode_bytes
from mj_control.evaluation.running.pool import EpisodeBatch, EpisodeFailure, Pool, Shipment
from mj_control.evaluation.running.starts import Starts
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.runs.conditions import Condition
from mj_control.evaluation.runs.run_folder import Record
from mj_control.evaluation.runs.witness import described, fingerprint_before_changes, recorded
from mj_control.suite import EnvConfig
from mj_control.utils import memory, subprocesses
from mj_control.utils.arrays import Array
from mj_control.utils.workers import usable_cores

# These fields of a config have settings of their own.
_IN_SETTINGS = ("task", "pixels", "action_repeat", "height", "frame_stack", "camera_id", "distractions")
_LONGEST_LABEL = 60


class _Task(NamedTuple):
    """A config that has been found to load."""

    config: EnvConfig  # cut to the evaluation's step limit
    title: str
    fingerprint: str
    cost: float  # roughly proportional to an episode's time
    renderer: str | None  # of the observations
    played: Record  # as `recorded` gives it


class Evaluator:
    """One evaluation, of a policy or of two on the same starts. Each selection of each policy is a run folder."""

    def __init__(
        self,
        compared: list[PolicyOptions],
        selections: list[Selection],
        step_limit: int | None,
        episodes: EpisodeOptions,
        starts: Starts | None,
        workers: WorkerOptions,
    ) -> None:
        self._policies, self._selections, self._step_limit = compared, selections, step_limit
        self._episodes, self._starts, self._workers = episodes, starts, workers
        self._configs = [config for selection in selections for config in selection.configs]
        at_once = episodes.batch_size if all(policy.batched for policy in compared) else 1
        batches = len(compared) * len(self._configs) * math.ceil(len(episodes.seeds) / at_once)
        self._num_workers = min(workers.count, batches)
        self._returns: dict[RolloutSpec, Array] = {}  # by seed, with NaN for what has not been played
        self._writers: dict[Path, run_folder.RunWriter] = {}

    def run(self, out: str | os.PathLike[str] | None, progress: Callable[[int, int], None]) -> Evaluation:
        count, shipment = self._num_workers, Shipment.of(self._workers.imports, self._configs, self._policies)
        memory.require_room("returns", len(self._policies) * len(self._configs) * len(self._episodes.seeds), 8)
        memory.require_room("workers", count, subprocesses.LEAST_BYTES, processes=count)
        with contextlib.ExitStack() as stack:
            pool = Pool(count, usable_cores() // count, shipment, self._workers.timeout)
            stack.callback(pool.close)
            pool.fill()  # the workers start up while the tasks are inspected
            inspected = self._inspect_all()
            root = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out).absolute()
            if self._selections[0].is_listed and (root / run_folder.HEADER).exists():
                raise ValueError(f"{root} holds one run, and a list of configs makes several. Use another folder.")
            digests = [self._digests(policy) for policy in self._policies]
            for selection, tasks in zip(self._selections, inspected, strict=True):
                folder = root / _folder_name(selection, tasks[0]) if selection.is_listed else root
                for number, own in enumerate([folder, folder / "against"][: len(self._policies)]):
                    stack.callback(self._open(number, own, selection, tasks).close)
                    policy_files.require_unchanged(own, self._files(self._policies[number]), digests[number])
                    self._resume(number, own, tasks)
            stack.callback(pool.close)  # before the folders are let go
            if played := self._count_played():
                message = "%d of %d episodes are taken from %s. To play them anew, use another folder."
                logging.getLogger(__name__).warning(message, played, self._count_all(), out)
            # The slowest first, so that no worker is left with a long batch at the end.
            costs = {task.title: task.cost for tasks in inspected for task in tasks}
            failures = self._play(pool, sorted(self._returns, key=lambda spec: -costs[spec.title]), progress)
            for number, before in enumerate(digests):
                self._require_files_as_before(number, before)
        ours, theirs = ({s.title: found for s, found in self._returns.items() if s.number == n} for n in (0, 1))
        return Evaluation(ours, theirs or None, sorted(failures))

    # Before anything is played.

    def _inspect_all(self) -> list[list[_Task]]:
        inspected = []
        places: dict[str, str | None] = {}  # by title
        for selection in self._selections:
            with selection.naming_mistakes():
                inspected.append([self._inspect(config, selection.is_listed) for config in selection.configs])
                for title in (task.title for task in inspected[-1]):
                    if title in places:
                        raise ValueError(
                            f"This and {places[title]} are both {title}, so a report would pool them. Evaluate them "
                            "apart, each with its own --agent name."
                        )
                    places[title] = selection.place
        return inspected

    def _inspect(self, config: EnvConfig, is_listed: bool) -> _Task:
        """Finds the mistakes that would fail every episode."""
        config = configs.shortened(config, self._step_limit)
        bare, episodes = configs.example_of(config), self._episodes
        if bare.step_limit is None:
            raise ValueError(f"{config.task} has no time limit, so it needs a step limit: give --steps, or step_limit.")
        is_batched = any(policy.batched for policy in self._policies)
        rows = self._num_workers * (min(episodes.batch_size, len(episodes.seeds)) if is_batched else 1)
        size = episode_bytes(config, bare, episodes.trace, bool(episodes.filmed))
        advice = "Ask for fewer --workers, or a smaller --batch-size, --size or --frame-stack"
        advice += "" if episodes.keeper else ", or no --trace"
        memory.require_room(f"episodes of {config.task} at a time", rows, size, advice, self._num_workers)
        renderer = None
        if config.pixels or config.camera_id is not None:
            renderer = bare.physics.which_renderer(camera_id=-1 if config.camera_id is None else config.camera_id)
        fingerprint, env = fingerprint_before_changes(config), config.without("pixels").wrap(bare)
        for policy in (policy for policy in self._policies if policy.name in policies.BUILT_IN):
            policies.make_policy(policy.name, env, arguments=policies.for_task(policy.arguments, config.task))
        substeps = bare.step_limit * bare.control_timestep() / bare.physics.timestep()
        cost, played = substeps * bare.action_spec().generate_value().size, recorded(config, described(env))
        title = f"{config.task} with {condition}" if is_listed and (condition := Condition.of(played)) else config.task
        return _Task(config, title, fingerprint, cost, renderer if config.pixels else None, played)

    def _open(self, number: int, folder: Path, selection: Selection, tasks: list[_Task]) -> run_folder.RunWriter:
        settings = self._settings(self._policies[number], selection.configs, tasks[0].played.get("distractions"))
        fingerprints = {task.config.task: task.fingerprint for task in tasks}
        # "opengl" comes first, so it is recorded if any task needs it.
        renderer = min((task.renderer for task in tasks if task.renderer), default=None)
        self._writers[folder] = run_folder.RunWriter(folder, run_folder.EVALUATION, settings, fingerprints, renderer)
        return self._writers[folder]

    def _settings(self, policy: PolicyOptions, chosen: list[EnvConfig], distractions: Record | None) -> Record:
        """Returns all that a later call has to repeat in order to resume this policy's run."""
        last, episodes, first = self._policies[-1], self._episodes, chosen[0]
        others = first.without(*_IN_SETTINGS)
        if first.width == first.height:
            others = others.without("width")
        optional = {"distractions": distractions, "config": others.fields() and recorded(others, None)["config"]}
        optional["data_set"] = episodes.keeper and episodes.keeper.settings()
        return {
            **policy.settings(),
            "against": None if policy is last else last.settings(),
            "tasks": sorted(config.task for config in chosen),
            "episodes": len(episodes.seeds),
            "seed": episodes.seeds.start,
            "starts": self._starts and self._starts.digest,
            "observation": configs.observation_of(first),
            "action_repeat": {config.task: config.action_repeat for config in chosen},
            **{"size": first.height, "frame_stack": first.frame_stack, "camera": first.camera_id},
            "step_limit": self._step_limit,
            "batch_size": episodes.batch_size,
            "videos": len(episodes.filmed),
            "trace": episodes.trace,
            **{name: value for name, value in optional.items() if value},
        }

    def _resume(self, number: int, folder: Path, tasks: list[_Task]) -> None:
        """Takes the returns that the folder has so far. `_play` fills in the rest."""
        policy, seeds = self._policies[number], self._episodes.seeds
        returns = {task.config.task: np.full(len(seeds), math.nan) for task in tasks}
        for episode in run_folder.read_episodes(folder):
            if episode["task"] not in returns or episode["seed"] not in seeds:
                raise ValueError(f"{folder / run_folder.EPISODES} has a line from another run: {json.dumps(episode)}")
            returns[episode["task"]][episode["seed"] - seeds.start] = episode["return"]
        kept = self._episodes.filmed, self._episodes.trace, bool(self._starts), self._episodes.keeper
        for task in tasks:
            spec = RolloutSpec(policy.name, number, policy.arguments, task.config, task.title, folder, *kept)
            self._returns[spec] = returns[task.config.task]

    # The user's code and files, on which the returns depend.

    def _files(self, policy: PolicyOptions) -> dict[str, Path]:
        modules = Shipment.of(self._workers.imports, self._configs, [policy]).modules
        in_pickle = policy_files.named_in(policy.pickled) if policy.pickled else {}
        return policy_files.of_modules(modules) | in_pickle | self._files_named_by(policy)

    def _files_named_by(self, policy: PolicyOptions) -> dict[str, Path]:
        tasks = dict.fromkeys(config.task for config in self._configs)
        return policy_files.among_arguments([policies.for_task(policy.arguments, task) for task in tasks])

    def _digests(self, policy: PolicyOptions) -> dict[str, str]:
        pickles = Shipment.of((), self._configs, []).tasks | ({policy.name: policy.pickled} if policy.pickled else {})
        of_pickles = {name: policy_files.of_bytes(content) for name, content in pickles.items()}
        return policy_files.digests(self._files(policy)) | of_pickles

    def _require_files_as_before(self, number: int, before: dict[str, str]) -> None:
        """Workers load a checkpoint again and again, so one that training overwrites would mix several policies."""
        named = self._files_named_by(self._policies[number])
        files = {name: path for name, path in named.items() if name in before and path.is_file()}
        if changed := [name for name, digest in policy_files.digests(files).items() if digest != before[name]]:
            mark = f"{changed[0]} changed while it was evaluated"
            for folder in {spec.folder for spec in self._returns if spec.number == number}:
                run_folder.update_header(folder, marks=[mark])
            raise ValueError(
                f"{mark}, so the returns come from more than one policy. Evaluate a copy of it, into another folder."
            )

    # Playing.

    def _play(self, pool: Pool, specs: list[RolloutSpec], progress: Callable[[int, int], None]) -> list[EpisodeFailure]:
        failures, played, total = [], self._count_played(), self._count_all()
        progress(played, total)
        for over, (spec, result) in enumerate(pool.run(self._batches(specs)), played + 1):
            if isinstance(result, EpisodeFailure):
                failures.append(result)
            else:
                self._returns[spec][result.seed - self._episodes.seeds.start] = result.episode_return
                line = {"task": spec.config.task, "seed": result.seed, "return": result.episode_return}
                self._writers[spec.folder].append(line | {"length": result.length} | result.played)
            progress(over, total)
        return failures

    def _batches(self, specs: list[RolloutSpec]) -> Iterator[EpisodeBatch]:
        """They follow from the settings alone, so neither the workers nor an interruption can change a result."""
        seeds, size = self._episodes.seeds, self._episodes.batch_size
        for spec in specs:
            for start in range(0, len(seeds), size):
                if missing := np.isnan(self._returns[spec][start : start + size]).nonzero()[0].tolist():
                    batch = seeds[start : start + size]
                    stored = self._starts.by_task[spec.config.task][start : start + size] if self._starts else ()
                    starts = dict(zip(batch, stored, strict=True)) if stored else None
                    yield EpisodeBatch(spec, batch, frozenset(batch[place] for place in missing), starts)

    def _count_all(self) -> int:
        return len(self._returns) * len(self._episodes.seeds)

    def _count_played(self) -> int:
        return sum(int(np.count_nonzero(~np.isnan(returns))) for returns in self._returns.values())


def _folder_name(selection: Selection, task: _Task) -> str:
    """It does not depend on the place in the list, so that a longer list goes on where a shorter one has stopped."""
    condition = Condition.of(task.played)
    name = " ".join(filter(None, [selection.own_task, str(condition) if condition else "standard"]))
    label = re.sub(r"[^A-Za-z0-9=._-]+", "_", name).strip("_.-")[:_LONGEST_LABEL]
    return label if label == name else f"{label}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}"

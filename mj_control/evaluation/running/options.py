"""The options of an evaluation, by subject: which policy, on which tasks, which episodes, and by what processes."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mj_control import suite
from mj_control.batch.environment import SEEDS
from mj_control.evaluation import policies, user_code
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.scoring import benchmarks
from mj_control.evaluation.setups import Setup
from mj_control.suite.wrappers.distractions import Choice, Distractions, Location
from mj_control.utils import spelling
from mj_control.utils.workers import usable_cores

MAX_EPISODES = 1_000_000  # for each task
_MAX_BATCH_SIZE = 4096

Tasks = Iterable[str | tuple[str, str]]


@dataclasses.dataclass(frozen=True)
class PolicyOptions:
    """A policy, by the name under which workers find it. Reports show it as `agent`."""

    name: str
    arguments: dict[str, Any]
    agent: str
    batched: bool

    @classmethod
    def of(cls, policy: Any, arguments: Mapping[str, Any] | None, agent: str | None = None) -> "PolicyOptions":
        built_in = {factory: name for name, factory in policies.BUILT_IN.items()}
        name = policy if isinstance(policy, str) else built_in.get(policy) or user_code.name_of(policy)
        arguments = run_folder.as_stored(dict(arguments or {}), "A policy's arguments")
        batched = policies.is_batched(policies.find_factory(name, arguments))
        agent = agent or " ".join([name, *(f"{key}={value}" for key, value in sorted(arguments.items()))])
        return cls(name, arguments, agent, batched)

    def settings(self) -> run_folder.Record:
        return {"policy": self.name, "policy_args": self.arguments, "agent": self.agent}


@dataclasses.dataclass(frozen=True)
class TaskOptions:
    """Which tasks to play, and how each is presented to the policy."""

    tasks: Tasks | None
    tag: str | None
    benchmark: str | None
    pixels: bool | None = None
    action_repeat: int | None = None
    size: int = 84
    frame_stack: int = 3
    camera: int | str | None = None
    step_limit: int | None = None
    distractions: Choice = None  # in place of the benchmark's
    video_folder: Location = None
    color_table: Location = None

    def shared_settings(self) -> run_folder.Record:
        """Returns the fields of `Setup` that no benchmark sets."""
        return {name: getattr(self, name) for name in ("size", "frame_stack", "camera", "step_limit")}

    def setups(self) -> list[Setup]:
        if self.benchmark is None:
            repeat = 1 if self.action_repeat is None else self.action_repeat
            setups = [Setup(name, bool(self.pixels), repeat) for name in self._names()]
        elif self.pixels is not None or self.action_repeat is not None:
            raise ValueError("A benchmark sets the observation kind and the action repeat. Leave those out, or it.")
        else:
            spec = benchmarks.benchmark_spec(self.benchmark)
            setups = [spec.setup(name) for name in self._names() or spec.tasks]
        if not setups:
            raise ValueError("There are no tasks to evaluate. Name some, or give None for those of BENCHMARKING.")
        chosen = (setups[0].distractions or None) if self.distractions is None else self.distractions
        distractions = Distractions.of(chosen, self.video_folder, self.color_table)
        if distractions and not setups[0].pixels:
            fix = "Give --pixels, or pixels=True" if self.benchmark is None else "Choose a benchmark from pixels"
            raise ValueError(f"Distractions change only what is seen, and this policy would see the state. {fix}.")
        shared: run_folder.Record = self.shared_settings() | {"distractions": distractions}
        return [dataclasses.replace(setup, **shared) for setup in dict.fromkeys(setups)]

    def _names(self) -> list[str]:
        listed = [self.tasks] if isinstance(self.tasks, str) else self.tasks or ()
        names = [task if isinstance(task, str) else "-".join(task) for task in listed]
        if self.tag is not None or (self.tasks is None and self.benchmark is None):
            names += map("-".join, suite.tasks_tagged("benchmarking" if self.tag is None else self.tag))
        return names


@dataclasses.dataclass(frozen=True)
class EpisodeOptions:
    """Which episodes of each task to play, how many together, and what to keep of them."""

    seeds: range
    batch_size: int
    filmed: range
    trace: bool

    @classmethod
    def of(
        cls, episodes: int, seed: int, batch_size: int | None, videos: int, trace: bool, *, pixels: bool
    ) -> "EpisodeOptions":
        spelling.require_count("episodes", episodes, 1, MAX_EPISODES)
        seeds = range(spelling.require_count("seed", seed, 0, SEEDS - episodes), seed + episodes)
        batch_size = (8 if pixels else 32) if batch_size is None else batch_size
        batch_size = spelling.require_count("batch_size", batch_size, 1, _MAX_BATCH_SIZE)
        return cls(seeds, batch_size, seeds[: spelling.require_count("videos", videos, 0)], bool(trace))


@dataclasses.dataclass(frozen=True)
class WorkerOptions:
    """The processes that play. None of this can change a return, so a run may be resumed with other values."""

    count: int
    timeout: float | None
    imports: Sequence[str]

    @classmethod
    def of(cls, workers: int | None, timeout: float | None, imports: Iterable[str]) -> "WorkerOptions":
        count = usable_cores() if workers is None else spelling.require_count("workers", workers, 1)
        if timeout is not None and not timeout > 0:
            raise ValueError(f"The timeout must be a positive number of seconds, but it is {timeout}.")
        return cls(min(count, usable_cores()), timeout, list(imports))

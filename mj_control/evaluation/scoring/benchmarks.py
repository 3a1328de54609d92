"""Named benchmarks: which tasks, how many seeds, what budget, and how runs are scored."""

import dataclasses
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import numpy.typing as npt

from mj_control import suite
from mj_control.evaluation.configs import OBSERVATIONS
from mj_control.suite import AmbiguousTaskError, EnvConfig, UnknownTaskError, canonical_task
from mj_control.suite.wrappers.distractions import UNDISTRACTED, Choice, Distractions
from mj_control.utils import validation
from mj_control.utils.arrays import Array

HIGHEST_RETURN = 1000.0

# For each task, its runs: what `score_evaluation` returned for each, or plain scores.
ScoreMap = Mapping[str, Sequence[Any]]


class UnknownBenchmarkError(ValueError, LookupError):
    """No benchmark has been registered under that id."""


@dataclasses.dataclass(frozen=True)
class Trial:
    """So many training runs, each with a budget of `timesteps` environment steps."""

    seeds: int
    timesteps: int
    reward_floor: float = 0.0
    reward_ceiling: float = HIGHEST_RETURN
    env_id: str | None = dataclasses.field(default=None, compare=False)  # the task, once it is part of a benchmark

    def terms(self) -> dict[str, Any]:
        """Returns the fields that `register_benchmark` takes."""
        return {name: value for name, value in vars(self).items() if name != "env_id"}

    def normalised(self, returns: npt.ArrayLike) -> Array:
        return np.clip((np.asarray(returns) - self.reward_floor) / (self.reward_ceiling - self.reward_floor), 0, 1)


class Scorer(Protocol):
    """Has the two scoring methods of `Benchmark`, each with the benchmark as its first argument."""

    def score_evaluation(self, benchmark: "Benchmark", env_id: str, /, *episodes: Any) -> dict[str, Any]: ...

    def score_benchmark(self, benchmark: "Benchmark", score_map: ScoreMap, /) -> float: ...


@dataclasses.dataclass(frozen=True)
class Benchmark:
    """What `register_benchmark` was given, checked, and with every task spelt as "walker-walk"."""

    id: str
    scorer: Scorer
    task_groups: Mapping[str, list[Trial]]
    description: str
    observation: str | None
    action_repeats: Mapping[str, int]
    distractions: Distractions = UNDISTRACTED  # of evaluation
    training_distractions: Distractions = UNDISTRACTED

    @property
    def tasks(self) -> list[str]:
        return list(self.task_groups)

    def task_spec(self, env_id: str) -> list[Trial]:
        """Returns the trials of a task."""
        return list(self.task_groups[self.task_named(env_id)])

    def task_named(self, env_id: str) -> str:
        try:
            task = env_id if env_id in self.task_groups else canonical_task(env_id)
        except AmbiguousTaskError:
            raise
        except UnknownTaskError:
            task = env_id
        if task not in self.task_groups:
            raise UnknownTaskError(validation.unknown(f"task of the benchmark {self.id}:", env_id, self.task_groups))
        return task

    def budget(self, env_id: str) -> int:
        """Returns how many environment steps a run needs to serve all trials of a task."""
        return max(trial.timesteps for trial in self.task_spec(env_id))

    def seeds(self, env_id: str) -> int:
        return max(trial.seeds for trial in self.task_spec(env_id))

    def config(self, env_id: str) -> EnvConfig:
        """Returns the task as the benchmark tests it."""
        task, pixels = self.task_named(env_id), self.observation == "pixels"
        return EnvConfig(
            task, pixels=pixels, action_repeat=self.action_repeats.get(task, 1), distractions=self.distractions
        )

    def score_evaluation(
        self,
        env_id: str,
        episode_lengths: npt.ArrayLike,
        episode_rewards: npt.ArrayLike,
        episode_types: npt.ArrayLike | None = None,
        timestamps: npt.ArrayLike | None = None,
        initial_reset_timestamp: float | None = None,
    ) -> dict[str, Any]:
        """Scores one run. Under "scores", the result has a number from 0 to 1 for each trial of the task.

        Args:
            env_id: The task.
            episode_lengths: In environment steps, in the order in which the episodes ended.
            episode_rewards: Their returns.
            episode_types: "training" or "evaluation" (or "t" or "e") for each. By default all are training.
            timestamps: When each ended, in seconds.
            initial_reset_timestamp: When the run began.
        """
        episodes = episode_lengths, episode_rewards, episode_types, timestamps, initial_reset_timestamp
        return self.scorer.score_evaluation(self, self.task_named(env_id), *episodes)

    def score_benchmark(self, score_map: ScoreMap) -> float:
        """Returns the benchmark's score, given a list for each task of its runs' results or scores."""
        return self.scorer.score_benchmark(self, {self.task_named(task): runs for task, runs in score_map.items()})

    def missing_runs(self, score_map: ScoreMap) -> dict[str, int]:
        """Returns how many runs each task lacks, for those that lack any."""
        found = {self.task_named(task): len(runs) for task, runs in score_map.items()}
        return {task: lack for task in self.tasks if (lack := self.seeds(task) - found.get(task, 0)) > 0}

    def summary(self) -> dict[str, Any]:
        """Returns a description that can be written as JSON."""
        tasks = {
            task: {"action_repeat": self.config(task).action_repeat, "trials": [trial.terms() for trial in trials]}
            for task, trials in self.task_groups.items()
        }
        about = {"id": self.id, "description": self.description, "observation": self.observation}
        about |= {"distractions": self.distractions.name, "training_distractions": self.training_distractions.name}
        return {**about, "tasks": tasks}


_REGISTRY: dict[str, Benchmark] = {}  # by id, in lower case


def register_benchmark(
    id: str,
    scorer: Scorer,
    task_groups: Mapping[str, Sequence[Mapping[str, Any] | Trial]],
    description: str = "",
    *,
    observation: str | None = None,
    action_repeat: int | Mapping[str, int] | None = None,
    replace: bool = False,
    distractions: Choice = None,
    training_distractions: Choice = None,
) -> Benchmark:
    """Adds a benchmark, and returns it.

    Args:
        id: Its name. Letter case does not count.
        scorer: Such as `LastEpisodes(10)` or `WholeTraining()`.
        task_groups: For each task a list of trials, each a mapping of `seeds` (how many), `timesteps`, and optionally
            `reward_floor` (0) and `reward_ceiling` (the task's highest return).
        description: A line for `mj-control list --benchmarks`.
        observation: "state" or "pixels". Without one, runs of either kind count, and new runs get the state.
        action_repeat: For all tasks, or by task. Without one, runs with any count, and new runs get 1.
        replace: Whether it may take the place of one with the same id, as when a notebook's cell is run again.
        distractions: Those of evaluation, such as "video_hard". Episodes with any others do not count.
        training_distractions: By default the same. "none" trains without.
    """
    if not isinstance(id, str) or not id.strip():
        raise ValueError(f"A benchmark's id is a name, such as 'my-benchmark', which {id!r} is not.")
    if id.lower() in _REGISTRY and not replace:
        raise ValueError(f"A benchmark with the id {id!r} exists already. Choose another id, or give replace=True.")
    if isinstance(scorer, type) or not (hasattr(scorer, "score_evaluation") and hasattr(scorer, "score_benchmark")):
        raise ValueError(f"{scorer!r} is not a scorer. Give one such as LastEpisodes(10) or WholeTraining().")
    if observation is not None and observation not in OBSERVATIONS:
        raise ValueError(validation.unknown("kind of observation", observation, OBSERVATIONS))
    tested = Distractions.of(distractions)
    trained = tested if training_distractions is None else Distractions.of(training_distractions)
    if (tested or trained) and observation != "pixels":
        raise ValueError("Distractions change only what is seen, so they need observation='pixels'.")
    groups = {canonical_task(task): _trials(canonical_task(task), trials) for task, trials in task_groups.items()}
    if not groups or len(groups) < len(task_groups):
        raise ValueError(f"task_groups must name at least one task, and each once, but it has {list(task_groups)}.")
    if not isinstance(action_repeat, Mapping):
        action_repeat = {} if action_repeat is None else dict.fromkeys(groups, action_repeat)
    benchmark = Benchmark(id, scorer, groups, description, observation, repeats := {}, tested, trained)
    for task, repeat in action_repeat.items():
        repeats[benchmark.task_named(task)] = validation.check_int("action_repeat", repeat, 1)
    _REGISTRY[id.lower()] = benchmark
    return benchmark


def benchmark_spec(id: str) -> Benchmark:
    """Returns the benchmark with this id."""
    if str(id).lower() not in _REGISTRY:
        raise UnknownBenchmarkError(validation.unknown("benchmark", id, [known.id for known in _REGISTRY.values()]))
    return _REGISTRY[id.lower()]


def all_benchmarks() -> list[Benchmark]:
    return list(_REGISTRY.values())


def _trials(task: str, trials: Any) -> list[Trial]:
    fields = [trial.terms() if isinstance(trial, Trial) else trial for trial in trials]
    if not fields or not all(isinstance(trial, Mapping) for trial in fields):
        raise ValueError(f"{task} needs a list of trials, such as [{{'seeds': 5, 'timesteps': 100_000}}].")
    return [_trial(task, **trial) for trial in fields]


def _trial(task: str, /, **fields: Any) -> Trial:
    known = [field.name for field in dataclasses.fields(Trial)]
    if unknown := fields.keys() - known:
        raise ValueError(validation.unknown(f"key in a trial of {task}:", min(unknown), known))
    seeds, timesteps = (validation.check_int(f"{name} of {task}", fields.get(name), 1) for name in known[:2])
    floor, ceiling = fields.get("reward_floor", 0.0), fields.get("reward_ceiling")
    ceiling = _highest_return(task) if ceiling is None else ceiling
    if not all(isinstance(end, numbers.Real) and math.isfinite(end) for end in (floor, ceiling)) or floor >= ceiling:
        raise ValueError(f"{task} needs a reward_floor below its reward_ceiling, but has {floor!r} and {ceiling!r}.")
    return Trial(seeds, timesteps, float(floor), float(ceiling), task)


def _highest_return(task: str) -> float:
    """Rewards are at most 1, and the suite's own episodes have 1,000 steps."""
    pair = suite.parse_task(task)
    if suite.is_built_in(suite.find_factory(*pair)):
        return HIGHEST_RETURN
    return suite.load(*pair).step_limit or HIGHEST_RETURN

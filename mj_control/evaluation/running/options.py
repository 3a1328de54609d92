"""The options of an evaluation, by subject: which policy, which episodes, and by what processes."""

import dataclasses
import inspect
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from mj_control.batch.backend import SEEDS
from mj_control.evaluation import policies, user_code
from mj_control.evaluation.running import policy_files
from mj_control.evaluation.runs import run_folder
from mj_control.rl.interfaces import Env
from mj_control.utils import validation
from mj_control.utils.arrays import Array
from mj_control.utils.workers import usable_cores

MAX_EPISODES = 1_000_000  # for each task
_MAX_BATCH_SIZE = 4096


@dataclasses.dataclass(frozen=True)
class PolicyOptions:
    """A policy, by the name under which workers find it. Reports show it as `agent`.

    One that they cannot import, as from a notebook, is sent to them `pickled`.
    """

    name: str
    arguments: dict[str, Any]
    agent: str
    batched: bool
    pickled: bytes | None

    @classmethod
    def of(cls, policy: Any, arguments: Mapping[str, Any] | None, agent: str | None = None) -> "PolicyOptions":
        if not (isinstance(policy, str) or callable(policy)):
            raise TypeError(f"A policy is a name, or a factory that takes the environment, not {policy!r}.")
        built_in = next((name for name, factory in policies.BUILT_IN.items() if factory is policy), None)
        name = policy if isinstance(policy, str) else built_in or user_code.name_of(policy)
        arguments = run_folder.as_stored(dict(arguments or {}), "A policy's arguments")
        factory = policies.find_factory(name, arguments) if name else policy
        pickled = None if name else user_code.pickled(policy, "The policy")
        name = name or _name_of_pickled(policy, pickled or b"")
        policies.check_arguments(name, factory, arguments)
        agent = agent or " ".join([name, *(f"{key}={value}" for key, value in sorted(arguments.items()))])
        return cls(name, arguments, agent, policies.is_batched(factory), pickled)

    def settings(self) -> run_folder.Record:
        return {"policy": self.name, "policy_args": self.arguments, "agent": self.agent}


def _name_of_pickled(policy: Any, pickled: bytes) -> str:
    """Lambdas, closures and objects share their names, so a hash keeps reports from pooling two of them."""
    own_name = getattr(policy, "__qualname__", "<none>")
    if "<" not in own_name and not inspect.ismethod(policy):
        return f"{policy.__module__}:{own_name}"
    function = getattr(policy, "func", policy)  # of a functools.partial
    name = getattr(function, "__name__", type(function).__name__)
    return f"{function.__module__}:{name} {policy_files.of_bytes(pickled)[:8]}"


class Keeper(Protocol):
    """Makes a data set of the episodes, in place of traces. It is sent to the workers."""

    def settings(self) -> run_folder.Record:
        """Returns all that a later call has to repeat."""

    def condition(self) -> run_folder.Record:
        """Returns what an episode's line says of it, so that reports keep it apart from the plain policy's."""

    def acting(self, policy: policies.Policy, env: Env, seeds: range) -> policies.Policy:
        """Returns the policy whose actions are really taken."""

    def save(self, folder: Path, seed: int, trace: dict[str, Array]) -> None:
        """Writes an episode. Its trace also has "physics", the simulation's state beside each observation."""


@dataclasses.dataclass(frozen=True)
class EpisodeOptions:
    """Which episodes of each task to play, how many together, and what to keep of them."""

    seeds: range
    batch_size: int
    filmed: range
    trace: bool
    keeper: Keeper | None = None

    @classmethod
    def of(
        cls, episodes: int, seed: int, batch_size: int | None, videos: int, trace: bool, *, pixels: bool
    ) -> "EpisodeOptions":
        validation.check_int("episodes", episodes, 1, MAX_EPISODES)
        seeds = range(validation.check_int("seed", seed, 0, SEEDS - episodes), seed + episodes)
        batch_size = (8 if pixels else 32) if batch_size is None else batch_size
        batch_size = validation.check_int("batch_size", batch_size, 1, _MAX_BATCH_SIZE)
        return cls(seeds, batch_size, seeds[: validation.check_int("videos", videos, 0)], bool(trace))


@dataclasses.dataclass(frozen=True)
class WorkerOptions:
    """The processes that play. None of this can change a return, so a run may be resumed with other values."""

    count: int
    timeout: float | None
    imports: Sequence[str]

    @classmethod
    def of(cls, workers: int | None, timeout: float | None, imports: Iterable[str]) -> "WorkerOptions":
        count = usable_cores() if workers is None else validation.check_int("workers", workers, 1)
        if timeout is not None and not timeout > 0:
            raise ValueError(f"The timeout must be a positive number of seconds, but it is {timeout}.")
        return cls(min(count, usable_cores()), timeout, list(imports))

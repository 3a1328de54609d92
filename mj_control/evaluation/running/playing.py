"""Playing episodes, as each worker process of an evaluation does."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import dm_env
import numpy as np

from mj_control.evaluation import policies
from mj_control.evaluation.running import recording
from mj_control.evaluation.running.options import Keeper
from mj_control.evaluation.running.starts import StoredResets
from mj_control.evaluation.runs.run_folder import Record
from mj_control.evaluation.runs.witness import STEPS_BETWEEN_LOOKS, Witness
from mj_control.rl.interfaces import Batch, Env
from mj_control.rl.observations import FLAT_OBSERVATION_KEY
from mj_control.rl.snapshot import Snapshot
from mj_control.suite import EnvConfig
from mj_control.suite.wrappers.base import unwrapped
from mj_control.utils import files
from mj_control.utils.arrays import Array

TRACE_VERSION = 1


@dataclasses.dataclass(frozen=True)
class RolloutSpec:
    """One policy on one task, and what to keep of its episodes."""

    policy: str
    number: int  # of the policy, among those that are compared
    arguments: Mapping[str, Any] = dataclasses.field(compare=False)
    config: EnvConfig = dataclasses.field(compare=False)
    title: str  # the task, and its condition if there are several
    folder: Path
    filmed: range  # of seeds
    trace: bool
    has_stored_starts: bool = False
    keeper: Keeper | None = None


class Episode(NamedTuple):
    seed: int
    episode_return: float
    length: int  # in environment steps
    played: Record  # what a `Witness` says of it


def episode_bytes(config: EnvConfig, bare: Env, trace: bool, filmed: bool) -> int:
    """Returns about how much memory an episode takes while it is played."""
    entries = specs.values() if isinstance(specs := bare.observation_spec(), Mapping) else [specs]
    state = sum(math.prod(spec.shape) * spec.dtype.itemsize for spec in entries)
    observed = state + 3 * config.height * config.width * config.frame_stack * config.pixels
    kept_each_step = trace * observed + (trace or filmed) * bare.action_spec().generate_value().nbytes
    return 3 * observed + kept_each_step * math.ceil((bare.step_limit or 0) / config.action_repeat)


class Actor:
    """Keeps the environment and the policy of a rollout spec from one episode to the next."""

    def __init__(self, spec: RolloutSpec, factory: policies.Factory | None, set_clock: Callable[[bool], None]) -> None:
        """`set_clock(True)` starts a timeout anew, before the user's code runs, and `set_clock(False)` lifts it."""
        self.spec = spec
        self._set_clock = set_clock
        self._arguments = policies.for_task(spec.arguments, spec.config.task)
        self._factory = factory or policies.find_factory(spec.policy, self._arguments)
        self._env: Any = None
        self._resets: StoredResets | None = None  # inside that, if starts are stored
        self._policy: Any = None
        self._used = False
        self._batched = True if policies.is_batched(self._factory) else None

    def is_batched(self) -> bool:
        if self._batched is None:
            self._prepare(None)
            self._batched = policies.is_batched(self._policy)
        return self._batched

    def play(
        self, seeds: range, wanted: frozenset[int], starts: Mapping[int, Snapshot] | None = None
    ) -> Iterator[Episode]:
        """Plays these episodes together (one, unless the policy is batched), and yields the wanted ones."""
        batched = self.is_batched()
        self._prepare(len(seeds) if batched else None)
        env, policy, self._used = self._env, self._policy, True
        if self._resets and starts:
            self._resets.starts = [starts[seed] for seed in seeds]
        time_step = env.reset(seed=seeds.start)
        self._set_clock(True)
        policies.seed_global_generators(seeds.start)
        if batched and hasattr(policy, "reset_rows"):
            policy.reset_rows(list(seeds))
        elif hasattr(policy, "reset"):
            policy.reset(seeds.start)

        if self.spec.keeper:
            policy = self.spec.keeper.acting(policy, env, seeds)
        keep = self.spec.trace or seeds.start in self.spec.filmed
        history = _History(env, time_step, self.spec.trace, with_physics=bool(self.spec.keeper))
        play, witnessed = _play_batch if batched else _play_single, self._witnessed(policy, range(len(seeds)))
        for row, episode_return, steps in play(env, witnessed, time_step, history.add if keep else None):
            if seeds[row] not in wanted:
                continue
            if not np.isfinite(episode_return):
                raise ValueError(f"The return is {episode_return}. Run `mj-control check {self.spec.config.task}`.")
            if keep:  # before the episode counts as done, so that an interruption loses no file
                self._set_clock(False)
                self._save(seeds[row], history.of(row if batched else None, steps), starts)
                self._set_clock(True)
            lengths = unwrapped(env).episode_steps
            [played] = self._witness.look([row])
            if self.spec.keeper:
                played = played | self.spec.keeper.condition()
            yield Episode(seeds[row], episode_return, int(lengths[row] if batched else lengths), played)

    def _witnessed(self, policy: policies.Policy, rows: range) -> policies.Policy:
        """A policy has the environment, so it can change the physics."""
        calls, period = itertools.count(), math.ceil(STEPS_BETWEEN_LOOKS / self.spec.config.action_repeat)

        def act(time_step: dm_env.TimeStep) -> Any:
            action = policy(time_step)
            if (call := next(calls)) % period == 0:
                (self._witness.look if call else self._witness.begin)(rows)
            return action

        return act

    def _prepare(self, num_envs: int | None) -> None:
        self._set_clock(False)
        if self._env is None or getattr(self._env, "num_envs", None) != num_envs:
            config = self.spec.config
            bare = config.load_bare(0) if num_envs is None else config.load_bare_batch(num_envs, 0)
            self._resets = StoredResets(bare, config) if self.spec.has_stored_starts else None
            self._env, self._policy = config.wrap(self._resets or bare), None
            self._witness = Witness(self._env)
        # Without a reset, only a new policy is sure to have forgotten which episodes this worker happened to get.
        can_reset = hasattr(self._policy, "reset") or (num_envs and hasattr(self._policy, "reset_rows"))
        if self._policy is None or (self._used and not can_reset):
            self._set_clock(True)
            policies.seed_global_generators(0)
            self._policy, self._used = policies.build(self._factory, self._env, self._arguments), False
            self._set_clock(False)

    def _save(self, seed: int, trace: dict[str, Array], starts: Mapping[int, Snapshot] | None) -> None:
        config, name = self.spec.config, f"{self.spec.config.task}-seed{seed}"
        if self.spec.keeper:
            self.spec.keeper.save(self.spec.folder, seed, trace)
        elif self.spec.trace:
            entries: Any = {"version": TRACE_VERSION, **trace}
            with files.replacing(self.spec.folder / "traces" / f"{name}.npz") as draft, draft.open("wb") as file:
                np.savez_compressed(file, **entries)
        if seed in self.spec.filmed:  # by replay, which is exact
            actions = iter(trace["action"].repeat(config.action_repeat, axis=0))
            path = self.spec.folder / "videos" / f"{name}.mp4"
            env = config.wrap_scene(StoredResets(config.load_bare(seed), config, [starts[seed]] if starts else ()))
            delay = config.action_delay * config.action_repeat  # since the film shows each of the task's own steps
            env = EnvConfig(action_delay=delay, scale_actions=config.scale_actions).wrap(env)
            recording.record_episode(env, lambda _: next(actions), path, 240, 320, config.camera_of(env))


Watcher = Callable[[Any, dm_env.TimeStep], None] | None


def _play_single(env: Env, policy: Any, time_step: Any, watch: Watcher) -> Iterator[tuple[int, float, int]]:
    """Yields the row, the return and the number of actions, as `_play_batch` does for each row that ends."""
    episode_return, steps = 0.0, 0
    while not time_step.last():
        action = policy(time_step)
        time_step = env.step(action)
        episode_return, steps = episode_return + time_step.reward, steps + 1
        if watch:
            watch(np.broadcast_to(action, env.action_spec().shape), time_step)
    yield 0, float(episode_return), steps


def _play_batch(envs: Batch, policy: Any, time_step: Any, watch: Watcher) -> Iterator[tuple[int, float, int]]:
    returns, running, steps = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool), 0
    left = envs.num_envs
    while left:
        actions = policy(time_step)
        time_step = envs.step(actions) if left == envs.num_envs else envs.step(actions, mask=running)
        returns, steps = returns + time_step.reward, steps + 1
        if watch:
            watch(envs.shaped(actions), time_step)
        for row in (running & time_step.last()).nonzero()[0].tolist():
            running[row], left = False, left - 1
            yield row, float(returns[row]), steps


class _History:
    """An array over time, and over any rows, for each thing that is kept of the episodes."""

    def __init__(self, env: Env, first: dm_env.TimeStep, with_observations: bool, with_physics: bool) -> None:
        self._bare, self._with_observations, self._with_physics = unwrapped(env), with_observations, with_physics
        self._columns: dict[str, Array] = {}
        self._steps, self._room = 0, (env.step_limit or 1) + 1
        self._observe(first)

    def add(self, action: Any, time_step: dm_env.TimeStep) -> None:
        for name, value in (("action", action), ("reward", time_step.reward), ("discount", time_step.discount)):
            self._put(name, np.asarray(value, np.float64))
        self._steps += 1
        self._observe(time_step)

    def of(self, row: int | None, steps: int) -> dict[str, Array]:
        """Returns one episode, which has one more observation than it has actions."""
        lengths = dict.fromkeys(("action", "reward", "discount"), steps)
        whole = {name: self._columns[name][: lengths.get(name, steps + 1)] for name in {**lengths, **self._columns}}
        return whole if row is None else {name: column[:, row] for name, column in whole.items()}

    def _observe(self, time_step: dm_env.TimeStep) -> None:
        observed = time_step.observation if self._with_observations else {}
        for key, value in observed.items() if isinstance(observed, Mapping) else [(FLAT_OBSERVATION_KEY, observed)]:
            self._put(f"observation/{key}", np.asarray(value))
        if self._with_physics:
            self._put("physics", _state_of(self._bare))

    def _put(self, name: str, value: Array) -> None:
        if name not in self._columns:
            self._columns[name] = np.empty((self._room, *value.shape), value.dtype)
        elif self._steps == len(self._columns[name]):  # the policy has lengthened the episode
            self._columns[name] = np.concatenate([self._columns[name]] * 2)
        self._columns[name][self._steps] = value


def _state_of(bare: Any) -> Array:
    if not getattr(bare, "vectorized", True):
        return np.array([env.physics.get_state() for env in bare.envs])
    return bare.physics.get_state()

"""What the wrappers share."""

import abc
import collections
import copy
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any, ClassVar

import dm_env
import numpy as np
from dm_env import specs

from mj_control.batch import DivergenceError
from mj_control.rl import meaning, wrapping
from mj_control.rl.interfaces import Env, is_batch
from mj_control.rl.snapshot import Snapshot
from mj_control.rl.wrapping import unwrapped as unwrapped
from mj_control.utils.arrays import Array
from mj_control.utils.caching import Computed

STATE_KEY = "state"


class Wrapper(dm_env.Environment):
    """Behaves as the environment that it wraps, attributes included.

    What a subclass stores on itself is part of a snapshot, but for the names that it lists in `not_saved`.
    """

    not_saved: ClassVar[tuple[str, ...]] = ()

    config = Computed(wrapping.config_of)

    def __init__(self, env: Env) -> None:
        self._env = env

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        return self._env.reset(*args, **kwargs)

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        """`rows` is empty, or the `mask` of a batch."""
        return self._env.step(action, **rows)

    def action_spec(self) -> Any:
        return self._env.action_spec()

    def observation_spec(self) -> Any:
        return self._env.observation_spec()

    def reward_spec(self) -> Any:
        return self._env.reward_spec()

    def discount_spec(self) -> Any:
        return self._env.discount_spec()

    def close(self) -> None:
        self._env.close()

    def snapshot(self, row: int | None = None) -> Snapshot:
        return wrapping.with_attributes(self, wrapping.snapshot_of(self._env, row))

    def restore(self, snapshot: Snapshot, mask: Any = None) -> None:
        restore_attributes = wrapping.plan_restore(self, snapshot, mask)
        wrapping.restore_into(self._env, snapshot, mask)
        restore_attributes()

    @property
    def step_limit(self) -> int | None:
        return self._env.step_limit

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        self._env.step_limit = steps

    def _shaped(self, action: Any) -> Any:
        """A batch is strict about the shape of actions, which arithmetic on them would hide."""
        return self._env.shaped(action) if is_batch(self._env) else action

    def _step_then(self, finish: Callable[[dm_env.TimeStep], dm_env.TimeStep], action: Any, rows: Any) -> Any:
        """Steps, and finishes the time step. When rows of a batch diverge, that is the one which the error carries."""
        try:
            time_step = self._env.step(action, **rows)
        except DivergenceError as error:
            error.time_step = finish(error.time_step)
            raise
        return finish(time_step)

    def __getattr__(self, name: str) -> Any:
        if name == "_env" or name.startswith("__"):  # as while being unpickled
            raise AttributeError(name)
        return getattr(self._env, name)


class ObservationAdder(Wrapper):
    """Adds one entry to every observation, or puts it in place of all others."""

    not_saved: ClassVar[tuple[str, ...]] = ("_observation_key", "_alone", "_observation_spec")

    def __init__(self, env: Env, spec: specs.Array, alone: bool = False) -> None:
        super().__init__(env)
        inner = env.observation_spec()
        if not isinstance(inner, specs.Array | MutableMapping):
            raise ValueError(f"Observations must be an array or a dict of arrays, not a {type(inner).__name__}.")
        self._observation_key = spec.name
        self._alone = alone
        if not alone and spec.name in _as_mapping(inner):
            raise ValueError(f"The observation has an entry {spec.name!r} already. Choose another observation_key.")
        self._observation_spec = self._with_entry(inner, spec)

    def reset(self, *args: Any, **kwargs: Any) -> dm_env.TimeStep:
        return self._extended(self._env.reset(*args, **kwargs))

    def step(self, action: Any, **rows: Any) -> dm_env.TimeStep:
        return self._step_then(self._extended, action, rows)

    def observation_spec(self) -> Any:
        return self._observation_spec

    @abc.abstractmethod
    def _entry(self) -> Any:
        """Returns the value to add now."""

    def observation_meanings(self) -> dict[str, meaning.Meaning]:
        spec = self._observation_spec[self._observation_key]
        return self._with_entry(self._env.observation_meanings(), self._meaning(spec))

    def _meaning(self, spec: specs.Array) -> meaning.Meaning:
        return meaning.unnamed(spec.name, spec.shape)

    def _extended(self, time_step: dm_env.TimeStep) -> dm_env.TimeStep:
        return time_step._replace(observation=self._with_entry(time_step.observation, self._entry()))

    def _with_entry(self, inner: Any, entry: Any) -> Any:
        extended = collections.OrderedDict() if self._alone else _as_mapping(inner)
        extended[self._observation_key] = entry
        return extended


def seed_of(bare: Env) -> int | None:
    """Returns the seed that an environment was loaded with, or that of a batch's first row, if it is known."""
    if is_batch(bare):
        return bare.seed
    return bare.state_tracker.initial.seed if hasattr(bare, "state_tracker") else getattr(bare, "seed", None)


def seeded_rows(seed: Any, chosen: Array) -> Iterator[tuple[int, int]]:
    """Yields each row that `reset(chosen, seed=seed)` gives a seed, with that seed."""
    for row in np.flatnonzero(chosen).tolist() if seed is not None else ():
        if (own := seed[row] if np.ndim(seed) else int(seed) + row) is not None:
            yield row, int(own)


def _as_mapping(observation: Any) -> Any:
    if isinstance(observation, MutableMapping):
        return copy.copy(observation)
    return collections.OrderedDict([(STATE_KEY, observation)])

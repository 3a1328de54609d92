"""A spec that follows its environment, so that one made from it has the same physics and length."""

import copy
import dataclasses
import math
from typing import Any

from gymnasium.envs.registration import EnvSpec

from mj_control.rl.interfaces import Env
from mj_control.suite.config_fields import NO_LIMIT, as_json

_FIELDS = [field.name for field in dataclasses.fields(EnvSpec) if field.init]


class LiveSpec(EnvSpec):
    """Each of Gymnasium's wrappers keeps a deep copy of the spec, which goes on following. A pickled one is plain."""

    _env: Any = None
    _physics: dict[str, Any]  # as it was when the keywords last agreed with it
    _steps_as_made: float

    @classmethod
    def of(cls, spec: EnvSpec, env: Env) -> "LiveSpec":
        """`env` is the suite's, as the keywords of `spec` have just made it."""
        live = cls(**_fields_of(spec))
        live._env, live._physics, live._steps_as_made = env, _physics_of(env), _length_of(env)
        return live

    @property
    def kwargs(self) -> dict[str, Any]:
        if self._env is None:
            return self._kwargs
        physics, steps = _physics_of(self._env), _length_of(self._env)
        self._kwargs |= {name: value for name, value in physics.items() if value != self._physics[name]}
        self._physics = physics
        if steps > self._steps_as_made:  # `max_episode_steps` can only shorten episodes
            self._kwargs["step_limit"] = NO_LIMIT if steps == math.inf else steps
        return self._kwargs

    @kwargs.setter
    def kwargs(self, keywords: dict[str, Any]) -> None:
        """Gymnasium assigns them to a copy, which is to describe another environment."""
        self._kwargs, self._steps, self._env = keywords, self.max_episode_steps, None

    @property
    def max_episode_steps(self) -> int | None:
        return min(filter(None, (self._steps, getattr(self._env, "step_limit", None))), default=None)

    @max_episode_steps.setter
    def max_episode_steps(self, steps: int | None) -> None:
        self._steps = steps

    def __deepcopy__(self, memo: dict[int, Any]) -> "LiveSpec":
        other = object.__new__(LiveSpec)
        vars(other).update(copy.deepcopy(vars(self) | {"_env": None}, memo))
        other._env = memo.get(id(self._env), self._env)  # the copy, if the whole environment is being copied
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        return EnvSpec, tuple(_fields_of(self).values())


def _fields_of(spec: EnvSpec) -> dict[str, Any]:
    return {name: getattr(spec, name) for name in _FIELDS}


def _physics_of(env: Env) -> dict[str, Any]:
    config = getattr(env, "config", None)
    return {name: as_json(getattr(config, name, None)) for name in ("physics", "random_physics")}


def _length_of(env: Env) -> float:
    return getattr(env, "step_limit", None) or math.inf
